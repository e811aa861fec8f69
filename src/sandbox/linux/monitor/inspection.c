#include "sandbox/linux/monitor/inspection.h"

#include "sandbox/linux/monitor/task.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum inspection_kind : uint8_t { INSPECTION_READLINK, INSPECTION_STAT, INSPECTION_STATX };

/* The pointers are the task's. */
struct inspection {
    enum inspection_kind kind;
    uint64_t path, output;
    int flags;
    unsigned size_or_mask;
};

struct inspector {
    pthread_t thread;
    sem_t has_request, has_reply;
    const char *path; /* NULL ends the thread */
    struct inspection request;
    long reply;
    union {
        char text[PATH_MAX];
        struct stat status;
        struct statx extended_status;
    } output;
};

static long perform_inspection(struct inspector *inspector)
{
    const struct inspection *request = &inspector->request;
    if (request->kind == INSPECTION_READLINK)
        return readlink(inspector->path, inspector->output.text,
                        request->size_or_mask < PATH_MAX ? request->size_or_mask : PATH_MAX);
    if (request->kind == INSPECTION_STAT)
        return fstatat(AT_FDCWD, inspector->path, &inspector->output.status, request->flags);
    return statx(AT_FDCWD, inspector->path, request->flags, request->size_or_mask,
                 &inspector->output.extended_status);
}

static void *run_inspector(void *data)
{
    struct inspector *inspector = data;
    sigset_t all_signals;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, nullptr);
    while (TEMP_FAILURE_RETRY(sem_wait(&inspector->has_request)) == 0 && inspector->path) {
        inspector->reply = to_reply(perform_inspection(inspector));
        sem_post(&inspector->has_reply);
    }
    return nullptr;
}

struct inspector *start_inspector(void)
{
    struct inspector *inspector = NEW(struct inspector);
    sem_init(&inspector->has_request, 0, 0);
    sem_init(&inspector->has_reply, 0, 0);
    int error = pthread_create(&inspector->thread, nullptr, run_inspector, inspector);
    if (error)
        fail("cannot confine the command: starting the inspector thread: %s", strerror(error));
    return inspector;
}

void stop_inspector(struct inspector *inspector)
{
    if (!inspector)
        return;
    inspector->path = nullptr;
    sem_post(&inspector->has_request);
    pthread_join(inspector->thread, nullptr);
}

static struct inspection decode_inspection(const struct seccomp_data *data)
{
    const __u64 *arguments = data->args;
    switch (data->nr) {
#ifdef SYS_readlink
    case SYS_readlink:
        return (struct inspection){INSPECTION_READLINK, arguments[0], arguments[1], 0,
                                   (unsigned)arguments[2]};
    case SYS_stat:
        return (struct inspection){INSPECTION_STAT, arguments[0], arguments[1], 0, 0};
#endif
    case SYS_readlinkat:
        return (struct inspection){INSPECTION_READLINK, arguments[1], arguments[2], 0,
                                   (unsigned)arguments[3]};
    case SYS_newfstatat:
        return (struct inspection){INSPECTION_STAT, arguments[1], arguments[2], (int)arguments[3],
                                   0};
    default:
        return (struct inspection){INSPECTION_STATX, arguments[1], arguments[4], (int)arguments[2],
                                   (unsigned)arguments[3]};
    }
}

/* The PID in /proc/PID/fd/N, /proc/PID/cwd, /proc/PID/root or /proc/PID/exe; otherwise 0. */
static pid_t parse_process_link(const char *path)
{
    struct strings names = text_starts(path, "/proc/") ? text_split(path, "/") : (struct strings){};
    bool is_link =
        (names.count == 3 && text_among(names.items[2], "cwd root exe")) ||
        (names.count == 4 && text_equal(names.items[2], "fd") && text_is_digits(names.items[3]));
    return is_link && text_is_digits(names.items[1]) ? (pid_t)strtol(names.items[1], nullptr, 10)
                                                     : 0;
}

long handle_inspection(struct call *call)
{
    struct inspector *inspector = call->monitor->inspector;
    struct inspection request = decode_inspection(&call->notification.data);
    const char *path;
    pid_t id = read_task_string(call, request.path, &path) ? 0 : parse_process_link(path);
    /* The inspector has root's credentials even if the task has switched to another user. */
    if (!id || call->has_task_credentials || is_monitor_process(call->monitor, id))
        return REPLY_CONTINUE;
    inspector->request = request;
    inspector->path = path;
    sem_post(&inspector->has_request);
    TEMP_FAILURE_RETRY(sem_wait(&inspector->has_reply));
    if (inspector->reply < 0)
        return inspector->reply;
    size_t size = request.kind == INSPECTION_READLINK ? (size_t)inspector->reply
                  : request.kind == INSPECTION_STAT   ? sizeof(struct stat)
                                                      : sizeof(struct statx);
    return write_task_memory(call, request.output, &inspector->output, size) ?: inspector->reply;
}
