#include "sandbox/linux/privileges.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Root keeps what lets it work in a tree that someone else owns. Landlock still decides where. */
enum {
    KEPT_TO_READ = 1U << CAP_DAC_OVERRIDE,
    KEPT_TO_WRITE = KEPT_TO_READ | 1U << CAP_FOWNER | 1U << CAP_CHOWN | 1U << CAP_FSETID,
    KEPT_TO_BUILD = KEPT_TO_WRITE | 1U << CAP_SETUID | 1U << CAP_SETGID | 1U << CAP_KILL |
                    1U << CAP_NET_BIND_SERVICE,
    KEPT_TO_MONITOR = KEPT_TO_BUILD | 1U << CAP_SYS_PTRACE,
};

constexpr size_t OWN_GROUPS_MAX = 64;

/* What restore_thread_credentials restores. */
static struct {
    uint32_t capabilities;
    uint32_t switched_capabilities; /* effective while the thread has a task's credentials */
    int group_count;
    gid_t groups[OWN_GROUPS_MAX];
} monitor_credentials;

/* All of the above are among the first 32. */
static uint32_t get_effective_capabilities(pid_t thread)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, thread};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
    return syscall(SYS_capget, &header, sets) == 0 ? sets[0].effective : 0;
}

static bool set_capabilities(uint32_t effective, uint32_t permitted)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {
        {.effective = effective, .permitted = permitted}};
    return syscall(SYS_capset, &header, sets) == 0;
}

/* With no_new_privs set, exec does not give root back the others. */
static uint32_t keep_capabilities(uint32_t mask)
{
    uint32_t kept = get_effective_capabilities(0) & mask;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || !set_capabilities(kept, kept))
        fail("cannot confine the command: dropping privileges: %s", strerror(errno));
    return kept;
}

void drop_privileges(enum sandbox_profile profile)
{
    static const uint32_t kept[SANDBOX_NONE] = {[SANDBOX_READ_ONLY] = KEPT_TO_READ,
                                                [SANDBOX_EDITS] = KEPT_TO_WRITE,
                                                [SANDBOX_QUERY] = KEPT_TO_WRITE,
                                                [SANDBOX_WORKSPACE] = KEPT_TO_BUILD};
    keep_capabilities(kept[profile]);
}

bool drop_monitor_privileges(void)
{
    constexpr uint32_t needed = 1U << CAP_SETUID | 1U << CAP_SETGID;
    monitor_credentials.capabilities = keep_capabilities(KEPT_TO_MONITOR);
    if ((monitor_credentials.capabilities & needed) != needed || geteuid() != 0)
        return false;
    monitor_credentials.group_count = getgroups(OWN_GROUPS_MAX, monitor_credentials.groups);
    return true;
}

bool lacks_file_capabilities(pid_t thread)
{
    return monitor_credentials.capabilities & KEPT_TO_WRITE & ~get_effective_capabilities(thread);
}

/* libc's wrappers would switch every thread. */
static void switch_credentials(const struct thread_credentials *credentials, uint32_t capabilities)
{
    uint32_t kept = monitor_credentials.capabilities;
    bool is_switched = syscall(SYS_setresuid, -1, 0, -1) == 0 && set_capabilities(kept, kept);
    /* A user namespace may forbid setgroups. The command then cannot have changed them either. */
    syscall(SYS_setgroups, credentials->group_count, credentials->groups);
    is_switched = is_switched && syscall(SYS_setresgid, -1, credentials->group, -1) == 0 &&
                  syscall(SYS_setresuid, -1, credentials->user, -1) == 0 &&
                  set_capabilities(kept, kept);
    setfsgid(credentials->file_group);
    setfsuid(credentials->file_user);
    monitor_credentials.switched_capabilities = kept & capabilities;
    if (!is_switched || !set_capabilities(kept & capabilities, kept))
        fail("the monitor cannot switch to user %u and group %u: %s", credentials->user,
             credentials->group, strerror(errno));
}

void adopt_thread_credentials(const struct thread_credentials *credentials, pid_t thread)
{
    /* Another user's capabilities may be those of a user namespace, which mean nothing here. */
    uint32_t capabilities = credentials->user == 0 ? get_effective_capabilities(thread) : 0;
    switch_credentials(credentials, capabilities | 1U << CAP_SYS_PTRACE);
}

void restore_thread_credentials(void)
{
    int count = monitor_credentials.group_count;
    struct thread_credentials own = {.group = getgid(),
                                     .file_group = getgid(),
                                     .groups = monitor_credentials.groups,
                                     .group_count = count > 0 ? (size_t)count : 0};
    switch_credentials(&own, monitor_credentials.capabilities);
}

void set_permission_override(bool is_enabled)
{
    uint32_t kept = monitor_credentials.capabilities;
    uint32_t added = is_enabled ? kept & 1U << CAP_DAC_OVERRIDE : 0;
    int error = errno;
    if (!set_capabilities(monitor_credentials.switched_capabilities | added, kept))
        fail("the monitor cannot change its capabilities: %s", strerror(errno));
    errno = error;
}
