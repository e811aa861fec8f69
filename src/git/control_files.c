#include "git/control_files.h"

#include "base/path.h"

#include <stdlib.h>

static const struct {
    char name[24]; /* relative to a git directory */
    enum git_control_file kind;
} CONTROL_NAMES[] = {
    {"config", GIT_CONTROL_CONFIG},
    {"config.worktree", GIT_CONTROL_CONFIG},
    {"hooks", GIT_CONTROL_HOOKS},
    {"commondir", GIT_CONTROL_COMMON_DIR},
    {"gitdir", GIT_CONTROL_BACK_LINK},
    {"objects/info/alternates", GIT_CONTROL_OTHER},
    /* glab sends its token to the host that this directory names. */
    {"glab-cli", GIT_CONTROL_OTHER},
};

static enum git_control_file classify_in_directory(const char *path, bool is_directory,
                                                   bool is_deep)
{
    for (size_t i = 0; i < COUNT_OF(CONTROL_NAMES); i++) {
        const char *rest = path_below(CONTROL_NAMES[i].name, path);
        enum git_control_file kind = CONTROL_NAMES[i].kind;
        bool is_tree = kind == GIT_CONTROL_HOOKS || kind == GIT_CONTROL_OTHER;
        /* A submodule may be named `config`. */
        if (!rest || (!is_tree && (*rest || (is_directory && is_deep))))
            continue;
        /* `git init` copies these, and git never runs them. */
        bool is_sample = kind == GIT_CONTROL_HOOKS && text_ends(rest, ".sample") && !is_directory;
        return is_sample ? GIT_CONTROL_NONE : kind;
    }
    return GIT_CONTROL_NONE;
}

enum git_control_file classify_git_path(const char *path, bool is_directory)
{
    if (!*path)
        return GIT_CONTROL_ENTRY;
    /* A submodule's name may hold slashes, so any directory below modules/ may be its own. */
    if (text_starts(path, "modules/")) {
        enum git_control_file kind = GIT_CONTROL_NONE;
        for (path += strlen("modules/"); !kind && (path = strchr(path, '/')); path++)
            kind = classify_in_directory(path + 1, is_directory, true);
        return kind;
    }
    const char *in_worktree =
        text_starts(path, "worktrees/") ? strchr(path + strlen("worktrees/"), '/') : nullptr;
    return classify_in_directory(in_worktree ? in_worktree + 1 : path, is_directory, false);
}

bool is_git_control_prefix(const char *path)
{
    return !*path || path_within("modules", path) ||
           text_among(path,
                      "objects objects/info worktrees worktrees/*/objects worktrees/*/info") ||
           (text_starts(path, "worktrees/") && !strchr(path + strlen("worktrees/"), '/'));
}

struct strings list_user_git_configs(void)
{
    const char *home = getenv("HOME"), *base = getenv("XDG_CONFIG_HOME");
    const char *global = getenv("GIT_CONFIG_GLOBAL");
    struct strings files = {};
    LIST_ADD(&files, getenv("GIT_CONFIG_SYSTEM") ?: "/etc/gitconfig");
    if (global) {
        LIST_ADD(&files, global);
    } else if (home) {
        LIST_ADD(&files,
                 path_join(base && *base ? base : path_join(home, ".config"), "git/config"));
        LIST_ADD(&files, path_join(home, ".gitconfig"));
    }
    return files;
}
