#pragma once

/* The steps of is_secret_path, for the cached search. */

#include "paths/path_policy.h"

/* The index of the repository that was consulted last. Zero is empty. */
struct tracked_files {
    const char *work_tree;
    struct strings paths;
};

enum secrecy : uint8_t {
    SECRECY_NONE,
    SECRECY_SECRET,
    SECRECY_UNTIL_TRACKED, /* a secret in a test directory; `git add` would make it a fixture */
};

/* The verdict of the built-in list. */
[[nodiscard]] enum secrecy get_builtin_secrecy(const struct path_policy *policy, const char *path,
                                               struct tracked_files *tracked);
/* A glob with a leading slash is matched against the whole path, any other at each component. */
[[nodiscard]] bool matches_secret_glob(const char *glob, const char *path);
/* Whether a `[paths] secret` glob matches `path` or a directory above it. */
[[nodiscard]] bool matches_secret_globs(const struct path_policy *policy, const char *path);
/* Whether the directory `path` holds installed packages, or is one. */
[[nodiscard]] bool is_package_directory(const char *path);
