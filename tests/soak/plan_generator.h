#pragma once

/* Random lists and pipelines of the programs in plan_stub.c, whose result depends on no timing. */

#include "base/buffer.h"

struct generated_plan {
    struct buffer text;
    bool has_pipeline; /* so its stages may write to stderr in any order */
    bool has_output_files;
};

/* Output files have names that start with `o`, and are in the current directory. */
[[nodiscard]] struct generated_plan generate_plan(uint64_t seed);
