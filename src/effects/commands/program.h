#pragma once

/* The start of an external program. */

#include "effects/model/context.h"

/* Makes it the context of `words`, which its invocation starts. False if there is nothing to walk.
 */
bool context_wrap(struct context *context, const struct values *words);
/* Returns its output. */
struct value program_run(const struct context *context, const struct values *words);

/* For kill and related programs; `operands` may include the signal. */
void record_signal(const struct context *context, const struct values *operands);
