#include "mcp/calls.h"

#include "mcp/reply.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static char *keep(const char *text)
{
    char *copy = text ? strdup(text) : NULL;
    if (text && !copy)
        fail_out_of_memory();
    return copy;
}

static void forget(struct pending_call *pending)
{
    free(pending->id);
    free((char *)pending->call.command);
    free((char *)pending->call.cwd);
    free((char *)pending->call.guards);
    *pending = (struct pending_call){0};
}

/* In the stateless generation the call has ended, and the client need never come back. */
static bool is_parked(const struct pending_call *pending)
{
    return pending->is_stateless && *pending->token;
}

static struct pending_call *free_place(struct mcp_calls *calls)
{
    struct pending_call *oldest = NULL;
    LIST_EACH (pending, calls) {
        if (!pending->id)
            return pending;
        if (is_parked(pending) && (!oldest || pending->asked_at < oldest->asked_at))
            oldest = pending;
    }
    if (calls->count < MCP_CALLS_MAX)
        return &calls->items[calls->count++];
    if (oldest)
        forget(oldest);
    return oldest;
}

static struct pending_call *find_question(struct mcp_calls *calls, const char *token,
                                          bool is_stateless)
{
    LIST_EACH (pending, calls)
        if (*pending->token && text_equal(pending->token, token) &&
            pending->is_stateless == is_stateless)
            return pending;
    return NULL;
}

static bool has_expired(const struct mcp_calls *calls, const struct pending_call *pending)
{
    return (time(NULL) - pending->asked_at) * 1000 > calls->expiry_ms;
}

static const char *start(const struct mcp_calls *calls, struct pending_call *pending)
{
    *pending->token = '\0';
    if (mcp_worker_start(&pending->worker, &pending->call, &calls->options))
        return NULL;
    const char *cause = text_concat("cannot start a process: ", strerror(errno));
    const char *line = mcp_reply_error(pending->id, MCP_INTERNAL_ERROR, cause, NULL);
    forget(pending);
    return line;
}

static bool is_same_call(const struct mcp_call *a, const struct mcp_call *b)
{
    return a->tool == b->tool && text_equal(a->command, b->command) &&
           text_equal(a->cwd ?: "", b->cwd ?: "") && a->no_sandbox == b->no_sandbox;
}

/* A token is good once, for the very call that it was issued to. */
static bool redeem(struct mcp_calls *calls, const char *token, struct mcp_call *call)
{
    struct pending_call *asked = find_question(calls, token, true);
    if (!asked)
        return false;
    bool is_good = is_same_call(&asked->call, call) && !has_expired(calls, asked);
    call->guards = text_copy(asked->call.guards, strlen(asked->call.guards));
    forget(asked);
    return is_good;
}

static const char *receive_call(struct mcp_calls *calls, const struct mcp_message *message,
                                struct mcp_batch *batch)
{
    struct mcp_call call = message->call;
    if (message->token && !redeem(calls, message->token, &call))
        return mcp_reply_error(message->id, MCP_BAD_PARAMETERS,
                               "requestState is used up, has expired or is for another call", NULL);
    struct pending_call *pending = free_place(calls);
    if (!pending)
        return mcp_reply_error(message->id, MCP_INTERNAL_ERROR, "too many calls at once", NULL);
    *pending = (struct pending_call){keep(message->id), message->is_stateless, .call = call};
    pending->call.command = keep(call.command);
    pending->call.cwd = keep(call.cwd);
    pending->call.guards = keep(call.guards);
    const char *error_line = start(calls, pending);
    if (!error_line)
        pending->batch = retain_batch(batch);
    return error_line;
}

static const char *receive_answer(struct mcp_calls *calls, const struct mcp_message *message)
{
    struct pending_call *pending = find_question(calls, message->token, false);
    if (!pending)
        return NULL;
    pending->call.approval = message->call.approval;
    if (pending->call.approval == APPROVAL_GIVEN && has_expired(calls, pending))
        pending->call.approval = APPROVAL_NOT_ASKED;
    return start(calls, pending);
}

const char *mcp_calls_cancel(struct pending_call *pending)
{
    if (pending->worker.pid) {
        mcp_worker_cancel(&pending->worker);
        return NULL;
    }
    const char *line =
        *pending->token && !is_parked(pending) ? mcp_reply_withdrawal(pending->token) : NULL;
    forget(pending);
    return line;
}

const char *mcp_calls_receive(struct mcp_calls *calls, const struct mcp_message *message,
                              struct mcp_batch *batch)
{
    if (message->kind == MCP_CALL)
        return receive_call(calls, message, batch);
    if (message->kind == MCP_ANSWER)
        return receive_answer(calls, message);
    if (message->kind == MCP_CANCEL)
        LIST_EACH (pending, calls)
            if (pending->id && text_equal(pending->id, message->id) &&
                !pending->worker.is_cancelled)
                return mcp_calls_cancel(pending);
    return message->reply;
}

static const char *ask(struct pending_call *pending, const struct mcp_outcome *question)
{
    free((char *)pending->call.guards);
    pending->call.guards = keep(question->guards);
    unsigned char random[MCP_TOKEN_BYTES];
    if (getentropy(random, sizeof(random)) != 0)
        fail("mcp: cannot get random bytes: %s", strerror(errno));
    for (size_t i = 0; i < sizeof(random); i++)
        snprintf(pending->token + 2 * i, 3, "%02x", random[i]);
    pending->asked_at = time(NULL);
    return mcp_reply_question(pending->id, pending->is_stateless, pending->token, &question->out);
}

static void add_section(struct buffer *text, const char *heading, const struct buffer *content)
{
    if (!content->length)
        return;
    buffer_add(text, heading);
    buffer_add_bytes(text, content->data, content->length);
    if (content->data[content->length - 1] != '\n')
        buffer_add_char(text, '\n');
}

static const char *reply_to_run(const struct pending_call *pending,
                                const struct mcp_outcome *outcome)
{
    struct buffer text = {0}, structured = {0};
    add_section(&text, "", &outcome->out);
    add_section(&text, "[stderr]\n", &outcome->err);
    buffer_format(&text, "[%sexit %d]", outcome->timed_out ? "timed out, " : "", outcome->status);
    struct json_writer writer = {.output = &structured};
    begin_json_object(&writer, NULL);
    write_json_integer(&writer, "status", outcome->status);
    write_json_boolean(&writer, "timed_out", outcome->timed_out);
    write_json_bytes(&writer, "stdout", outcome->out.data, outcome->out.length);
    write_json_bytes(&writer, "stderr", outcome->err.data, outcome->err.length);
    end_json_object(&writer);
    return mcp_reply_tool(pending->id, pending->is_stateless, &text, buffer_text(&structured),
                          outcome->status != 0);
}

static const char *reply_to(const struct pending_call *pending, struct mcp_outcome *outcome)
{
    if (outcome->kind == OUTCOME_RAN)
        return reply_to_run(pending, outcome);
    if (outcome->kind == OUTCOME_JUDGED)
        return mcp_reply_tool(pending->id, pending->is_stateless, &outcome->out,
                              buffer_text(&outcome->out), false);
    struct buffer text = {0};
    add_section(&text, "", &outcome->out);
    add_section(&text, "", &outcome->err);
    if (outcome->kind == OUTCOME_FAILED && !text_starts(buffer_text(&outcome->err), "gatedsh: "))
        buffer_add(&text, "gatedsh: the process that handled this call ended unexpectedly\n");
    return mcp_reply_tool(pending->id, pending->is_stateless, &text, NULL, true);
}

static const char *finish_call(struct pending_call *pending)
{
    struct mcp_outcome outcome = mcp_worker_finish(&pending->worker);
    if (outcome.kind == OUTCOME_QUESTION && !pending->worker.is_cancelled)
        return ask(pending, &outcome);
    const char *line = pending->worker.is_cancelled ? NULL : reply_to(pending, &outcome);
    forget(pending);
    return line;
}

const char *mcp_calls_complete(struct pending_call *pending)
{
    struct mcp_batch *batch = pending->batch;
    pending->batch = NULL;
    const char *line = finish_call(pending);
    if (!batch)
        return line;
    add_batch_response(batch, line);
    return release_batch(batch);
}
