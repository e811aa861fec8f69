#pragma once

/* A finding at a place in a file, in the formats of `lint`. */

#include "base/buffer.h"
#include "policy/evaluate.h"

/* Both count from 1. Columns are in code points. */
struct position {
    size_t line, column;
};

struct annotation {
    const char *file;                    /* as the user named it */
    const char *in_tree;                 /* from the workspace if it lies there, else absolute */
    struct position start, end;          /* `end` is one past the last character */
    const struct subcommand *subcommand; /* NULL if the finding is about the whole text */
    const struct finding *finding;
};

/* FILE:LINE:COLUMN: VERDICT: ... */
void annotation_text(struct buffer *out, const struct annotation *annotation, bool colour);
/* A workflow command of GitHub Actions. */
void annotation_github(struct buffer *out, const struct annotation *annotation);

/* The finding and its advice on one line, escaped for a terminal and for a CI log. */
const char *annotation_message(const struct annotation *annotation);
/* A guard's id; `deny-rule` or `ask-rule` for a rule of the config, whose place may change. */
const char *annotation_rule_id(const struct finding *finding);
/* error or warning */
const char *annotation_level(const struct finding *finding);
