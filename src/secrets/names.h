#pragma once

/* The one list of names that suggest a secret: of variables, options, headers and file keys. */

#include "base/text.h"

enum name_class : uint8_t {
    NAME_ORDINARY,
    NAME_AMBIGUOUS, /* dropped from the environment, but ordinary in code: primary_key */
    NAME_LIKELY,    /* also occurs in prose and file names, so it counts only in NAME=VALUE */
    NAME_SECRET,
};

/* Letter case is ignored, and `-` equals `_`. */
[[nodiscard]] enum name_class classify_name(const char *name, size_t length);
