#pragma once

/* Staying as a command's parent: signals, the timeout, the output cap and masking. */

#include "process/capped_stream.h"
#include "process/front_process.h"
#include "process/launch.h"
#include "process/process_tree.h"

#include <signal.h>

constexpr int64_t NO_DEADLINE = INT64_MAX;

struct supervisor {
    sigset_t watched, callers_mask;
    struct sigaction callers_child_action;
    long timeout_ms;
    struct process_tree tree;
    struct capped_stream streams[2];
    size_t stream_count;
    int outputs[2]; /* what the command gets as stdout and stderr, if they are relayed; or -1 */
    bool has_cap;
    pid_t child;
    pid_t front; /* or 0 */
    int signals; /* a signalfd */
    bool has_child_exited, was_told_to_end, is_cancelled;
    int wait_status;                         /* of `child` */
    struct signing_service *signing_service; /* or NULL */
    /* Background processes need the monitor, so they become a job or, without a front, are ended.
     */
    bool is_monitored;
    bool leaves_job;
    const char *job_record_path;
};

/* Hides this process's variables from others. Pointers that getenv gave earlier go blank. */
void run_conceal_environment(void);
/* The same for the variables in `only`, or for all if it is NULL. */
void conceal_variables(const struct strings *only);

/* Before the fork. From here on the watched signals are blocked. */
void supervisor_prepare(struct supervisor *supervisor, const struct launch *launch);
/* In the command's process: gives it the caller's signals, and the pipes if output is relayed. */
void supervisor_hand_over(const struct supervisor *supervisor);
/* After that, in a child that may not exec: a writer gets SIGPIPE only if no reader remains. */
void close_relay_descriptors(const struct supervisor *supervisor);
/* After `child` is set. If it sets `leaves_job`, the supervisor is not released yet. */
struct run_result supervisor_wait(struct supervisor *supervisor);
/* Closes the descriptors, and restores the caller's signal mask. */
void release_supervisor(const struct supervisor *supervisor);

/* Relays output and signals. False at `deadline` on CLOCK_MONOTONIC, and on SIGNAL_END_TREE. */
[[nodiscard]] bool wait_for_child_event(struct supervisor *supervisor, int64_t deadline);
/* Reaps those that have ended. Spared processes do not count. */
[[nodiscard]] bool has_running_children(struct supervisor *supervisor);
