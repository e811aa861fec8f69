#pragma once

/* Resolves a command name to a program file. */

#include "effects/model/context.h"

/* locate.c: fills in context->by */

void program_locate(const struct context *context, const struct value *name);
/* What `which` would print for a known name, or NULL if that is not certain. */
const char *program_find(const struct context *context, const struct value *name);

/* shims.c: notes it if context->by is a shim that the project could point at its own code */

void shim_check(const struct context *context);
