#pragma once

/* The lines that the MCP server sends. Each `id` is serialized JSON. */

#include "base/json.h"

enum mcp_error {
    MCP_PARSE_ERROR = -32700,
    MCP_BAD_REQUEST = -32600,
    MCP_UNKNOWN_METHOD = -32601,
    MCP_BAD_PARAMETERS = -32602,
    MCP_INTERNAL_ERROR = -32603,
    MCP_BAD_VERSION = -32022,
};

/* `id` is NULL if the request's id could not be read. `data` may be NULL. */
const char *mcp_reply_error(const char *id, enum mcp_error code, const char *message, json_t *data);
const char *mcp_reply_result(const char *id, bool is_stateless, const json_t *result);
/* `structured` is a JSON object, or NULL. */
const char *mcp_reply_tool(const char *id, bool is_stateless, const struct buffer *text,
                           const char *structured, bool is_error);
const char *mcp_reply_tool_error(const char *id, bool is_stateless, const char *text);

/* Asks for approval: by a request of our own, or in the stateless generation by ending the call. */
const char *mcp_reply_question(const char *id, bool is_stateless, const char *token,
                               const struct buffer *question);
/* Takes back a request of our own. */
const char *mcp_reply_withdrawal(const char *token);

/* Under this name the answer to a question comes back. */
#define MCP_QUESTION_KEY "approve"
