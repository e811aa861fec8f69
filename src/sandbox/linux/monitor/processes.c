/*
 * Limits and priorities reach only the command's own processes. Signals also reach those of the
 * workspace's other commands.
 */

#include "process/process_tree.h"
#include "sandbox/linux/landlock.h"
#include "sandbox/linux/monitor/handlers.h"
#include "sandbox/linux/monitor/peers.h"
#include "sandbox/linux/monitor/task.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* gatedsh is a subreaper, so every process of the command descends from it. */
static bool is_in_command(const struct monitor *monitor, pid_t id)
{
    if (is_monitor_process(monitor, id))
        return false;
    for (int depth = 0; id > 1 && depth < ANCESTORS_MAX; depth++) {
        pid_t parent =
            (pid_t)strtol(find_status_field(read_process_status(id), "PPid"), nullptr, 10);
        if (parent == getpid())
            return !is_spared_process(monitor->process_tree, id);
        id = parent;
    }
    return false;
}

/* The pidfd keeps a process that reuses `id` after the check from receiving the signal. */
static long signal_peer_process(const struct monitor *monitor, pid_t id, int signal)
{
    int process = (int)syscall(SYS_pidfd_open, id, 0);
    if (process < 0)
        return errno == ESRCH ? -ESRCH : -EPERM;
    long reply = is_peer_process(monitor, id)
                     ? to_reply(syscall(SYS_pidfd_send_signal, process, signal, nullptr, 0))
                     : -EPERM;
    close(process);
    return reply;
}

/* False if the group has no member in another command. */
static bool signal_peer_group(const struct monitor *monitor, pid_t group, int signal)
{
    struct processes all = list_processes();
    bool has_member = false;
    LIST_EACH (process, &all)
        if (process->group == group)
            has_member |= signal_peer_process(monitor, process->id, signal) == 0;
    return has_member;
}

static long signal_own_processes(struct call *call, pid_t id, int signal)
{
    pid_t group = id == 0 ? getpgid(get_task_id(call)) : -id, caller = get_process_id(call);
    struct processes members = list_descendants(call->monitor->process_tree);
    long reply = kill(id == 0 ? -group : id, 0) == 0 ? -EPERM : -errno;
    LIST_EACH (member, &members) {
        bool is_addressed = id == -1 ? member->id != caller : member->group == group;
        if (is_addressed && kill(member->id, signal) == 0)
            reply = 0;
    }
    return reply;
}

static long signal_group(struct call *call, pid_t id, int signal)
{
    /* Unrelated commands inherit one group from their caller, so `kill 0` must not reach them. */
    bool is_other_group = id < -1 && id != INT_MIN && -id != getpgid(get_task_id(call));
    if (is_other_group && signal_peer_group(call->monitor, -id, signal))
        return 0;
    return !signal || landlock_abi() >= LANDLOCK_ABI_SIGNALS
               ? REPLY_CONTINUE
               : signal_own_processes(call, id, signal);
}

/* `pkill -f` also matches gatedsh and the caller's shell, whose arguments hold the pattern. */
static bool is_caller_process(pid_t id)
{
    struct process process = {.parent = getpid()};
    for (int depth = 0; process.parent > 1 && depth < ANCESTORS_MAX; depth++)
        if (process.parent == id || !read_process(process.parent, &process))
            return process.parent == id;
    return false;
}

long handle_kill(struct call *call, pid_t id, int signal)
{
    if (id <= 0)
        return signal_group(call, id, signal);
    if (is_in_command(call->monitor, id))
        return REPLY_CONTINUE;
    /* Lock files rely on `kill -0` to tell whether their owner, who may be outside, is alive. */
    if (!signal)
        return to_reply(kill(id, 0));
    long reply = signal_peer_process(call->monitor, id, signal);
    const char *name = reply == -EPERM ? find_status_field(read_process_status(id), "Name") : "";
    if (*name && !text_equal(name, "gatedsh") && !is_caller_process(id))
        block_access(call, BLOCKED_SIGNAL, text_format("%d (%s)", id, name));
    return reply;
}

long handle_process_change(struct call *call, pid_t id)
{
    if (id <= 0 || is_in_command(call->monitor, id))
        return REPLY_CONTINUE;
    return *read_process_status(id) ? -EPERM : -ESRCH;
}
