#pragma once

/* Records the secret files that a search program will be told to skip. */

#include "effects/files/file_set.h"

/* Whether the shim will be in front of `search`, a program that accepts exclusions. May be NULL. */
[[nodiscard]] bool can_skip_secret_files(const struct context *context,
                                         const struct invocation *search);

/* Records that context->by skips `path`. False if the shim's variable has no room for it. */
[[nodiscard]] bool record_skipped_file(const struct context *context, enum skip_kind kind,
                                       const char *path);

/* The kind of a secret file that context->by finds in `set`. */
[[nodiscard]] enum skip_kind get_skip_kind(const struct context *context,
                                           const struct file_set *set);

/* Records that context->by descends into `set`, and skips `secret_paths` there. */
void record_searched_trees(const struct context *context, const struct file_set *set,
                           const struct strings *secret_paths);
/*
 * For a program that excludes by base name: records the ordinary files in any of its trees that
 * have the name of a skipped file. If they cannot all be found, it reads that secret file instead.
 */
void record_homonyms(const struct context *context);
