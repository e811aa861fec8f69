#pragma once

/* Starting an admitted command. All that is Linux-only sits behind this header. */

#include "process/launch.h"

/* For policy.get_missing_feature. */
const char *get_missing_sandbox_feature(enum sandbox_profile profile);

/* The path of this program as the kernel has it, or NULL without /proc. */
const char *run_own_binary(void);

/* We run inside a monitored sandbox, as make's SHELL for one, where the state is out of reach. */
bool run_is_nested(void);

/*
 * Sets launch->plan, for the enforcement that is possible here: with a monitor, without one, or by
 * an enclosing sandbox. `monitors_reads` has no effect without a monitor.
 */
void plan_sandbox(struct launch *launch, bool monitors_reads);

/* Whether run_command will stay as a parent and return. */
bool run_returns(const struct launch *launch);

/*
 * Runs the command in path_policy.cwd on this process's stdin, stdout and stderr. Becomes the
 * command unless run_returns. While it is a parent, SIGTERM, SIGINT and SIGHUP reach the command,
 * and SIGALRM ends its whole tree as a timeout does. A timeout is reported on stderr.
 */
struct run_result run_command(const struct launch *launch);

/* Opens /dev/null on closed descriptors 0-2 so that internal pipes cannot reuse them. */
void occupy_closed_streams(void);

/* Like run_command without a monitor, for a child that calls `become`, which must not return. */
struct run_result run_supervised(const struct launch *launch, void (*become)(const void *data),
                                 const void *data);

/* Ends this process the way the command ended. */
_Noreturn void run_exit_like(struct run_result result);

/*
 * Runs a harmless command under `profile` in a scratch directory and sees what it gets done.
 * NULL if the profile holds; otherwise what is missing or went wrong.
 */
const char *run_self_test(const struct policy *policy, enum sandbox_profile profile);

struct run_feature {
    const char *name, *state;
};

struct run_features {
    LIST_OF(struct run_feature);
};

/* What the kernel offers the sandboxes, as text for the user. */
struct run_features run_features(void);
