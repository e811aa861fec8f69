#pragma once

/*
 * Runs a plan whose commands have a sandbox each. The supervisor's child is an executor without a
 * sandbox, which opens no file and starts no program. For each command it forks a worker, which is
 * to that command what gatedsh is to a simple one: it has its own monitor and journal.
 */

#include "process/launch.h"

/* In place of plan_launch, if launch->sandbox_spec has `commands`. */
void plan_separate_runs(struct launch *launch);

/* In place of run_planned_launch. `verdict` is the one about the whole text. */
[[nodiscard]] struct run_result run_separate_commands(const struct launch *launch,
                                                      const struct verdict *verdict);
