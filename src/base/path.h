#pragma once

#include "base/text.h"

#include <limits.h>

/* `name` from `directory`; an absolute name stands alone. */
const char *path_join(const char *directory, const char *name);
const char *path_base(const char *path);
const char *path_parent(const char *path);
const char *path_without_last_slashes(const char *path); /* but `/` stays */

/* For clean absolute paths: what follows `directory` ("" for itself), or NULL if not within. */
const char *path_below(const char *directory, const char *path);

static inline bool path_within(const char *directory, const char *path)
{
    return path_below(directory, path) != NULL;
}

bool path_within_any(const struct strings *directories, const char *path);

/* An absolute path without `.`, `..` and doubled slashes, by its text alone. */
const char *path_clean(const char *path);
/* The same for a path that may be relative to `directory`, which is clean. */
const char *path_clean_from(const char *directory, const char *path);

enum path_ending { PATH_FOLLOW, PATH_KEEP_LAST_LINK };

/*
 * Where the kernel would arrive from the resolved `directory`; the part that does not exist is
 * taken as written. NULL when another process would arrive elsewhere (/proc/self/cwd) or links
 * loop. /dev/stdout and its kin stay as they are. `visited`, if given, gains each name on the way.
 */
[[nodiscard]] const char *path_resolve(const char *directory, const char *path,
                                       enum path_ending ending, struct strings *visited);
