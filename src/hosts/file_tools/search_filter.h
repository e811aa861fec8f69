#pragma once

/* Which files a host's search tool reads. In doubt, a file counts as read. */

#include "hosts/adapters/payload.h"

struct search_filter {
    struct strings globs; /* as for ripgrep's --glob: the last one that matches decides */
    bool skips_hidden_files;
    bool obeys_ignore_files;
    bool runs_grep; /* `git grep` or `grep -r`, for which a glob is a pathspec and cannot exclude */
};

[[nodiscard]] struct search_filter create_search_filter(const struct hook_call *call,
                                                        const struct path_policy *path_policy);

/* Whether a search of the directory `root` reads `path`, or a file below it. Both are resolved. */
[[nodiscard]] bool is_searched(const struct search_filter *filter, const char *root,
                               const char *path);

/*
 * Returns the input of the call with a glob that skips the files named `names`, or NULL if the tool
 * cannot be given one.
 */
[[nodiscard]] json_t *create_narrowed_input(const struct hook_call *call,
                                            const struct search_filter *filter,
                                            const struct strings *names);
