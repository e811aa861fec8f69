#include "lint/report.h"

#include "base/file.h"
#include "base/output.h"
#include "report/verdict_json.h"

#include <stdio.h>
#include <unistd.h>

enum { PROGRESS_AFTER_SECONDS = 2 };

void lint_report_begin(struct lint_report *report)
{
    report->colour = report->format == FORMAT_TEXT && output_has_colour();
    report->on_terminal = isatty(STDERR_FILENO);
    report->output_on_terminal = isatty(STDOUT_FILENO);
    report->started = time(NULL);
    if (report->format == FORMAT_SARIF) {
        struct buffer out = {0};
        report->sarif = sarif_begin(&out);
        output_queue(&out);
    }
}

static size_t record_count(const struct lint_report *report)
{
    return report->decisions[DECISION_ALLOW] + report->decisions[DECISION_ASK] +
           report->decisions[DECISION_DENY];
}

static void hide_progress(struct lint_report *report)
{
    static const char clear_line[] = "\r\033[K";
    if (report->progress_is_shown)
        (void)file_write_all(STDERR_FILENO, clear_line, sizeof(clear_line) - 1);
    report->progress_is_shown = false;
}

void lint_report_make_room(struct lint_report *report)
{
    hide_progress(report);
    output_flush();
}

void lint_report_pause(struct lint_report *report)
{
    lint_report_make_room(report);
    if (!report->on_terminal || time(NULL) - report->started < PROGRESS_AFTER_SECONDS)
        return;
    char line[64];
    int length = snprintf(line, sizeof(line), "gatedsh: %zu judged so far", record_count(report));
    report->progress_is_shown = file_write_all(STDERR_FILENO, line, (size_t)length);
}

static void write_json_findings(struct json_writer *writer, const struct lint_findings *findings)
{
    begin_json_array(writer, "findings");
    LIST_EACH (annotation, findings) {
        begin_json_object(writer, NULL);
        write_json_integer(writer, "line", (int64_t)annotation->start.line);
        write_json_integer(writer, "column", (int64_t)annotation->start.column);
        write_json_integer(writer, "end_line", (int64_t)annotation->end.line);
        write_json_integer(writer, "end_column", (int64_t)annotation->end.column);
        write_json_string(writer, "verdict", decision_name(annotation->finding->decision));
        write_json_string(writer, "rule", annotation->finding->rule);
        end_json_object(writer);
    }
    end_json_array(writer);
}

static void add_json_line(struct buffer *out, const struct lint_report *report,
                          const struct lint_record *record, const struct verdict *verdict,
                          const struct lint_findings *findings)
{
    struct json_writer writer = {.output = out};
    begin_json_object(&writer, NULL);
    write_json_integer(&writer, "line", (int64_t)record->line);
    write_verdict_members(&writer, verdict, &(struct verdict_format){0});
    write_json_string(&writer, "file", report->file);
    if (!record->encoded_line)
        write_json_findings(&writer, findings);
    if (findings->suppressed)
        write_json_integer(&writer, "suppressed", (int64_t)findings->suppressed);
    end_json_object(&writer);
    end_json_line(&writer);
}

static void add_annotation(struct buffer *out, struct lint_report *report,
                           struct annotation *annotation)
{
    annotation->file = report->file;
    annotation->in_tree = report->in_tree;
    if (report->format == FORMAT_TEXT)
        annotation_text(out, annotation, report->colour);
    else if (report->format == FORMAT_GITHUB)
        annotation_github(out, annotation);
    else if (report->format == FORMAT_SARIF)
        sarif_add(report->sarif, out, annotation,
                  get_line_fingerprint(&report->fingerprints, annotation->start.line));
}

/* Returns the strictest decision that no comment suppresses. */
static enum decision write_record(struct lint_report *report, const struct lint_record *record,
                                  const struct verdict *verdict, const struct policy *policy)
{
    enum { USUAL_SIZE = 2048 };
    struct buffer out = {.data = arena_alloc(USUAL_SIZE), .capacity = USUAL_SIZE};
    bool is_filtered = report->hides_unproved && report->format != FORMAT_JSONL;
    struct lint_findings findings = lint_findings(record, verdict, is_filtered ? policy : NULL);
    LIST_EACH (annotation, &findings)
        add_annotation(&out, report, annotation);
    if (report->format == FORMAT_JSONL)
        add_json_line(&out, report, record, verdict, &findings);
    report->hidden += findings.hidden;
    report->suppressed += findings.suppressed;
    if (report->progress_is_shown && report->output_on_terminal && out.length)
        hide_progress(report);
    output_queue(&out);
    return findings.strictest;
}

/* Pasted text can have one between two words, which turns a guarded command into an unknown one. */
static void report_no_break_space(struct lint_report *report, const struct lint_record *record,
                                  const struct verdict *verdict)
{
    static const char no_break_space[] = "\xc2\xa0";
    if (record->encoded_line || !strstr(record->text, no_break_space))
        return;
    LIST_EACH (judged, &verdict->subcommands) {
        const char *text = judged->subcommand->text, *found = strstr(text, no_break_space);
        if (!found || found > text + strcspn(text, "'\"\n"))
            continue;
        lint_report_make_room(report);
        complain("%s:%zu: a command has a no-break space (U+00A0), which the shell takes for part "
                 "of a word: %.200s",
                 report->file, record->line, text);
    }
}

void lint_report_verdict(struct lint_report *report, const struct lint_record *record,
                         const struct verdict *verdict, const struct policy *policy)
{
    report_no_break_space(report, record, verdict);
    report->decisions[write_record(report, record, verdict, policy)]++;
}

void lint_report_bad_record(struct lint_report *report, size_t line, const char *problem)
{
    lint_report_make_room(report);
    complain("%s:%zu: %s", report->file, line, problem);
    report->errors++;
    const struct verdict verdict = {
        .finding = {DECISION_DENY, STAGE_LIMIT, .rule = "bad-input", problem, NULL},
        .sandbox_spec.profile = SANDBOX_NONE,
    };
    if (report->format != FORMAT_TEXT)
        write_record(report, &(struct lint_record){.text = "", .line = line}, &verdict, NULL);
}

void lint_report_bad_file(struct lint_report *report, const char *problem)
{
    lint_report_make_room(report);
    complain("%s: %s", report->file, problem);
    report->errors++;
}

static const char *count_if_any(size_t count, const char *what)
{
    return count ? text_format(", %zu %s", count, what) : "";
}

void lint_report_end(struct lint_report *report)
{
    if (report->sarif) {
        struct buffer out = {0};
        sarif_end(report->sarif, &out, !report->errors);
        output_queue(&out);
    }
    lint_report_make_room(report);
    if (report->format == FORMAT_TEXT)
        complain("%zu judged: %zu allow, %zu ask, %zu deny%s%s%s", record_count(report),
                 report->decisions[DECISION_ALLOW], report->decisions[DECISION_ASK],
                 report->decisions[DECISION_DENY], count_if_any(report->suppressed, "suppressed"),
                 count_if_any(report->errors, "unreadable"),
                 count_if_any(report->hidden, "unproved not shown (--all)"));
}
