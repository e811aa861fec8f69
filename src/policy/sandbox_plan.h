#pragma once

/* Everything that a sandbox grants to one command. sandbox/ only translates it. */

#include "network/proxy_settings.h"
#include "policy/evaluate.h"

/* The longest entry that covers a path decides. Of entries for one path, the highest does. */
struct plan_entry {
    const char *path;
    enum path_access access; /* ACCESS_NONE hides the path inside a shorter entry */
    bool is_project;         /* a tree whose protected and secret names stay guarded */
    bool is_client_path;     /* a client's own, so the credentials in it are not hidden */
    bool ignores_hidden;     /* Landlock gets the whole tree, with the hidden paths in it */
    bool ignores_link;       /* a symbolic link at `path` grants nothing */
    bool creates_directory;  /* if nothing is at `path` */
    bool creates_file;       /* likewise, an empty one */
    bool is_transient;       /* a worktree that the command adds or removes */
    bool is_missing;         /* a build cache that does not exist, so Landlock has no rule for it */
};

/* A package manager's settings file that the command gets without its credentials. */
struct filtered_file {
    const char *path, *content; /* the monitor answers a read of `path` with `content` */
    const char *copy;           /* a variable names this file, so the run must create it; or NULL */
};

struct sandbox_plan {
    enum sandbox_profile profile;
    bool has_network; /* all of it, so that the next two are empty */
    struct network_rules network_rules;
    struct proxy_settings proxies;
    bool is_monitored, monitors_reads;
    bool reads_tree;       /* so the cost of each open matters more than that of the start */
    bool hides_by_monitor; /* some entry `ignores_hidden`, so the monitor must perform each read */
    struct {
        LIST_OF(struct plan_entry);
    } entries;
    struct strings worktrees;          /* the linked worktrees among the entries */
    struct strings searched_worktrees; /* in the others, only the monitor hides secret files */
    struct strings protected_paths;    /* unchangeable, in addition to the protected names */
    struct strings relocated_paths;    /* the table's guarded rows that lie in a writable tree */
    struct strings git_directories;    /* the common directories of the writable projects */
    const char *exclude_file;    /* the workspace's info/exclude, if git must skip secret_files */
    struct strings secret_files; /* unchangeable; each is a hidden entry or granted */
    struct strings tracked_secret_files; /* not hidden, since git would report them as changed */
    struct strings granted_secret_files; /* readable because of `allow_secret` */
    struct strings masked_files;         /* the files of those, for sandbox_spec.masked_files */
    struct strings found_secret_files;   /* all of the workspace's, for known_secrets.h */
    bool has_new_secrets;
    const char *private_temp;              /* a directory to create for the user; or NULL */
    struct strings private_temp_variables; /* the names of those that get its path */
    struct strings variables;              /* NAME=VALUE, set for the command */
    struct {
        LIST_OF(struct filtered_file);
    } filtered_files;
    struct {
        const char *original, *copy;
    } pre_commit_database; /* for the run to refresh; NULL if pre-commit is not used */
    const struct git_config *git_config;     /* the workspace's, if the plan has read it; or NULL */
    const struct git_config *signing_config; /* if git may sign or verify; otherwise NULL */
    const struct git_transport *git_transport; /* if it has endpoints to serve; otherwise NULL */
    struct tree_cache *tree_cache;             /* for the run to save; or NULL */
};

[[nodiscard]] struct sandbox_plan build_sandbox_plan(const struct policy *policy,
                                                     const struct request *request,
                                                     const struct effects *effects,
                                                     const struct sandbox_spec *spec);

/* The hidden paths strictly below `entry`, unless it ignores them. */
[[nodiscard]] struct strings find_hidden_paths(const struct sandbox_plan *plan,
                                               const struct plan_entry *entry);
