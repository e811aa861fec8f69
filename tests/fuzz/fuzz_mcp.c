#include "fuzz.h"

#include "mcp/message.h"

static void check_message(const struct mcp_message *message)
{
    if (message->reply)
        fuzz_require_json(message->reply);
    if (message->kind == MCP_CALL)
        fuzz_require(message->id && message->call.command &&
                         (message->token || message->call.approval != APPROVAL_GIVEN),
                     "a call has an id and a command, and no approval without a token");
    LIST_EACH (element, &message->elements)
        check_message(*element);
}

/* Reads each line as the server does, but hands no call to a worker. */
void fuzz_one(const char *text, size_t length)
{
    struct mcp_client client = {0};
    for (const char *line = text, *end; line < text + length; line = end + 1) {
        end = memchr(line, '\n', (size_t)(text + length - line));
        end = end ? end : text + length;
        size_t size = (size_t)(end - line);
        struct mcp_message message = mcp_message_read(&client, text_copy(line, size), size);
        check_message(&message);
    }
}
