#pragma once

/* The last step: this process becomes the command, the executor of its plan, or bash. */

#include "process/launch.h"

void enter_working_directory(const struct launch *launch);

/* `settings` are NAME=VALUE and override the policy's environment. */
[[nodiscard]] struct strings build_command_environment(const struct launch *launch,
                                                       struct strings settings);

/* Whether the launch has an execution plan that takes more than one exec. */
[[nodiscard]] bool needs_executor_process(const struct launch *launch);

/*
 * For a supervisor's child, whose memory and descriptors must not stay within the command's reach.
 * It opens no file before an exec: the executor gets a new image of this program.
 */
[[noreturn]] void command_exec(const struct launch *launch, struct strings settings);

/* For a run without a supervisor, where the executor needs no new image. */
[[noreturn]] void run_in_this_process(const struct launch *launch, struct strings settings);

/* Returns unless command_exec has started this process as an executor. */
void run_if_executor(int argc, char **argv);
