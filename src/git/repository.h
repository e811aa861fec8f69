#pragma once

/* What a repository's own files would make git do. Read without starting git. */

#include "base/text.h"

struct git_repository {
    const char *work_tree;  /* NULL when `looks_bare` */
    const char *git_dir;    /* resolved; for a linked worktree, its own directory */
    const char *common_dir; /* resolved; holds config, hooks, objects and refs */
    bool looks_bare;        /* git would take a plain directory on the way up for a repository */
    bool is_damaged;        /* git may take it or pass it by, so it is always a risk */
    const struct git_config *config; /* the cached result of read_effective_git_config, or NULL */
};

/* Searches upward from a resolved directory as git does. False if there is none. */
bool git_repository_find(const char *directory, struct git_repository *repository);

enum git_use { GIT_USE_READ, GIT_USE_FETCH, GIT_USE_WRITE };

/*
 * Says in plain words how the repository's own config (with includes, worktree config and
 * submodules) or hooks could make git start a program or look elsewhere, or returns NULL.
 */
const char *git_repository_risk(const struct git_repository *repository, enum git_use use);

/*
 * The files and directories, not all resolved or existing, on which the answer for a read rests.
 * It no longer holds once an earlier command has written at or below one of them.
 */
struct strings git_repository_sources(const struct git_repository *repository);

/*
 * The narrower question for GIT_USE_WRITE or GIT_USE_FETCH outside a sandbox: only what confined
 * code could have planted or edited, such as a redirected git directory, a nested repository or a
 * hooks path inside the work tree. The hooks and config of the workspace's own .git are the user's.
 */
const char *git_repository_planted_risk(const struct git_repository *repository,
                                        const char *workspace, enum git_use use);

/* Zero is empty. It is valid only while no repository changes. */
struct git_risk_cache {
    struct {
        char *key, *risk;
    } entries[GIT_USE_WRITE + 1][2];
};

/* git_repository_planted_risk, or git_repository_risk if `workspace` is NULL. `cache` may be NULL.
 */
[[nodiscard]] const char *get_cached_git_risk(struct git_risk_cache *cache,
                                              const struct git_repository *repository,
                                              const char *workspace, enum git_use use);

enum git_setting {
    GIT_SETTING_UNKNOWN,
    GIT_SETTING_HARMLESS,
    GIT_SETTING_PROGRAM, /* names a program, or more config */
};

/* `value` is NULL when it is not known. */
enum git_setting git_setting_kind(const char *key, const char *value);

/*
 * The paths in the index, relative to the work tree. False if they cannot all be known. In a sparse
 * index, a path that ends in `/` stands for everything that is tracked below it.
 */
bool git_index_paths(const struct git_repository *repository, struct strings *paths);

/* The work tree has a regular file of that name, which is not known to be as the index has it. */
bool git_index_differs(const struct git_repository *repository, const char *name);

/* The ref that the symbolic ref `name` (HEAD, or refs/...) points to; NULL if it is not one. */
[[nodiscard]] const char *read_symbolic_ref(const struct git_repository *repository,
                                            const char *name);

/* Appends the full names of the refs that start with `prefix`. False if there may be more. */
[[nodiscard]] bool list_git_refs(const struct git_repository *repository, const char *prefix,
                                 struct strings *refs);

/* `ref` without a leading refs/heads/, refs/tags/, heads/ or tags/. */
[[nodiscard]] const char *shorten_git_ref(const char *ref);
