#include "process/supervisor.h"

#include "base/clock.h"
#include "base/path.h"
#include "secrets/redact.h"
#include "signing/service.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { STATUS_SIGNAL_BASE = 128 };
constexpr long LINGER_MS = 250;

static bool outputs_are_one_file(void)
{
    struct stat out, err;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
           out.st_dev == err.st_dev && out.st_ino == err.st_ino;
}

/* On a terminal, a pager breaks long lines, and masking would not recognize the pieces. */
static bool starts_pager(const struct effects *effects)
{
    LIST_EACH (subcommand, &effects->subcommands) {
        if (strstr((*subcommand)->text, "PAGER="))
            return true;
        LIST_EACH (invocation, &(*subcommand)->invocations)
            if ((*invocation)->words.count &&
                text_among(path_base(value_start(&(*invocation)->words.items[0])),
                           "less more most pager bat batcat delta"))
                return true;
    }
    return false;
}

/* One pipe serves both outputs if they go to one place, so that their order is kept. */
static void open_streams(struct supervisor *supervisor, const struct launch *launch)
{
    const struct secret_values *masked_values = &launch->masked_values;
    size_t cap = launch->policy->config.run.max_output;
    bool keeps_terminal = !cap && masked_values->count && !starts_pager(launch->effects);
    const struct mask_automaton *masks =
        masked_values->count ? compile_mask_automaton(masked_values) : NULL;
    supervisor->has_cap = cap;
    supervisor->stream_count = 0;
    for (int i = 0; i < 2; i++) {
        int ends[2], destination = STDOUT_FILENO + i;
        if (supervisor->stream_count && outputs_are_one_file()) {
            supervisor->outputs[1] = supervisor->outputs[0];
            break;
        }
        /* A job that held the caller's pipe would keep the caller waiting for its end. */
        if (!cap && !masks && !is_pipe(destination))
            continue;
        struct output_terminal terminal = {.master = -1};
        if (!(keeps_terminal && open_output_terminal(&terminal, destination, ends)) &&
            pipe2(ends, O_CLOEXEC) != 0)
            fail("cannot make a pipe: %s", strerror(errno));
        struct capped_stream *stream = &supervisor->streams[supervisor->stream_count++];
        *stream = capped_stream_open(ends[0], destination, cap, masks);
        stream->terminal = terminal;
        supervisor->outputs[i] = ends[1];
    }
}

/*
 * /proc/PID/environ shows the strings that we were started with, and root can read that of any
 * process. Ours move to the heap, which only a debugger reaches, and only root's.
 */
void conceal_variables(const struct strings *only)
{
    /* A command with its own sandbox is a fork of a process that has concealed them. */
    static bool has_concealed_secrets;
    prctl(PR_SET_DUMPABLE, 0);
    if (only && has_concealed_secrets)
        return;
    has_concealed_secrets = true;
    for (char **variable = environ; *variable; variable++) {
        if (only && !strings_have(only, *variable))
            continue;
        char *original = *variable;
        if (!(*variable = strdup(original)))
            fail_out_of_memory();
        explicit_bzero(original, strlen(original));
    }
}

void run_conceal_environment(void)
{
    conceal_variables(NULL);
}

void supervisor_prepare(struct supervisor *supervisor, const struct launch *launch)
{
    const struct policy *policy = launch->policy;
    const struct config *config = &policy->config;
    conceal_variables(&policy->environment.secret);
    supervisor->timeout_ms = config->run.timeout_ms;
    supervisor->watched = get_supervised_signals();
    sigprocmask(SIG_BLOCK, &supervisor->watched, &supervisor->callers_mask);
    /* If it were ignored, the kernel would discard the child's status. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL},
              &supervisor->callers_child_action);
    supervisor->front = launch->front;
    supervisor->outputs[0] = supervisor->outputs[1] = -1;
    if (config->run.max_output || launch->masked_values.count || launch->front)
        open_streams(supervisor, launch);
    supervisor->tree = process_tree_adopt();
    supervisor->signing_service = launch->signing_service;
}

static void restore_signals(const struct supervisor *supervisor)
{
    sigaction(SIGCHLD, &supervisor->callers_child_action, NULL);
    sigprocmask(SIG_SETMASK, &supervisor->callers_mask, NULL);
}

void supervisor_hand_over(const struct supervisor *supervisor)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int i = 0; i < 2; i++)
        if (supervisor->outputs[i] >= 0 && dup2(supervisor->outputs[i], STDOUT_FILENO + i) < 0)
            fail("cannot redirect the output: %s", strerror(errno));
    restore_signals(supervisor);
}

void close_relay_descriptors(const struct supervisor *supervisor)
{
    for (size_t i = 0; i < supervisor->stream_count; i++)
        close(supervisor->streams[i].source);
    for (int i = 0; i < 2; i++)
        if (supervisor->outputs[i] >= 0 && (!i || supervisor->outputs[1] != supervisor->outputs[0]))
            close(supervisor->outputs[i]);
}

static struct run_result result_of(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return (struct run_result){.status = WEXITSTATUS(wait_status)};
    int signal = WTERMSIG(wait_status);
    return (struct run_result){.status = STATUS_SIGNAL_BASE + signal, .signal = signal};
}

/* False if no child remains. */
static bool reap_children(struct supervisor *supervisor)
{
    pid_t ended;
    for (int status; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        forget_spared_process(&supervisor->tree, ended);
        if (ended == supervisor->child && !supervisor->has_child_exited) {
            supervisor->has_child_exited = true;
            supervisor->wait_status = status;
        }
    }
    return ended == 0;
}

static void forward_signal(struct supervisor *supervisor, const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;
    /* A signal for the process group also arrives through the front, and a job outlasts a hangup.
     */
    bool is_addressed_here =
        number == SIGTERM ||
        (supervisor->front ? (pid_t)signal->ssi_pid == supervisor->front : !supervisor->leaves_job);
    if (number == SIGPIPE || !is_addressed_here || is_terminal_signal(number, signal->ssi_code))
        return;
    if (!supervisor->has_child_exited)
        kill(supervisor->child, number);
    supervisor->was_told_to_end |= number == SIGTERM || number == SIGINT || number == SIGHUP;
}

/* Returns the signal's number, or 0. */
static int take_signal(struct supervisor *supervisor)
{
    struct signalfd_siginfo signal;
    if (read(supervisor->signals, &signal, sizeof(signal)) != sizeof(signal))
        return 0;
    int number = (int)signal.ssi_signo;
    if (number == SIGCHLD) {
        (void)reap_children(supervisor);
    } else if (number == SIGNAL_END_TREE) {
        supervisor->is_cancelled = true;
    } else if (number == SIGWINCH) {
        for (size_t i = 0; i < supervisor->stream_count; i++)
            copy_window_size(&supervisor->streams[i].terminal);
    } else {
        forward_signal(supervisor, &signal);
    }
    return number;
}

static void start_spared_signing_server(struct supervisor *supervisor)
{
    start_signing_server(supervisor->signing_service);
    if (supervisor->signing_service->server)
        spare_process(&supervisor->tree, supervisor->signing_service->server);
}

bool wait_for_child_event(struct supervisor *supervisor, int64_t deadline)
{
    for (int timeout_ms; !supervisor->is_cancelled && (timeout_ms = deadline_left(deadline));) {
        const struct signing_service *signing = supervisor->signing_service;
        struct pollfd waits[4] = {{.fd = supervisor->signals, .events = POLLIN},
                                  {.fd = signing ? signing->listener : -1, .events = POLLIN}};
        for (size_t i = 0; i < supervisor->stream_count; i++)
            waits[2 + i] = capped_stream_wait(&supervisor->streams[i]);
        poll(waits, 2 + supervisor->stream_count, deadline == NO_DEADLINE ? -1 : timeout_ms);
        for (size_t i = 0; i < supervisor->stream_count; i++)
            if (waits[2 + i].revents)
                capped_stream_step(&supervisor->streams[i]);
        if (signing && waits[1].revents)
            start_spared_signing_server(supervisor);
        int number = waits[0].revents ? take_signal(supervisor) : 0;
        if (number == SIGCHLD || (number && supervisor->was_told_to_end))
            return true;
    }
    return false;
}

static void end_on_timeout(const struct supervisor *supervisor)
{
    /* Whoever killed the front takes the command for ended, so there is no grace period. */
    struct processes processes = {};
    if (supervisor->front && getppid() != supervisor->front)
        processes = list_descendants(&supervisor->tree);
    LIST_EACH (process, &processes)
        kill(process->id, SIGKILL);
    process_tree_end(&supervisor->tree);
    kill(supervisor->child, SIGKILL);
    waitpid(supervisor->child, NULL, 0);
}

bool has_running_children(struct supervisor *supervisor)
{
    return reap_children(supervisor) &&
           (!supervisor->tree.spared.count || list_descendants(&supervisor->tree).count);
}

/* A process substitution may still be writing its last lines, or a server its start-up error. */
static void settle_background_processes(struct supervisor *supervisor)
{
    bool has_exited_normally = WIFEXITED(supervisor->wait_status);
    int64_t deadline = deadline_after(has_exited_normally ? LINGER_MS : 1);
    do
        if (!has_running_children(supervisor))
            return;
    while (wait_for_child_event(supervisor, deadline) && !supervisor->was_told_to_end);
    bool is_interrupted =
        !has_exited_normally || supervisor->is_cancelled || supervisor->was_told_to_end;
    supervisor->leaves_job = supervisor->front && !is_interrupted;
    if (supervisor->leaves_job)
        return;
    process_tree_end(&supervisor->tree);
    if (!is_interrupted)
        complain("ended the processes that the command left running; start a job with `&`");
}

/* Signals that came too late for the command must not end us before its status is passed on. */
static void discard_pending_signals(const struct supervisor *supervisor)
{
    while (!supervisor->leaves_job &&
           sigtimedwait(&supervisor->watched, NULL, &(struct timespec){0}) > 0)
        continue;
}

/* A reader may stall here for good, so the signals that end a process work again. */
static void finish_streams(struct supervisor *supervisor)
{
    sigset_t mask = supervisor->callers_mask;
    sigaddset(&mask, SIGPIPE);
    sigaddset(&mask, SIGCHLD);
    /* Masking alone must not cost a background job its output. */
    enum late_output late_output = supervisor->leaves_job ? LATE_OUTPUT_KEPT_OPEN
                                   : supervisor->has_cap || supervisor->is_monitored
                                       ? LATE_OUTPUT_REFUSED
                                       : LATE_OUTPUT_RELAYED;
    for (size_t i = 0; i < supervisor->stream_count; i++) {
        if (is_stream_finished(&supervisor->streams[i]))
            continue;
        sigprocmask(SIG_SETMASK, &mask, NULL);
        capped_stream_finish(&supervisor->streams[i], late_output);
        discard_pending_signals(supervisor);
    }
    if (supervisor->streams[0].masker.has_masked || supervisor->streams[1].masker.has_masked) {
        complain("masked secret values in the output as " REDACTED);
        discard_pending_signals(supervisor);
    }
}

void release_supervisor(const struct supervisor *supervisor)
{
    for (size_t i = 0; i < supervisor->stream_count; i++)
        if (supervisor->streams[i].source >= 0)
            close(supervisor->streams[i].source);
    close(supervisor->signals);
    restore_signals(supervisor);
}

struct run_result supervisor_wait(struct supervisor *supervisor)
{
    if (supervisor->outputs[0] >= 0)
        close(supervisor->outputs[0]);
    if (supervisor->outputs[1] >= 0 && supervisor->outputs[1] != supervisor->outputs[0])
        close(supervisor->outputs[1]);
    supervisor->signals = signalfd(-1, &supervisor->watched, SFD_CLOEXEC | SFD_NONBLOCK);
    if (supervisor->signals < 0)
        fail("cannot watch the command: %s", strerror(errno));
    int64_t deadline =
        supervisor->timeout_ms ? deadline_after(supervisor->timeout_ms) : NO_DEADLINE;
    while (!supervisor->has_child_exited && wait_for_child_event(supervisor, deadline))
        continue;
    if (!supervisor->has_child_exited)
        end_on_timeout(supervisor);
    else if (supervisor->was_told_to_end)
        process_tree_end(&supervisor->tree);
    else if (supervisor->is_monitored)
        settle_background_processes(supervisor);
    discard_pending_signals(supervisor);
    finish_streams(supervisor);
    if (supervisor->leaves_job)
        sigprocmask(SIG_BLOCK, &supervisor->watched, NULL);
    else
        release_supervisor(supervisor);
    if (supervisor->has_child_exited)
        return result_of(supervisor->wait_status);
    if (!supervisor->is_cancelled)
        complain("timed out after %g s", (double)supervisor->timeout_ms / 1000);
    return (struct run_result){.status = STATUS_TIMED_OUT, .timed_out = true};
}
