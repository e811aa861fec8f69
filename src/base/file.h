#pragma once

/* Whole files. Each function that returns false leaves the cause in errno. */

#include "base/buffer.h"

#include <sys/types.h>

/* Appends all that is left to read. More than `limit` bytes is EFBIG. */
[[nodiscard]] bool file_read_descriptor(int descriptor, size_t limit, struct buffer *content);
/* The same for a path that someone else may have planted: a FIFO or a device does not block. */
[[nodiscard]] bool file_read(const char *path, size_t limit, struct buffer *content);
[[nodiscard]] bool file_write_all(int descriptor, const char *bytes, size_t length);

/*
 * Replaces the file that `path` leads to, so that a crash leaves the old content or the new.
 * An existing file keeps its mode and, for root, its owner; `mode` is for a new one.
 */
[[nodiscard]] bool file_replace(const char *path, const char *bytes, size_t length, mode_t mode);
[[nodiscard]] bool file_make_directories(const char *path, mode_t mode);

bool file_exists(const char *path); /* a dangling link counts */
bool file_is_directory(const char *path);
bool file_is_link(const char *path);
/* The two names are equal, or lead to one file. */
bool file_same(const char *a, const char *b);
