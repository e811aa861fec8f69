#pragma once

#include "policy/evaluate.h"

/*
 * Tries git's config, hooks and signing and each toolchain on PATH in the workspace sandbox, with
 * the user's own settings. Starts no hook and no program of the workspace. False if one fails.
 */
[[nodiscard]] bool check_needs(const struct policy *user_policy,
                               void (*print_row)(const char *label, const char *text));
