#pragma once

/*
 * One intercepted system call, and the state that outlasts it.
 *
 * The command's Landlock domain has no write access to any directory, so the kernel may continue a
 * call whatever its arguments have become by then. The exceptions are calls that Landlock does not
 * cover, and reads while `hides_by_monitor` is set in the plan. For those and for every permitted
 * change, the monitor copies the arguments, resolves the path itself and performs the call.
 */

#include "network/event_log.h"
#include "policy/blocked_access.h"
#include "policy/sandbox_plan.h"

#include <errno.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <sys/stat.h>
#include <sys/types.h>

/* A handler returns the call's result, a negated errno, or one of these. */
constexpr long REPLY_CONTINUE = LONG_MIN;
constexpr long REPLY_SENT = LONG_MIN + 1;  /* or will be, by the thread of a blocking call */
constexpr long REPLY_RETRY = LONG_MIN + 2; /* another process changed the path meanwhile */

constexpr size_t BLOCKED_RECORDS_MAX = 64;
constexpr size_t CALL_DESCRIPTORS_MAX = 8;
constexpr int ANCESTORS_MAX = 4096;

struct blocked_record {
    struct blocked_access access; /* `target` is from malloc */
    int process;                  /* a pidfd, or -1 */
};

/* The arena is released after each call, so everything here is from the stack or malloc. */
struct monitor {
    const struct policy *policy;
    const struct sandbox_plan *plan;
    const struct process_tree *process_tree;
    struct journal *journal;     /* or NULL */
    struct inspector *inspector; /* or NULL */
    int listener;
    int rename_lock;     /* see rename_lock.h */
    int own_descriptors; /* /proc/self/fd */
    bool may_switch_user;
    bool has_changed_root; /* some process called chroot */
    bool can_copy_descriptors;
    mode_t umask;

    bool performed_read; /* one that Landlock alone would have refused */
    bool has_private_entries;
    size_t blocked_count;
    struct blocked_record blocked[BLOCKED_RECORDS_MAX];

    struct {
        int lock_file;
        bool existed_at_start;
    } peers;             /* see peers.h */
    void *owned_objects; /* see ownership.h */
    struct terminal *terminals;
    struct staged_file *staged_files;
    struct blocking_call *blocking_calls;
    struct retained_socket *retained_sockets;
    struct ipc_object *ipc_objects;
    struct datagram_helper {
        pid_t process; /* 0 until it is needed; -1 if it cannot start */
        int channel[2];
    } datagram_helper;
    struct gateway *gateway; /* see outbound.h */
    struct network_event_log network_log;
    struct relayed_peers *relayed_peers;
    struct emulated_socket *emulated_sockets;
};

struct call {
    struct monitor *monitor;
    struct seccomp_notif notification;
    const char *status; /* /proc/TID/status, once it has been read */
    int lock_mode;      /* LOCK_SH or LOCK_EX, while monitor.rename_lock is held */
    bool has_task_credentials;
    size_t descriptor_count;
    int descriptors[CALL_DESCRIPTORS_MAX]; /* closed when the call ends */
};

static inline pid_t get_task_id(const struct call *call)
{
    return (pid_t)call->notification.pid;
}

/* The result of a libc call in the form that a handler returns. */
static inline long to_reply(long result)
{
    return result < 0 ? -errno : result;
}

/* Closes `descriptor` when the call ends. Returns it, or the negated errno if it is negative. */
int hold_descriptor(struct call *call, int descriptor);
void release_descriptors(struct call *call);

/* False if the task has died, so that what was read under its id may be another process's. */
[[nodiscard]] bool is_call_pending(const struct call *call);

void send_reply(int listener, uint64_t id, long reply);
/* Installs `descriptor` in the task and closes it here. Returns its number there, or -errno. */
[[nodiscard]] long transfer_descriptor(int listener, uint64_t id, int descriptor,
                                       bool closes_on_exec);
/* The same with the reply in one step. The task may run before the descriptor is closed here. */
[[nodiscard]] long send_descriptor(const struct call *call, int descriptor, bool closes_on_exec);

/* Records the access for the report, and returns -EACCES. */
long block_access(struct call *call, enum blocked_kind kind, const char *target);
void record_discarded_directory(struct monitor *monitor, const char *path, bool is_substantial);
/* Moves the records so far to the calling thread's arena. */
[[nodiscard]] struct blocked_accesses collect_blocked_accesses(struct monitor *monitor);

[[nodiscard]] void *allocate_lasting(size_t size);
[[nodiscard]] char *copy_lasting(const char *text);
