#pragma once

/* Puts expanded pieces together into words: splitting, then globs. */

#include "base/buffer.h"
#include "effects/model/context.h"

struct fields {
    const struct context *context;
    bool splits; /* false for an assignment, a heredoc and the like, which yield one value */
    struct values done;
    size_t gaps; /* at which a value has been split */

    /* The word that is open. */
    bool started;
    struct value value;      /* its kind and flags */
    struct buffer text;      /* with VALUE_GAP in a shape; of anything unknown, the start */
    struct buffer sketch;    /* once it is no longer known: all of it, with gaps */
    struct buffer pattern;   /* the same with quoted glob characters escaped */
    bool has_empty_list;     /* "$@" of nothing, which can take other empty parts with it */
    bool has_glob, is_solid; /* solid: it cannot vanish */
};

void fields_add_text(struct fields *fields, const char *text, bool quoted);
/* The result of an expansion, which is split and globbed unless quoted. */
void fields_add_value(struct fields *fields, const struct value *value, bool quoted);
void fields_end_word(struct fields *fields);
