#pragma once

/* Keeps a derived directory from exposing files that have nothing to do with the tool. */

#include "paths/path_policy.h"

/* Home, `/`, ~/.config, ~/Documents, a parent of the workspace and the like. No system call. */
[[nodiscard]] bool is_shared_directory(const struct path_policy *policy, const char *directory);

/* Whether a subdirectory is a checkout. */
[[nodiscard]] bool holds_projects(const struct directory_listing *listing);

[[nodiscard]] bool has_entry(const struct directory_listing *listing, const char *name_globs);

/* The target of the symbolic link `path` as an absolute path, not resolved; NULL for another file.
 */
[[nodiscard]] const char *read_link_target(const char *path);

[[nodiscard]] bool is_executable_file(const char *path);

/*
 * Appends the entries of a resolved directory that match `name_globs`. A symbolic link stands for
 * its target if that is trusted and no shared directory.
 */
void add_matching_entries(const struct path_policy *policy, const struct directory_listing *listing,
                          const char *name_globs, struct strings *paths);
