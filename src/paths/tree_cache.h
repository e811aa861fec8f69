#pragma once

/*
 * Lists the few entries of a directory that a verdict can depend on, at the cost of one stat while
 * the directory is unchanged. A handle validates each path once, so use it for one command only.
 */

#include "paths/path_policy.h"

/* Bytes that word splitting, globs or xargs would interpret. */
#define ODD_IN_NAMES " \t\n'\"\\*?["

/* A subdirectory, a link, or an entry whose name is hidden, odd, like an option or suspect. */
struct notable_entry {
    const char *name;
    bool is_directory, is_link;
    bool may_be_secret; /* by its name or a `[paths] secret` glob */
    bool is_package;    /* a directory below which only those globs make a file secret */
};

struct notable_entries {
    const char *next, *end;
};

/* Reads the state directory and changes nothing. */
[[nodiscard]] struct tree_cache *open_tree_cache(const struct path_policy *policy);
/* Only a run may call this. A failure costs later calls time and nothing else. */
void save_tree_cache(struct tree_cache *cache);

/* False, with the cause in errno, if `directory` cannot be listed. */
[[nodiscard]] bool list_notable_entries(struct tree_cache *cache, const char *directory,
                                        struct notable_entries *entries);
/* The same for every entry, without the cache. */
[[nodiscard]] bool list_all_entries(struct tree_cache *cache, const char *directory,
                                    struct notable_entries *entries);
/* False after the last entry. `entry->name` lives as long as the cache. */
[[nodiscard]] bool take_notable_entry(struct notable_entries *entries, struct notable_entry *entry);

/* is_secret_path, without reading a file that is unchanged. */
[[nodiscard]] bool is_secret_path_cached(struct tree_cache *cache, const char *path);

/* secret_search.c */

struct secret_files {
    struct strings
        paths;        /* sorted. A directory that `[paths] secret` matches stands for its tree */
    bool is_complete; /* false if a directory that can be entered cannot be listed */
};

enum secret_search_scope : uint8_t {
    /* Skips .git and what .gitignore and .git/info/exclude ignore, but only directories. */
    SEARCH_UNIGNORED_DIRECTORIES,
    SEARCH_ALL_DIRECTORIES,
};

/* The secret files at any depth below the resolved directory `root`. Links are not followed. */
[[nodiscard]] struct secret_files find_secret_files(const struct path_policy *policy,
                                                    struct tree_cache *cache, const char *root,
                                                    enum secret_search_scope scope);
