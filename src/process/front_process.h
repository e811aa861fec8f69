#pragma once

/*
 * The caller waits for the process that it started, but the monitor of a background job must remain
 * the job's ancestor (Yama). So that process becomes a front, which only forwards signals and the
 * exit status, and gatedsh continues in a child that can outlive it.
 */

#include "policy/evaluate.h"

#include <signal.h>

/* Ends the command as a timeout does. The child also receives it if its front is killed. */
#define SIGNAL_END_TREE SIGALRM

/* Returns in the child, with the front's id. The process must have a single thread. */
[[nodiscard]] pid_t start_front_process(const struct request *request);
/* Makes the front end with `wait_status`, while this process continues. */
void release_front_process(pid_t front, int wait_status);

/*
 * `pkill -f` and `pgrep -f` would otherwise take gatedsh for the program that it started. Blanks
 * request->text if it is one of this process's arguments, and returns a copy for the restore.
 */
[[nodiscard]] const char *hide_command_argument(const struct request *request);
void restore_command_argument(const struct request *request, const char *original_text);

/* The signals that a front forwards and that a supervisor handles. */
[[nodiscard]] sigset_t get_supervised_signals(void);
/* The command shares our process group, so what the terminal sends has reached it already. */
[[nodiscard]] bool is_terminal_signal(int signal, int code);
