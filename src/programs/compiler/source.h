#pragma once

/* The lines of a record file, and the mistakes found in them. */

#include "base/text.h"

struct line {
    const char *file;
    unsigned number;
    const char *text; /* with its continuations joined */
    struct strings words;
};

struct lines {
    LIST_OF(struct line);
};

/* Without comments and blank lines. */
struct lines source_read(const char *file);

/* The text as written, from the word at `index` on. */
const char *line_rest(const struct line *line, size_t index);

/* Reports and carries on, so that one build shows every mistake. */
PRINTF_LIKE(2) void mistake(const struct line *line, const char *format, ...);
bool mistakes_were_found(void);
