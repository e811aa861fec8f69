#include "sandbox/linux/monitor/peers.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "sandbox/linux/monitor/task.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define ANY_MONITOR_KEY "monitor"

static struct flock get_key_lock(const struct monitor *monitor, const char *key, short type)
{
    const char *workspace = monitor->policy->path_policy.workspace;
    uint64_t hash = hash_text(text_concat(text_concat(workspace ?: "", "\n"), key));
    return (struct flock){.l_type = type, .l_start = (off_t)(hash % INT64_MAX), .l_len = 1};
}

/* 0 if there is none, or if it is outside this PID namespace. */
static pid_t find_publisher(const struct monitor *monitor, const char *key)
{
    struct flock lock = get_key_lock(monitor, key, F_WRLCK);
    bool is_locked = fcntl(monitor->peers.lock_file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    return is_locked && lock.l_pid > 0 ? lock.l_pid : 0;
}

void publish_key(const struct monitor *monitor, const char *key)
{
    struct flock lock = get_key_lock(monitor, key, F_RDLCK);
    fcntl(monitor->peers.lock_file, F_SETLK, &lock);
}

bool is_peer_key(const struct monitor *monitor, const char *key)
{
    return find_publisher(monitor, key);
}

static const char *get_monitor_key(pid_t id)
{
    struct buffer key = {};
    buffer_add(&key, ANY_MONITOR_KEY);
    buffer_add_number(&key, (uint64_t)id);
    return key.data;
}

static int open_lock_file(const char *state)
{
    return open(path_join(state, "peers-lock-v1"), O_RDONLY | O_CREAT | O_CLOEXEC,
                S_IRUSR | S_IWUSR);
}

void join_workspace_peers(struct monitor *monitor, bool is_published)
{
    /* Closing any descriptor of the file would release all of the process's locks. */
    static int lock_file = -1;
    const char *state = monitor->policy->path_policy.state;
    if (lock_file < 0)
        lock_file = open_lock_file(state);
    if (lock_file < 0 && errno == ENOENT && file_make_directories(state, S_IRWXU))
        lock_file = open_lock_file(state);
    monitor->peers.lock_file = lock_file;
    monitor->peers.existed_at_start = is_peer_key(monitor, ANY_MONITOR_KEY);
    if (is_published) {
        publish_key(monitor, ANY_MONITOR_KEY);
        publish_key(monitor, get_monitor_key(getpid()));
    }
}

static long get_status_number(const char *status, const char *name)
{
    return strtol(find_status_field(status, name), nullptr, 10);
}

bool is_peer_process(const struct monitor *monitor, pid_t id)
{
    const char *status = read_process_status(id);
    long filter_count = get_status_number(status, "Seccomp_filters");
    for (int depth = 0; depth < ANCESTORS_MAX; depth++) {
        pid_t parent = (pid_t)get_status_number(status, "PPid");
        if (parent <= 1 || parent == getpid())
            return false;
        status = read_process_status(parent);
        /* The monitor's other children, such as a post hook, have no filter of their own. */
        if (find_publisher(monitor, get_monitor_key(parent)) == parent)
            return filter_count > get_status_number(status, "Seccomp_filters");
    }
    return false;
}
