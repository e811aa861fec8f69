#include "sandbox/run.h"

#include "base/hash.h"
#include "process/command.h"
#include "process/supervisor.h"
#include "sandbox/linux/landlock_sandbox.h"
#include "sandbox/linux/monitor/monitor.h"
#include "sandbox/linux/syscall_filter.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static const char *kernel_lacks(enum sandbox_profile profile)
{
    int abi = landlock_abi();
    if (!abi && errno == EOPNOTSUPP)
        return "Landlock is turned off in this kernel (see its lsm= boot option)";
    if (!abi)
        return "Landlock is not available (it needs Linux 5.13, and a container must allow it)";
    if (abi < LANDLOCK_ABI_RENAME && profile != SANDBOX_READ_ONLY)
        return "Landlock ABI 1 forbids renames across directories (ABI 2 came with Linux 5.19)";
    return syscall_filter_is_available() ? NULL : "seccomp filters are not available";
}

const char *run_own_binary(void)
{
    static const char replaced[] = " (deleted)";
    char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof(path) - 1);
    if (length <= 0)
        return NULL;
    path[length] = '\0';
    return text_copy(path, (size_t)length - (text_ends(path, replaced) ? strlen(replaced) : 0));
}

bool run_is_nested(void)
{
    return syscall_filter_enclosure(0) != ENCLOSURE_NONE;
}

const char *get_missing_sandbox_feature(enum sandbox_profile profile)
{
    if (profile == SANDBOX_NONE)
        return NULL;
    const char *missing = kernel_lacks(profile);
    /* A monitored sandbox offers no Landlock, and a command that starts there stays in it. */
    if (missing)
        return run_is_nested() ? NULL : missing;
    return profile == SANDBOX_WORKSPACE ? get_missing_monitor_feature() : NULL;
}

static uint32_t compute_identity(const struct launch *launch)
{
    const struct path_policy *paths = &launch->policy->path_policy;
    return (uint32_t)hash_text(text_format("%s\n%s\n%d", paths->workspace ?: "", paths->home,
                                           launch->sandbox_spec->network));
}

static struct sandbox_spec choose_enforcement(const struct launch *launch)
{
    struct sandbox_spec spec = *launch->sandbox_spec;
    if (spec.profile == SANDBOX_NONE)
        return spec;
    if (!landlock_abi() && run_is_nested()) {
        if (spec.profile == SANDBOX_WORKSPACE &&
            syscall_filter_enclosure(compute_identity(launch)) == ENCLOSURE_OTHER)
            fail("cannot confine the command: gatedsh is running inside a sandbox made for another "
                 "workspace, home or network, and sandboxes cannot be nested");
        spec.profile = SANDBOX_NONE;
        return spec;
    }
    /* A proved command can do without the monitor. A job needs one to be listed and signalled. */
    bool prefers_monitor = (spec.profile != SANDBOX_READ_ONLY || launch->request->traces ||
                            launch->effects->leaves_job) &&
                           landlock_abi() >= LANDLOCK_ABI_RENAME;
    spec.is_monitored =
        spec.profile == SANDBOX_WORKSPACE || (prefers_monitor && !get_missing_monitor_feature());
    return spec;
}

/* A build that is linked dynamically may have its libraries anywhere. */
static int add_loaded_object(struct dl_phdr_info *object, size_t, void *data)
{
    struct sandbox_plan *plan = data;
    if (*object->dlpi_name == '/')
        LIST_ADD(&plan->entries, {object->dlpi_name, .access = ACCESS_READ});
    return 0;
}

/* Lets the sandbox start this program, as the executor. */
static void add_own_image(const struct launch *launch, struct sandbox_plan *plan)
{
    const char *binary = launch->policy->path_policy.binary;
    if (binary)
        LIST_ADD(&plan->entries, {binary, .access = ACCESS_READ});
    dl_iterate_phdr(add_loaded_object, plan);
}

void plan_sandbox(struct launch *launch, bool monitors_reads)
{
    struct sandbox_spec spec = choose_enforcement(launch);
    spec.monitors_reads = spec.is_monitored && monitors_reads;
    struct sandbox_plan *plan = NEW(struct sandbox_plan);
    *plan = build_sandbox_plan(launch->policy, launch->request, launch->effects, &spec);
    if (!launch->only_command)
        launch->execution_plan =
            build_execution_plan(launch->policy, launch->request, launch->effects);
    if (needs_executor_process(launch))
        add_own_image(launch, plan);
    launch->plan = plan;
}

bool run_returns(const struct launch *launch)
{
    const struct config *config = &launch->policy->config;
    return launch->must_return || config->run.timeout_ms || config->run.max_output ||
           launch->masked_values.count || launch->plan->is_monitored;
}

[[noreturn]] static void become_command(const void *data)
{
    const struct launch *launch = data;
    const struct sandbox_plan *plan = launch->plan;
    enter_working_directory(launch);
    struct strings settings =
        plan->profile == SANDBOX_NONE ? plan->variables : enter_landlock_sandbox(plan);
    if (run_returns(launch))
        command_exec(launch, settings);
    run_in_this_process(launch, settings);
}

struct run_result run_supervised(const struct launch *launch, void (*become)(const void *data),
                                 const void *data)
{
    struct supervisor supervisor = {0};
    supervisor_prepare(&supervisor, launch);
    supervisor.child = fork();
    if (supervisor.child < 0)
        fail("cannot start the command: %s", strerror(errno));
    if (supervisor.child == 0) {
        supervisor_hand_over(&supervisor);
        close_relay_descriptors(&supervisor);
        become(data);
    }
    return supervisor_wait(&supervisor);
}

void occupy_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) != stream)
            fail("cannot open /dev/null: %s", strerror(errno));
}

struct run_result run_command(const struct launch *launch)
{
    if (memchr(launch->request->text, '\0', launch->request->length))
        fail("the command holds a NUL byte, which bash cannot be given");
    const char *lack = get_missing_sandbox_feature(launch->sandbox_spec->profile);
    if (lack)
        fail("cannot confine the command: %s", lack);
    if (!run_returns(launch))
        become_command(launch);
    occupy_closed_streams();
    return launch->plan->is_monitored ? run_monitored_command(launch, compute_identity(launch))
                                      : run_supervised(launch, become_command, launch);
}

void run_exit_like(struct run_result result)
{
    if (result.signal) {
        prctl(PR_SET_DUMPABLE, 0);
        signal(result.signal, SIG_DFL);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        raise(result.signal);
    }
    /* A reporter is a fork without the monitor thread, whose memory LeakSanitizer would report. */
    if (result.role == ROLE_REPORTER)
        _exit(result.status);
    exit(result.status);
}
