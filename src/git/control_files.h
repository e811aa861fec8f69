#pragma once

/* The files that select the programs which git starts, and the repository which it uses. */

#include "base/text.h"

enum git_control_file : uint8_t {
    GIT_CONTROL_NONE,
    GIT_CONTROL_ENTRY, /* `.git` itself */
    GIT_CONTROL_CONFIG,
    GIT_CONTROL_HOOKS,
    GIT_CONTROL_COMMON_DIR, /* commondir */
    GIT_CONTROL_BACK_LINK,  /* gitdir, which names a linked worktree */
    GIT_CONTROL_OTHER,
};

/* For both, `path` is relative to a directory named `.git`, and "" is that directory. */
[[nodiscard]] enum git_control_file classify_git_path(const char *path, bool is_directory);
/* Control files can lie below it. */
[[nodiscard]] bool is_git_control_prefix(const char *path);

/* The system's and the user's config files, in the order that git reads them. */
[[nodiscard]] struct strings list_user_git_configs(void);
