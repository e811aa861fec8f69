#pragma once

/* Collects subcommands, invocations and effects, and charges the work budget. */

#include "effects/model/context.h"

void walk_charge(const struct context *context, size_t work);
/* From here on each command is looked at once, only so that a denial is still found. */
bool walk_is_exhausted(const struct walk *walk);
struct subcommand *note_subcommand(struct walk *walk, struct node *node);
struct invocation *note_invocation(const struct context *context, const struct values *words);
struct effect *note_effect(const struct context *context, struct effect effect);
void note_kind(const struct context *context, enum effect_kind kind, const char *detail);
void note_hazard(const struct context *context, enum hazard hazard, const char *detail);
/* A program in another language that is, or only holds, downloaded text. */
void note_foreign_code(const struct context *context, const struct value *code);
/* bash evaluates `data` in a way that runs any command in a subscript. */
void note_evaluated(const struct context *context, const struct value *data, const char *detail);
/* Code comes from `source`, which we cannot read. */
void note_unresolved_code(const struct context *context, const struct value *source,
                          const char *detail);
