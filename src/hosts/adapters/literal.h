#pragma once

/* The strings, lists and bare words that Starlark and TOML rule files have in common. */

#include "base/text.h"

enum literal_syntax { SYNTAX_STARLARK, SYNTAX_TOML };

struct literal_reader {
    enum literal_syntax syntax;
    const char *start, *at;
    bool is_lost; /* a string or a bracket never ends, so nothing after it can be trusted */
};

enum literal_kind {
    LITERAL_ABSENT,
    LITERAL_OTHER, /* an expression, a table, or a string with an escape that we do not read */
    LITERAL_WORD,  /* a name, a number or a boolean */
    LITERAL_STRING,
    LITERAL_LIST,
};

struct literal {
    enum literal_kind kind;
    const char *text;
    LIST_OF(struct literal);
};

/* Passes spaces, line breaks and comments. */
void literal_skip_space(struct literal_reader *reader);
/* Passes spaces and then `c`, if that is next. */
bool literal_take(struct literal_reader *reader, char c);
/* A name or a number; "" if none is next. */
const char *literal_word(struct literal_reader *reader);

/* Reads up to the first of `enders` that is outside all strings and brackets, and leaves that. */
struct literal literal_read(struct literal_reader *reader, const char *enders);

/* The text from `from` to the reader's place, on one line. */
const char *literal_source(const struct literal_reader *reader, const char *from);
/* "line N: PROBLEM", for the place `at`. */
const char *literal_problem(const struct literal_reader *reader, const char *at,
                            const char *problem);

/* A string, or a list of strings. False for anything else. */
bool literal_strings(const struct literal *literal, struct strings *strings);
