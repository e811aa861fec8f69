#pragma once

/* What the interpreter needs of the builtins. */

#include "effects/model/context.h"

/* builtins.c */

/* False if `words` names no builtin. */
bool builtin_run(const struct context *context, const struct values *words, struct flow *flow);
/* In a POSIX shell, assignments in front of these outlast them. */
bool builtin_is_special(const char *name);

/* variables.c */

bool declaration_is_named(const struct word *words);
/* The arguments of a declaration that look like assignments are neither split nor globbed. */
struct values declaration_expand(struct context *context, const struct word *words);

/* conditions.c */

void condition_walk_test(const struct context *context, const struct values *operands);
void condition_walk_brackets(struct context *context, const struct word *words);
