#pragma once

/* The directories outside a work tree that git needs. */

#include "git/repository.h"

/* A `.git` file can name any repository. True if that repository names this work tree too. */
bool git_places_belong_together(const struct git_repository *repository);

/* The other linked worktrees of the repository whose top is `work_tree`. Each names it in turn. */
[[nodiscard]] struct strings list_linked_worktrees(const char *work_tree);

/* The object stores that the repository borrows from, as after `git clone --shared`. */
struct strings git_places_borrowed(const char *common_dir);
