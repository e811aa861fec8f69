#include "mcp/server.h"

#include "base/file.h"
#include "mcp/calls.h"
#include "mcp/reply.h"
#include "process/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* Room for the longest command that is judged at all, with every byte escaped. */
enum { LINE_MAX_BYTES = 8 << 20 };
/* For the calls that are still running at the end of input. Clients wait two before they kill. */
enum { GRACE_SECONDS = 1 };

struct server {
    struct mcp_client client;
    struct mcp_calls calls;
    char *line; /* the part that has arrived */
    size_t length;
    bool is_overlong, input_ended;
};

static volatile sig_atomic_t must_stop;

static void note_stop(int signal)
{
    (void)signal;
    must_stop = 1;
}

/* They stay blocked but for the wait, so none slips in between the test and the sleep. */
static void catch_signals(sigset_t *while_waiting)
{
    static const unsigned char stopping[] = {SIGTERM, SIGINT, SIGHUP, SIGALRM};
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(stopping); i++) {
        sigaction(stopping[i], &(struct sigaction){.sa_handler = note_stop}, NULL);
        sigaddset(&blocked, stopping[i]);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    sigemptyset(while_waiting);
}

static void send_line(const char *line)
{
    if (line && !must_stop && !file_write_all(STDOUT_FILENO, line, strlen(line)))
        must_stop = 1;
}

static void receive_batch(struct mcp_calls *calls, const struct mcp_message *message)
{
    struct mcp_batch *batch = create_batch();
    LIST_EACH (element, &message->elements) {
        const char *line = mcp_calls_receive(calls, *element, batch);
        /* These concern an earlier request, so their line is no response to the batch. */
        if ((*element)->kind == MCP_CANCEL || (*element)->kind == MCP_ANSWER)
            send_line(line);
        else
            add_batch_response(batch, line);
    }
    send_line(release_batch(batch));
}

static void end_line(struct server *server)
{
    struct arena_mark mark = arena_mark();
    server->line[server->length] = '\0';
    if (server->is_overlong) {
        send_line(mcp_reply_error(NULL, MCP_BAD_REQUEST, "the message is over 8 MiB", NULL));
    } else if (strspn(server->line, " \t\r") < server->length) {
        struct mcp_message message =
            mcp_message_read(&server->client, server->line, server->length);
        if (message.kind == MCP_BATCH)
            receive_batch(&server->calls, &message);
        else
            send_line(mcp_calls_receive(&server->calls, &message, NULL));
    }
    server->length = 0;
    server->is_overlong = false;
    arena_release(mark);
}

static void read_input(struct server *server)
{
    char chunk[64 * 1024];
    ssize_t count = read(STDIN_FILENO, chunk, sizeof(chunk));
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    for (ssize_t i = 0; i < count; i++) {
        if (chunk[i] == '\n')
            end_line(server);
        else if (server->length < LINE_MAX_BYTES)
            server->line[server->length++] = chunk[i];
        else
            server->is_overlong = true;
    }
    if (count <= 0) {
        end_line(server);
        server->input_ended = true;
        alarm(GRACE_SECONDS);
    }
}

static size_t count_workers(const struct mcp_calls *calls)
{
    size_t count = 0;
    LIST_EACH (pending, calls)
        count += pending->worker.pid != 0;
    return count;
}

static void serve_once(struct server *server, const sigset_t *while_waiting)
{
    struct pollfd watched[1 + MCP_CALLS_MAX * WORKER_PIPES];
    struct pending_call *running[MCP_CALLS_MAX];
    size_t count = 0;
    watched[0] = (struct pollfd){server->input_ended ? -1 : STDIN_FILENO, POLLIN, 0};
    LIST_EACH (pending, &server->calls) {
        if (!pending->worker.pid)
            continue;
        mcp_worker_watch(&pending->worker, &watched[1 + count * WORKER_PIPES]);
        running[count++] = pending;
    }
    if (ppoll(watched, 1 + count * WORKER_PIPES, NULL, while_waiting) < 0 && errno != EINTR)
        fail("mcp: cannot wait for input: %s", strerror(errno));
    for (size_t i = 0; i < count; i++) {
        struct arena_mark mark = arena_mark();
        if (mcp_worker_read(&running[i]->worker, &watched[1 + i * WORKER_PIPES]))
            send_line(mcp_calls_complete(running[i]));
        arena_release(mark);
    }
    if (watched[0].revents)
        read_input(server);
}

/* Each call opens the config afresh, but in this workspace, wherever its own directory is. */
static void fix_session(struct mcp_calls *calls, const struct session_options *options)
{
    const struct policy *policy = session_open(options);
    const struct path_policy *path_policy = &policy->path_policy;
    calls->options = *options;
    calls->options.workspace = path_policy->workspace ? path_policy->workspace : path_policy->home;
    calls->expiry_ms = policy->config.approval.expiry_ms;
}

void mcp_serve(const struct session_options *options)
{
    struct server *server = NEW(struct server);
    server->calls.items = arena_alloc(MCP_CALLS_MAX * sizeof(struct pending_call));
    /* The server holds the very variables that its commands are denied. */
    run_conceal_environment();
    fix_session(&server->calls, options);
    /* Only the pages that a line reaches take up memory. */
    server->line = malloc(LINE_MAX_BYTES + 1);
    if (!server->line)
        fail_out_of_memory();
    sigset_t while_waiting;
    catch_signals(&while_waiting);
    while (!must_stop && (!server->input_ended || count_workers(&server->calls)))
        serve_once(server, &while_waiting);

    server->input_ended = true;
    LIST_EACH (pending, &server->calls)
        mcp_calls_cancel(pending);
    while (count_workers(&server->calls))
        serve_once(server, &while_waiting);
    free(server->line);
}
