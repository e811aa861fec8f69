#pragma once

/* lint's output in each format, its tally and its progress line. */

#include "lint/findings.h"
#include "lint/fingerprints.h"
#include "report/sarif.h"

#include <time.h>

#define LINT_FORMATS "text jsonl sarif github"
enum lint_format { FORMAT_TEXT, FORMAT_JSONL, FORMAT_SARIF, FORMAT_GITHUB };

struct lint_report {
    enum lint_format format;
    bool hides_unproved;                   /* in every format but JSON lines */
    const char *file, *in_tree;            /* of the input at hand, as in struct annotation */
    struct line_fingerprints fingerprints; /* of that input; only for SARIF */

    size_t decisions[DECISION_ALLOW + 1]; /* records, after suppression */
    size_t suppressed, hidden, errors;

    struct sarif *sarif;
    bool colour, on_terminal, output_on_terminal, progress_is_shown;
    time_t started;
};

void lint_report_begin(struct lint_report *report);
void lint_report_verdict(struct lint_report *report, const struct lint_record *record,
                         const struct verdict *verdict, const struct policy *policy);
/* A line that holds no command to judge. It still gets a result, so that none goes missing. */
void lint_report_bad_record(struct lint_report *report, size_t line, const char *problem);
void lint_report_bad_file(struct lint_report *report, const char *problem);
/* Writes out what is queued, and shows the progress of a long run. */
void lint_report_pause(struct lint_report *report);
/* Clears the way for a message on stderr. */
void lint_report_make_room(struct lint_report *report);
void lint_report_end(struct lint_report *report);
