#pragma once

/* What a host sends to its hook, in one shape. Reading it opens no file and runs nothing. */

#include "hosts/adapters/host.h"
#include "policy/evaluate.h"

enum payload_kind : uint8_t {
    PAYLOAD_INVALID,
    PAYLOAD_OTHER_TOOL,
    PAYLOAD_COMMAND,
    PAYLOAD_FILE_TOOL
};

struct hook_call {
    enum payload_kind kind;
    const char *error_message; /* for PAYLOAD_INVALID */
    const struct host_adapter *host;
    const struct host_event *event;
    struct host_capabilities capabilities; /* the event's, less what this call rules out */
    struct request request;
    const struct file_tool *file_tool; /* for PAYLOAD_FILE_TOOL, which has no request */
    const char *tool_name;
    struct strings path_arguments; /* the values of the file tool's path_keys */
    json_t *input;                 /* the tool's arguments, which a rewrite has to repeat */
    bool requests_escalation;      /* an allow would also lift the host's own sandbox */
    /* Any of these may be NULL. */
    const char *cwd;
    const char *project; /* never taken from the tool's arguments, which the model chooses */
    const char *permission_mode, *agent_run, *transcript;
};

[[nodiscard]] struct hook_call parse_hook_call(const char *bytes, size_t length);

/* For adapters. A function that returns false has set call->kind. */

/* The payload's member names. */
struct payload_keys {
    char tool_name[12], tool_input[12], session_id[16];
    bool omits_event_name;
};

extern const struct payload_keys SNAKE_CASE_KEYS;

/* Reads the members that all hosts have. True for a shell command or a file tool. */
bool read_tool_call(json_t *payload, const struct payload_keys *keys, struct hook_call *call);
/* Applies a shell tool's argument `key`, if it is present, to call->cwd. */
bool read_directory_argument(const char *key, struct hook_call *call);
/* Returns NULL unless `name` is one of the host's file tools. */
[[nodiscard]] const struct file_tool *find_file_tool(const struct host_adapter *host,
                                                     const char *name);
/* Sets call->project. Unless `directory` is an absolute path, there is no workspace. */
void set_project(struct hook_call *call, const char *directory);
/* Returns NULL unless `path` is absolute. */
const char *clean_absolute_path(const char *path);
