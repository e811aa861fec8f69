#pragma once

/* Reading directories. opendir is not used: each call costs a stat and 32 KiB of heap. */

#include "base/text.h"

#include <dirent.h>

struct directory_entry {
    const char *name;
    unsigned char type; /* DT_DIR and so on; DT_UNKNOWN on some file systems */
};

/* Streams the entries of an open directory, and allocates nothing. */
struct directory_reader {
    int descriptor;     /* the caller opens it with open_directory, and closes it */
    void *buffer;       /* aligned as struct dirent64 */
    size_t buffer_size; /* at least sizeof(struct dirent64); a larger one saves system calls */
    bool includes_dot_entries; /* also returns `.` and `..` */

    int error; /* the errno that ended the iteration, or 0 */
    size_t offset, length;
};

/* A descriptor of `path` relative to `parent`, which may be AT_FDCWD; or -1, with errno set. */
[[nodiscard]] int open_directory(int parent, const char *path);
/* False at the end or on an error. `entry->name` is valid until the next call. */
[[nodiscard]] bool read_directory_entry(struct directory_reader *reader,
                                        struct directory_entry *entry);
void rewind_directory(struct directory_reader *reader);

struct directory_entries {
    LIST_OF(struct directory_entry);
};

/* Appends all entries but `.` and `..`. On an error it returns false and sets errno. */
bool list_directory(const char *path, struct directory_entries *entries);

/* One listing is cheaper than a stat for each of many names that do not exist. */
struct directory_listing {
    const char *directory;
    struct directory_entries entries;
    bool is_complete;
};

struct directory_listing read_directory_listing(const char *directory);
/* `path` is below the listed directory, and its first component there does not exist. */
bool is_absent_from_listing(const struct directory_listing *listing, const char *path);
