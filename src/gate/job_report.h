#pragma once

/* What a background job did after its command had ended, when no caller is left to tell. */

#include "process/launch.h"

/* Files a request for what was blocked, and logs that, the hosts and the undo entry, if any. */
void report_job_end(const struct launch *launch, struct run_result result);
