#include "mcp/reply.h"

/* The schemas since 2025-11-25 reject a null id, so a missing `id` is omitted. */
static struct json_writer begin_message(const char *id)
{
    struct json_writer writer = {.output = NEW(struct buffer)};
    begin_json_object(&writer, NULL);
    write_json_string(&writer, "jsonrpc", "2.0");
    if (id)
        write_serialized_json(&writer, "id", id);
    return writer;
}

static const char *end_message(struct json_writer *writer)
{
    end_json_object(writer);
    end_json_line(writer);
    return writer->output->data;
}

static const char *format_message(const char *id, const json_t *members)
{
    struct json_writer writer = begin_message(id);
    write_json_members(&writer, members);
    return end_message(&writer);
}

static struct json_writer begin_result(const char *id, bool is_stateless)
{
    struct json_writer writer = begin_message(id);
    begin_json_object(&writer, "result");
    if (is_stateless)
        write_json_string(&writer, "resultType", "complete");
    return writer;
}

static const char *end_result(struct json_writer *writer)
{
    end_json_object(writer);
    return end_message(writer);
}

const char *mcp_reply_error(const char *id, enum mcp_error code, const char *message, json_t *data)
{
    return format_message(id, pack_json("{s{si so so*}}", "error", "code", (int)code, "message",
                                        create_json_string(message), "data", data));
}

const char *mcp_reply_result(const char *id, bool is_stateless, const json_t *result)
{
    struct json_writer writer = begin_result(id, is_stateless);
    write_json_members(&writer, result);
    return end_result(&writer);
}

const char *mcp_reply_tool(const char *id, bool is_stateless, const struct buffer *text,
                           const char *structured, bool is_error)
{
    struct json_writer writer = begin_result(id, is_stateless);
    begin_json_array(&writer, "content");
    begin_json_object(&writer, NULL);
    write_json_string(&writer, "type", "text");
    write_json_bytes(&writer, "text", text->data, text->length);
    end_json_object(&writer);
    end_json_array(&writer);
    write_json_boolean(&writer, "isError", is_error);
    if (structured)
        write_serialized_json(&writer, "structuredContent", structured);
    return end_result(&writer);
}

const char *mcp_reply_tool_error(const char *id, bool is_stateless, const char *text)
{
    struct buffer content = {0};
    buffer_add(&content, text);
    return mcp_reply_tool(id, is_stateless, &content, NULL, true);
}

static json_t *create_elicitation(const struct buffer *question)
{
    json_t *property = pack_json("{ss ss sb}", "type", "boolean", "title", "Run this command once",
                                 "default", false);
    json_t *schema = pack_json("{ss s{so} s[s]}", "type", "object", "properties", MCP_QUESTION_KEY,
                               property, "required", MCP_QUESTION_KEY);
    return pack_json("{ss s{so so}}", "method", "elicitation/create", "params", "message",
                     json_stringn_nocheck(question->data, question->length), "requestedSchema",
                     schema);
}

const char *mcp_reply_question(const char *id, bool is_stateless, const char *token,
                               const struct buffer *question)
{
    json_t *elicitation = create_elicitation(question);
    if (!is_stateless)
        return format_message(format_json(json_string(token)), elicitation);
    return format_message(id, pack_json("{s{ss s{so} ss}}", "result", "resultType",
                                        "input_required", "inputRequests", MCP_QUESTION_KEY,
                                        elicitation, "requestState", token));
}

const char *mcp_reply_withdrawal(const char *token)
{
    return format_message(NULL, pack_json("{ss s{ss}}", "method", "notifications/cancelled",
                                          "params", "requestId", token));
}
