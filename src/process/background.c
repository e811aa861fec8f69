#include "process/background.h"

#include "approve/redaction.h"
#include "base/directory.h"
#include "process/jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool discards_output(const struct supervisor *supervisor)
{
    for (size_t i = 0; i < supervisor->stream_count; i++) {
        const struct capped_stream *stream = &supervisor->streams[i];
        if (is_pipe(stream->destination) && has_stream_writers(stream))
            return true;
    }
    return false;
}

static struct job record_job(const struct supervisor *supervisor, const struct launch *launch)
{
    const struct policy *policy = launch->policy;
    struct redactor redactor = redactor_for(&policy->environment, launch->request->text);
    struct job job = create_job(&policy->path_policy,
                                redact_command(&redactor, launch->request, launch->effects));
    const char *output_note =
        discards_output(supervisor) ? "; its further output is discarded unless redirected" : "";
    if (save_job(&job, &supervisor->tree))
        complain("background job %s keeps running (`gatedsh stop %s` ends it)%s", job.id, job.id,
                 output_note);
    else
        complain("cannot record the background job in %s: %s; it keeps running (`kill %d` ends "
                 "it)%s",
                 job.record_path, strerror(errno), getpid(), output_note);
    return job;
}

/* gatedsh's own descriptors are closed on exec, so the others are the caller's. */
static void release_caller_descriptors(void)
{
    struct directory_entries entries = {};
    list_directory("/proc/self/fd", &entries);
    int null_device = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null_device < 0)
        fail("cannot keep the background job: /dev/null: %s", strerror(errno));
    LIST_EACH (entry, &entries) {
        int descriptor = (int)strtol(entry->name, nullptr, 10);
        bool is_output = descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO;
        if (is_output ? is_pipe(descriptor) : fcntl(descriptor, F_GETFD) == 0)
            dup2(null_device, descriptor);
    }
    close(null_device);
}

static void release_front_if_reported(struct supervisor *supervisor)
{
    if (supervisor->front && supervisor->has_child_exited) {
        release_front_process(supervisor->front, supervisor->wait_status);
        supervisor->front = 0;
    }
}

enum run_role monitor_background_job(struct supervisor *supervisor, const struct launch *launch)
{
    struct job job = record_job(supervisor, get_line_launch(launch));
    supervisor->job_record_path = job.record_path;
    pid_t reporter = fork();
    if (reporter < 0) {
        process_tree_end(&supervisor->tree);
        fail("cannot keep the background job: fork: %s", strerror(errno));
    }
    if (reporter == 0) {
        prctl(PR_SET_PDEATHSIG, SIGNAL_END_TREE);
        release_supervisor(supervisor);
        return ROLE_REPORTER;
    }
    spare_process(&supervisor->tree, reporter);
    supervisor->child = reporter;
    supervisor->has_child_exited = false;
    /* A caller may kill its process group after each command, which a job can escape by setsid. */
    setsid();
    release_caller_descriptors();
    const char *original_text = hide_command_argument(launch->request);
    for (bool is_running = true; is_running;) {
        struct arena_mark mark = arena_mark();
        is_running = has_running_children(supervisor);
        if (is_running)
            save_job(&job, &supervisor->tree);
        arena_release(mark);
        release_front_if_reported(supervisor);
        if (is_running)
            (void)wait_for_child_event(supervisor, NO_DEADLINE);
        if (is_running && (supervisor->is_cancelled || supervisor->was_told_to_end)) {
            process_tree_end(&supervisor->tree);
            supervisor->is_cancelled = supervisor->was_told_to_end = false;
        }
    }
    restore_command_argument(launch->request, original_text);
    for (size_t i = 0; i < supervisor->stream_count; i++)
        capped_stream_finish(&supervisor->streams[i], LATE_OUTPUT_REFUSED);
    return ROLE_JOB_MONITOR;
}

void exit_job_monitor(struct supervisor *supervisor)
{
    unlink(supervisor->job_record_path);
    while (!supervisor->has_child_exited && wait_for_child_event(supervisor, NO_DEADLINE))
        continue;
    release_front_if_reported(supervisor);
    _exit(EXIT_SUCCESS);
}
