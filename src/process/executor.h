#pragma once

/* Runs an execution plan as `bash -c` would run its text. */

#include "policy/execution_plan.h"

/* What bash keeps between commands. */
struct shell {
    const struct execution_plan *plan;
    struct strings variables; /* NAME=VALUE, with PWD; SHLVL is the inherited one */
    struct strings programs;  /* NAME/PATH, for each name that has been found on PATH */
};

/* For a plan whose commands have different sandboxes, while the executor itself has none. */
struct command_runner {
    /* In the executor, just before the pipeline that starts at `first`. It may exit. */
    void (*prepare_pipeline)(const void *data, const struct shell *shell,
                             const struct planned_command *first);
    /* In a new process that has the command's pipes. It does not return. */
    void (*run_command)(const void *data, const struct shell *shell,
                        const struct planned_command *command);
    const void *data;
};

/* `variables` must hold PATH and PWD. */
[[nodiscard]] struct shell create_shell(const struct execution_plan *plan,
                                        struct strings variables);

/* Exits as bash would. Without a `runner`, the commands inherit this process's sandbox. */
[[noreturn]] void run_execution_plan(struct shell *shell, const struct command_runner *runner);

/* simple_command.c */

/* Applies the command's redirects to this process, which then becomes the command. */
[[noreturn]] void run_simple_command(struct shell *shell, const struct planned_command *command);

/*
 * Has bash finish the command from its redirect `first_redirect`. After a failure, bash repeats the
 * step and prints its own message, in its language, or runs a script that has no #! line.
 */
[[noreturn]] void delegate_to_bash(const struct shell *shell, const struct planned_command *command,
                                   size_t first_redirect);

/* Looks the command's program up, so that later commands reuse the result, as with bash's `hash`.
 */
void remember_program(struct shell *shell, const struct planned_command *command);

/* builtins.c */

constexpr int BUILTIN_ERROR = -1;

/* Ignores redirects. Returns the status, or BUILTIN_ERROR where bash would print a message. */
[[nodiscard]] int run_builtin(struct shell *shell, const struct planned_command *command);
