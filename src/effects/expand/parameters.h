#pragma once

/* Parameter expansion. */

#include "effects/model/context.h"

/* One value, or for $@ and ${a[@]} a list. */
struct parameter_value {
    struct value value;
    const struct values *list;
    const struct word *instead; /* an operand to expand in its place */
};

struct parameter_value expand_parameter(struct context *context, const struct part *part);
