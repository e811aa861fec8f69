#pragma once

/* A git command is all or nothing: git goes on after a refused file and exits with 0. */

#include "gate/run_journal.h"

/* The command is known to run git in a way that can change the work tree. */
[[nodiscard]] bool writes_repository(const struct effects *effects);
/* After close_run_journal. Sets `rollback` of the result. */
void roll_back_partial_checkout(const struct run_journal *journal, struct run_result *result);
