#pragma once

/*
 * Stores a few bytes for a path, for as long as its inode and change time stay the same. Every
 * record has its own checksum, so a damaged or outdated one is only a miss.
 */

#include "base/text.h"

#include <sys/stat.h>

struct cached_value {
    const char *bytes; /* NULL for a miss */
    size_t size;
};

/*
 * Opens the cache for `identity`, which names everything besides a path's inode on which values
 * depend. Changes nothing on disk. With a NULL `state_directory`, the cache starts empty.
 */
[[nodiscard]] struct stat_cache *open_stat_cache(const char *state_directory, const char *identity);

/* The value that was validated or stored through this handle. Makes no system call. */
[[nodiscard]] struct cached_value get_validated_value(const struct stat_cache *cache,
                                                      const char *path);
/* The value on disk, if `status` still matches it. */
[[nodiscard]] struct cached_value validate_value(struct stat_cache *cache, const char *path,
                                                 const struct stat *status);
/* `status` must predate the computation of `value`, whose `cost` is roughly in microseconds. */
void store_value(struct stat_cache *cache, const char *path, const struct stat *status,
                 struct cached_value value, size_t cost);

/* Replaces the file if that saves later calls more than it costs. A failure is ignored. */
void save_stat_cache(struct stat_cache *cache);
