#pragma once

/* Finds credentials in a text, which need not be valid shell, in one pass. */

#include "base/text.h"

struct spans {
    LIST_OF(struct span);
};

/* In order and apart. None holds a command substitution that the shell would run. */
struct spans credentials_find(const char *text);
