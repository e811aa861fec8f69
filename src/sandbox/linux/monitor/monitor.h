#pragma once

/* The sandbox for commands that write: Landlock, and a monitor thread that performs each change. */

#include "process/launch.h"

/* What this machine lacks for a monitor, or NULL. */
[[nodiscard]] const char *get_missing_monitor_feature(void);

/* Runs the command under launch->plan. `identity` tells a nested gatedsh which sandbox it is in. */
[[nodiscard]] struct run_result run_monitored_command(const struct launch *launch,
                                                      uint32_t identity);
