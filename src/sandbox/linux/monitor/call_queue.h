#pragma once

/*
 * Until a call has been received, a signal whose handler lacks SA_RESTART fails it with EINTR. So
 * the monitor receives every waiting call before it serves one, and asks to be scheduled promptly.
 */

#include <linux/seccomp.h>
#include <stddef.h>

constexpr size_t QUEUED_CALLS_MAX = 64;

struct call_queue {
    size_t first, count;
    struct seccomp_notif calls[QUEUED_CALLS_MAX];
};

/* Affects the calling thread, which is to serve `listener`. */
void reduce_wake_up_latency(int listener);
/* `listener` must be readable. Receives all waiting calls that `queue` has room for. */
void receive_calls(struct call_queue *queue, int listener);
/* `queue` must not be empty. */
[[nodiscard]] struct seccomp_notif dequeue_call(struct call_queue *queue);
