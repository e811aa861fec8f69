#pragma once

/* Matches directories against ignore files. See gitignore(5). */

#include "base/text.h"

struct ignore_pattern {
    const char *glob;
    char last_byte; /* that a matching name must end in; NUL if the glob does not say */
    bool is_negated, is_anchored, is_directory_only;
};

/* The patterns of one file. The innermost file that has a matching pattern decides. */
struct ignore_file {
    const struct ignore_file *outer;
    size_t directory_length; /* of the absolute path from which anchored patterns start */
    LIST_OF(struct ignore_pattern);
};

/* Parses `text`, whose patterns start from `directory`. Returns `outer` if it has no pattern. */
[[nodiscard]] const struct ignore_file *parse_ignore_file(const char *text, const char *directory,
                                                          const struct ignore_file *outer);
/* The same for the file `name` below `directory`. An unreadable file ignores nothing. */
[[nodiscard]] const struct ignore_file *read_ignore_file(const char *directory, const char *name,
                                                         const struct ignore_file *outer);

/* `path` is absolute and below the directory of each file. Its parents are not tested. */
[[nodiscard]] bool is_ignored(const struct ignore_file *innermost, const char *path,
                              bool is_directory);
[[nodiscard]] bool is_ignored_directory(const struct ignore_file *innermost, const char *path);

/* By the ignore files of `work_tree` alone, for the file `path` or a directory above it. */
[[nodiscard]] bool is_ignored_file(const char *work_tree, const char *path);

/* git's wildmatch on whole paths: `*` stops at a slash, and a `**` component does not. */
[[nodiscard]] bool matches_path_glob(const char *glob, const char *path);
