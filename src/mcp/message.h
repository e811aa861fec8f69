#pragma once

/* What a line from an MCP client means, in either generation. Reading one runs nothing. */

#include "base/buffer.h"

constexpr size_t MCP_MAX_BATCH_SIZE = 1024;

/* All that the handshake generation remembers between messages. */
struct mcp_client {
    bool has_shaken_hands;
    bool can_elicit;
    bool can_batch;
};

enum mcp_tool { MCP_RUN, MCP_CHECK, MCP_UNDO };

/* Where a call stands with the person behind the client. */
enum mcp_approval {
    APPROVAL_UNREACHABLE, /* an ask files a request for `gatedsh approve` */
    APPROVAL_NOT_ASKED,
    APPROVAL_GIVEN,
    APPROVAL_DECLINED,
};

struct mcp_call {
    enum mcp_tool tool;
    const char *command; /* for MCP_UNDO, the arguments of `gatedsh undo` */
    const char *cwd;     /* or NULL */
    long timeout_ms;     /* or 0 */
    bool no_sandbox;
    enum mcp_approval approval;
    const char *guards; /* that the question was about; NULL before one is asked */
};

enum mcp_message_kind {
    MCP_DONE,   /* nothing to do but send `reply`, if there is one */
    MCP_CALL,   /* with `token` if it repeats a call to bring an answer */
    MCP_CANCEL, /* of the request `id` */
    MCP_ANSWER, /* to our question `token`; in `call.approval` */
    MCP_BATCH,  /* of the messages in `elements`, none of which is a batch */
};

struct mcp_message {
    enum mcp_message_kind kind;
    const char *id;    /* as JSON */
    bool is_stateless; /* of the generation without a handshake */
    const char *reply; /* a whole line */
    const char *token;
    struct mcp_call call;
    struct {
        LIST_OF(struct mcp_message *);
    } elements;
};

/* The strings of the result are in the arena. */
struct mcp_message mcp_message_read(struct mcp_client *client, const char *bytes, size_t length);
