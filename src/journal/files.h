#pragma once

/* File operations for the journal. None follows a symlink, and each failure sets errno. */

#include "base/buffer.h"
#include "journal/file_location.h"

#include <fcntl.h>
#include <sys/stat.h>

/* Larger files are compared by size and modification time. */
constexpr uint64_t HASHED_SIZE_MAX = 1 << 20;

/* Part of the log format. `mode` is 0 for a missing file. */
struct file_status {
    uint64_t device, inode, size;
    int64_t birth_ns; /* distinguishes files that reuse an inode number; 0 if unsupported */
    int64_t mtime_ns, ctime_ns;
    uint32_t mode, link_count, owner, group;
};

struct bytes {
    const char *data;
    size_t size;
};

static inline bool is_same_inode(const struct file_status *a, const struct file_status *b)
{
    return a->inode == b->inode && a->birth_ns == b->birth_ns && !((a->mode ^ b->mode) & S_IFMT);
}

static inline bool has_same_size_and_mtime(const struct file_status *a, const struct file_status *b)
{
    return a->size == b->size && a->mtime_ns == b->mtime_ns;
}

static inline bool are_bytes_equal(struct bytes a, struct bytes b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

/* An empty name selects the open file `directory` itself. */
[[nodiscard]] struct file_status get_file_status(struct file_location location);
/* Also opens a regular file whose owner has removed the read permission. */
[[nodiscard]] int open_for_reading(struct file_location location);
/* Closes `descriptor` unless it is negative, and preserves errno. */
void close_quietly(int descriptor);

/* By reflink where the file system has it. Holes stay holes. */
[[nodiscard]] bool copy_file_content(int source, int destination, uint64_t size);
[[nodiscard]] const char *read_symlink(struct file_location location);
/* Of a symlink, or a regular file of at most HASHED_SIZE_MAX bytes. Otherwise 0. */
[[nodiscard]] uint64_t hash_file(struct file_location location, const struct file_status *status);

/* User attributes and ACLs, each as its name, a NUL, a uint32_t size and the value. */
[[nodiscard]] struct bytes read_attributes(struct file_location location);
[[nodiscard]] bool replace_attributes(struct file_location location, struct bytes attributes);

/* Appends the names in a directory. */
[[nodiscard]] bool list_file_names(struct file_location location, struct strings *names);

/* Returns whether to descend into a directory. */
typedef bool tree_visitor(void *context, struct file_location location, const char *path,
                          const struct file_status *status);
/* Visits everything below the directory `path`, parents first. False if a part is unreadable. */
bool walk_tree(struct file_location location, const char *path, tree_visitor *visit, void *context);

/* For messages: relative to `workspace` if `path` is below it. */
[[nodiscard]] const char *shorten_path(const char *workspace, const char *path);
