#pragma once

/* Reading and assigning shell variables. */

#include "effects/model/context.h"

struct binding variable_peek(const struct context *context, const char *name);
/* The same for an expansion, which a dropped variable makes a hazard. */
struct binding variable_expand(const struct context *context, const char *name);
void variable_store(struct context *context, struct binding binding);
void variable_set(struct context *context, const char *name, struct value value);
void variable_export(struct context *context, const char *name, struct value value);
/* `name` comes from an argument: it is set only if it is a plain name. */
void variable_set_named(struct context *context, const struct value *name, struct value value);
/* Notes any exported variable that may steer the program about to start. */
void variables_check_exported(const struct context *context);
