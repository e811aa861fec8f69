#pragma once

/* Finds a file that is truncated while a command still has to read it, as in `sort f > f`. */

#include "effects/model/context.h"

/* Each records the access, and marks it as concurrent with all that later runs in `context`. */
void record_file_read(struct context *context, const struct value *name);
void record_file_truncation(struct context *context, const struct value *name);
/* For an argument of unknown code, which counts as a read if it looks like a file name. */
void record_possible_read(struct context *context, const struct value *word);

/* Marks the accesses from index `start` of walk->accesses as concurrent in the same way. */
void mark_accesses_concurrent(struct context *context, size_t start);
