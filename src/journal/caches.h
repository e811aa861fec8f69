#pragma once

/* Directories that tools rebuild, whose contents the journal leaves out. */

#include "base/text.h"

/* Zero is empty. It is kept outside the arena. */
struct cache_filter {
    struct cache_directory {
        struct cache_directory *next;
        bool is_cache;
        bool is_reported; /* rebuilding it takes an explicit command */
        char path[];
    } *directories;
    void *index; /* of `directories`, for tsearch */
    char *git_directory;
    uint32_t tracked_names;  /* a bit for each cache name that the index of git_directory holds */
    uint32_t disabled_names; /* the same for those that were part of a rename */
};

/* Whether `path`, which is below `workspace`, is a cache directory or inside one. */
[[nodiscard]] bool is_in_cache(struct cache_filter *filter, const char *workspace, const char *path,
                               bool is_directory);
/* A directory that is renamed to or from a cache's name is no cache, nor is any other of that name.
 */
void handle_directory_rename(struct cache_filter *filter, const char *source, const char *target);
void free_cache_filter(struct cache_filter *filter);
