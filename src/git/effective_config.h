#pragma once

/* The settings that git sees, from every scope and include, each with the file that it came from.
 */

#include "git/files.h"

enum git_scope : uint8_t { GIT_SCOPE_USER, GIT_SCOPE_REPOSITORY, GIT_SCOPE_ENVIRONMENT };

struct git_config_source {
    const char *path; /* as git names it, so not resolved; NULL for the GIT_CONFIG_* variables */
    struct git_config_source *includer;
    const char *condition; /* of the includeIf that names it, or NULL */
    enum git_scope scope;  /* GIT_SCOPE_USER includes the system's file */
    /* For the caller's decision whether the file is trusted, which costs system calls. */
    bool is_trust_known, is_trusted;
    const char *text; /* the file's content */
};

struct git_config {
    const struct git_repository *repository; /* may be NULL */
    /* In git's order. A conditional include is followed whatever its condition. */
    struct git_entries entries;
    struct {
        LIST_OF(struct git_config_source *);
    } files; /* those that exist */
};

/* `repository` may be NULL. Otherwise it keeps the result, so a second call reads no file. */
[[nodiscard]] const struct git_config *
read_effective_git_config(const struct git_repository *repository);

/* Whether every includeIf condition on the way to `source` holds. */
[[nodiscard]] bool is_git_source_active(const struct git_config *config,
                                        const struct git_config_source *source);

[[nodiscard]] bool parse_git_boolean(const char *value);

/*
 * The absolute form of a path-valued setting, without a system call. NULL if `value` is empty,
 * starts at git's own prefix or another user's home, or is relative while `directory` is NULL.
 */
[[nodiscard]] const char *interpolate_git_path(const char *directory, const char *value);
