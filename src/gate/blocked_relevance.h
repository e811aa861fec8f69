#pragma once

/* Separates the blocked accesses that can have changed a command's result from the rest. */

#include "process/launch.h"

/* The command can exit with 0 although one of its programs failed, as in `make | tail`. */
[[nodiscard]] bool can_hide_failure(const struct launch *launch);

/* Programs attempt it by themselves and work the same without it. */
[[nodiscard]] bool is_incidental_access(const struct blocked_access *access);

/* A read of a file such as .npmrc, without which a program goes on with other settings. */
[[nodiscard]] bool is_settings_read(const struct blocked_access *access);

[[nodiscard]] bool is_relevant_access(const struct launch *launch, const struct run_result *result,
                                      const struct blocked_access *access);

/* It starts code whose reads cannot be predicted. */
[[nodiscard]] bool has_unknown_reads(const struct invocation *invocation);
