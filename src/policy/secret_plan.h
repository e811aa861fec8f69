#pragma once

/* The part of a sandbox plan that concerns the workspace's secret files. */

#include "policy/command_needs.h"
#include "policy/sandbox_plan.h"

/* Fills the plan's lists of secret files and adds the entries that hide them. */
void plan_secret_files(const struct policy *policy, const struct sandbox_spec *spec,
                       const struct command_needs *needs, struct sandbox_plan *plan);
