#pragma once

/* The directories of this invocation, and the class of a path among them and the table's rows. */

#include "base/directory.h"
#include "paths/table.h"

/* A directory or file that stands for a home row, because of a variable or a symbolic link. */
struct relocation {
    const char *path;
    const char *row_path; /* relative to home; a row's path or a leading part of one */
    bool is_from_variable;
    bool is_trusted; /* no sandboxed command can have chosen it, so it may grant access */
};

/* Filled in at the first use, since most commands name no path outside the workspace. */
struct worktree_cache {
    const char *workspace;
    bool is_loaded;
    struct strings paths;
};

/* Every path is absolute and resolved. */
struct path_policy {
    const char *home;
    const char *workspace;   /* NULL when the only candidate is `/` or home */
    const char *cwd;         /* NULL when it has been deleted */
    const char *logical_cwd; /* what $PWD will be */
    const char *state;       /* gatedsh's state directory */
    const char *binary;      /* gatedsh itself; NULL if it cannot be found */
    struct strings temp;     /* /tmp, /var/tmp, $TMPDIR */
    struct strings own;      /* gatedsh's config files and directory, state and binary */
    struct strings readable; /* [paths] read */
    struct strings writable; /* [paths] write */
    struct strings secret;   /* [paths] secret: globs on a name, or on a whole path if with `/` */
    /* The paths are those of an image or a CI runner, so this machine's files say nothing. */
    bool is_disposable;
    struct worktree_cache *worktrees; /* may be NULL */
    struct directory_listing home_listing;
    struct {
        LIST_OF(struct relocation);
    } relocations;
};

enum region : uint8_t {
    REGION_OUTSIDE,
    REGION_DEVICE,
    REGION_TERMINAL,
    REGION_STREAM, /* /dev/null, /dev/stdout and the like */
    REGION_SYSTEM,
    REGION_CACHE,       /* a toolchain */
    REGION_BUILD_CACHE, /* the part of a toolchain that sandboxed code may write */
    REGION_READABLE,
    REGION_WRITABLE,
    REGION_TEMP,
    REGION_WORKSPACE,
};

enum sensitivity : uint8_t {
    SENSITIVITY_NONE,
    SENSITIVITY_PROTECTED,  /* selects what runs later: .git, start-up files, agents' settings */
    SENSITIVITY_SECRET,     /* a project's secrets */
    SENSITIVITY_OWN,        /* gatedsh's config, state or binary */
    SENSITIVITY_CREDENTIAL, /* keys and credential stores */
};

struct path_class {
    enum region region;
    enum sensitivity sensitivity;
};

static inline bool is_device_region(enum region region)
{
    return region == REGION_DEVICE || region == REGION_TERMINAL;
}

/* classify.c */

[[nodiscard]] struct path_class classify_path(const struct path_policy *policy, const char *path);
[[nodiscard]] enum region get_path_region(const struct path_policy *policy, const char *path);
/* The same without linked worktrees and agents' notes. It makes no system call. */
[[nodiscard]] enum region get_configured_region(const struct path_policy *policy, const char *path);
/* By the table's root and home rows alone. It makes no system call. */
[[nodiscard]] enum sensitivity get_listed_sensitivity(const struct path_policy *policy,
                                                      const char *path);

struct name_match {
    bool is_protected;
    bool is_prefix; /* the path ends in a leading part of a protected name, such as `.vscode` */
    size_t offset;  /* of the first component that matched */
};

/* Matches the rows of BASE_ANY against each component of `path`. */
[[nodiscard]] struct name_match find_protected_name(const char *path);

/* workspace, temp, system, cache, secret, protected, outside, ... */
const char *get_path_class_name(struct path_class class);

/* `/`, home, temp itself, the workspace, or a directory that holds one of them. On a disposable
 * machine: `/`, home, or a directory without which the system cannot run. */
[[nodiscard]] bool is_root_path(const struct path_policy *policy, const char *path);

/* The most sensitive existing path of the table that is strictly below `directory`, or NULL. */
[[nodiscard]] const char *find_sensitive_path_below(const struct path_policy *policy,
                                                    const char *directory,
                                                    enum sensitivity at_least);

/* linked_worktrees.c. Only worktrees that lie in no other writable region are considered. */

[[nodiscard]] struct strings get_linked_worktrees(const struct path_policy *policy);
/* The one that holds `path`, or NULL. */
[[nodiscard]] const char *find_linked_worktree(const struct path_policy *policy, const char *path);
/* policy->workspace or the linked worktree that holds `path`; otherwise NULL. */
[[nodiscard]] const char *get_workspace_root(const struct path_policy *policy, const char *path);
/* `path` does not exist, lies beside the workspace, and no program would load code from it. */
[[nodiscard]] bool is_new_sibling_directory(const struct path_policy *policy, const char *path);

/* agent_notes.c */

/* The directory of an agent's notes on this project that holds `path`, or NULL. */
[[nodiscard]] const char *find_agent_notes(const struct path_policy *policy, const char *path);

/* secret_files.c */

[[nodiscard]] bool is_secret_path(const struct path_policy *path_policy, const char *path);
/* For a version that git holds: first by its path alone, and if that passes, by its content. */
[[nodiscard]] bool may_be_secret_blob(const struct path_policy *policy, const char *path);
[[nodiscard]] bool is_secret_blob(const struct path_policy *policy, const char *path,
                                  const char *content, size_t length);
/* False if only a `[paths] secret` glob could make `path` secret. Makes no system call. */
[[nodiscard]] bool has_secret_name(const char *path);
/* `path` is below node_modules or the like, where the built-in list does not apply. */
[[nodiscard]] bool is_in_package(const struct path_policy *policy, const char *path);

/* relocation.c */

/* Fills in home_listing and relocations. The other members must be set. */
void find_relocations(struct path_policy *policy, char *const *variables);

/* Every path at which a home row applies. With `only_trusted`, those that may grant access. */
[[nodiscard]] struct strings locate_row(const struct path_policy *policy,
                                        const struct path_row *row, bool only_trusted);
/* The path that a program uses for the home row `name`, such as ".codex". */
[[nodiscard]] const char *locate_home_row(const struct path_policy *policy, const char *name);

/* `path` lies below an ACCESS_PRIVATE row, so a running command may have created it. */
[[nodiscard]] bool is_in_private_directory(const struct path_policy *policy, const char *path);

/*
 * Resolves an absolute path that is about to be granted. NULL if it holds home, or if sandboxed
 * code can write it or a link on the way, and could so choose what the next command is granted.
 */
[[nodiscard]] const char *resolve_trusted_path(const struct path_policy *policy, const char *path);
