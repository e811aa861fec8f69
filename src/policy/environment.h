#pragma once

#include "base/environment.h"
#include "config/config.h"

/* Sorts the caller's variables into kept, secret and unsafe, and cleans PATH. */
struct environment filter_environment(char *const *variables, const struct config *config);
