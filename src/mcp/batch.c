#include "mcp/batch.h"

#include "base/json.h"
#include "mcp/message.h"

#include <stdlib.h>

struct mcp_batch {
    size_t reference_count, response_count;
    char *responses[MCP_MAX_BATCH_SIZE]; /* serialized, without a newline */
};

struct mcp_batch *create_batch(void)
{
    struct mcp_batch *batch = calloc(1, sizeof(*batch));
    if (!batch)
        fail_out_of_memory();
    return retain_batch(batch);
}

struct mcp_batch *retain_batch(struct mcp_batch *batch)
{
    if (batch)
        batch->reference_count++;
    return batch;
}

void add_batch_response(struct mcp_batch *batch, const char *line)
{
    if (!line)
        return;
    char *response = strndup(line, strcspn(line, "\n"));
    if (!response)
        fail_out_of_memory();
    batch->responses[batch->response_count++] = response;
}

const char *release_batch(struct mcp_batch *batch)
{
    if (--batch->reference_count)
        return NULL;
    struct buffer line = {0};
    struct json_writer writer = {.output = &line};
    begin_json_array(&writer, NULL);
    for (size_t i = 0; i < batch->response_count; i++) {
        write_serialized_json(&writer, NULL, batch->responses[i]);
        free(batch->responses[i]);
    }
    end_json_array(&writer);
    end_json_line(&writer);
    bool is_empty = !batch->response_count;
    free(batch);
    return is_empty ? NULL : line.data;
}
