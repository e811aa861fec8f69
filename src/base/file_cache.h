#pragma once

/*
 * Remembers the type of each path and the text of small files, for a process that evaluates many
 * commands and runs none. It is off unless enable_file_cache is called, and is for one thread.
 */

#include <sys/types.h>

struct file_cache_entry {
    char *path;
    mode_t mode; /* from lstat; 0 if that failed */
    int error;   /* the errno of lstat, or 0 */
    char *text;  /* see store_cached_text; or NULL */
};

extern struct file_cache_entry *file_cache_entries;

void enable_file_cache(void);
void clear_file_cache(void);
struct file_cache_entry *look_up_file_cache(const char *path);
void store_cached_text(const char *path, const char *text);

/* NULL if the cache is off or `path` is relative. Valid until the next call. Sets errno as lstat.
 */
static inline const struct file_cache_entry *get_cached_file(const char *path)
{
    return file_cache_entries && *path == '/' ? look_up_file_cache(path) : nullptr;
}
