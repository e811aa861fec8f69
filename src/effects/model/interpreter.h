#pragma once

/* The calls by which expansions, commands and builtins recurse into interpreter/. */

#include "effects/model/context.h"

/* The lines of a whole script, from context->state. */
struct flow walk_lines(const struct context *context, struct node *root);
/* Parses and walks `text` in this shell. */
struct flow walk_text(const struct context *context, const struct value *text);
/* The same for the text that `words` form when joined by spaces, as in `eval`. */
struct flow walk_joined_words(const struct context *context, const struct values *words);
/* The same in a new shell, with `arguments` from $1 on. Returns its output. */
struct value walk_in_new_shell(const struct context *context, const struct value *text,
                               const struct values *arguments, bool is_posix);
/* A builtin or a program; never a function. */
struct flow walk_words(const struct context *context, const struct values *words);
void function_forget(struct context *context, const char *name);
