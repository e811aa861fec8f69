#pragma once

/* Which stores of secrets a command could print without naming a secret file. */

#include "git/repository.h"
#include "policy/evaluate.h"

struct exposed_repository {
    const struct git_repository *repository;
    const char *directory; /* where the command runs, inside the repository */
    bool exposes_config;
    enum git_content content;
    bool is_printed_by_git; /* `content` is known to be printed, not merely readable */
};

struct exposure {
    struct {
        LIST_OF(struct exposed_repository);
    } repositories;
    struct strings config_files; /* in git's format, beside those of the repositories */
    const struct git_repository *workspace_repository; /* or NULL */
    bool exposes_user_config;
    bool runs_unknown_code;
    /* Objects that no ref may reach: those that the command names, or any at all. */
    struct strings object_names;
    bool lists_unreachable_objects;
};

/*
 * Reads no file unless an effect can print git's config or objects. `workspace_repository` may be
 * NULL, and only saves the search for it. Without `includes_unknown_code`, hooks, editors and
 * unknown code are assumed to print nothing.
 */
[[nodiscard]] struct exposure find_exposure(const struct path_policy *path_policy,
                                            const struct effects *effects,
                                            const struct git_repository *workspace_repository,
                                            bool includes_unknown_code);
