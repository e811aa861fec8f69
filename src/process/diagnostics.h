#pragma once

/* The line numbers in bash's messages, and its report of a command that a signal has ended. */

#include "policy/execution_plan.h"

#include <sys/types.h>

struct stage_process {
    pid_t id;
    int wait_status;
};

/* The line that bash names in an error message about `command`. */
[[nodiscard]] size_t get_command_line_number(const struct execution_plan *plan,
                                             const struct planned_command *command);

/* `wait_status` decides the status of the pipeline that starts at `first`, and is a signal's. */
void report_fatal_signal(const struct execution_plan *plan, const struct planned_command *first,
                         const struct stage_process *processes, int wait_status);
