#include "sandbox/linux/monitor/rename_lock.h"

#include "base/path.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>

/* A stopped gatedsh may hold the lock, and must not stop every other one. */
constexpr int EXCLUSIVE_ATTEMPTS_MAX = 500;

int open_rename_lock(const struct path_policy *paths)
{
    return open(path_join(paths->state, "rename-lock-v1"), O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
}

void acquire_shared_rename_lock(struct call *call)
{
    if (!call->lock_mode && flock(call->monitor->rename_lock, LOCK_SH) == 0)
        call->lock_mode = LOCK_SH;
}

long require_exclusive_rename_lock(struct call *call)
{
    int lock = call->monitor->rename_lock;
    if (lock < 0 || call->lock_mode == LOCK_EX)
        return 0;
    /* Converting a lock releases it first, so the paths have to be resolved again. */
    for (int attempt = 0; attempt < EXCLUSIVE_ATTEMPTS_MAX; attempt++) {
        if (flock(lock, LOCK_EX | LOCK_NB) == 0) {
            call->lock_mode = LOCK_EX;
            return REPLY_RETRY;
        }
        poll(nullptr, 0, 1);
    }
    return -EXDEV;
}

void release_rename_lock(struct call *call)
{
    if (call->lock_mode)
        flock(call->monitor->rename_lock, LOCK_UN);
    call->lock_mode = 0;
}
