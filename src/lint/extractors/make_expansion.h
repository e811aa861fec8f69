#pragma once

/*
 * Expands make's variable references as far as one file determines them. Any other reference
 * becomes a placeholder. Nothing is run.
 */

#include "lint/extractors/extraction.h"

struct make_variable {
    struct slice value;
    size_t definition_count;
    bool is_uncertain;     /* it has an appended, computed or per-target definition */
    bool is_multiline;     /* from `define`; its commands are reported there */
    bool has_other_value;  /* a definition has more than the recipe prefixes @, - and + */
    bool has_prefix_value; /* a definition has those alone */
    bool is_expanding;
};

struct make_expander {
    struct extraction *extraction;
    struct json_t *variable_indexes; /* into `variables`, by name */
    struct {
        LIST_OF(struct make_variable *);
    } variables;
    struct run_context context;
    size_t depth;
    /* Receives the expanded argument of $(eval). */
    void (*evaluate)(struct make_expander *expander, struct slice text);
};

/* NULL if the variable does not exist and `creates` is false. */
struct make_variable *get_make_variable(struct make_expander *expander, const char *name,
                                        bool creates);
/* The first index from `index` whose byte is in `set` and outside any reference; or text.end. */
size_t find_outside_references(struct slice text, size_t index, const char *set);

enum make_text_kind : uint8_t {
    MAKE_VALUE,     /* only its $(shell) and $(eval) calls matter */
    MAKE_COMMAND,   /* it goes to the shell */
    MAKE_STATEMENT, /* make parses it */
};

/* Also emits the command of each $(shell) call. `offset` is as for emit_script. */
struct slice expand_make_text(struct make_expander *expander, struct slice text, size_t offset,
                              enum make_text_kind kind);
