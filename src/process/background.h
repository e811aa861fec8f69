#pragma once

/* Staying as the monitor of the processes that a command has left running. */

#include "process/supervisor.h"

/*
 * After supervisor_wait has set `leaves_job`: records the job and forks. The child returns
 * ROLE_REPORTER at once, and the front ends as it does. This process releases the caller's pipes,
 * and returns ROLE_JOB_MONITOR once the job has ended.
 */
[[nodiscard]] enum run_role monitor_background_job(struct supervisor *supervisor,
                                                   const struct launch *launch);
/* For ROLE_JOB_MONITOR, once the run's resources are released. */
[[noreturn]] void exit_job_monitor(struct supervisor *supervisor);
