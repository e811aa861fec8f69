#pragma once

/*
 * Which versions of files the git commands of one text print. Listing only those costs about as
 * much as the commands do, whereas the first search of a long history takes minutes.
 */

#include "git/repository.h"
#include "policy/evaluate.h"

struct blob_query {
    const char *directory;
    const char *arguments; /* shell text for git, which then prints raw diff or tree records */
};

struct print_scope {
    struct {
        LIST_OF(struct blob_query);
    } queries;
    /* Operands that may name a blob, whose path no query reveals. */
    struct strings object_names;
    bool is_known;     /* beside the index, only what `queries` list can be printed */
    bool is_unbounded; /* a query walks a whole history */
};

/* `text` is the command that `effects` describes. Makes no system call. */
[[nodiscard]] struct print_scope find_print_scope(const char *text, const struct effects *effects,
                                                  const struct git_repository *repository);
