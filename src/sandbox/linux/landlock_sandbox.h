#pragma once

/* A plan enforced by Landlock and a static seccomp filter. It needs no parent process. */

#include "policy/sandbox_plan.h"
#include "sandbox/linux/landlock.h"

/* Adds the rules that grant `access` on the entry, except for the hidden paths below it. */
void allow_plan_entry(const struct ruleset *ruleset, const struct sandbox_plan *plan,
                      const struct plan_entry *entry, enum path_access access);

[[nodiscard]] enum ruleset_kind get_command_ruleset_kind(const struct sandbox_plan *plan);

/* Creates the plan's private temp, and returns its variables with the one that names that. */
[[nodiscard]] struct strings prepare_plan_variables(const struct sandbox_plan *plan);

/* Confines this process or exits. Returns the variables to set for the command. */
[[nodiscard]] struct strings enter_landlock_sandbox(const struct sandbox_plan *plan);
