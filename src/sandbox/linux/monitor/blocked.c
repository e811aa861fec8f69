/* The record of what was blocked, and whether the process that tried it then failed. */

#include "sandbox/linux/monitor/task.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The first version of struct pidfd_info. Linux 6.15 added the exit status. */
struct process_information {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t wait_status;
};

#define GET_PROCESS_INFORMATION _IOWR(0xff, 11, struct process_information)
constexpr uint64_t INFORMATION_EXIT = 1 << 3;

/* The main thread collects the records while a background job goes on. */
static pthread_mutex_t records_mutex = PTHREAD_MUTEX_INITIALIZER;

static void free_record(struct blocked_record *record)
{
    free((char *)record->access.target);
    if (record->process >= 0)
        close(record->process);
}

/* A record that changes the exit status must survive any number of others. */
static struct blocked_record *find_free_record(struct monitor *monitor, enum blocked_kind kind)
{
    if (monitor->blocked_count < BLOCKED_RECORDS_MAX)
        return &monitor->blocked[monitor->blocked_count++];
    for (size_t i = BLOCKED_RECORDS_MAX; i--;) {
        if (monitor->blocked[i].access.kind < kind && is_guarded_kind(kind)) {
            free_record(&monitor->blocked[i]);
            return &monitor->blocked[i];
        }
    }
    return nullptr;
}

static void add_record(struct call *call, enum blocked_kind kind, const char *target)
{
    struct monitor *monitor = call->monitor;
    for (size_t i = 0; i < monitor->blocked_count; i++)
        if (monitor->blocked[i].access.kind == kind &&
            text_equal(monitor->blocked[i].access.target, target))
            return;
    struct blocked_record *record = find_free_record(monitor, kind);
    if (record)
        *record = (struct blocked_record){
            .access = {kind, copy_lasting(target), .is_by_git = is_task_git(call)},
            .process =
                call->notification.id ? (int)syscall(SYS_pidfd_open, get_process_id(call), 0) : -1,
        };
}

long block_access(struct call *call, enum blocked_kind kind, const char *target)
{
    pthread_mutex_lock(&records_mutex);
    add_record(call, kind, target);
    pthread_mutex_unlock(&records_mutex);
    return -EACCES;
}

void record_discarded_directory(struct monitor *monitor, const char *path, bool is_substantial)
{
    pthread_mutex_lock(&records_mutex);
    struct blocked_record *record = find_free_record(monitor, BLOCKED_DISCARD);
    if (record)
        *record = (struct blocked_record){
            .access = {BLOCKED_DISCARD, copy_lasting(path), .is_directory = true,
                       .is_substantial = is_substantial},
            .process = -1,
        };
    pthread_mutex_unlock(&records_mutex);
}

static enum process_outcome get_outcome(int process)
{
    struct process_information information = {.mask = INFORMATION_EXIT};
    if (process < 0 || ioctl(process, GET_PROCESS_INFORMATION, &information) != 0 ||
        !(information.mask & INFORMATION_EXIT))
        return PROCESS_OUTCOME_UNKNOWN;
    int status = information.wait_status;
    /* These signals come from a closed pipe or from the end of the command, not from an error. */
    bool was_ended =
        WIFSIGNALED(status) &&
        (WTERMSIG(status) == SIGPIPE || WTERMSIG(status) == SIGTERM || WTERMSIG(status) == SIGKILL);
    return !status || was_ended ? PROCESS_SUCCEEDED : PROCESS_FAILED;
}

struct blocked_accesses collect_blocked_accesses(struct monitor *monitor)
{
    struct blocked_accesses accesses = {};
    pthread_mutex_lock(&records_mutex);
    for (size_t i = 0; i < monitor->blocked_count; i++) {
        struct blocked_access access = monitor->blocked[i].access;
        access.target = text_concat(access.target, "");
        access.outcome = get_outcome(monitor->blocked[i].process);
        LIST_ADD(&accesses, access);
        free_record(&monitor->blocked[i]);
    }
    monitor->blocked_count = 0;
    pthread_mutex_unlock(&records_mutex);
    return accesses;
}
