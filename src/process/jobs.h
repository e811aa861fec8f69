#pragma once

/* The records of background jobs: the processes that one sandboxed command has left running. */

#include "paths/path_policy.h"
#include "process/process_tree.h"

struct job {
    const char *id, *record_path;
    const char *command; /* redacted, and possibly shortened */
    uint64_t workspace_hash;
    int64_t start_time_ms;
    struct process monitor;
    struct processes roots; /* the monitor's children, which identify the job if it is killed */
};

struct jobs {
    LIST_OF(struct job);
};

/* Describes the job that this process monitors. Call save_job next. */
[[nodiscard]] struct job create_job(const struct path_policy *paths, const char *command);
/* Writes the record, with the present children of `tree`. On an error it sets errno. */
bool save_job(const struct job *job, const struct process_tree *tree);

/* The live jobs of all workspaces, oldest first. Removes the records of the others. */
[[nodiscard]] struct jobs list_jobs(const struct path_policy *paths);
/* `workspace` may be NULL. */
[[nodiscard]] bool is_job_of_workspace(const struct job *job, const char *workspace);
[[nodiscard]] bool is_job_of_command(const struct job *job, const char *command);
[[nodiscard]] bool has_job_monitor(const struct job *job);
[[nodiscard]] struct processes list_job_processes(const struct job *job);
/* Ends the processes, and waits until the monitors have completed their undo entries. */
void stop_jobs(const struct jobs *jobs);
[[nodiscard]] bool has_job_ended(const struct job *job);
