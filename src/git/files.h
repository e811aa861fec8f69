#pragma once

/* The formats of a repository's files. Anyone may have written them. */

#include "git/repository.h"

#include <sys/types.h>

enum git_file { GIT_FILE_UNREADABLE, GIT_FILE_MISSING, GIT_FILE_FOUND };

/* Only a regular file that git would see as we do: no FIFO, no link to /dev/stdin. */
enum git_file git_file_open(const char *path, int *descriptor, off_t *size);
/* A small file without NUL bytes. `text` is "" unless it is found. */
enum git_file git_file_read(const char *path, const char **text);

/* What `.git` in this very directory leads to. False if git would pass it by. */
bool git_repository_at(const char *work_tree, struct git_repository *repository);
/* Sets the two directories from a resolved git directory. False if it is not surely one. */
bool git_repository_load(const char *git_dir, struct git_repository *repository);

struct git_entry {
    const char *key;   /* as git prints it: section.subsection.name, with the ends in lower case */
    const char *value; /* "true" where there is no `=` */
    struct git_config_source *source; /* set by read_effective_git_config; otherwise NULL */
};

struct git_entries {
    LIST_OF(struct git_entry);
};

/* Appends the entries of one file, whose includes are not followed. False if it is malformed. */
bool git_config_parse(const char *text, struct git_entries *entries);

/* The key in lower case, with `?` for its subsection: remote.?.url */
const char *git_key_shape(const char *key);
/* The absolute form of a path in a setting; NULL if git might resolve it differently. */
[[nodiscard]] const char *expand_git_path(const char *directory, const char *value);
/* A repository's config may hold it without making this use start a program or look elsewhere. */
bool git_entry_is_harmless(const struct git_entry *entry, enum git_use use);

/* `hook` is an unmodified stub of husky 9 for a hook that the project does not define. */
[[nodiscard]] bool is_inactive_husky_hook(const char *hook);

/* Sandboxed code may add, change or remove this entry of an existing repository's config. */
[[nodiscard]] bool is_changeable_git_entry(const struct git_entry *entry);

/* Only keys that name no program, path or URL differ. A new repository may also name its origin. */
[[nodiscard]] bool is_git_config_change_harmless(const char *old_text, const char *new_text,
                                                 bool is_new_repository);

/* The submodules and embedded repositories in the index. `bytes_read` bounds a series of calls. */
bool git_index_links(const struct git_repository *repository, struct strings *paths,
                     size_t *bytes_read);
