#pragma once

/* Threads for work that waits on the network, and socket I/O that ends when they are stopped. */

#include "network/address.h"

#include <poll.h>
#include <pthread.h>

constexpr int NO_TIMEOUT = -1;

struct worker_pool {
    pthread_mutex_t lock;
    pthread_cond_t is_idle;
    size_t worker_count;
    int stop; /* an eventfd that is readable once the workers must return */
};

void init_worker_pool(struct worker_pool *pool);
/* Calls `run` in a new thread with a copy of `size` bytes at `data`. */
[[nodiscard]] bool start_worker(struct worker_pool *pool, void (*run)(void *), const void *data,
                                size_t size);
/* Returns when every worker has. */
void stop_worker_pool(struct worker_pool *pool);

/* Each of these sets errno if it fails: to ETIMEDOUT, or to ECANCELED if the pool is stopping. */

/* `descriptor` may be -1, to sleep. */
[[nodiscard]] bool wait_for_descriptor(const struct worker_pool *pool, int descriptor, short events,
                                       int timeout_ms);
/* A connected, non-blocking socket of `type`, or -1. */
[[nodiscard]] int open_connection(const struct worker_pool *pool, const struct endpoint *endpoint,
                                  int type, int timeout_ms);
[[nodiscard]] bool send_all(const struct worker_pool *pool, int socket, const void *bytes,
                            size_t size);
/* `timeout_ms` is for each wait. The end of the stream is ECONNRESET. */
[[nodiscard]] bool receive_exactly(const struct worker_pool *pool, int socket, void *bytes,
                                   size_t size, int timeout_ms);
