#pragma once

/* Reads lines in bounded memory, outside the arena. */

#include <stdbool.h>
#include <stddef.h>

struct lines {
    int descriptor;
    void (*before_read)(void *context); /* optional; called before each read, which may block */
    void *context;

    const char *text; /* the current line, without a BOM or its LF or CRLF; ends in NUL */
    size_t length;
    size_t number;
    bool is_cut;         /* it was longer than 8 MiB, and `text` is only its start */
    const char *problem; /* why reading stopped before the end, or NULL */

    char *buffer;
    size_t start, end; /* of what has been read but not yet returned */
    bool at_end;
};

bool lines_next(struct lines *lines);
void lines_close(struct lines *lines);

/* Reads one line from standard input, and says whether it is y or yes. */
bool lines_read_yes(void);

/* The current line holds nothing but blanks. */
bool lines_is_blank(const struct lines *lines);
/* It holds nothing but blanks and a # comment. */
bool lines_is_comment(const struct lines *lines);
/* Why it cannot be taken as one command of a list, or NULL. */
const char *lines_command_problem(const struct lines *lines);
