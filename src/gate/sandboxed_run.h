#pragma once

/* The steps around one run that depend on its sandbox: the plan before it, the records after it. */

#include "process/launch.h"

/* Sets launch->plan. */
void plan_launch(struct launch *launch);
/* run_command, and what follows from the monitor's findings. */
[[nodiscard]] struct run_result run_planned_launch(const struct launch *launch);
/* Writes the files that launch->plan needs in the state directory. run_planned_launch calls it. */
void save_launch_state(const struct launch *launch);
