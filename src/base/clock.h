#pragma once

#include <stdint.h>
#include <time.h>

/* CLOCK_MONOTONIC for deadlines; CLOCK_REALTIME for what outlives the process. */
static inline int64_t clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline struct timespec clock_span(int64_t ms)
{
    return (struct timespec){.tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000};
}

/* A timeout of 0 never comes. */
static inline int64_t deadline_after(long timeout_ms)
{
    return clock_ms(CLOCK_MONOTONIC) + (timeout_ms ? timeout_ms : INT32_MAX);
}

/* In milliseconds; 0 once it has passed. */
static inline int deadline_left(int64_t deadline)
{
    int64_t left = deadline - clock_ms(CLOCK_MONOTONIC);
    return left < 0 ? 0 : left > INT32_MAX ? INT32_MAX : (int)left;
}
