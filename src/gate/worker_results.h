#pragma once

/* Carries the results of a plan's workers to the process that reports on the whole text. */

#include "process/launch.h"

/* Returns a descriptor for the workers to inherit. No command inherits it. */
[[nodiscard]] int open_worker_results(void);
void send_worker_result(int descriptor, const struct run_result *result);
/* Adds the blocked accesses to `total`, merges the undo entries into one, and closes `descriptor`.
 */
void collect_worker_results(int descriptor, const struct policy *policy, struct run_result *total);
