#include "base/file.h"

#include "base/file_cache.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_read_descriptor(int descriptor, size_t limit, struct buffer *content)
{
    char chunk[4096];
    for (size_t total = 0; total <= limit;) {
        ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, chunk, sizeof(chunk)));
        if (count < 0)
            return false;
        buffer_add_bytes(content, chunk, (size_t)count);
        if (count == 0)
            return true;
        total += (size_t)count;
    }
    errno = EFBIG;
    return false;
}

static bool close_after(int descriptor, bool succeeded)
{
    int cause = errno;
    bool closed = close(descriptor) == 0;
    if (!succeeded)
        errno = cause;
    return succeeded && closed;
}

bool file_read(const char *path, size_t limit, struct buffer *content)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return descriptor >= 0 &&
           close_after(descriptor, file_read_descriptor(descriptor, limit, content));
}

bool file_write_all(int descriptor, const char *bytes, size_t length)
{
    while (length) {
        ssize_t count = TEMP_FAILURE_RETRY(write(descriptor, bytes, length));
        if (count < 0)
            return false;
        bytes += count;
        length -= (size_t)count;
    }
    return true;
}

bool file_replace(const char *path, const char *bytes, size_t length, mode_t mode)
{
    char real[PATH_MAX];
    struct stat old;
    bool exists = realpath(path, real) && stat(real, &old) == 0;
    if (exists) {
        path = real;
        mode = old.st_mode & ALLPERMS;
    }
    char *temporary = text_concat(path, ".XXXXXX");
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    /* Under sudo, a private file would become root's, and its owner could no longer read it. */
    bool keeps_owner = !exists || geteuid() != 0 || fchown(descriptor, old.st_uid, old.st_gid) == 0;
    bool written = keeps_owner && file_write_all(descriptor, bytes, length) &&
                   fchmod(descriptor, mode) == 0 && fsync(descriptor) == 0;
    if (close_after(descriptor, written) && rename(temporary, path) == 0)
        return true;
    int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}

bool file_make_directories(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    const char *parent = path_parent(path);
    if (errno != ENOENT || text_equal(parent, path) || !file_make_directories(parent, mode))
        return false;
    return mkdir(path, mode) == 0 || errno == EEXIST;
}

bool file_exists(const char *path)
{
    const struct file_cache_entry *cached = get_cached_file(path);
    struct stat status;
    return cached ? !cached->error : lstat(path, &status) == 0;
}

bool file_is_directory(const char *path)
{
    const struct file_cache_entry *cached = get_cached_file(path);
    if (cached && !S_ISLNK(cached->mode))
        return S_ISDIR(cached->mode);
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool file_is_link(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

bool file_same(const char *a, const char *b)
{
    struct stat first, second;
    return text_equal(a, b) || (stat(a, &first) == 0 && stat(b, &second) == 0 &&
                                first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}
