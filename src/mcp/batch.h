#pragma once

/* Collects the responses to a JSON-RPC batch, which are sent as one array. */

/* It outlives arena marks, so it is on the heap. */
struct mcp_batch;

/* The caller holds one reference. */
[[nodiscard]] struct mcp_batch *create_batch(void);
/* Takes a reference for a response that comes later. Returns `batch`, which may be NULL. */
struct mcp_batch *retain_batch(struct mcp_batch *batch);
/* `line` may be NULL. */
void add_batch_response(struct mcp_batch *batch, const char *line);
/* The last release frees `batch` and returns its line, unless it has no response. Otherwise NULL.
 */
[[nodiscard]] const char *release_batch(struct mcp_batch *batch);
