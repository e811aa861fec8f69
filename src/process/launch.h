#pragma once

/* The input and the result of one run. */

#include "policy/blocked_access.h"
#include "policy/execution_plan.h"
#include "policy/sandbox_plan.h"
#include "secrets/values.h"

#include <sys/types.h>

struct launch {
    const struct policy *policy; /* config.run holds the timeout and the cap */
    const struct request *request;
    const struct effects *effects;
    const struct sandbox_spec *sandbox_spec;
    struct secret_values masked_values; /* replaced in stdout and stderr, which needs a parent */
    const struct sandbox_plan *plan;    /* built from sandbox_spec */
    const struct execution_plan *execution_plan; /* NULL if bash runs the text */
    const struct planned_command *only_command;  /* of that plan, if the launch is for just one */
    const struct launch *line;                   /* in that case, the launch of the whole text */
    struct signing_service *signing_service;     /* or NULL */
    struct journal *journal;                     /* that the monitor feeds, or NULL */
    int undo_store; /* a descriptor of the directory to which `journal` writes, or -1 */
    pid_t front;    /* see front_process.h; without one, the monitor ends background processes */
    bool waits_for_input;      /* see struct command_sandbox */
    bool has_temporary_grants; /* so its success says nothing about the next run */
    bool must_return;          /* the caller has more to do afterwards, such as a post hook */
};

static inline const struct launch *get_line_launch(const struct launch *launch)
{
    return launch->line ?: launch;
}

/* After git was refused a file of the work tree. */
enum rollback_outcome : uint8_t { ROLLBACK_NOT_NEEDED, ROLLBACK_DONE, ROLLBACK_FAILED };

/* A run that leaves a background job returns in two processes. */
enum run_role : uint8_t {
    ROLE_SOLE,
    ROLE_REPORTER,    /* the command has ended; the run's resources remain the job monitor's */
    ROLE_JOB_MONITOR, /* the job has ended; release the resources and call exit_job_monitor */
};

struct run_result {
    enum run_role role;
    struct supervisor *supervisor; /* for ROLE_JOB_MONITOR */
    int status; /* as a shell reports it: 128 + N after signal N, STATUS_TIMED_OUT */
    int signal; /* that ended it, or 0 */
    bool timed_out;
    struct blocked_accesses blocked;
    struct strings connected_hosts; /* HOST:PORT, for each one that [network] let it connect to */
    bool needs_monitored_reads;     /* it read a file that only the monitor can open for it */
    enum rollback_outcome rollback;
    char undo_id[16];     /* of the journal's entry; "" if there is none */
    size_t changed_count; /* of the files in that entry */
};
