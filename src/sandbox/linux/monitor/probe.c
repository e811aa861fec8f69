/* Whether a monitor can work here, found out without starting a command. */

#include "sandbox/linux/monitor/monitor.h"

#include "base/file.h"
#include "sandbox/linux/syscall_filter.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

constexpr size_t SETTING_SIZE_MAX = 64;

/* A filter belongs to its thread, so this one ends with it. */
static void *try_listener(void *error)
{
    *(int *)error = probe_seccomp_listener();
    return nullptr;
}

/* Only an inherited filter can have a listener already, or bar a new one. */
static int get_listener_error(void)
{
    int error = 0;
    pthread_t thread;
    if (prctl(PR_GET_SECCOMP) == 0)
        return 0;
    return pthread_create(&thread, nullptr, try_listener, &error)
               ?: (pthread_join(thread, nullptr), error);
}

static bool is_proc_of_this_namespace(void)
{
    char id[16] = {};
    return readlink("/proc/self", id, sizeof(id) - 1) > 0 && strtol(id, nullptr, 10) == getpid();
}

static bool may_inspect_descendants(void)
{
    struct buffer scope = {};
    return !file_read("/proc/sys/kernel/yama/ptrace_scope", SETTING_SIZE_MAX, &scope) ||
           strtol(buffer_text(&scope), nullptr, 10) < (geteuid() == 0 ? 3 : 2);
}

static const char *find_missing_feature(void)
{
    if (!is_proc_of_this_namespace())
        return "/proc is not mounted for this PID namespace";
    if (!may_inspect_descendants())
        return "kernel.yama.ptrace_scope keeps the monitor from reading the command's arguments "
               "(set it to 1)";
    int error = get_listener_error();
    if (error == EBUSY)
        return "another program already holds the seccomp listener of this process tree (on WSL2, "
               "set networkingMode=nat in .wslconfig)";
    return error ? "an enclosing sandbox bars seccomp user notification" : nullptr;
}

const char *get_missing_monitor_feature(void)
{
    static bool is_known;
    static const char *missing_feature;
    if (!is_known)
        missing_feature = find_missing_feature();
    is_known = true;
    return missing_feature;
}
