#pragma once

/* Word expansion and arithmetic. */

#include "effects/model/context.h"

/* expand.c: these may change context->state */

struct values expand_words(struct context *context, const struct word *words);
/* One word, without splitting or globs. */
struct value expand_string(struct context *context, const struct word *word);
struct value expand_assigned(struct context *context, const struct word *word);

/* The length of the `name=` or `name+=` that `text` starts with, or 0. */
size_t assignment_head_length(const char *text);

/* arithmetic.c */

struct value arithmetic_evaluate(struct context *context, const struct value *expression);
