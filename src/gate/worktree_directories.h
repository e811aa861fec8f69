#pragma once

/* A Landlock rule needs an existing directory, and `git worktree add` accepts an empty one. */

#include "process/launch.h"

/* Creates the directories of the worktrees that the command adds. Returns them, outermost first. */
[[nodiscard]] struct strings create_worktree_directories(const struct launch *launch);

/* Removes those of `created` that git has left empty. */
void remove_unused_directories(const struct strings *created);
