#pragma once

#include "base/text.h"

/* What a command will be started with. The judge expands variables from the same list. */
struct environment {
    struct strings kept;   /* NAME=VALUE */
    struct strings secret; /* NAME=VALUE: dropped as secrets, or by `[env] drop` */
    struct strings unsafe; /* NAME=VALUE: dropped because bash or the loader would obey them */
};

/* The value of `name` in a list of NAME=VALUE, or NULL. */
const char *environment_find(const struct strings *variables, const char *name);
/* A copy of `variables` with `settings` in place of those of the same name. The last one wins. */
[[nodiscard]] struct strings override_variables(const struct strings *variables,
                                                const struct strings *settings);
