#pragma once

/* The part of a sandbox plan that says what stays unchangeable inside its writable trees. */

#include "policy/sandbox_plan.h"

/* Fills in protected_paths and relocated_paths. The entries and git_directories must be set. */
void find_protected_paths(const struct path_policy *paths, struct sandbox_plan *plan);
