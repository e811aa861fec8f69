#include "base/clock.h"
#include "base/output.h"
#include "base/path.h"
#include "cli/jobs.h"
#include "cli/verbs.h"
#include "sandbox/run.h"

#include <inttypes.h>
#include <stdlib.h>

static const char USAGE[] =
    "usage: gatedsh ps   list what this workspace's sandboxed commands have left running\n"
    "\n" JOB_OPTIONS_HELP;

constexpr size_t LISTED_PROCESSES_MAX = 8;

void parse_job_option(struct arguments *arguments, struct session_options *options,
                      const char *usage)
{
    if (!arguments_value(arguments, "--config", &options->config) &&
        !arguments_value(arguments, "--workspace", &options->workspace))
        arguments_reject(arguments, usage);
}

/*
 * An agent's workspace can be a subdirectory of the work tree; it is selected from inside it. In a
 * sandbox it can be any directory above, and the monitor refuses signals to another's jobs.
 */
static bool is_selected(const struct path_policy *paths, const struct job *job)
{
    for (const char *directory = paths->cwd; directory && !text_equal(directory, "/");
         directory = path_parent(directory))
        if (is_job_of_workspace(job, directory) &&
            (run_is_nested() || (paths->workspace && path_within(paths->workspace, directory))))
            return true;
    return is_job_of_workspace(job, paths->workspace);
}

struct jobs list_workspace_jobs(const struct path_policy *paths)
{
    struct jobs all = list_jobs(paths), selected = {};
    LIST_EACH (job, &all)
        if (is_selected(paths, job))
            LIST_ADD(&selected, *job);
    return selected;
}

static const char *format_process_ids(const struct processes *processes)
{
    struct strings ids = {};
    for (size_t i = 0; i < processes->count && i < LISTED_PROCESSES_MAX; i++)
        LIST_ADD(&ids, text_format("%d", processes->items[i].id));
    if (processes->count > LISTED_PROCESSES_MAX)
        LIST_ADD(&ids, "...");
    return ids.count ? strings_join(&ids, ",") : "-";
}

static const char *format_elapsed_time(int64_t start_time_ms)
{
    int64_t seconds = (clock_ms(CLOCK_REALTIME) - start_time_ms) / 1000;
    seconds = seconds > 0 ? seconds : 0;
    return text_format("%" PRId64 ":%02" PRId64 ":%02" PRId64, seconds / 3600, seconds / 60 % 60,
                       seconds % 60);
}

static void print_row(const char *id, const char *state, const char *elapsed_time,
                      const char *process_ids, const char *command)
{
    output_line("", text_format("%-6s  %-8s  %8s  %-15s  %s", id, state, elapsed_time, process_ids,
                                command));
}

int verb_ps(char **argv)
{
    struct arguments arguments = {"ps", argv + 1};
    struct session_options options = {};
    while (*arguments.next)
        parse_job_option(&arguments, &options, USAGE);
    const struct path_policy *paths = &session_open(&options)->path_policy;
    struct jobs jobs = list_workspace_jobs(paths);
    if (jobs.count)
        print_row("ID", "STATE", "ELAPSED", "PIDS", "COMMAND");
    else
        complain("there are no background jobs in %s; `gatedsh log` shows what the sandbox blocked "
 "for those that have ended",paths->workspace ?: paths->cwd ?: ".");
    LIST_EACH (job, &jobs) {
        struct processes processes = list_job_processes(job);
        print_row(job->id, has_job_monitor(job) ? "running" : "orphaned",
                  format_elapsed_time(job->start_time_ms), format_process_ids(&processes),
                  job->command);
    }
    return EXIT_SUCCESS;
}
