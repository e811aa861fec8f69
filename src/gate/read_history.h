#pragma once

/*
 * Monitoring reads costs time, so it is done only until a program has succeeded in a workspace,
 * again after it has failed, and wherever a failure would not show. The history is a cache: losing
 * it only monitors more runs.
 */

#include "process/launch.h"

[[nodiscard]] bool has_unverified_program(const struct launch *launch);
void record_read_history(const struct launch *launch, const struct run_result *result);
