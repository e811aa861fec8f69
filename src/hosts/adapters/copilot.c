#include "hosts/adapters/host_arguments.h"
#include "hosts/adapters/host_rules.h"
#include "hosts/adapters/reply.h"

/* CLAUDE_FORMAT is the call of a hook that Copilot found in Claude Code's settings. */
enum { NATIVE_FORMAT, CLAUDE_FORMAT };

static const struct host_event *identify_event(const json_t *payload)
{
    if (json_object_get(payload, "toolName"))
        return &COPILOT_ADAPTER.events[NATIVE_FORMAT];
    return json_object_get(payload, "timestamp") ? &COPILOT_ADAPTER.events[CLAUDE_FORMAT] : NULL;
}

static bool is_native_format(const struct hook_call *call)
{
    return call->event == &COPILOT_ADAPTER.events[NATIVE_FORMAT];
}

static void read_payload(json_t *payload, struct hook_call *call)
{
    static const struct payload_keys native_keys = {"toolName", "toolArgs", "sessionId",
                                                    .omits_event_name = true};
    if (!read_tool_call(payload, is_native_format(call) ? &native_keys : &SNAKE_CASE_KEYS, call))
        return;
    call->requests_escalation =
        json_is_true(json_object_get(call->input, "requestSandboxBypass")) ||
        json_is_true(json_object_get(call->input, "requestSandboxPermissive"));
}

static json_t *create_reply(const struct hook_call *call, const struct hook_reply *reply)
{
    if (reply->narrowed_input)
        return pack_json("{sO ss}", "modifiedArgs", reply->narrowed_input, "additionalContext",
                         reply->notice);
    if (reply->kind == REPLY_ABSTAIN)
        return NULL;
    json_t *value = pack_json("{ss ss* so*}", "permissionDecision", get_decision_word(reply),
                              "permissionDecisionReason", reply->reason, "modifiedArgs",
                              create_rewritten_input(call->input, reply));
    /* Which of the two forms it reads for CLAUDE_FORMAT is undocumented. */
    if (!is_native_format(call) &&
        json_object_update_new(value, create_pre_tool_use_reply(reply, NULL)) != 0)
        fail_out_of_memory();
    return value;
}

static json_t *create_entry(const struct host_event *event, const char *command,
                            int timeout_seconds)
{
    return json_pack("{ss ss ss si}", "type", "command", "matcher", event->matcher, "bash", command,
                     "timeoutSec", timeout_seconds);
}

/* Its `write(path)` rules exclude the shell tool. */
static void read_argument_rules(struct host_rules *rules, const char *)
{
    struct strings arguments = read_host_arguments(NULL);
    struct strings lists = get_option_values(&arguments, "--deny-tool");
    struct strings sources = split_rule_lists(&lists);
    size_t first_index = rules->count;
    LIST_EACH (source, &sources) {
        struct tool_rule parts = split_tool_rule(*source);
        if (text_equal(parts.tool, "shell"))
            LIST_ADD(rules, create_prefix_restriction(RULE_DENY, *source, parts.argument ?: "*"));
    }
    set_argument_origin(rules, first_index, NULL);
}

static struct strings list_added_directories(void)
{
    struct strings arguments = read_host_arguments(nullptr);
    return get_single_option_values(&arguments, "--add-dir");
}

static bool is_headless(void)
{
    struct strings arguments = read_host_arguments(nullptr);
    return get_single_option_values(&arguments, "-p --prompt").count;
}

const struct host_adapter COPILOT_ADAPTER = {
    .name = "copilot",
    .title = "Copilot CLI",
    .user_directory = ".copilot",
    .project_directory = ".github",
    /* Each command gets a new shell, but a reused `shellId` keeps a directory that `cwd` omits. */
    .events = {[NATIVE_FORMAT] = {.name = "preToolUse",
                                  .shell_tool = "bash",
                                  .matcher = "bash",
                                  .full_matcher = "bash|view|create|edit|apply_patch|grep|rg",
                                  .capabilities = {.enforces_ask = true,
                                                   .accepts_rewrite = true,
                                                   .accepts_rewrite_with_ask = true,
                                                   .allow_overrides_rules = true},
                                  .is_installed = true},
               [CLAUDE_FORMAT] = {.name = "PreToolUse",
                                  .shell_tool = "Bash",
                                  .capabilities = {.allow_overrides_rules = true},
                                  .is_redundant = true}},
    .settings = {.file = "hooks/gatedsh.json", .is_versioned = true, .create_entry = create_entry},
    .list_added_directories = list_added_directories,
    .is_headless = is_headless,
    /* CLAUDE_FORMAT has the capitalized names. */
    .file_tools = {{"view Read", FILE_READ, .path_keys = "path file_path"},
                   {"create edit Write Edit", FILE_WRITE, .path_keys = "path file_path"},
                   {"apply_patch", FILE_PATCH, .path_keys = "input patch"},
                   {"grep rg Grep", FILE_SEARCH, "paths path", "glob"}},
    .identify_event = identify_event,
    .read_payload = read_payload,
    .create_reply = create_reply,
    .read_argument_rules = read_argument_rules,
};
