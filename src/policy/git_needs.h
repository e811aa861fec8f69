#pragma once

/* What git needs from a sandbox because of its effective config, its hooks and its remotes. */

#include "git/effective_config.h"
#include "policy/evaluate.h"

struct git_needs {
    struct strings readable; /* resolved, and chosen only by trusted config */
    bool needs_toolchains;   /* git starts another program, or reads a file in temp */
    /* A file that git would read and that no sandbox may grant, as a sentence; or NULL. */
    const char *obstacle;
};

/* Adds the files that `config` names, and the parts of its repository outside the workspace. */
void add_git_config_needs(const struct path_policy *policy, const struct git_config *config,
                          struct git_needs *needs);

/* git_hooks.c: adds the hooks outside the workspace, with the files beside them. */
void add_git_hook_needs(const struct path_policy *policy, const struct git_config *config,
                        struct git_needs *needs);

/* git_remotes.c: adds the git directories of the remotes that are local paths. */
void add_git_remote_needs(const struct path_policy *policy, const struct git_config *config,
                          struct git_needs *needs);

/* The URL for `remote`, which is a remote's name or a URL. `repository` may be NULL. */
[[nodiscard]] const char *resolve_git_remote(const struct path_policy *policy,
                                             const struct git_repository *repository,
                                             const char *remote);

/* Applies the longest trusted url.BASE.`key_name` prefix. Returns `url` itself if there is none. */
[[nodiscard]] const char *rewrite_git_url(const struct path_policy *policy,
                                          const struct git_config *config, const char *key_name,
                                          const char *url);

/* git_commands.c */

/* The git-lfs directory to which the clean filter writes when `git` runs; or NULL. */
[[nodiscard]] const char *find_lfs_storage(const struct invocation *git,
                                           const struct git_repository *repository);

/* Why the git command of `effect` would fail or change its result under `profile`; or NULL. */
[[nodiscard]] const char *find_git_obstacle(const struct policy *policy,
                                            const struct effect *effect,
                                            enum sandbox_profile profile);

/* Of a `git` with EFFECT_REPO_CONFIG: the monitor admits every key that it changes. */
[[nodiscard]] bool changes_only_harmless_keys(const struct invocation *git);

/* Whether an argument of `git` asks to create or verify a signature. */
[[nodiscard]] bool has_signature_argument(const struct invocation *git);
