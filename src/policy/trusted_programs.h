#pragma once

/* Finds programs that sandboxed code cannot have written or replaced. */

#include "policy/evaluate.h"

/* The caller's PATH without the workspace, temp and other writable directories. */
[[nodiscard]] struct strings list_trusted_path_entries(const struct policy *policy);

/* The absolute path of `name`, which is searched in `directories` unless it has a slash; or NULL.
 */
[[nodiscard]] const char *find_trusted_program(const struct path_policy *policy,
                                               const struct strings *directories, const char *name);
