#pragma once

/*
 * The records, compiled. Everything refers to everything else by index, so the loader has nothing
 * to relocate and only the pages that a command needs are ever read.
 */

#include "programs/vocabulary.h"

#include <stdbool.h>
#include <stdint.h>

/* An offset into record_strings. Equal strings have equal offsets, and 0 is "". */
typedef uint32_t record_string;

struct record_range {
    uint32_t first, count;
};

/* One word after a `:`, or after `->`. */
struct record_outcome {
    enum { OUTCOME_ACTION, OUTCOME_HAZARD, OUTCOME_PATH, OUTCOME_DEFAULT, OUTCOME_MARK } kind;
    uint32_t which;     /* the action, the hazard, or the role of the path */
    record_string text; /* the path, the default operand or the mark */
};

enum { OPTION_VALUES_MAX = 2 };

struct record_option {
    record_string name;  /* with its dashes */
    uint8_t value_count; /* 0 for a flag */
    bool optional;       /* the value counts only when attached */
    uint8_t roles[OPTION_VALUES_MAX];
    struct record_range outcomes;
};

struct record_condition {
    enum {
        CONDITION_MARK,         /* mark */
        CONDITION_VALUE,        /* mark=GLOBS */
        CONDITION_OPERAND,      /* $N=GLOBS, with `number` counted from 1 */
        CONDITION_ANY_OPERAND,  /* any=GLOBS */
        CONDITION_COUNT,        /* operands=N */
        CONDITION_COUNT_ABOVE,  /* operands>N */
        CONDITION_LAST_OPERAND, /* last=GLOBS */
        CONDITION_ANY_EXISTS,   /* any-exists */
        CONDITION_AFTER_DASHES, /* after-dashes */
    } kind;
    bool negated, ignores_case;
    uint8_t number;
    record_string mark;
    record_string globs; /* as written, with `|` between them */
};

enum { FORM_ROLES_MAX = 6, FORM_NO_REPEAT = 255 };

/* A `form` or an `also` line. */
struct record_form {
    bool is_addition; /* `also` */
    uint8_t role_count;
    uint8_t repeated; /* the index of the role with `...`, or FORM_NO_REPEAT */
    uint8_t roles[FORM_ROLES_MAX];
    struct record_range conditions, outcomes;
};

struct record_status {
    uint32_t status;
    record_string meaning;
};

struct record_name {
    record_string name;
    uint16_t record;
    bool is_pattern; /* these come last */
};

/* A program, or one of its commands. */
struct record {
    record_string name; /* the first of its names */
    uint16_t styles;    /* a bit for each enum style; a command has only its own */
    uint8_t reader;
    uint8_t needs;                /* a bit for each enum program_need; 0 if it may need anything */
    struct record_range options;  /* sorted by strcmp, with each `use` expanded */
    struct record_range forms;    /* in the order written */
    struct record_range commands; /* in record_names, sorted by strcmp; those with `*` last */
    struct record_range statuses;
    record_string needs_exceptions;           /* the aliases to which `needs` does not apply */
    record_string client, credentials, cache; /* words, with single spaces between */
};

extern const char record_strings[];
extern const struct record records[];
extern const struct record_name record_names[];
extern const struct record_option record_options[];
extern const struct record_form record_forms[];
extern const struct record_condition record_conditions[];
extern const struct record_outcome record_outcomes[];
extern const struct record_status record_statuses[];
/* Its commands are the programs. */
extern const struct record record_root;

static inline const char *record_text(record_string string)
{
    return record_strings + string;
}

static inline bool record_has_style(const struct record *record, enum style style)
{
    return record->styles >> style & 1;
}

/* Each returns NULL when there is none. */
const struct record *record_find_command(const struct record *parent, const char *name);
const struct record_option *record_find_option(const struct record *record, const char *name);
const char *record_status_meaning(const struct record *record, int status);
