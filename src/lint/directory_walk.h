#pragma once

#include "base/text.h"

struct directory_walk {
    struct strings exclusions; /* .gitignore patterns, relative to the directory */
    void *context;
    /* `name` is for messages and `path` is absolute. The arena is released after the call. */
    void (*on_file)(void *context, const char *name, const char *path);
    void (*on_error)(void *context, const char *name, int error);
};

/*
 * Visits the regular files below the directory `name`, whose resolved path is `path`, in sorted
 * order. It skips .git, links to directories, and what the work tree's ignore files match.
 */
void walk_directory(const struct directory_walk *walk, const char *name, const char *path);
