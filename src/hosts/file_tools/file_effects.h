#pragma once

/* From the input of a file tool to its effects. */

#include "hosts/adapters/payload.h"

struct file_effects {
    struct subcommand subcommand;
    const char *unresolved_path; /* an argument whose file cannot be determined, or NULL */
    /* Of a search that is to skip secret files: its new input, and their names. */
    json_t *narrowed_input;
    struct strings skipped_names;
};

[[nodiscard]] struct file_effects analyze_file_tool(const struct hook_call *call,
                                                    const struct path_policy *path_policy);
