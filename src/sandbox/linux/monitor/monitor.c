/*
 * The main thread supervises and stays unconfined. The monitor thread confines itself to the
 * writable trees and then starts the command, whose Landlock domain is thus nested in its own: the
 * monitor may inspect the command, and the command can neither inspect nor signal the monitor.
 */

#include "sandbox/linux/monitor/monitor.h"

#include "base/file.h"
#include "base/path.h"
#include "process/background.h"
#include "process/command.h"
#include "sandbox/linux/landlock_sandbox.h"
#include "sandbox/linux/monitor/dispatch.h"
#include "sandbox/linux/monitor/inspection.h"
#include "sandbox/linux/monitor/outbound.h"
#include "sandbox/linux/monitor/peers.h"
#include "sandbox/linux/monitor/rename_lock.h"
#include "sandbox/linux/privileges.h"
#include "sandbox/linux/syscall_filter.h"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

struct monitored_run {
    const struct launch *launch;
    struct supervisor supervisor;
    struct monitor monitor;
    struct ruleset monitor_rules, command_rules;
    struct filter_options filter;
    struct strings variables;
    int channel[2]; /* carries the listener from the command's process */
    int stop;
    sem_t has_command_rules, has_started;
};

union descriptor_message {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

static void check_step(bool succeeded, const char *step)
{
    if (!succeeded)
        fail("cannot confine the command: %s: %s", step, strerror(errno));
}

/* Its rules for reading and for devices must hold in the monitor's enclosing domain too. */
static void add_command_rules(const struct monitored_run *run, bool of_devices)
{
    const struct sandbox_plan *plan = run->monitor.plan;
    struct ruleset rules = run->command_rules;
    rules.outer = of_devices || plan->monitors_reads ? &run->monitor_rules : nullptr;
    if (of_devices)
        ruleset_allow_streams(&rules);
    LIST_EACH (entry, &plan->entries)
        if (entry->access && entry->access != ACCESS_PRIVATE && !entry->is_missing &&
            (entry->access == ACCESS_DEVICE) == of_devices)
            allow_plan_entry(&rules, plan, entry,
                             entry->access == ACCESS_WRITE ? ACCESS_READ : entry->access);
}

static void create_rulesets(struct monitored_run *run)
{
    const struct sandbox_plan *plan = run->monitor.plan;
    run->monitor_rules =
        ruleset_create(plan->monitors_reads ? RULESET_MONITOR_WITH_READS : RULESET_MONITOR);
    run->command_rules = ruleset_create(get_command_ruleset_kind(plan));
    add_command_rules(run, true);
    LIST_EACH (entry, &plan->entries) {
        struct plan_entry whole_tree = *entry;
        whole_tree.ignores_hidden = true;
        if (entry->access >= ACCESS_WRITE && !entry->is_missing)
            allow_plan_entry(&run->monitor_rules, plan, &whole_tree, ACCESS_WRITE);
        if (entry->is_transient && file_exists(entry->path))
            ruleset_allow_directory_removal(&run->monitor_rules, path_parent(entry->path));
    }
    if (run->launch->journal && run->launch->undo_store >= 0)
        ruleset_allow_write_only(&run->monitor_rules, run->launch->undo_store);
    ruleset_allow(&run->monitor_rules, "/dev/ptmx", ACCESS_DEVICE);
    ruleset_allow(&run->monitor_rules, "/dev/pts", ACCESS_DEVICE);
    /* For PROCESS_SETTINGS. Root could change the kernel's settings there too. */
    if (geteuid() != 0)
        ruleset_allow(&run->monitor_rules, "/proc", ACCESS_DEVICE);
}

static void wait_for_semaphore(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void send_listener(int channel, int listener)
{
    union descriptor_message control = {
        .header = {CMSG_LEN(sizeof(listener)), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &listener, sizeof(listener));
    struct msghdr message = {.msg_control = &control, .msg_controllen = sizeof(control)};
    check_step(sendmsg(channel, &message, 0) == 0, "passing the seccomp listener");
}

/* -1 if the command's process failed before it had one. */
static int receive_listener(int channel)
{
    union descriptor_message control = {};
    struct msghdr message = {.msg_control = &control, .msg_controllen = sizeof(control)};
    int listener = -1;
    if (recvmsg(channel, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) == 0 && CMSG_FIRSTHDR(&message))
        memcpy(&listener, CMSG_DATA(&control.header), sizeof(listener));
    return listener;
}

/* The monitor is suspended until the exec, so nothing here may make a call that it intercepts. */
[[noreturn, gnu::noinline]] static void become_command(struct monitored_run *run)
{
    supervisor_hand_over(&run->supervisor);
    enter_working_directory(run->launch);
    drop_privileges(run->monitor.plan->profile);
    send_listener(run->channel[1], enforce_syscall_filter(&run->filter));
    wait_for_semaphore(&run->has_command_rules);
    ruleset_enforce(&run->command_rules);
    command_exec(run->launch, run->variables);
}

static pid_t start_command(struct monitored_run *run)
{
    /* fork would copy page tables that the exec then discards, on every start. */
    // NOLINTBEGIN(*.vfork,*.Vfork,bugprone-unsafe-functions)
    pid_t child = vfork();
    if (child == 0)
        become_command(run);
    // NOLINTEND(*.vfork,*.Vfork,bugprone-unsafe-functions)
    check_step(child > 0, "vfork");
    return child;
}

static void *run_monitor_thread(void *data)
{
    struct monitored_run *run = data;
    struct monitor *monitor = &run->monitor;
    sigset_t all_signals;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, nullptr);
    struct arena_mark empty_arena = arena_mark();
    monitor->may_switch_user = drop_monitor_privileges();
    ruleset_enforce(&run->monitor_rules);
    run->supervisor.child = start_command(run);
    sem_post(&run->has_started);
    monitor->listener = receive_listener(run->channel[0]);
    monitor->own_descriptors = open("/proc/self/fd", O_PATH | O_CLOEXEC);
    check_step(monitor->own_descriptors >= 0, "/proc/self/fd");
    umask(monitor->umask = umask(0));
    mode_t original_umask = monitor->umask;
    serve_calls(monitor, run->stop);
    umask(original_umask);
    close(monitor->own_descriptors);
    close(monitor->listener);
    arena_release(empty_arena);
    return nullptr;
}

/* With an invalid pidfd the call fails with EBADF, unless a filter bars it. */
static bool can_copy_descriptors(void)
{
    return syscall(SYS_pidfd_getfd, -1, 0, 0) < 0 && errno == EBADF;
}

/* git reads the file only if it exists, and a repository made from a user's template has none. */
static void create_exclude_file(const char *path)
{
    if (path && !file_exists(path) && file_make_directories(path_parent(path), ACCESSPERMS))
        mknod(path, S_IFREG | DEFFILEMODE, 0);
}

static void keep_background_job(struct monitored_run *run, struct run_result *result)
{
    struct run_result so_far = {.blocked = collect_blocked_accesses(&run->monitor)};
    collect_network_events(&run->monitor, &so_far);
    if (has_refused_checkout(&so_far.blocked)) {
        process_tree_end(&run->supervisor.tree);
        release_supervisor(&run->supervisor);
        complain("ended the processes that the command left running, to roll back its changes");
    } else {
        result->role = monitor_background_job(&run->supervisor, run->launch);
        result->supervisor = &run->supervisor;
    }
    if (result->role != ROLE_JOB_MONITOR) {
        result->blocked = so_far.blocked;
        result->connected_hosts = so_far.connected_hosts;
    }
}

struct run_result run_monitored_command(const struct launch *launch, uint32_t identity)
{
    const struct sandbox_plan *plan = launch->plan;
    struct monitored_run *run = NEW(struct monitored_run);
    struct monitor *monitor = &run->monitor;
    run->launch = launch;
    monitor->policy = launch->policy;
    monitor->plan = plan;
    monitor->journal = launch->journal;
    monitor->rename_lock = open_rename_lock(&launch->policy->path_policy);
    monitor->process_tree = &run->supervisor.tree;
    monitor->can_copy_descriptors = can_copy_descriptors();
    join_workspace_peers(monitor, launch->front);
    run->filter = (struct filter_options){
        .profile = plan->profile,
        .is_monitored = true,
        .monitors_reads = plan->monitors_reads,
        .has_network = plan->has_network,
        .reaches_hosts = allows_any_host(&plan->network_rules),
        .has_proxy = plan->proxies.http || plan->proxies.https,
        .intercepts_all_sockets = !monitor->can_copy_descriptors,
        .intercepts_kill = monitor->peers.existed_at_start || launch->effects->sends_signal,
        .intercepts_inspection = launch->effects->inspects_open_files,
        .identity = identity,
    };
    run->variables = prepare_plan_variables(plan);
    create_exclude_file(plan->exclude_file);
    create_rulesets(run);
    if (plan->monitors_reads)
        add_command_rules(run, false);
    run->stop = eventfd(0, EFD_CLOEXEC);
    check_step(run->stop >= 0 &&
                   socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, run->channel) == 0,
               "socketpair");
    sem_init(&run->has_command_rules, 0, 0);
    sem_init(&run->has_started, 0, 0);
    run->supervisor.is_monitored = true;
    supervisor_prepare(&run->supervisor, launch);

    /* A heap of its own would cost the thread four system calls and more page faults. */
    mallopt(M_ARENA_MAX, 1);
    if (run->filter.intercepts_inspection)
        monitor->inspector = start_inspector();
    pthread_t thread;
    errno = pthread_create(&thread, nullptr, run_monitor_thread, run);
    check_step(!errno, "starting the monitor thread");
    /* Meanwhile the command's process starts, and the kernel compiles its filter. */
    if (!plan->monitors_reads)
        add_command_rules(run, false);
    sem_post(&run->has_command_rules);
    wait_for_semaphore(&run->has_started);
    close(run->command_rules.descriptor);
    const char *original_text = launch->front ? hide_command_argument(launch->request) : nullptr;
    struct run_result result = supervisor_wait(&run->supervisor);
    restore_command_argument(launch->request, original_text);
    if (run->supervisor.leaves_job)
        keep_background_job(run, &result);
    if (result.role == ROLE_REPORTER) {
        close(monitor->listener);
        return result;
    }
    check_step(eventfd_write(run->stop, 1) == 0, "stopping the monitor thread");
    pthread_join(thread, nullptr);
    stop_inspector(monitor->inspector);
    close(monitor->rename_lock);
    close(run->stop);
    close(run->channel[0]);
    close(run->channel[1]);
    struct blocked_accesses remaining = collect_blocked_accesses(monitor);
    LIST_EACH (access, &remaining)
        LIST_ADD(&result.blocked, *access);
    collect_network_events(monitor, &result);
    result.needs_monitored_reads = monitor->performed_read;
    return result;
}
