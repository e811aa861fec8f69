#include "mcp/worker.h"

#include "approve/question.h"
#include "base/file.h"
#include "base/path.h"
#include "gate/execute.h"
#include "report/report.h"
#include "report/verdict_json.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Most clients give up after a minute, and the output so far would be lost. */
    DEFAULT_TIMEOUT_MS = 55 * 1000,
    LONGEST_TIMEOUT_MS = 10 * 60 * 1000,
    DEFAULT_MAX_OUTPUT = 32 * 1024,
    REPORT_DESCRIPTOR = 3,
    GUARDS_SIZE = 1024, /* room for the ids of all confirm guards */
    CHUNK_SIZE = 64 * 1024,
    PIPE_CAPACITY_MAX = 1024 * 1024,
};

struct report {
    enum mcp_outcome_kind kind;
    struct run_result result;
    char guards[GUARDS_SIZE];
};

static struct policy *open_policy(const struct mcp_call *call, struct session_options options)
{
    if (call->cwd && *call->cwd)
        options.cwd = options.cwd ? path_join(options.cwd, call->cwd) : call->cwd;
    struct policy *policy = session_open(&options);
    long configured = policy->config.run.timeout_ms;
    long longest = configured ? configured : options.no_timeout ? LONG_MAX : LONGEST_TIMEOUT_MS;
    if (call->timeout_ms)
        policy->config.run.timeout_ms = call->timeout_ms < longest ? call->timeout_ms : longest;
    else if (!configured && !options.no_timeout)
        policy->config.run.timeout_ms = DEFAULT_TIMEOUT_MS;
    if (!policy->config.run.max_output && !options.no_max_output)
        policy->config.run.max_output = DEFAULT_MAX_OUTPUT;
    return policy;
}

/* Hooks, classifier and verifier had their say before the question. The files may have changed. */
static struct admission admit(const struct policy *policy, const struct request *request,
                              const struct caller *caller, const struct mcp_call *call)
{
    bool approved = call->approval == APPROVAL_GIVEN;
    if (!approved && call->approval != APPROVAL_DECLINED)
        return gate_admit(policy, request, caller);
    const struct verdict *verdict = evaluate_command(policy, request);
    if (approved && !question_guards_cover(call->guards, question_guards(verdict)))
        return gate_admit(policy, request, caller);
    return (struct admission){policy, request, caller, verdict,
                              consent_from_host(&policy->config, verdict, approved)};
}

static struct report perform_run(const struct policy *policy, const struct request *request,
                                 const struct mcp_call *call, struct buffer *out)
{
    struct caller caller = {"mcp", .no_terminal = true,
                            .asks_itself = call->approval != APPROVAL_UNREACHABLE};
    struct admission admission = admit(policy, request, &caller, call);
    const struct consent *consent = &admission.consent;
    if (consent->finding.decision == DECISION_ALLOW)
        return (struct report){OUTCOME_RAN, .result = gate_execute(&admission, true)};
    if (consent->finding.decision == DECISION_ASK && caller.asks_itself) {
        /* With what a pre hook or the classifier has added to the reason. */
        struct verdict now = *admission.verdict;
        now.finding = consent->finding;
        buffer_add(out, format_question_headline(request, &now));
        buffer_add(out, question_text(policy, request, &now));
        struct report report = {.kind = OUTCOME_QUESTION};
        snprintf(report.guards, sizeof(report.guards), "%s", question_guards(&now));
        return report;
    }
    gate_record(&admission);
    report_refusal(out, admission.verdict, &consent->finding, consent->request_id);
    return (struct report){.kind = OUTCOME_REFUSED};
}

/* The undo tool is a command like any other, so the mode, the rules and the audit log apply. */
static const char *format_undo_command(const struct path_policy *paths, const char *arguments)
{
    struct buffer command = {};
    buffer_add_shell_word(&command, paths->binary ?: "gatedsh");
    buffer_add(&command, " undo --workspace ");
    buffer_add_shell_word(&command, paths->workspace ?: paths->home);
    buffer_add(&command, arguments);
    return command.data;
}

static _Noreturn void perform(const struct mcp_call *call, const struct session_options *options)
{
    const struct policy *policy = open_policy(call, *options);
    const char *command = call->tool == MCP_UNDO
                              ? format_undo_command(&policy->path_policy, call->command)
                              : call->command;
    struct request request = {command, strlen(command), .requests_no_sandbox = call->no_sandbox};
    struct buffer out = {0};
    struct report report = {.kind = OUTCOME_JUDGED};
    if (call->tool != MCP_CHECK)
        report = perform_run(policy, &request, call, &out);
    else
        append_verdict_json(&out, evaluate_command(policy, &request));
    (void)file_write_all(STDOUT_FILENO, out.data, out.length);
    (void)file_write_all(REPORT_DESCRIPTOR, (const char *)&report, sizeof(report));
    _exit(0);
}

/* Leaves behind the client's streams and terminal, and the pipes of the other calls. */
static void detach(int ends[WORKER_PIPES][2])
{
    static const unsigned char signals[] = {SIGTERM, SIGINT, SIGHUP, SIGPIPE, SIGALRM};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        signal(signals[i], SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    int nothing = open("/dev/null", O_RDONLY);
    if (nothing < 0 || setsid() < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(ends[WORKER_STDOUT][1], STDOUT_FILENO) < 0 ||
        dup2(ends[WORKER_STDERR][1], STDERR_FILENO) < 0 ||
        dup3(ends[WORKER_REPORT][1], REPORT_DESCRIPTOR, O_CLOEXEC) < 0)
        _exit(STATUS_OWN_ERROR);
    closefrom(REPORT_DESCRIPTOR + 1);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void close_ends(int ends[WORKER_PIPES][2], size_t count, size_t side)
{
    int cause = errno;
    for (size_t i = 0; i < count; i++)
        close(ends[i][side]);
    errno = cause;
}

bool mcp_worker_start(struct mcp_worker *worker, const struct mcp_call *call,
                      const struct session_options *options)
{
    int ends[WORKER_PIPES][2];
    size_t opened = 0;
    while (opened < WORKER_PIPES && pipe2(ends[opened], O_CLOEXEC) == 0)
        opened++;
    pid_t pid = opened == WORKER_PIPES ? fork() : -1;
    if (pid == 0) {
        detach(ends);
        perform(call, options);
    }
    close_ends(ends, opened, 1);
    if (pid < 0) {
        close_ends(ends, opened, 0);
        return false;
    }
    worker->pid = pid;
    for (size_t i = 0; i < WORKER_PIPES; i++) {
        struct worker_pipe *pipe = &worker->pipes[i];
        pipe->descriptor = ends[i][0];
        fcntl(pipe->descriptor, F_SETFL, O_NONBLOCK);
        pipe->sink = open_memstream(&pipe->data, &pipe->length);
        if (!pipe->sink)
            fail_out_of_memory();
    }
    return true;
}

void mcp_worker_watch(const struct mcp_worker *worker, struct pollfd *watched)
{
    for (size_t i = 0; i < WORKER_PIPES; i++)
        watched[i] = (struct pollfd){worker->pipes[i].descriptor, POLLIN, 0};
}

static void close_pipe(struct worker_pipe *pipe)
{
    if (pipe->descriptor >= 0)
        close(pipe->descriptor);
    pipe->descriptor = -1;
}

/* True if there was something to read. */
static bool read_pipe(struct worker_pipe *pipe)
{
    char chunk[CHUNK_SIZE];
    ssize_t count = pipe->descriptor < 0 ? 0 : read(pipe->descriptor, chunk, sizeof(chunk));
    if (count > 0 && fwrite(chunk, (size_t)count, 1, pipe->sink) != 1)
        fail_out_of_memory();
    if (count == 0)
        close_pipe(pipe);
    return count > 0;
}

bool mcp_worker_read(struct mcp_worker *worker, const struct pollfd *watched)
{
    for (size_t i = 0; i < WORKER_PIPES; i++)
        if (watched[i].revents)
            read_pipe(&worker->pipes[i]);
    /* The other two may stay open in something that the command left running. */
    return watched[WORKER_REPORT].revents;
}

static struct buffer take_content(struct worker_pipe *pipe)
{
    struct buffer content = {0};
    /* No more than the pipe can hold: something left running might write for ever. */
    for (size_t taken = 0; taken < PIPE_CAPACITY_MAX && read_pipe(pipe);)
        taken += CHUNK_SIZE;
    close_pipe(pipe);
    if (fclose(pipe->sink) != 0)
        fail_out_of_memory();
    buffer_add_bytes(&content, pipe->data, pipe->length);
    free(pipe->data);
    return content;
}

struct mcp_outcome mcp_worker_finish(struct mcp_worker *worker)
{
    /* A worker that was ended early leaves its pre hook or classifier behind. */
    if (worker->is_cancelled)
        kill(-worker->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(worker->pid, NULL, 0));
    struct buffer bytes = take_content(&worker->pipes[WORKER_REPORT]);
    struct report report = {0};
    if (bytes.length == sizeof(report))
        memcpy(&report, bytes.data, sizeof(report));
    worker->pid = 0;
    return (struct mcp_outcome){
        .kind = report.kind,
        .status = report.result.status,
        .timed_out = report.result.timed_out,
        .guards = text_copy(report.guards, strnlen(report.guards, sizeof(report.guards))),
        .out = take_content(&worker->pipes[WORKER_STDOUT]),
        .err = take_content(&worker->pipes[WORKER_STDERR]),
    };
}

void mcp_worker_cancel(struct mcp_worker *worker)
{
    worker->is_cancelled = true;
    /* Before the command starts this ends the worker; afterwards it acts as the timeout. */
    kill(worker->pid, SIGALRM);
}
