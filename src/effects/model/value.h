#pragma once

/* What we know of a word, a variable or a program's output. All zeroes: nothing. */

#include "base/text.h"

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_KNOWN,
    VALUE_NUMBER, /* `shape`, with an integer for each VALUE_GAP */
    VALUE_FRESH,  /* `shape`, a path through a name that mktemp has just made up */
    VALUE_NAME,   /* something that is no option, such as a commit or a branch */
    VALUE_FOUND,  /* names of the files that `found` describes */
    VALUE_PIPE,   /* the /dev/fd name of a process substitution */
};

#define VALUE_GAP "\x01"

/* Identifies one run-time value. Two values with the same origin hold the same text. */
struct value_origin {
    const struct node *substitution; /* the script that printed it, or NULL */
};

struct value {
    enum value_kind kind;
    bool several;      /* may stand for any number of words */
    bool may_be_empty; /* whatever its kind says */
    bool may_be_negative;
    bool unordered;         /* one of a glob's matches, whose order depends on the locale */
    bool nul_separated;     /* found names in a stream */
    bool is_file;           /* a fresh name that is no directory */
    bool is_array;          /* the name=(...) argument of a declaration */
    bool is_git_name;       /* each unknown part is a ref name or an object id, so it has no `:` */
    bool foreign;           /* holds downloaded or decoded text */
    const char *text;       /* all of a known value; of any other its known start, or NULL */
    struct file_set *found; /* on an unknown value: where its words probably lie, for the guards */
    const struct value_origin *origin; /* of a value that is not known; may be NULL */
    union {
        const char *shape; /* also, for the guards, of an unknown value or a name; or NULL */
        const struct value *content; /* of a pipe */
        const char *all_of; /* known: it came from a glob for every name in this directory */
    };
};

struct values {
    LIST_OF(struct value);
};

static inline struct value value_known(const char *text)
{
    return (struct value){.kind = VALUE_KNOWN, .text = text};
}

static inline bool value_is_known(const struct value *value)
{
    return value->kind == VALUE_KNOWN;
}

static inline bool value_is(const struct value *value, const char *text)
{
    return value_is_known(value) && text_equal(value->text, text);
}

static inline bool value_has_shape(const struct value *value)
{
    return value->kind == VALUE_NUMBER || value->kind == VALUE_FRESH;
}

static inline const char *value_start(const struct value *value)
{
    return value->text ? value->text : "";
}

/* The script of the command or process substitution whose whole output this is, or NULL. */
static inline const struct node *get_value_substitution(const struct value *value)
{
    return value->origin ? value->origin->substitution : NULL;
}

/* Gives a value that is not known an origin that no other value has. */
void assign_value_origin(struct value *value, const struct node *substitution);
bool value_equal(const struct value *a, const struct value *b);
/* What holds of both. */
struct value value_join(const struct value *a, const struct value *b);
/* An unknown word that could turn out to start with `-`. */
bool value_may_be_option(const struct value *value);
/* For messages: the text, with an ellipsis for what is unknown. */
const char *value_show(const struct value *value);
/* An integer that is not negative. */
struct value value_number(void);
bool value_is_integer(const struct value *value);
/* The shape of a number or a fresh name, with `filler` in each gap. */
const char *value_fill(const struct value *value, const char *filler);
/* Its text, with VALUE_GAP for each unknown stretch; NULL if nothing is known. No proof rests on
 * it. */
const char *value_sketch(const struct value *value);
/* The value without its first `count` bytes, which are known. */
struct value value_after(const struct value *value, size_t count);
bool values_equal(const struct values *a, const struct values *b);
bool values_all_known(const struct values *values);
/* Shares the items from `first` on. */
struct values values_from(const struct values *values, size_t first);
/* Joined by spaces, as eval and echo do. */
struct value values_concatenate(const struct values *values);
