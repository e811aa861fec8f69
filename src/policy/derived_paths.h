#pragma once

/* What a sandbox grants beyond the table, because it follows from this user's settings. */

#include "policy/command_needs.h"
#include "policy/sandbox_plan.h"

/* Resolved and trusted, or inside a repository that the command was proved to read. */
[[nodiscard]] struct strings derive_readable_paths(const struct policy *policy,
                                                   const struct command_needs *needs);

/* Adds settings files, lock files, git-lfs's storage and signing, after the clients' entries. */
void add_derived_grants(const struct policy *policy, const struct command_needs *needs,
                        struct sandbox_plan *plan);
