#pragma once

/* The versions of secret files that a repository holds. Each function returns an error or NULL. */

#include "base/buffer.h"
#include "masking/exposure.h"
#include "masking/git_process.h"
#include "masking/print_scope.h"

struct file_version {
    const char *path; /* absolute */
    struct buffer content;
};

struct file_versions {
    LIST_OF(struct file_version);
    size_t total_size;
};

/* Adds the secret files that the index lists, as they are in the index and in the work tree. */
[[nodiscard]] const char *read_index_secrets(const struct git_context *context,
                                             struct file_versions *versions);

/*
 * The same, and their versions in every commit that a ref, a reflog or `exposure` reaches. Only new
 * commits are searched. If that is slow or fails, only the versions in `scope` are added.
 */
[[nodiscard]] const char *read_history_secrets(const struct git_context *context,
                                               const struct exposure *exposure,
                                               const struct print_scope *scope,
                                               struct file_versions *versions);

/* For code that merely could run git: adds the versions that are cached or quickly found. */
void read_known_history_secrets(const struct git_context *context, const struct exposure *exposure,
                                struct file_versions *versions);

/* Adds the content of a regular file, if there is one at `path`. */
[[nodiscard]] const char *read_secret_file(const char *path, struct file_versions *versions);
