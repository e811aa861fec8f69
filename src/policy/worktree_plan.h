#pragma once

/* The linked worktrees in a sandbox plan. */

#include "policy/sandbox_plan.h"

/*
 * Adds an entry for each worktree that the command names, and for unknown code for all of them.
 * Fills in plan->worktrees and plan->searched_worktrees.
 */
void add_worktree_entries(const struct path_policy *paths, const struct effects *effects,
                          struct sandbox_plan *plan);
