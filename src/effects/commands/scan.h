#pragma once

/* The one option scanner: sorts a program's words by its record. */

#include "effects/model/value.h"
#include "programs/table.h"

enum { COMMAND_DEPTH_MAX = 8 };

struct given_option {
    const struct record_option *option;
    struct value values[OPTION_VALUES_MAX];
    size_t value_count;
    struct values command; /* for a value of that role */
    bool is_attached;
    bool taken_back; /* by a later --no-NAME or --NAME=false */
};

struct scan {
    const struct values *words;
    const struct record *records[COMMAND_DEPTH_MAX]; /* the program, then its commands */
    size_t depth;
    struct {
        LIST_OF(struct given_option);
    } options;
    struct values operands;
    struct {
        LIST_OF(size_t);
    } operand_words;      /* where each operand is in `words` */
    struct values strays; /* options that the record does not know */
    struct values normalised;
    bool has_odd_prefix;
    bool after_dashes;
    bool has_unknown_word; /* where an option or a command could stand */
    const char *unproved;  /* why the record may not cover this call */
};

struct scan scan_words(const struct record *program, const struct values *words);

static inline const struct record *scan_command(const struct scan *scan)
{
    return scan->records[scan->depth - 1];
}

bool option_has_mark(const struct given_option *given, const char *mark);
/* The last option with this mark, or NULL. */
const struct given_option *scan_find(const struct scan *scan, const char *mark);
