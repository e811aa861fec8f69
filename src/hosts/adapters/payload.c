#include "hosts/adapters/payload.h"

#include "base/path.h"

#include <strings.h>

const struct payload_keys SNAKE_CASE_KEYS = {"tool_name", "tool_input", "session_id", false};

static bool reject_payload(struct hook_call *call, const char *error_message)
{
    call->kind = PAYLOAD_INVALID;
    call->error_message = error_message;
    return false;
}

const struct file_tool *find_file_tool(const struct host_adapter *host, const char *name)
{
    for (size_t i = 0; i < FILE_TOOLS_MAX && *host->file_tools[i].names; i++)
        if (text_among(name, host->file_tools[i].names))
            return &host->file_tools[i];
    return nullptr;
}

static bool is_gated_tool_call(const json_t *payload, const struct payload_keys *keys,
                               struct hook_call *call)
{
    call->kind = PAYLOAD_OTHER_TOOL;
    const char *event_name = get_string_member(payload, "hook_event_name");
    if (!event_name && !keys->omits_event_name)
        return reject_payload(call, "it names no event");
    if (event_name && strcasecmp(event_name, call->event->name) != 0)
        return false;
    const char *tool = call->event->implied_tool;
    if (!*call->event->shell_tool && !*tool)
        return true;
    tool = *tool ? tool : get_string_member(payload, keys->tool_name);
    if (!tool || !*tool)
        return reject_payload(call, "it names no tool");
    if (strcasecmp(tool, call->event->shell_tool) == 0 || text_equal(tool, "Bash"))
        return true;
    call->tool_name = tool;
    call->file_tool = find_file_tool(call->host, tool);
    return call->file_tool;
}

/* Some hosts send the arguments as a string that holds JSON. */
static json_t *parse_tool_input(json_t *input)
{
    if (json_is_string(input))
        return parse_json(json_string_value(input), json_string_length(input), NULL);
    return input;
}

const char *clean_absolute_path(const char *path)
{
    return path && path[0] == '/' ? path_clean(path) : NULL;
}

void set_project(struct hook_call *call, const char *directory)
{
    /* NULL would select the repository around call->cwd. The root is never a workspace. */
    call->project = clean_absolute_path(directory) ?: "/";
}

static bool read_path_arguments(struct hook_call *call)
{
    struct strings keys = text_split(call->file_tool->path_keys, " ");
    LIST_EACH (key, &keys) {
        const json_t *value = json_object_get(call->input, *key);
        size_t count =
            json_is_array(value) ? json_array_size(value) : has_member(call->input, *key);
        for (size_t i = 0; i < count; i++) {
            const char *text = get_string_value(json_array_get(value, i) ?: value);
            if (!text)
                return reject_payload(
                    call, text_format("its \"%s\" is not a string or holds a NUL", *key));
            LIST_ADD(&call->path_arguments, text);
        }
    }
    return call->path_arguments.count || call->file_tool->operation == FILE_SEARCH ||
           reject_payload(call, text_format("its \"%s\" is missing", keys.items[0]));
}

/* A patch may be the whole input, as plain text. Copilot sends one as `Edit` too. */
static bool read_file_tool_input(json_t *input, struct hook_call *call)
{
    call->input = parse_tool_input(input);
    const struct file_tool *patch_tool = find_file_tool(call->host, "apply_patch");
    if (patch_tool && json_is_string(input) && !json_is_object(call->input)) {
        call->file_tool = patch_tool;
        call->input = pack_json("{sO}", text_split(patch_tool->path_keys, " ").items[0],
                                json_is_string(call->input) ? call->input : input);
    }
    if (!json_is_object(call->input))
        return reject_payload(call, "the input of its tool is not an object");
    call->kind = PAYLOAD_FILE_TOOL;
    return read_path_arguments(call);
}

static bool read_shell_tool_input(json_t *input, struct hook_call *call)
{
    call->input = parse_tool_input(input);
    const char *command = get_string_member(call->input, "command");
    if (!command)
        return reject_payload(call, "its command is missing, is not a string or holds a NUL");
    call->kind = PAYLOAD_COMMAND;
    call->request =
        (struct request){.text = command, .length = strlen(command), .runs_in_host_shell = true};
    return true;
}

bool read_tool_call(json_t *payload, const struct payload_keys *keys, struct hook_call *call)
{
    if (!is_gated_tool_call(payload, keys, call))
        return false;
    json_t *input = *call->event->shell_tool ? json_object_get(payload, keys->tool_input) : payload;
    if (!(call->file_tool ? read_file_tool_input : read_shell_tool_input)(input, call))
        return false;
    call->cwd = clean_absolute_path(get_string_member(payload, "cwd"));
    set_project(call, call->cwd);
    call->agent_run = get_string_member(payload, keys->session_id);
    call->transcript = get_string_member(payload, "transcript_path");
    call->permission_mode = get_string_member(payload, "permission_mode");
    return true;
}

bool read_directory_argument(const char *key, struct hook_call *call)
{
    if (call->file_tool)
        return true;
    const char *directory = get_string_member(call->input, key);
    if (directory)
        call->cwd = clean_absolute_path(call->cwd ? path_join(call->cwd, directory) : directory);
    else if (has_member(call->input, key))
        return reject_payload(call, "its directory is not a string");
    return true;
}

struct hook_call parse_hook_call(const char *bytes, size_t length)
{
    struct hook_call call = {0};
    const char *error_message = "it is not a JSON object";
    json_t *payload = parse_json(bytes, length, &error_message);
    if (!json_is_object(payload)) {
        reject_payload(&call, error_message);
        return call;
    }
    /* The last adapter accepts every object. */
    for (size_t i = 0; !call.event; i++) {
        call.host = get_host_adapter(i);
        call.event = call.host->identify_event(payload);
    }
    call.capabilities = call.event->capabilities;
    call.host->read_payload(payload, &call);
    return call;
}
