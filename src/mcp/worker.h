#pragma once

/* One tool call in a process of its own, so that neither its memory nor a crash stays behind. */

#include "gate/session.h"
#include "mcp/message.h"

#include <poll.h>
#include <stdio.h>
#include <sys/types.h>

enum { WORKER_STDOUT, WORKER_STDERR, WORKER_REPORT, WORKER_PIPES };

/* It outlives arena marks, so its memory is its own. */
struct mcp_worker {
    pid_t pid; /* 0 if none is running */
    bool is_cancelled;
    struct worker_pipe {
        int descriptor; /* -1 once it has ended */
        FILE *sink;
        char *data;
        size_t length;
    } pipes[WORKER_PIPES];
};

enum mcp_outcome_kind {
    OUTCOME_FAILED,   /* `err` has the cause, unless it crashed */
    OUTCOME_REFUSED,  /* `out` has the refusal */
    OUTCOME_QUESTION, /* `out` has the question for a person */
    OUTCOME_JUDGED,   /* `out` has the verdict as JSON */
    OUTCOME_RAN,
};

struct mcp_outcome {
    enum mcp_outcome_kind kind;
    int status;
    bool timed_out;
    const char *guards; /* that a question is about */
    struct buffer out, err;
};

/* False leaves the cause in errno. */
bool mcp_worker_start(struct mcp_worker *worker, const struct mcp_call *call,
                      const struct session_options *options);
/* Fills in WORKER_PIPES entries. */
void mcp_worker_watch(const struct mcp_worker *worker, struct pollfd *watched);
/* Takes in what poll found. True when the worker is done and mcp_worker_finish is due. */
bool mcp_worker_read(struct mcp_worker *worker, const struct pollfd *watched);
struct mcp_outcome mcp_worker_finish(struct mcp_worker *worker);
/* Ends the command's whole tree. The worker still has to be read to its end. */
void mcp_worker_cancel(struct mcp_worker *worker);
