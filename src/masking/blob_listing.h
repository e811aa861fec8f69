#pragma once

/*
 * Asks git for the blobs that have a secret file's name. Each is added to `blobs` in the form of
 * history_cache.blobs. A function that returns text returns an error or NULL.
 */

#include "base/buffer.h"
#include "masking/history_cache.h"
#include "masking/print_scope.h"

/* The absolute form of `name`, a path in a tree. */
[[nodiscard]] const char *get_blob_path(const struct git_context *context, const char *name);

[[nodiscard]] const char *find_index_blobs(const struct git_context *context,
                                           struct strings *blobs);

/* Returns false if the command could print a blob that the queries of `scope` have not listed. */
[[nodiscard]] bool find_scope_blobs(const struct git_context *context,
                                    const struct print_scope *scope, struct strings *blobs);

/*
 * Searches the commits that a ref, a reflog or a line of `revisions` reaches, except those that
 * `cache` has already.
 */
[[nodiscard]] const char *search_commits(const struct git_context *context, const char *revisions,
                                         struct history_cache *cache);

/* The same without a cache. It passes over missing trees, and works before git 2.31. */
[[nodiscard]] const char *find_present_blobs(const struct git_context *context,
                                             const char *revisions, struct strings *blobs);

/* Adds a line to `revisions` for each commit in the object store, reachable or not. */
[[nodiscard]] const char *list_all_commits(const struct git_context *context,
                                           struct buffer *revisions);
