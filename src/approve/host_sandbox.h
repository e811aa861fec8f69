#pragma once

/* A host's own sandbox makes gatedsh's state read-only for the commands that the hook rewrites. */

#include "policy/evaluate.h"

/*
 * Whether this is such a run and cannot write to or create `directory`. That is no error: the hook
 * has logged the command, and `doctor` names what else is lost. Keeps errno.
 */
[[nodiscard]] bool is_closed_by_host(const struct policy *policy, const char *directory);
