#include "sandbox/linux/monitor/blocking.h"

#include "base/clock.h"
#include "sandbox/linux/monitor/task.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

/* Ignored by default, so the handler that is installed for it changes nothing else. */
constexpr int INTERRUPT_SIGNAL = SIGURG;
/* With this reply the kernel runs the task's handler, and then restarts the call or gives EINTR. */
constexpr long REPLY_RESTART = -512;
constexpr int64_t SIGNAL_CHECK_INTERVAL_MS = 5;
constexpr size_t THREAD_STACK_SIZE = 256 << 10;

struct blocking_call {
    struct blocking_call *next;
    pthread_t thread;
    int listener;
    struct seccomp_notif notification;
    int object, socket; /* either may be -1 */
    int open_flags;
    union {
        struct sockaddr_storage storage;
        struct sockaddr_un local;
    } address;
    socklen_t address_length;
    int64_t next_check_ms;
    uint64_t shared_signals; /* pending for the whole process at the last check */
    atomic_bool is_interrupted, is_done;
};

static void ignore_signal([[maybe_unused]] int signal)
{
}

static void *run_blocking_call(void *data)
{
    struct blocking_call *blocking = data;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, INTERRUPT_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    int flags = (blocking->open_flags & ~(O_NOFOLLOW | O_CREAT)) | O_CLOEXEC;
    long reply;
    do
        reply = to_reply(blocking->socket < 0
                             ? open(blocking->address.local.sun_path, flags)
                             : connect(blocking->socket, (struct sockaddr *)&blocking->address,
                                       blocking->address_length));
    while (reply == -EINTR && !blocking->is_interrupted);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    if (blocking->object >= 0)
        close(blocking->object);
    if (blocking->socket >= 0)
        close(blocking->socket);
    else if (reply >= 0)
        reply = transfer_descriptor(blocking->listener, blocking->notification.id, (int)reply,
                                    blocking->open_flags & O_CLOEXEC);
    send_reply(blocking->listener, blocking->notification.id,
               reply == -EINTR ? REPLY_RESTART : reply);
    blocking->is_done = true;
    return nullptr;
}

static long start_thread(struct call *call, struct blocking_call *blocking, const char *object)
{
    blocking->listener = call->monitor->listener;
    blocking->notification = call->notification;
    blocking->next_check_ms = clock_ms(CLOCK_MONOTONIC) + SIGNAL_CHECK_INTERVAL_MS;
    blocking->object = object ? open(object, O_PATH | O_CLOEXEC) : -1;
    if (object) {
        blocking->address.local = (struct sockaddr_un){.sun_family = AF_UNIX};
        blocking->address_length = sizeof(blocking->address.local);
        snprintf(blocking->address.local.sun_path, sizeof(blocking->address.local.sun_path),
                 "/proc/self/fd/%d", blocking->object);
    }
    sigaction(INTERRUPT_SIGNAL, &(struct sigaction){.sa_handler = ignore_signal}, nullptr);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    int error = pthread_create(&blocking->thread, &attributes, run_blocking_call, blocking);
    pthread_attr_destroy(&attributes);
    if (error) {
        close(blocking->object);
        close(blocking->socket);
        free(blocking);
        return -error;
    }
    blocking->next = call->monitor->blocking_calls;
    call->monitor->blocking_calls = blocking;
    return REPLY_SENT;
}

long start_blocking_open(struct call *call, const char *object, int flags)
{
    struct blocking_call *blocking = allocate_lasting(sizeof(*blocking));
    blocking->socket = -1;
    blocking->open_flags = flags;
    return start_thread(call, blocking, object);
}

long start_blocking_connect(struct call *call, int socket, const char *object,
                            const struct sockaddr_storage *address, socklen_t length)
{
    int copy = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return -errno;
    struct blocking_call *blocking = allocate_lasting(sizeof(*blocking));
    blocking->socket = copy;
    blocking->address.storage = *address;
    blocking->address_length = length;
    return start_thread(call, blocking, object);
}

static uint64_t get_signal_set(const char *status, const char *name)
{
    return strtoull(find_status_field(status, name), nullptr, 16);
}

/* Once its call has been received, only a fatal signal wakes a task. */
static bool should_interrupt(struct monitor *monitor, struct blocking_call *blocking)
{
    struct call call = {.monitor = monitor, .notification = blocking->notification};
    const char *status = read_process_status(get_task_id(&call));
    uint64_t unblocked = ~get_signal_set(status, "SigBlk");
    uint64_t earlier = blocking->shared_signals;
    blocking->shared_signals = get_signal_set(status, "ShdPnd") & unblocked;
    /* A signal that the kernel gave to another thread would be gone by the second check. */
    return !is_call_pending(&call) || (get_signal_set(status, "SigPnd") & unblocked) ||
           (earlier & blocking->shared_signals);
}

void poll_blocking_calls(struct monitor *monitor)
{
    int64_t now = clock_ms(CLOCK_MONOTONIC);
    for (struct blocking_call **link = &monitor->blocking_calls, *blocking; (blocking = *link);) {
        if (blocking->is_done) {
            pthread_join(blocking->thread, nullptr);
            *link = blocking->next;
            free(blocking);
            continue;
        }
        if (now >= blocking->next_check_ms) {
            blocking->next_check_ms = now + SIGNAL_CHECK_INTERVAL_MS;
            if (blocking->is_interrupted || should_interrupt(monitor, blocking)) {
                blocking->is_interrupted = true;
                pthread_kill(blocking->thread, INTERRUPT_SIGNAL);
            }
        }
        link = &blocking->next;
    }
}

void release_blocking_calls(struct monitor *monitor)
{
    for (struct blocking_call *blocking = monitor->blocking_calls; blocking;
         blocking = blocking->next)
        blocking->is_interrupted = true;
    for (poll_blocking_calls(monitor); monitor->blocking_calls; poll_blocking_calls(monitor))
        poll(nullptr, 0, 1);
}
