#pragma once

/* A workspace's own config, and the pins by which a person lets it do more than tighten. */

#include "base/buffer.h"

#define WORKSPACE_CONFIG_NAME ".gatedsh.ini"

/* Returns why the file cannot be used, or NULL. If there is none, `content` stays all zero. */
const char *trust_read_file(const char *file, struct buffer *content);

bool trust_is_pinned(const char *state, const char *workspace, const struct buffer *content);

/* These leave the cause of a failure in errno. */
bool trust_pin(const char *state, const char *workspace, const struct buffer *content);
bool trust_unpin(const char *state, const char *workspace);

/* The workspaces that have a pin, whether or not their file still matches it. Sorted. */
struct strings trust_list(const char *state);
