#include "sandbox/linux/syscall_filter.h"

#include "sandbox/linux/landlock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <linux/ioprio.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(__x86_64__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__AARCH64EL__)
#define NATIVE_ARCHITECTURE AUDIT_ARCH_AARCH64
#elif defined(__riscv) && __riscv_xlen == 64
#define NATIVE_ARCHITECTURE AUDIT_ARCH_RISCV64
#else
#error "the system call filter is written for x86-64, AArch64 and RISC-V 64"
#endif

enum {
    /* Newer than the C library's headers, and the same on every architecture. */
    CALL_SETXATTRAT = 463,
    CALL_REMOVEXATTRAT = 466,
    CALL_OPEN_TREE_ATTR = 467,
    CALL_FILE_SETATTR = 469,

    FIRST_X32_CALL = 0x40000000,
    SOCKET_TYPE_MASK = 0xf,

    /* A prctl that the kernel does not know, and the errors by which our filter answers it. */
    ASK_ENCLOSURE = 0x67617465,
    ANSWER_SAME = 4001,
    ANSWER_OTHER = 4002,

    INSTRUCTIONS_MAX = 384,
};

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define REFUSE(error) RETURN(SECCOMP_RET_ERRNO | (error))
/* Both guard the next `count` instructions. */
#define IF_EQUAL(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, count)
#define UNLESS_EQUAL(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, count, 0)

/* Each rule finds the call's number loaded and leaves it so. Only an argument's low half counts. */
#define DENY(call, error) IF_EQUAL(call, 1), REFUSE(error)
#define DENY_IF(call, index, mask, value, error) \
    IF_EQUAL(call, 5), LOAD(args[index]), BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask), \
        IF_EQUAL(value, 1), REFUSE(error), LOAD(nr)
/* The kernel compiles the filter at each start, and these take fewer instructions. */
#define DENY_THREE(a, b, c, error) UNLESS_EQUAL(a, 2), UNLESS_EQUAL(b, 1), DENY(c, error)
#define DENY_IF_EITHER(call, index, a, b, error) \
    IF_EQUAL(call, 5), LOAD(args[index]), UNLESS_EQUAL(a, 1), DENY(b, error), LOAD(nr)

static const struct sock_filter ALWAYS[] = {
    /*
     * The kernel tries a new filter on every call number, until it meets an argument. Loading one
     * first saves a quarter of a millisecond at each start.
     */
    LOAD(args[0]),
    LOAD(arch),
    UNLESS_EQUAL(NATIVE_ARCHITECTURE, 1),
    RETURN(SECCOMP_RET_KILL_PROCESS),
    LOAD(nr),
    BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_X32_CALL, 0, 1),
    REFUSE(ENOSYS),
    DENY_IF_EITHER(SYS_ioctl, 1, TIOCSTI, TIOCLINUX, EPERM),
    /* The operations of io_uring would pass by this filter. */
    DENY_THREE(SYS_io_uring_setup, SYS_add_key, SYS_request_key, ENOSYS),
};

/* A query's client may keep its credentials there. */
static const struct sock_filter NO_KEYRINGS[] = {DENY(SYS_keyctl, ENOSYS)};

static const struct sock_filter NO_METADATA_CHANGES[] = {
#ifdef SYS_chmod
    DENY_THREE(SYS_chmod, SYS_chown, SYS_lchown, EPERM),
    DENY_THREE(SYS_utime, SYS_utimes, SYS_futimesat, EPERM),
#endif
    DENY_THREE(SYS_fchmod, SYS_fchmodat, CALL_FCHMODAT2, EPERM),
    DENY_THREE(SYS_fchown, SYS_fchownat, SYS_utimensat, EPERM),
    DENY_THREE(SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, EPERM),
    DENY_THREE(SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr, EPERM),
    DENY_THREE(CALL_SETXATTRAT, CALL_REMOVEXATTRAT, CALL_FILE_SETATTR, EPERM),
    DENY_IF_EITHER(SYS_ioctl, 1, FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, EPERM),
};

/* The ways to truncate a file without opening it for writing. */
static const struct sock_filter NO_TRUNCATION[] = {
#ifdef SYS_open
    DENY_IF(SYS_open, 1, O_TRUNC | O_ACCMODE, O_TRUNC | O_RDONLY, EACCES),
    DENY_IF(SYS_open, 1, O_TRUNC | O_ACCMODE, O_TRUNC | O_ACCMODE, EACCES),
#endif
    DENY_IF(SYS_openat, 2, O_TRUNC | O_ACCMODE, O_TRUNC | O_RDONLY, EACCES),
    DENY_IF(SYS_openat, 2, O_TRUNC | O_ACCMODE, O_TRUNC | O_ACCMODE, EACCES),
    DENY(SYS_openat2, ENOSYS),
    DENY(SYS_truncate, EACCES),
};

/* A datagram socket can send to any address, even as half of a pair. SOCK_RAW makes one too. */
static const struct sock_filter NO_LOCAL_DATAGRAMS[] = {
    UNLESS_EQUAL(SYS_socketpair, 1),
    IF_EQUAL(SYS_socket, 8),
    LOAD(args[0]),
    IF_EQUAL(AF_UNIX, 5),
    LOAD(args[1]),
    BPF_STMT(BPF_ALU | BPF_AND | BPF_K, SOCKET_TYPE_MASK),
    UNLESS_EQUAL(SOCK_RAW, 1),
    DENY(SOCK_DGRAM, EACCES),
    LOAD(nr),
};

static const struct sock_filter NO_LOCAL_SOCKETS[] = {DENY_IF(SYS_socket, 0, ~0U, AF_UNIX, EACCES)};

static const struct sock_filter NO_INTERNET[] = {
    DENY_IF_EITHER(SYS_socket, 0, AF_INET, AF_INET6, EACCES),
};

/* Other families, such as vsock, would bypass the rules for Internet sockets. */
static const struct sock_filter ENDING[] = {
    IF_EQUAL(SYS_socket, 6),  LOAD(args[0]),
    UNLESS_EQUAL(AF_UNIX, 4), UNLESS_EQUAL(AF_NETLINK, 3),
    UNLESS_EQUAL(AF_INET, 2), UNLESS_EQUAL(AF_INET6, 1),
    REFUSE(EAFNOSUPPORT),     RETURN(SECCOMP_RET_ALLOW),
};

#define NOTIFY RETURN(SECCOMP_RET_USER_NOTIF)
#define IF_ANY_BIT(bits, count) BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, count)
#define DENY_IF_ANY_BIT(call, index, bits, error) \
    IF_EQUAL(call, 4), LOAD(args[index]), IF_ANY_BIT(bits, 1), REFUSE(error), LOAD(nr)
#define DENY_RANGE(first, last, error) \
    BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, first, 0, 2), \
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, last, 1, 0), REFUSE(error)

/* The monitor could not follow these, or could be bypassed with them. */
static const struct sock_filter NO_MONITOR_BYPASS[] = {
    /* A call that is newer than this filter may change a file's metadata. */
    DENY_RANGE(CALL_FILE_SETATTR, UINT32_MAX, ENOSYS),
    /* The monitor would not apply a program's own Landlock rules to what it performs. */
    DENY(SYS_landlock_create_ruleset, ENOSYS),
    DENY_THREE(SYS_openat2, CALL_SETXATTRAT, CALL_REMOVEXATTRAT, ENOSYS),
    DENY_RANGE(SYS_mq_open, SYS_mq_unlink, ENOSYS),
    /* A detached mount would give a file another path. */
    DENY_RANGE(SYS_open_tree, SYS_fspick, EPERM),
    DENY_THREE(CALL_OPEN_TREE_ATTR, SYS_mount_setattr, SYS_open_by_handle_at, EPERM),
    /* Once the monitor is gone, a listener of the command's own could continue any call. */
    DENY_IF_ANY_BIT(SYS_seccomp, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER, EBUSY),
    /* After EPERM for TIOCGPTPEER, libraries open the terminal by its path. */
    IF_EQUAL(SYS_ioctl, 8),
    LOAD(args[1]),
    UNLESS_EQUAL(TIOCGPTPEER, 4),
    UNLESS_EQUAL(FS_IOC_ENABLE_VERITY, 3),
    DENY_THREE(FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, FS_IOC_SETVERSION, EPERM),
    LOAD(nr),
    /* It succeeds without effect, since the monitor cannot read a process that is not dumpable. */
    DENY_IF(SYS_prctl, 0, ~0U, PR_SET_DUMPABLE, 0),
};

/* TCP Fast Open connects by sending. */
static const struct sock_filter NO_IMPLICIT_CONNECT[] = {
    DENY_IF_ANY_BIT(SYS_sendto, 3, MSG_FASTOPEN, EOPNOTSUPP),
    DENY_IF_ANY_BIT(SYS_sendmsg, 2, MSG_FASTOPEN, EOPNOTSUPP),
    DENY_IF_ANY_BIT(SYS_sendmmsg, 3, MSG_FASTOPEN, EOPNOTSUPP),
};

/* A source route would send a connection's packets to a first hop that was never checked. */
static const struct sock_filter NO_SOURCE_ROUTES[] = {
    IF_EQUAL(SYS_setsockopt, 10),
    LOAD(args[1]),
    IF_EQUAL(IPPROTO_IP, 2),
    LOAD(args[2]),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IP_OPTIONS, 4, 5),
    IF_EQUAL(IPPROTO_IPV6, 4),
    LOAD(args[2]),
    UNLESS_EQUAL(IPV6_RTHDR, 1),
    DENY(IPV6_2292PKTOPTIONS, EPERM),
    LOAD(nr),
};

static const struct sock_filter MONITORED_EMULATED_SOCKETS[] = {
    LOAD(args[0]),
    BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, EMULATED_DESCRIPTOR_LAST, 11, 0),
    BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, EMULATED_DESCRIPTOR_FIRST, 0, 10),
    LOAD(nr),
    UNLESS_EQUAL(SYS_setsockopt, 7),
    UNLESS_EQUAL(SYS_getsockname, 6),
    UNLESS_EQUAL(SYS_getpeername, 5),
    UNLESS_EQUAL(SYS_sendto, 4),
    UNLESS_EQUAL(SYS_sendmsg, 3),
    UNLESS_EQUAL(SYS_sendmmsg, 2),
    UNLESS_EQUAL(SYS_recvfrom, 1),
    IF_EQUAL(SYS_recvmsg, 1),
    NOTIFY,
    LOAD(nr),
};

static const struct sock_filter MONITORED_SOCKET_CREATION[] = {
    IF_EQUAL(SYS_socket, 9),
    LOAD(args[0]),
    UNLESS_EQUAL(AF_INET, 1),
    IF_EQUAL(AF_INET6, 1),
    NOTIFY,
    IF_EQUAL(AF_NETLINK, 3),
    LOAD(args[2]),
    DENY(NETLINK_USERSOCK, EPROTONOSUPPORT),
    LOAD(nr),
};

static const struct sock_filter MONITORED_LOCAL_SOCKET_CREATION[] = {
    IF_EQUAL(SYS_socket, 5), LOAD(args[0]), UNLESS_EQUAL(AF_UNIX, 1),
    IF_EQUAL(AF_NETLINK, 1), NOTIFY,        LOAD(nr),
};

/* Landlock's scope refuses even signal 0, which only asks whether a process exists. */
static const struct sock_filter MONITORED_PROBE_SIGNAL[] = {
    IF_EQUAL(SYS_kill, 4), LOAD(args[1]), IF_EQUAL(0, 1), NOTIFY, LOAD(nr),
};

/* After ENOSYS for pidfd_send_signal, programs use kill. */
static const struct sock_filter MONITORED_KILL[] = {IF_EQUAL(SYS_kill, 1), NOTIFY,
                                                    DENY(SYS_pidfd_send_signal, ENOSYS)};

/* The owner of a descriptor gets its signals. These forms pass the target in memory. */
static const struct sock_filter MONITORED_SIGNAL_OWNERS[] = {
    DENY(SYS_pidfd_send_signal, ENOSYS),
    DENY_IF_EITHER(SYS_ioctl, 1, FIOSETOWN, SIOCSPGRP, EPERM),
    IF_EQUAL(SYS_fcntl, 6),
    LOAD(args[1]),
    DENY(F_SETOWN_EX, EPERM),
    IF_EQUAL(F_SETOWN, 1),
    NOTIFY,
    LOAD(nr),
};

/* lstat and fstat follow no link. */
#define NOTIFY_IF_FOLLOWING(call, index) \
    IF_EQUAL(call, 4), LOAD(args[index]), \
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, 1, 0), NOTIFY, \
        LOAD(nr)

static const struct sock_filter MONITORED_INSPECTION[] = {
#ifdef SYS_readlink
    UNLESS_EQUAL(SYS_readlink, 2),
    UNLESS_EQUAL(SYS_stat, 1),
#endif
    IF_EQUAL(SYS_readlinkat, 1),
    NOTIFY,
    NOTIFY_IF_FOLLOWING(SYS_newfstatat, 3),
    NOTIFY_IF_FOLLOWING(SYS_statx, 2),
};

static const uint16_t SIGNAL_CALLS[] = {SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo,
                                        SYS_rt_tgsigqueueinfo};

/* monitor/dispatch.c has a handler for each. */
static const uint16_t MONITORED_CALLS[] = {
#ifdef SYS_open
    SYS_creat,       SYS_mkdir,        SYS_mknod,        SYS_symlink,    SYS_link,
    SYS_unlink,      SYS_rmdir,        SYS_rename,       SYS_chmod,      SYS_chown,
    SYS_lchown,      SYS_utime,        SYS_utimes,       SYS_futimesat,
#endif
#ifdef SYS_renameat
    SYS_renameat,
#endif
    SYS_mkdirat,     SYS_mknodat,      SYS_symlinkat,    SYS_linkat,     SYS_unlinkat,
    SYS_renameat2,   SYS_fchmod,       SYS_fchmodat,     CALL_FCHMODAT2, SYS_fchown,
    SYS_fchownat,    SYS_utimensat,    SYS_setxattr,     SYS_lsetxattr,  SYS_fsetxattr,
    SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr, SYS_truncate,   SYS_chroot,
    SYS_shmget,      SYS_shmat,        SYS_shmctl,       SYS_semget,     SYS_semop,
    SYS_semtimedop,  SYS_semctl,       SYS_msgget,       SYS_msgsnd,     SYS_msgrcv,
    SYS_msgctl,
};

struct filter {
    struct sock_filter instructions[INSTRUCTIONS_MAX];
    size_t size; /* in bytes */
};

static void append(struct filter *filter, const struct sock_filter *part, size_t size)
{
    if (filter->size + size > sizeof(filter->instructions))
        fail("cannot confine the command: the system call filter is too long");
    memcpy((char *)filter->instructions + filter->size, part, size);
    filter->size += size;
}

#define APPEND(filter, part) append(filter, part, sizeof(part))

static void append_identity(struct filter *filter, uint32_t identity)
{
    const struct sock_filter answer[] = {
        IF_EQUAL(SYS_prctl, 7), LOAD(args[0]),       IF_EQUAL(ASK_ENCLOSURE, 4), LOAD(args[1]),
        IF_EQUAL(identity, 1),  REFUSE(ANSWER_SAME), REFUSE(ANSWER_OTHER),       LOAD(nr),
    };
    APPEND(filter, answer);
}

static void append_monitored_calls(struct filter *filter, const uint16_t *calls, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bool is_last = i + 1 == count;
        const struct sock_filter test[] = {
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], (uint8_t)(count - i - 1), is_last)};
        APPEND(filter, test);
    }
    const struct sock_filter notify[] = {NOTIFY};
    APPEND(filter, notify);
}

/* O_PATH and O_DIRECTORY give no access to a file's content. */
static void append_open_rule(struct filter *filter, uint32_t call, size_t flags_index,
                             bool monitors_reads)
{
    constexpr uint32_t changing_flags = O_ACCMODE | O_CREAT | O_TRUNC;
    const struct sock_filter rule[] = {
        IF_EQUAL(call, 6),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                 (uint32_t)(offsetof(struct seccomp_data, args) + flags_index * sizeof(uint64_t))),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_PATH, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, changing_flags, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_DIRECTORY, 1, !monitors_reads),
        NOTIFY,
        RETURN(SECCOMP_RET_ALLOW),
    };
    APPEND(filter, rule);
}

/* The first argument selects a process, a group or a user, and the second is its id. */
#define RULE_FOR_ONE_PROCESS(call, selector, action) \
    IF_EQUAL(call, 7), LOAD(args[0]), UNLESS_EQUAL(selector, 1), REFUSE(EPERM), LOAD(args[1]), \
        UNLESS_EQUAL(0, 1), RETURN(action), RETURN(SECCOMP_RET_ALLOW)

/* Landlock does not cover the limits and priorities of other processes. Id 0 means the caller. */
static void append_process_rules(struct filter *filter, bool is_monitored)
{
    uint32_t action = is_monitored ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ERRNO | EPERM;
    /* ag pins its threads by id, and only a monitor can tell those from another process's. */
    uint32_t affinity_call = is_monitored ? SYS_sched_setaffinity : UINT32_MAX;
    const struct sock_filter rules[] = {
        UNLESS_EQUAL(SYS_prlimit64, 4),
        UNLESS_EQUAL(affinity_call, 3),
        UNLESS_EQUAL(SYS_sched_setattr, 2),
        UNLESS_EQUAL(SYS_sched_setparam, 1),
        IF_EQUAL(SYS_sched_setscheduler, 4),
        LOAD(args[0]),
        UNLESS_EQUAL(0, 1),
        RETURN(action),
        RETURN(SECCOMP_RET_ALLOW),
        RULE_FOR_ONE_PROCESS(SYS_setpriority, PRIO_PROCESS, action),
        RULE_FOR_ONE_PROCESS(SYS_ioprio_set, IOPRIO_WHO_PROCESS, action),
    };
    APPEND(filter, rules);
}

static void append_socket_rules(struct filter *filter, const struct filter_options *options)
{
    uint16_t calls[4] = {SYS_bind, SYS_connect};
    size_t call_count = 2;
    if (options->has_network || options->reaches_hosts || options->intercepts_all_sockets)
        calls[call_count++] = SYS_listen;
    if (options->has_proxy)
        calls[call_count++] = SYS_getpeername;
    append_monitored_calls(filter, calls, call_count);
    if (!options->has_network)
        APPEND(filter, NO_IMPLICIT_CONNECT);
    /* The monitor continues calls on these descriptors, so every refusal comes first. */
    if (options->reaches_hosts)
        APPEND(filter, NO_SOURCE_ROUTES);
    if (options->profile == SANDBOX_WORKSPACE && !options->has_network)
        APPEND(filter, MONITORED_EMULATED_SOCKETS);
    APPEND(filter, MONITORED_SOCKET_CREATION);
    if (options->intercepts_all_sockets)
        APPEND(filter, MONITORED_LOCAL_SOCKET_CREATION);
}

static void append_monitor_rules(struct filter *filter, const struct filter_options *options)
{
    append_open_rule(filter, SYS_openat, 2, options->monitors_reads);
#ifdef SYS_open
    append_open_rule(filter, SYS_open, 1, options->monitors_reads);
#endif
    append_monitored_calls(filter, MONITORED_CALLS, COUNT_OF(MONITORED_CALLS));
    append_identity(filter, options->identity);
    APPEND(filter, NO_MONITOR_BYPASS);
    if (options->intercepts_inspection)
        APPEND(filter, MONITORED_INSPECTION);
    /* A query's client may connect to anything. */
    if (options->profile != SANDBOX_QUERY)
        append_socket_rules(filter, options);
    if (landlock_abi() >= LANDLOCK_ABI_SIGNALS && options->intercepts_kill) {
        APPEND(filter, MONITORED_KILL);
    } else if (landlock_abi() >= LANDLOCK_ABI_SIGNALS) {
        APPEND(filter, MONITORED_PROBE_SIGNAL);
    } else {
        append_monitored_calls(filter, SIGNAL_CALLS, COUNT_OF(SIGNAL_CALLS));
        APPEND(filter, MONITORED_SIGNAL_OWNERS);
    }
}

static long install_filter(const struct filter *filter, bool has_listener)
{
    struct sock_fprog program = {(unsigned short)(filter->size / sizeof(struct sock_filter)),
                                 (struct sock_filter *)filter->instructions};
    /* Before Linux 5.16 a filter would otherwise turn on slow speculation barriers. */
    unsigned long flags = SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    /* A signal must not restart a call that the monitor is already performing. */
    if (has_listener)
        flags |= SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

int enforce_syscall_filter(const struct filter_options *options)
{
    int abi = landlock_abi();
    enum sandbox_profile profile = options->profile;
    struct filter filter;
    filter.size = 0;
    APPEND(&filter, ALWAYS);
    if (profile == SANDBOX_READ_ONLY && !options->is_monitored)
        APPEND(&filter, NO_METADATA_CHANGES);
    if (profile == SANDBOX_READ_ONLY || profile == SANDBOX_EDITS)
        APPEND(&filter, NO_INTERNET);
    if (profile != SANDBOX_QUERY)
        APPEND(&filter, NO_KEYRINGS);
    if (profile != SANDBOX_QUERY && abi < LANDLOCK_ABI_SOCKET_FILES)
        APPEND(&filter, NO_LOCAL_DATAGRAMS);
    if (profile != SANDBOX_QUERY && abi < LANDLOCK_ABI_SOCKET_FILES && !options->is_monitored)
        APPEND(&filter, NO_LOCAL_SOCKETS);
    if ((abi < LANDLOCK_ABI_TRUNCATE || options->refuses_truncation) && !options->is_monitored)
        APPEND(&filter, NO_TRUNCATION);
    if (options->is_monitored)
        append_monitor_rules(&filter, options);
    append_process_rules(&filter, options->is_monitored);
    APPEND(&filter, ENDING);
    long result = install_filter(&filter, options->is_monitored);
    if (result < 0)
        fail("cannot confine the command: seccomp: %s", strerror(errno));
    return (int)result;
}

int probe_seccomp_listener(void)
{
    struct filter filter = {{LOAD(args[0]), RETURN(SECCOMP_RET_ALLOW)},
                            2 * sizeof(struct sock_filter)};
    long listener =
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 ? install_filter(&filter, true) : -1;
    if (listener < 0)
        return errno;
    close((int)listener);
    return 0;
}

bool syscall_filter_is_available(void)
{
    static bool is_available;
    uint32_t action = SECCOMP_RET_KILL_PROCESS;
    is_available = is_available || syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action) == 0;
    return is_available;
}

enum enclosure syscall_filter_enclosure(uint32_t identity)
{
    if (prctl(ASK_ENCLOSURE, (unsigned long)identity, 0, 0, 0) == 0)
        return ENCLOSURE_NONE;
    if (errno == ANSWER_SAME)
        return ENCLOSURE_SAME;
    return errno == ANSWER_OTHER ? ENCLOSURE_OTHER : ENCLOSURE_NONE;
}
