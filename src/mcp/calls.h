#pragma once

/* The tool calls in progress: each is with a worker, or waits for a person's answer. */

#include "mcp/batch.h"
#include "mcp/worker.h"

#include <time.h>

enum { MCP_CALLS_MAX = 64, MCP_TOKEN_BYTES = 16 };

/* It outlives arena marks, so its strings are its own. */
struct pending_call {
    char *id; /* NULL for a free place */
    bool is_stateless;
    struct mcp_call call;
    struct mcp_worker worker;
    char token[2 * MCP_TOKEN_BYTES + 1]; /* while a question is open */
    time_t asked_at;
    struct mcp_batch *batch; /* that awaits the running worker's response, or NULL */
};

struct mcp_calls {
    struct session_options options;
    long expiry_ms;             /* of a question */
    struct pending_call *items; /* MCP_CALLS_MAX places */
    size_t count;               /* of the places that have ever been used */
};

/* Each returns a line for the client, or NULL. */
const char *mcp_calls_receive(struct mcp_calls *calls, const struct mcp_message *message,
                              struct mcp_batch *batch); /* that `message` is part of, or NULL */
/* For a call whose worker is done. */
const char *mcp_calls_complete(struct pending_call *pending);
const char *mcp_calls_cancel(struct pending_call *pending);
