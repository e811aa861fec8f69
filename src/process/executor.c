/* Lists and pipelines. */

#include "process/executor.h"

#include "base/file.h"
#include "process/diagnostics.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int STATUS_SIGNAL_BASE = 128;

struct executor {
    struct shell *shell;
    const struct command_runner *runner;
    sigset_t inherited_mask;
    sigset_t keyboard_signals; /* blocked while a pipeline runs */
    bool inherits_ignored_sigchld;
};

/* A stage's ends of its pipes, each -1 if it has none. */
struct stage_pipes {
    int input, output;
    int next_input; /* the other end of `output` */
};

static bool is_dropped_by_bash(const char *variable)
{
    return text_starts(variable, "PS1=") || text_starts(variable, "PS2=") ||
           (text_starts(variable, "OLDPWD=") && !file_is_directory(variable + strlen("OLDPWD=")));
}

struct shell create_shell(const struct execution_plan *plan, struct strings variables)
{
    size_t kept_count = 0;
    LIST_EACH (variable, &variables)
        if (!is_dropped_by_bash(*variable))
            variables.items[kept_count++] = *variable;
    variables.items[variables.count = kept_count] = nullptr;
    return (struct shell){plan, .variables = variables};
}

static void check_step(bool succeeded, const char *step)
{
    if (!succeeded)
        fail("cannot start the command: %s: %s", step, strerror(errno));
}

/* A pipe must not get the number of a closed standard stream, and be taken for that stream. */
static int move_above_streams(int descriptor)
{
    if (descriptor > STDERR_FILENO)
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD, STDERR_FILENO + 1);
    check_step(moved >= 0, "fcntl");
    close(descriptor);
    return moved;
}

static void open_output_pipe(struct stage_pipes *pipes)
{
    int ends[2];
    check_step(pipe(ends) == 0, "pipe");
    pipes->next_input = move_above_streams(ends[0]);
    pipes->output = move_above_streams(ends[1]);
}

static void close_if_open(int descriptor)
{
    if (descriptor >= 0)
        close(descriptor);
}

[[noreturn]] static void become_command(const struct executor *executor,
                                        const struct planned_command *command)
{
    if (executor->inherits_ignored_sigchld)
        signal(SIGCHLD, SIG_IGN);
    if (executor->runner)
        executor->runner->run_command(executor->runner->data, executor->shell, command);
    run_simple_command(executor->shell, command);
}

[[noreturn, gnu::noinline]] static void become_stage(const struct executor *executor,
                                                     const struct planned_command *command,
                                                     const struct stage_pipes *pipes)
{
    close_if_open(pipes->next_input);
    check_step((pipes->input < 0 || dup2(pipes->input, STDIN_FILENO) >= 0) &&
                   (pipes->output < 0 || dup2(pipes->output, STDOUT_FILENO) >= 0),
               "dup2");
    close_if_open(pipes->input);
    close_if_open(pipes->output);
    sigprocmask(SIG_SETMASK, &executor->inherited_mask, nullptr);
    become_command(executor, command);
}

/* A child that may block, as on a FIFO, or that changes the shell's state needs its own memory. */
static bool may_share_memory(const struct planned_command *command)
{
    LIST_EACH (redirect, &command->redirects)
        if (redirect->action < REDIRECT_ACTION_DUPLICATE &&
            !text_equal(redirect->text, "/dev/null"))
            return false;
    return !command->builtin;
}

static pid_t start_stage(const struct executor *executor, const struct planned_command *command,
                         const struct stage_pipes *pipes)
{
    /* fork would copy page tables that the exec then discards. */
    // NOLINTBEGIN(*.vfork,*.Vfork,bugprone-unsafe-functions)
    pid_t child = !executor->runner && may_share_memory(command) ? vfork() : fork();
    if (child == 0)
        become_stage(executor, command, pipes);
    // NOLINTEND(*.vfork,*.Vfork,bugprone-unsafe-functions)
    check_step(child > 0, "fork");
    return child;
}

static void start_stages(const struct executor *executor, const struct planned_command *first,
                         struct stage_process *processes, size_t count)
{
    struct stage_pipes pipes = {.next_input = -1};
    for (size_t i = 0; i < count; i++) {
        pipes = (struct stage_pipes){pipes.next_input, -1, -1};
        if (i + 1 < count)
            open_output_pipe(&pipes);
        processes[i].id = start_stage(executor, first + i, &pipes);
        close_if_open(pipes.input);
        close_if_open(pipes.output);
    }
}

/* Returns the wait status of the stage that ended last. */
static int wait_for_stages(struct stage_process *processes, size_t count)
{
    int wait_status = 0;
    for (size_t running_count = count; running_count;) {
        pid_t ended = TEMP_FAILURE_RETRY(wait(&wait_status));
        if (ended < 0)
            fail("cannot wait for the command: %s", strerror(errno));
        for (size_t i = 0; i < count; i++)
            if (processes[i].id == ended) {
                processes[i].wait_status = wait_status;
                running_count--;
            }
    }
    return wait_status;
}

static bool is_ended_by(int wait_status, int signal_number)
{
    return WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == signal_number;
}

/* bash ignores SIGQUIT, and a SIGINT that the command has survived. */
static void handle_keyboard_signals(const struct executor *executor, int last_wait_status)
{
    bool is_interrupted = false;
    for (int number;
         (number = sigtimedwait(&executor->keyboard_signals, nullptr, &(struct timespec){})) > 0;)
        is_interrupted |= number == SIGINT;
    sigprocmask(SIG_SETMASK, &executor->inherited_mask, nullptr);
    if (is_interrupted && is_ended_by(last_wait_status, SIGINT))
        raise(SIGINT);
}

/* Returns the wait status that decides the pipeline's status. */
static int run_processes(const struct executor *executor, const struct planned_command *first,
                         size_t count)
{
    const struct execution_plan *plan = executor->shell->plan;
    struct stage_process *processes = arena_alloc(count * sizeof(*processes));
    sigprocmask(SIG_BLOCK, &executor->keyboard_signals, nullptr);
    start_stages(executor, first, processes, count);
    handle_keyboard_signals(executor, wait_for_stages(processes, count));
    size_t index = count - 1;
    while (plan->has_pipefail && index && !processes[index].wait_status)
        index--;
    int wait_status = processes[index].wait_status;
    if (WIFSIGNALED(wait_status))
        report_fatal_signal(plan, first, processes, wait_status);
    return wait_status;
}

static int get_shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? STATUS_SIGNAL_BASE + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

/* bash would run it in its own process. Redirects and errors are left to a child, in its sandbox.
 */
static int run_builtin_in_child(const struct executor *executor,
                                const struct planned_command *command)
{
    int wait_status = run_processes(executor, command, 1);
    if (WIFSIGNALED(wait_status))
        raise(WTERMSIG(wait_status));
    if (!wait_status && command->builtin == PLANNED_CD)
        return run_builtin(executor->shell, command) ? EXIT_FAILURE : EXIT_SUCCESS;
    return get_shell_status(wait_status);
}

static int run_pipeline(const struct executor *executor, const struct planned_command *first,
                        size_t count)
{
    bool is_shell_builtin = count == 1 && first->builtin;
    if (is_shell_builtin && !first->redirects.count) {
        int status = run_builtin(executor->shell, first);
        if (status != BUILTIN_ERROR)
            return status;
    }
    if (executor->runner)
        executor->runner->prepare_pipeline(executor->runner->data, executor->shell, first);
    if (is_shell_builtin)
        return run_builtin_in_child(executor, first);
    if (first->replaces_shell)
        become_command(executor, first);
    if (count == 1)
        remember_program(executor->shell, first);
    return get_shell_status(run_processes(executor, first, count));
}

static void prepare_signals(struct executor *executor)
{
    sigemptyset(&executor->keyboard_signals);
    sigaddset(&executor->keyboard_signals, SIGINT);
    sigaddset(&executor->keyboard_signals, SIGQUIT);
    sigprocmask(SIG_BLOCK, nullptr, &executor->inherited_mask);
    /* While it is ignored, the kernel discards the children's statuses. */
    executor->inherits_ignored_sigchld = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
}

void run_execution_plan(struct shell *shell, const struct command_runner *runner)
{
    const struct execution_plan *plan = shell->plan;
    struct executor executor = {shell, .runner = runner};
    if (!plan->items[0].replaces_shell)
        prepare_signals(&executor);
    int status = EXIT_SUCCESS;
    const struct planned_command *end = plan->items + plan->count;
    for (const struct planned_command *first = plan->items, *next; first < end; first = next) {
        next = first + count_pipeline_stages(plan, first);
        if (first->connector == (status ? CONNECTOR_AND : CONNECTOR_OR))
            continue;
        status = run_pipeline(&executor, first, (size_t)(next - first));
        if (status && plan->exits_on_error && next < end && next->connector == CONNECTOR_SEQUENCE)
            break;
    }
    _exit(status);
}
