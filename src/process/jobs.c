/*
 * Each record is a symbolic link in STATE/jobs, named by the job's id. It is written atomically,
 * and `gatedsh ps` can read it inside a sandbox, where Landlock bars the content of files. Its text
 * is "v1 HOST BOOT PID_NAMESPACE WORKSPACE START_TIME MONITOR ROOT...", a newline and the command.
 */

#include "process/jobs.h"

#include "base/clock.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "process/capped_stream.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define RECORD_VERSION "v1"
#define ELLIPSIS "..."

enum record_field : uint8_t {
    FIELD_VERSION,
    FIELD_HOST,
    FIELD_BOOT,
    FIELD_PID_NAMESPACE,
    FIELD_WORKSPACE,
    FIELD_START_TIME,
    FIELD_MONITOR,
    FIELD_FIRST_ROOT,
};

/* XFS limits the text of a link to 1024 bytes. */
constexpr size_t RECORD_SIZE_MAX = 1024;
constexpr size_t COMMAND_LENGTH_MAX = 500;
constexpr size_t ROOTS_MAX = 16;
constexpr uint32_t ID_COUNT = 1 << 24;
constexpr size_t BOOT_ID_SIZE_MAX = 64;
constexpr long MONITOR_EXIT_TIMEOUT_MS = 10'000;
constexpr int MONITOR_POLL_MS = 5;

/* The fields up to FIELD_PID_NAMESPACE: where and when the process ids of a record are valid. */
static struct strings get_scope_fields(void)
{
    struct utsname system = {};
    struct buffer boot_id = {};
    struct stat pid_namespace = {};
    uname(&system);
    (void)file_read("/proc/sys/kernel/random/boot_id", BOOT_ID_SIZE_MAX, &boot_id);
    stat("/proc/self/ns/pid", &pid_namespace);
    return text_split(text_format(RECORD_VERSION " %" PRIx64 " %" PRIx64 " %ju",
                                  hash_text(system.nodename), hash_text(buffer_text(&boot_id)),
                                  (uintmax_t)pid_namespace.st_ino),
                      " ");
}

static const char *shorten_command(const char *command)
{
    size_t length = strnlen(command, COMMAND_LENGTH_MAX);
    while (length && utf8_continues(command[length]))
        length--;
    return text_concat(text_copy(command, length), command[length] ? ELLIPSIS : "");
}

bool is_job_of_command(const struct job *job, const char *command)
{
    return text_equal(job->command, shorten_command(command));
}

bool is_job_of_workspace(const struct job *job, const char *workspace)
{
    return job->workspace_hash == hash_text(workspace ?: "");
}

struct job create_job(const struct path_policy *paths, const char *command)
{
    struct job job = {.command = shorten_command(command),
                      .workspace_hash = hash_text(paths->workspace ?: ""),
                      .start_time_ms = clock_ms(CLOCK_REALTIME)};
    (void)list_jobs(paths);
    (void)read_process(getpid(), &job.monitor);
    do {
        job.id = text_format("%06x", arc4random_uniform(ID_COUNT));
        job.record_path = text_format("%s/jobs/%s", paths->state, job.id);
    } while (file_exists(job.record_path));
    return job;
}

static void append_process(struct buffer *record, const struct process *process)
{
    buffer_format(record, " %d:%" PRIu64, process->id, process->start_time);
}

bool save_job(const struct job *job, const struct process_tree *tree)
{
    struct strings scope = get_scope_fields();
    struct buffer record = {};
    buffer_format(&record, "%s %" PRIx64 " %" PRId64, strings_join(&scope, " "),
                  job->workspace_hash, job->start_time_ms);
    append_process(&record, &job->monitor);
    struct processes processes = list_descendants(tree);
    for (size_t i = 0; i < processes.count && i < ROOTS_MAX; i++)
        append_process(&record, &processes.items[i]);
    buffer_format(&record, "\n%s", job->command);
    const char *temporary_path = text_concat(job->record_path, ".new");
    return file_make_directories(path_parent(job->record_path), S_IRWXU) &&
           symlink(record.data, temporary_path) == 0 &&
           rename(temporary_path, job->record_path) == 0;
}

static struct process parse_process(const char *field)
{
    char *end;
    struct process process = {.id = (pid_t)strtol(field, &end, 10)};
    process.start_time = *end == ':' ? strtoull(end + 1, nullptr, 10) : 0;
    return process;
}

/* False also for a record of another machine or container, which only that one can judge. */
static bool read_job(const struct strings *scope, struct job *job)
{
    char record[RECORD_SIZE_MAX + 1] = {};
    char *newline =
        readlink(job->record_path, record, RECORD_SIZE_MAX) > 0 ? strchr(record, '\n') : nullptr;
    if (!newline)
        return false;
    *newline = '\0';
    struct strings fields = text_split(record, " ");
    if (fields.count <= FIELD_MONITOR || !text_equal(fields.items[FIELD_VERSION], RECORD_VERSION) ||
        !text_equal(fields.items[FIELD_HOST], scope->items[FIELD_HOST]))
        return false;
    /* A job of an earlier boot has no processes. */
    if (!text_equal(fields.items[FIELD_BOOT], scope->items[FIELD_BOOT]))
        return true;
    job->command = text_concat(newline + 1, "");
    job->workspace_hash = strtoull(fields.items[FIELD_WORKSPACE], nullptr, 16);
    job->start_time_ms = strtoll(fields.items[FIELD_START_TIME], nullptr, 10);
    job->monitor = parse_process(fields.items[FIELD_MONITOR]);
    for (size_t i = FIELD_FIRST_ROOT; i < fields.count; i++)
        LIST_ADD(&job->roots, parse_process(fields.items[i]));
    return text_equal(fields.items[FIELD_PID_NAMESPACE], scope->items[FIELD_PID_NAMESPACE]);
}

static bool is_still_running(const struct process *recorded)
{
    struct process present;
    return read_process(recorded->id, &present) && present.start_time == recorded->start_time;
}

bool has_job_monitor(const struct job *job)
{
    return is_still_running(&job->monitor);
}

static void add_once(struct processes *processes, const struct process *added)
{
    LIST_EACH (process, processes)
        if (process->id == added->id)
            return;
    LIST_ADD(processes, *added);
}

struct processes list_job_processes(const struct job *job)
{
    struct processes all = list_processes(), found = {};
    if (has_job_monitor(job))
        return select_descendants(&all, &(struct process_tree){.root = job->monitor.id});
    LIST_EACH (root, &job->roots) {
        if (!is_still_running(root))
            continue;
        add_once(&found, root);
        struct processes descendants =
            select_descendants(&all, &(struct process_tree){.root = root->id});
        LIST_EACH (descendant, &descendants)
            add_once(&found, descendant);
    }
    return found;
}

bool has_job_ended(const struct job *job)
{
    return !file_exists(job->record_path) ||
           (!has_job_monitor(job) && !list_job_processes(job).count);
}

static bool remove_if_ended(const struct job *job)
{
    bool has_ended = has_job_ended(job);
    if (has_ended)
        unlink(job->record_path);
    return has_ended;
}

static int compare_start_times(const void *first, const void *second)
{
    const struct job *a = first, *b = second;
    return (a->start_time_ms > b->start_time_ms) - (a->start_time_ms < b->start_time_ms);
}

struct jobs list_jobs(const struct path_policy *paths)
{
    const char *directory = path_join(paths->state, "jobs");
    struct strings scope = get_scope_fields();
    struct directory_entries entries = {};
    struct jobs jobs = {};
    list_directory(directory, &entries);
    LIST_EACH (entry, &entries) {
        struct job job = {entry->name, .record_path = path_join(directory, entry->name)};
        if (read_job(&scope, &job) && !remove_if_ended(&job) && !strchr(job.id, '.'))
            LIST_ADD(&jobs, job);
    }
    if (jobs.count)
        qsort(jobs.items, jobs.count, sizeof(*jobs.items), compare_start_times);
    return jobs;
}

static struct processes list_all_job_processes(const void *data)
{
    struct processes found = {};
    LIST_EACH (job, (const struct jobs *)data) {
        struct processes processes = list_job_processes(job);
        LIST_EACH (process, &processes)
            LIST_ADD(&found, *process);
    }
    return found;
}

void stop_jobs(const struct jobs *jobs)
{
    /* Without a monitor, a process whose parent ends could no longer be found. */
    struct jobs tracked = {};
    LIST_EACH (job, jobs) {
        LIST_ADD(&tracked, *job);
        tracked.items[tracked.count - 1].roots = list_job_processes(job);
    }
    if (!end_processes(list_all_job_processes, &tracked))
        return;
    int64_t deadline = deadline_after(MONITOR_EXIT_TIMEOUT_MS);
    LIST_EACH (job, &tracked)
        while (!remove_if_ended(job) && deadline_left(deadline))
            poll(nullptr, 0, MONITOR_POLL_MS);
}
