/* Receives each call that the filter intercepts, and passes it to its handler. */

#include "sandbox/linux/monitor/dispatch.h"

#include "journal/journal.h"
#include "sandbox/linux/monitor/blocking.h"
#include "sandbox/linux/monitor/call_queue.h"
#include "sandbox/linux/monitor/emulated_udp.h"
#include "sandbox/linux/monitor/handlers.h"
#include "sandbox/linux/monitor/inspection.h"
#include "sandbox/linux/monitor/ownership.h"
#include "sandbox/linux/monitor/rename_lock.h"
#include "sandbox/linux/monitor/staging.h"
#include "sandbox/linux/monitor/task.h"
#include "sandbox/linux/syscall_filter.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

constexpr int RETRIES_MAX = 64;
constexpr int BLOCKING_POLL_MS = 5;

#define BY_PATH(base, path, flags) \
    (struct file_reference) \
    { \
        (int)(base), path, (int)(flags), false \
    }
#define BY_DESCRIPTOR(base) \
    (struct file_reference) \
    { \
        (int)(base), .is_descriptor = true \
    }

/* The forms without a directory descriptor, which newer architectures lack. */
static long dispatch_legacy_call([[maybe_unused]] struct call *call)
{
#ifdef SYS_open
    const __u64 *arguments = call->notification.data.args;
    switch (call->notification.data.nr) {
    case SYS_open:
        return handle_open(call, AT_FDCWD, arguments[0], (int)arguments[1], arguments[2]);
    case SYS_creat:
        return handle_open(call, AT_FDCWD, arguments[0], O_CREAT | O_WRONLY | O_TRUNC,
                           arguments[1]);
    case SYS_mkdir:
        return handle_mkdir(call, AT_FDCWD, arguments[0], arguments[1]);
    case SYS_mknod:
        return handle_mknod(call, AT_FDCWD, arguments[0], arguments[1]);
    case SYS_symlink:
        return handle_symlink(call, arguments[0], AT_FDCWD, arguments[1]);
    case SYS_link:
        return handle_link(call, AT_FDCWD, arguments[0], AT_FDCWD, arguments[1], 0);
    case SYS_unlink:
        return handle_unlink(call, AT_FDCWD, arguments[0], 0);
    case SYS_rmdir:
        return handle_unlink(call, AT_FDCWD, arguments[0], AT_REMOVEDIR);
    case SYS_rename:
        return handle_rename(call, AT_FDCWD, arguments[0], AT_FDCWD, arguments[1], 0);
    case SYS_chmod:
        return handle_chmod(call, BY_PATH(AT_FDCWD, arguments[0], 0), arguments[1]);
    case SYS_chown:
        return handle_chown(call, BY_PATH(AT_FDCWD, arguments[0], 0), arguments[1], arguments[2]);
    case SYS_lchown:
        return handle_chown(call, BY_PATH(AT_FDCWD, arguments[0], AT_SYMLINK_NOFOLLOW),
                            arguments[1], arguments[2]);
    case SYS_utime:
        return handle_utimes(call, BY_PATH(AT_FDCWD, arguments[0], 0), arguments[1], TIME_SECONDS);
    case SYS_utimes:
        return handle_utimes(call, BY_PATH(AT_FDCWD, arguments[0], 0), arguments[1],
                             TIME_MICROSECONDS);
    case SYS_futimesat:
        return handle_utimes(call, BY_PATH(arguments[0], arguments[1], 0), arguments[2],
                             TIME_MICROSECONDS);
    default:
        break;
    }
#endif
    return -ENOSYS;
}

static long dispatch_metadata_call(struct call *call)
{
    const __u64 *arguments = call->notification.data.args;
    int number = call->notification.data.nr;
    /* The calls for attributes differ only in how their first argument names the file. */
    struct file_reference attributed =
        number == SYS_fsetxattr || number == SYS_fremovexattr
            ? BY_DESCRIPTOR(arguments[0])
            : BY_PATH(AT_FDCWD, arguments[0],
                      number == SYS_lsetxattr || number == SYS_lremovexattr ? AT_SYMLINK_NOFOLLOW
                                                                            : 0);
    switch (number) {
    case SYS_fchmod:
        return handle_chmod(call, BY_DESCRIPTOR(arguments[0]), arguments[1]);
    case SYS_fchmodat:
        return handle_chmod(call, BY_PATH(arguments[0], arguments[1], 0), arguments[2]);
    case CALL_FCHMODAT2:
        /* Linux 6.6 added this call. Where it exists, these flags give EINVAL. */
        if (syscall(CALL_FCHMODAT2, -1, "", 0, ~0U) < 0 && errno != EINVAL)
            return -errno;
        return handle_chmod(call, BY_PATH(arguments[0], arguments[1], arguments[3]), arguments[2]);
    case SYS_fchown:
        return handle_chown(call, BY_DESCRIPTOR(arguments[0]), arguments[1], arguments[2]);
    case SYS_fchownat:
        return handle_chown(call, BY_PATH(arguments[0], arguments[1], arguments[4]), arguments[2],
                            arguments[3]);
    case SYS_utimensat:
        return handle_utimes(call, BY_PATH(arguments[0], arguments[1], arguments[3]), arguments[2],
                             TIME_NANOSECONDS);
    case SYS_setxattr:
    case SYS_lsetxattr:
    case SYS_fsetxattr:
        return handle_setxattr(call, attributed, arguments[1], arguments[2], arguments[3],
                               (int)arguments[4]);
    case SYS_removexattr:
    case SYS_lremovexattr:
    case SYS_fremovexattr:
        return handle_removexattr(call, attributed, arguments[1]);
    case SYS_truncate:
        return handle_truncate(call, arguments[0], (off_t)arguments[1]);
    default:
        return dispatch_legacy_call(call);
    }
}

static long dispatch_process_call(struct call *call)
{
    const __u64 *arguments = call->notification.data.args;
    int first = (int)arguments[0], second = (int)arguments[1], third = (int)arguments[2];
    switch (call->notification.data.nr) {
    case SYS_kill:
        return handle_kill(call, first, second);
    case SYS_tkill:
    case SYS_tgkill:
    case SYS_rt_sigqueueinfo:
    case SYS_rt_tgsigqueueinfo:
    case SYS_prlimit64:
    case SYS_sched_setaffinity:
    case SYS_sched_setattr:
    case SYS_sched_setparam:
    case SYS_sched_setscheduler:
        return handle_process_change(call, first);
    case SYS_setpriority:
    case SYS_ioprio_set:
        return handle_process_change(call, second);
    case SYS_fcntl: /* F_SETOWN, where a negative id is a process group */
        return third < 0 ? -EPERM : handle_process_change(call, third);
#ifdef SYS_readlink
    case SYS_readlink:
    case SYS_stat:
#endif
    case SYS_readlinkat:
    case SYS_newfstatat:
    case SYS_statx:
        return handle_inspection(call);
    case SYS_chroot:
        call->monitor->has_changed_root = true;
        return REPLY_CONTINUE;
    case SYS_shmget:
        return handle_ipc_get(call, IPC_KIND_MEMORY, first, arguments[1], third);
    case SYS_semget:
        return handle_ipc_get(call, IPC_KIND_SEMAPHORE, first, arguments[1], third);
    case SYS_msgget:
        return handle_ipc_get(call, IPC_KIND_QUEUE, first, 0, second);
    case SYS_shmat:
        return handle_ipc_use(call, IPC_KIND_MEMORY, first);
    case SYS_semop:
    case SYS_semtimedop:
        return handle_ipc_use(call, IPC_KIND_SEMAPHORE, first);
    case SYS_msgsnd:
    case SYS_msgrcv:
        return handle_ipc_use(call, IPC_KIND_QUEUE, first);
    case SYS_shmctl:
        return handle_ipc_control(call, IPC_KIND_MEMORY, first, second);
    case SYS_semctl:
        return handle_ipc_control(call, IPC_KIND_SEMAPHORE, first, third);
    case SYS_msgctl:
        return handle_ipc_control(call, IPC_KIND_QUEUE, first, second);
    default:
        return dispatch_metadata_call(call);
    }
}

static long dispatch_socket_call(struct call *call)
{
    const __u64 *arguments = call->notification.data.args;
    int descriptor = (int)arguments[0];
    long reply;
    if (handle_emulated_call(call, &reply))
        return reply;
    switch (call->notification.data.nr) {
    case SYS_bind:
        return handle_bind(call, descriptor, arguments[1], (int)arguments[2]);
    case SYS_connect:
        return handle_connect(call, descriptor, arguments[1], (int)arguments[2]);
    case SYS_listen:
        return handle_listen(call, descriptor, (int)arguments[1]);
    case SYS_getpeername:
        return handle_getpeername(call, descriptor, arguments[1], arguments[2]);
    default:
        return REPLY_CONTINUE;
    }
}

static long dispatch_call(struct call *call)
{
    const __u64 *arguments = call->notification.data.args;
    int first = (int)arguments[0], third = (int)arguments[2];
    switch (call->notification.data.nr) {
    case SYS_openat:
        return handle_open(call, first, arguments[1], third, arguments[3]);
    case SYS_mkdirat:
        return handle_mkdir(call, first, arguments[1], arguments[2]);
    case SYS_mknodat:
        return handle_mknod(call, first, arguments[1], arguments[2]);
    case SYS_symlinkat:
        return handle_symlink(call, arguments[0], (int)arguments[1], arguments[2]);
    case SYS_linkat:
        return handle_link(call, first, arguments[1], third, arguments[3], (int)arguments[4]);
    case SYS_unlinkat:
        return handle_unlink(call, first, arguments[1], third);
#ifdef SYS_renameat
    case SYS_renameat:
        return handle_rename(call, first, arguments[1], third, arguments[3], 0);
#endif
    case SYS_renameat2:
        return handle_rename(call, first, arguments[1], third, arguments[3], arguments[4]);
    case SYS_socket:
        return handle_socket(call, first, (int)arguments[1], third);
    case SYS_bind:
    case SYS_connect:
    case SYS_listen:
    case SYS_getpeername:
    case SYS_getsockname:
    case SYS_setsockopt:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_recvfrom:
    case SYS_recvmsg:
        return dispatch_socket_call(call);
    default:
        return dispatch_process_call(call);
    }
}

/* Any call but the frequent ones that certainly do not. */
static bool creates_entry(const struct seccomp_data *data)
{
    switch (data->nr) {
    case SYS_openat:
        return data->args[2] & O_CREAT;
    case SYS_unlinkat:
    case SYS_fchmod:
    case SYS_fchown:
    case SYS_utimensat:
        return false;
    default:
        return true;
    }
}

static void serve_one_call(struct monitor *monitor, struct seccomp_notif notification)
{
    struct call call = {.monitor = monitor, .notification = notification};
    commit_staged_files(monitor);
    if (creates_entry(&call.notification.data))
        acquire_shared_rename_lock(&call);
    adopt_task_credentials(&call);
    long reply = REPLY_RETRY;
    for (int attempt = 0; reply == REPLY_RETRY && attempt < RETRIES_MAX; attempt++) {
        reply = dispatch_call(&call);
        release_descriptors(&call);
    }
    if (reply != REPLY_SENT)
        send_reply(monitor->listener, call.notification.id, reply == REPLY_RETRY ? -EAGAIN : reply);
    release_rename_lock(&call);
    restore_own_credentials(&call);
}

void serve_calls(struct monitor *monitor, int stop)
{
    reduce_wake_up_latency(monitor->listener);
    struct call_queue queue;
    queue.first = queue.count = 0;
    struct pollfd waits[] = {{.fd = monitor->listener, .events = POLLIN},
                             {.fd = stop, .events = POLLIN}};
    /* The mark must lie inside a block, or each call would allocate and free one. */
    (void)arena_alloc(1);
    struct arena_mark mark = arena_mark();
    while (!waits[1].revents) {
        int timeout_ms = monitor->journal ? poll_journal(monitor->journal) : -1;
        timeout_ms = queue.count ? 0 : monitor->blocking_calls ? BLOCKING_POLL_MS : timeout_ms;
        poll(waits, COUNT_OF(waits), timeout_ms);
        if (waits[0].revents & POLLIN)
            receive_calls(&queue, monitor->listener);
        else if (waits[0].revents)
            waits[0].fd = -1;
        if (queue.count)
            serve_one_call(monitor, dequeue_call(&queue));
        if (monitor->blocking_calls)
            poll_blocking_calls(monitor);
        arena_release(mark);
    }
    release_blocking_calls(monitor);
    release_staged_files(monitor);
    release_sockets(monitor);
    release_ipc_objects(monitor);
    release_owned_objects(monitor);
}
