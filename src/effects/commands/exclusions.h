#pragma once

/* Makes a search program skip secret files, through the option that its record marks for that. */

#include "effects/model/effects.h"

/* The command lines that together give the result of a search without the skipped files. */
struct search_commands {
    struct strings main;     /* empty if each of its file operands is skipped */
    struct strings homonyms; /* searches what `main` excludes only by a shared name; often empty */
    bool is_quiet;           /* a match gives status 0 even after an error */
    bool is_xargs_batch; /* if `main` is empty: xargs would not have started this search at all */
};

/* `argv` is the search as it is about to start in the resolved directory `cwd`. */
[[nodiscard]] struct search_commands exclude_skipped_files(const struct strings *argv,
                                                           const char *cwd,
                                                           const struct skipped_files *skipped);
