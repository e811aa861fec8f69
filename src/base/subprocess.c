#include "base/subprocess.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int STREAM_COUNT = 3;

static const int HANDLED_SIGNALS[] = {SIGCHLD, SIGPIPE, SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t termination_signal;

struct signal_state {
    sigset_t mask;
    struct sigaction actions[COUNT_OF(HANDLED_SIGNALS)];
};

struct subprocess {
    const struct subprocess_options *options;
    pid_t pid; /* 0 before the spawn and after the wait */
    /* The parent's pipe ends, indexed by the child's descriptor; -1 if closed or not piped. */
    struct pollfd pipes[STREAM_COUNT];
    size_t input_offset;
    struct subprocess_result result;
};

static void record_signal(int number)
{
    if (number != SIGCHLD && number != SIGPIPE)
        termination_signal = number;
}

/* The signals are blocked outside ppoll, so none is lost between a check and the wait. */
static void install_signal_handlers(struct signal_state *saved)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(HANDLED_SIGNALS); i++)
        sigaddset(&blocked, HANDLED_SIGNALS[i]);
    sigprocmask(SIG_BLOCK, &blocked, &saved->mask);
    termination_signal = 0;
    for (size_t i = 0; i < COUNT_OF(HANDLED_SIGNALS); i++) {
        sigaction(HANDLED_SIGNALS[i], NULL, &saved->actions[i]);
        if (saved->actions[i].sa_handler != SIG_IGN || HANDLED_SIGNALS[i] == SIGCHLD)
            sigaction(HANDLED_SIGNALS[i], &(struct sigaction){.sa_handler = record_signal}, NULL);
    }
}

static void restore_signal_handlers(const struct signal_state *saved)
{
    sigprocmask(SIG_SETMASK, &saved->mask, NULL);
    for (size_t i = 0; i < COUNT_OF(HANDLED_SIGNALS); i++)
        sigaction(HANDLED_SIGNALS[i], &saved->actions[i], NULL);
    if (termination_signal)
        raise(termination_signal);
}

static void close_descriptor(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* Returns an errno, or 0. */
static int open_pipes(struct subprocess *process, int child_ends[STREAM_COUNT])
{
    int last_stream = process->options->captures_stderr ? STDERR_FILENO : STDOUT_FILENO;
    for (int stream = 0; stream <= last_stream; stream++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) != 0)
            return errno;
        bool is_input = stream == STDIN_FILENO;
        child_ends[stream] = ends[!is_input];
        process->pipes[stream].fd = ends[is_input];
        fcntl(ends[is_input], F_SETFL, O_NONBLOCK);
    }
    return 0;
}

/* Returns an errno, or 0. */
static int spawn_child(struct subprocess *process, const int child_ends[STREAM_COUNT],
                       const sigset_t *mask)
{
    const struct subprocess_options *options = process->options;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        if (child_ends[stream] >= 0)
            posix_spawn_file_actions_adddup2(&actions, child_ends[stream], stream);
    if (options->cwd)
        posix_spawn_file_actions_addchdir_np(&actions, options->cwd);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    char *const empty_environment[] = {NULL};
    pid_t pid;
    int error = posix_spawn(
        &pid, options->path, &actions, &attributes, (char *const *)options->arguments.items,
        options->environment.count ? (char *const *)options->environment.items : empty_environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (!error)
        process->pid = pid;
    return error;
}

static void write_input(struct subprocess *process)
{
    const struct subprocess_options *options = process->options;
    int *descriptor = &process->pipes[STDIN_FILENO].fd;
    ssize_t count = 0;
    if (*descriptor >= 0 && options->input_length)
        count = write(*descriptor, options->input + process->input_offset,
                      options->input_length - process->input_offset);
    process->input_offset += count > 0 ? (size_t)count : 0;
    if (process->input_offset == options->input_length || (count < 0 && errno != EAGAIN))
        close_descriptor(descriptor);
}

/* Reads without blocking. False if `data` has grown past `max_size`. */
static bool read_output(int *descriptor, size_t max_size, struct buffer *data)
{
    if (*descriptor >= 0 && (file_read_descriptor(*descriptor, max_size, data) || errno != EAGAIN))
        close_descriptor(descriptor);
    return data->length <= max_size;
}

static enum subprocess_outcome wait_for_exit(struct subprocess *process, sigset_t mask)
{
    struct subprocess_result *result = &process->result;
    size_t max_size = process->options->max_output_size;
    sigdelset(&mask, SIGCHLD);
    for (int64_t deadline = deadline_after(process->options->timeout_ms);;) {
        int status = 0;
        if (waitpid(process->pid, &status, WNOHANG) == process->pid)
            process->pid = 0;
        write_input(process);
        if (!read_output(&process->pipes[STDOUT_FILENO].fd, max_size, &result->stdout_data) ||
            !read_output(&process->pipes[STDERR_FILENO].fd, max_size, &result->stderr_data))
            return SUBPROCESS_OUTPUT_TOO_LARGE;
        if (!process->pid) {
            result->code = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
            return WIFSIGNALED(status) ? SUBPROCESS_SIGNALED : SUBPROCESS_EXITED;
        }
        if (termination_signal || !deadline_left(deadline))
            return SUBPROCESS_TIMED_OUT;
        struct timespec timeout = clock_span(deadline_left(deadline));
        ppoll(process->pipes, STREAM_COUNT, &timeout, &mask);
    }
}

struct subprocess_result run_subprocess(const struct subprocess_options *options)
{
    struct subprocess process = {.options = options,
                                 .pipes = {{-1, POLLOUT, 0}, {-1, POLLIN, 0}, {-1, POLLIN, 0}}};
    struct signal_state saved_signals;
    install_signal_handlers(&saved_signals);
    int child_ends[STREAM_COUNT] = {-1, -1, -1};
    int error =
        open_pipes(&process, child_ends) ?: spawn_child(&process, child_ends, &saved_signals.mask);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        close_descriptor(&child_ends[stream]);
    process.result.code = error;
    process.result.outcome =
        error ? SUBPROCESS_SPAWN_FAILED : wait_for_exit(&process, saved_signals.mask);
    if (process.pid) {
        kill(-process.pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(process.pid, NULL, 0));
    }
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        close_descriptor(&process.pipes[stream].fd);
    restore_signal_handlers(&saved_signals);
    return process.result;
}
