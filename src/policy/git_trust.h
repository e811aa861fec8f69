#pragma once

/* Which of git's settings are the user's, as opposed to those that sandboxed code could write. */

#include "git/effective_config.h"
#include "paths/path_policy.h"

/* Sandboxed code cannot have created the repository, or chosen its config, hooks or alternates. */
[[nodiscard]] bool is_trusted_repository(const struct path_policy *policy,
                                         const struct git_repository *repository);

/* Neither the file nor any file on the chain of includes to it is writable by sandboxed code. */
[[nodiscard]] bool is_trusted_git_source(const struct path_policy *policy,
                                         const struct git_config *config,
                                         struct git_config_source *source);

/* The last active and trusted value of a key that matches one of `key_globs`, or NULL. */
[[nodiscard]] const char *get_trusted_git_setting(const struct path_policy *policy,
                                                  const struct git_config *config,
                                                  const char *key_globs);

/* Like resolve_trusted_path, for a file whose content matters: a cache is refused too. */
[[nodiscard]] const char *resolve_trusted_file(const struct path_policy *policy, const char *path);

/*
 * A repository that sandboxed code creates at the top of a directory without one later passes for
 * the user's. True if its config `text`, to be stored at `path`, names a key or an outside path.
 */
[[nodiscard]] bool could_choose_grant(const struct path_policy *policy, const char *path,
                                      const char *text);

/* The path in a remote's URL; NULL if it names a host. */
[[nodiscard]] const char *get_url_path(const char *url);

/*
 * Such a repository's core.excludesFile or remote may name a sibling, which that code could then
 * replace by a link. True if `entry` is the repository's and `path` leads through such a link.
 */
[[nodiscard]] bool passes_sibling_link(const struct path_policy *policy,
                                       const struct git_config *config,
                                       const struct git_entry *entry, const char *path);
