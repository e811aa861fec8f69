#include "sandbox/linux/monitor/call_queue.h"

#include <linux/sched.h>
#include <linux/sched/types.h>
#include <poll.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Linux 6.6: the task and the monitor hand one CPU back and forth instead of waking another. */
#define SET_LISTENER_FLAGS SECCOMP_IOW(4, uint64_t)
constexpr unsigned long LISTENER_SYNCHRONOUS_WAKE_UP = 1;

/* Since Linux 6.12 a thread with a shorter slice preempts others. Its share of CPU is the same. */
constexpr uint64_t SHORTEST_TIME_SLICE_NS = 100'000;

void reduce_wake_up_latency(int listener)
{
    ioctl(listener, SET_LISTENER_FLAGS, LISTENER_SYNCHRONOUS_WAKE_UP);
    struct sched_attr attributes = {};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0 ||
        attributes.sched_policy != SCHED_NORMAL)
        return;
    attributes.sched_runtime = SHORTEST_TIME_SLICE_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void receive_calls(struct call_queue *queue, int listener)
{
    struct pollfd readable = {.fd = listener, .events = POLLIN};
    /* The attempts are bounded, because signals can withdraw any number of calls. */
    for (size_t room = QUEUED_CALLS_MAX - queue->count; room; room--) {
        struct seccomp_notif *call =
            &queue->calls[(queue->first + queue->count) % QUEUED_CALLS_MAX];
        *call = (struct seccomp_notif){};
        /* ENOENT means that a signal or the task's death has withdrawn the call. */
        queue->count += ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, call) == 0;
        if (poll(&readable, 1, 0) != 1 || !(readable.revents & POLLIN))
            break;
    }
}

struct seccomp_notif dequeue_call(struct call_queue *queue)
{
    struct seccomp_notif call = queue->calls[queue->first];
    queue->first = (queue->first + 1) % QUEUED_CALLS_MAX;
    queue->count--;
    return call;
}
