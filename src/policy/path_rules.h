#pragma once

/* What a sandbox plan says about one canonical path. The monitor asks this for each call. */

#include "git/control_files.h"
#include "policy/sandbox_plan.h"

/* The monitor builds the new content of a protected file under a name that ends in this. */
#define STAGING_SUFFIX ".gatedsh-staged"

enum path_guard : uint8_t {
    GUARD_NONE,
    GUARD_OUTSIDE, /* no entry lets it be changed */
    GUARD_HIDDEN,  /* a credential, gatedsh's state, or home inside a writable tree */
    GUARD_PRIVATE, /* in an ACCESS_PRIVATE entry */
    GUARD_SECRET,
    GUARD_PROTECTED,
};

struct path_rule {
    enum path_guard guard;
    const struct plan_entry *entry;
    enum git_control_file control;
    bool is_exact;    /* protected as this very path, not by its name */
    bool is_anchored; /* configures the project itself rather than a directory inside it */
    bool is_prefix;   /* a protected name can lie below it, as below `.vscode` */
    bool is_in_git_directory;
    bool is_granted_secret;   /* readable because of `allow_secret` */
    bool guards_names;        /* false in temp, in caches and among installed packages */
    bool needs_monitor;       /* of a read: the command's own Landlock rules may not cover it */
    const char *project_copy; /* of a nested protected name: the same name in the project's root */
};

/* The entry that decides among those that hide a path or grant at least `access`; or NULL. */
[[nodiscard]] const struct plan_entry *find_plan_entry(const struct sandbox_plan *plan,
                                                       const char *path, enum path_access access);

/* GUARD_NONE leaves the decision to Landlock. */
[[nodiscard]] struct path_rule get_read_rule(const struct policy *policy,
                                             const struct sandbox_plan *plan, const char *path);
[[nodiscard]] struct path_rule get_change_rule(const struct policy *policy,
                                               const struct sandbox_plan *plan, const char *path,
                                               bool is_directory);

/* A granted directory that was missing. The command's own mkdir of it must succeed. */
[[nodiscard]] bool is_created_by_plan(const struct sandbox_plan *plan, const char *path);

/* The plan names `path` or something below it, so nothing but a directory may take its place. */
[[nodiscard]] bool is_pinned_path(const struct sandbox_plan *plan, const char *path);
