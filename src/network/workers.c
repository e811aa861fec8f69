#include "network/workers.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

constexpr size_t WORKER_STACK_SIZE = 256 << 10;

struct worker {
    struct worker_pool *pool;
    void (*run)(void *);
    alignas(max_align_t) char data[];
};

void init_worker_pool(struct worker_pool *pool)
{
    *pool = (struct worker_pool){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                 .stop = eventfd(0, EFD_CLOEXEC)};
    if (pool->stop < 0)
        fail("cannot serve the command's network access: eventfd: %s", strerror(errno));
}

static void *run_worker(void *data)
{
    struct worker *worker = data;
    struct worker_pool *pool = worker->pool;
    struct arena_mark empty_arena = arena_mark();
    worker->run(worker->data);
    arena_release(empty_arena);
    free(worker);
    pthread_mutex_lock(&pool->lock);
    if (!--pool->worker_count)
        pthread_cond_signal(&pool->is_idle);
    pthread_mutex_unlock(&pool->lock);
    return nullptr;
}

bool start_worker(struct worker_pool *pool, void (*run)(void *), const void *data, size_t size)
{
    struct worker *worker = malloc(sizeof(*worker) + size);
    if (!worker)
        return false;
    worker->pool = pool;
    worker->run = run;
    memcpy(worker->data, data, size);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    pthread_mutex_lock(&pool->lock);
    int error = pthread_create(&thread, &attributes, run_worker, worker);
    pool->worker_count += !error;
    pthread_mutex_unlock(&pool->lock);
    pthread_attr_destroy(&attributes);
    if (error)
        free(worker);
    return !error;
}

void stop_worker_pool(struct worker_pool *pool)
{
    eventfd_write(pool->stop, 1);
    pthread_mutex_lock(&pool->lock);
    while (pool->worker_count)
        pthread_cond_wait(&pool->is_idle, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    close(pool->stop);
}

bool wait_for_descriptor(const struct worker_pool *pool, int descriptor, short events,
                         int timeout_ms)
{
    struct pollfd waits[] = {{.fd = descriptor, .events = events},
                             {.fd = pool->stop, .events = POLLIN}};
    if (TEMP_FAILURE_RETRY(poll(waits, COUNT_OF(waits), timeout_ms)) < 0)
        return false;
    errno = waits[1].revents ? ECANCELED : ETIMEDOUT;
    return waits[0].revents && !waits[1].revents;
}

int open_connection(const struct worker_pool *pool, const struct endpoint *endpoint, int type,
                    int timeout_ms)
{
    int family = get_endpoint_family(endpoint), error = 0;
    struct socket_address address = build_socket_address(endpoint, family);
    int descriptor = socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return -1;
    if (connect(descriptor, (struct sockaddr *)&address.storage, address.length) != 0 &&
        (errno != EINPROGRESS || !wait_for_descriptor(pool, descriptor, POLLOUT, timeout_ms) ||
         getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)}) != 0))
        error = errno;
    if (!error)
        return descriptor;
    close(descriptor);
    errno = error;
    return -1;
}

bool send_all(const struct worker_pool *pool, int socket, const void *bytes, size_t size)
{
    for (size_t offset = 0; offset < size;) {
        ssize_t count =
            send(socket, (const char *)bytes + offset, size - offset, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count >= 0)
            offset += (size_t)count;
        else if (errno != EAGAIN || !wait_for_descriptor(pool, socket, POLLOUT, NO_TIMEOUT))
            return false;
    }
    return true;
}

bool receive_exactly(const struct worker_pool *pool, int socket, void *bytes, size_t size,
                     int timeout_ms)
{
    for (size_t offset = 0; offset < size;) {
        ssize_t count = recv(socket, (char *)bytes + offset, size - offset, MSG_DONTWAIT);
        if (count > 0) {
            offset += (size_t)count;
            continue;
        }
        errno = count ? errno : ECONNRESET;
        if (errno != EAGAIN || !wait_for_descriptor(pool, socket, POLLIN, timeout_ms))
            return false;
    }
    return true;
}
