#pragma once

/* What no key, flag or mode turns off. */

#include "policy/evaluate.h"

/* False if the effect meets no guard. */
bool guard_find(const struct path_policy *path_policy, const struct effect *effect,
                struct finding *finding);
