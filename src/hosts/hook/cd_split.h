#pragma once

/* Splitting a command at its top-level `cd`s, which have to run in the host's own shell. */

#include "policy/evaluate.h"

struct command_part {
    const char *separator; /* from the previous part: "; ", " && " or " || "; "" for the first */
    const char *text;
    bool is_cd;
};

struct command_parts {
    LIST_OF(struct command_part);
};

/*
 * The parts, joined by their separators, do what `text` does if they share no shell state. The list
 * is empty if a part other than a `cd` with literal words would change the directory.
 */
[[nodiscard]] struct command_parts split_at_cd(const struct policy *policy, const char *text);
