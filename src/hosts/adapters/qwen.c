#include "hosts/adapters/host_arguments.h"
#include "hosts/adapters/host_rules.h"
#include "hosts/adapters/reply.h"
#include "hosts/adapters/settings_file.h"

/* The first two are PreToolUse. The `monitor` tool runs a shell command in the background. */
enum { SHELL_OR_FILE_TOOL, MONITOR_TOOL, PERMISSION_REQUEST };

/* Copilot's payload for Claude Code's hooks has the same members, but Claude Code's tool names. */
static const struct host_event *identify_event(const json_t *payload)
{
    const char *tool = get_string_member(payload, "tool_name");
    if (!tool || !json_object_get(payload, "timestamp") || !has_member(payload, "permission_mode"))
        return nullptr;
    if (text_equal(tool, "monitor"))
        return &QWEN_ADAPTER.events[MONITOR_TOOL];
    if (!text_equal(tool, "run_shell_command") && !find_file_tool(&QWEN_ADAPTER, tool))
        return nullptr;
    bool is_permission_request = is_member_equal(payload, "hook_event_name", "PermissionRequest");
    return &QWEN_ADAPTER.events[is_permission_request ? PERMISSION_REQUEST : SHELL_OR_FILE_TOOL];
}

/*
 * An allow in PreToolUse does not skip Qwen Code's prompt, and a rewrite always causes one. That is
 * the only prompt to answer: any further argument might be what the prompt is about.
 */
static bool is_prompt_for_rewrite(const struct hook_call *call)
{
    const char *key;
    json_t *value;
    json_object_foreach(
        call->input, key,
        value) if (!json_is_false(value) &&
                   !text_among(key,
                               "command description directory timeout is_background")) return false;
    return call->kind == PAYLOAD_COMMAND && strstr(call->request.text, " --hook ");
}

static void read_payload(json_t *payload, struct hook_call *call)
{
    if (!read_tool_call(payload, &SNAKE_CASE_KEYS, call) ||
        !read_directory_argument("directory", call))
        return;
    if (text_same(call->permission_mode, "auto_edit"))
        call->permission_mode = "acceptEdits";
    if (call->event == &QWEN_ADAPTER.events[PERMISSION_REQUEST] && !is_prompt_for_rewrite(call))
        call->kind = PAYLOAD_OTHER_TOOL;
}

static json_t *create_reply(const struct hook_call *call, const struct hook_reply *reply)
{
    if (call->event != &QWEN_ADAPTER.events[PERMISSION_REQUEST])
        return create_claude_reply(call, reply);
    if (reply->kind != REPLY_ALLOW && reply->kind != REPLY_DENY)
        return nullptr;
    return create_permission_request_reply(reply);
}

static void list_rule_files(struct strings *files, const char *user_directory,
                            const char *project_directory)
{
    add_rule_file(files, "/etc/qwen-code", "settings.json");
    add_rule_file(files, user_directory, "settings.json");
    add_rule_file(files, project_directory, "settings.json");
}

/* Its rules are Claude Code's, with further names for the tools. */
static struct host_rule parse_rule(enum rule_kind kind, const char *source)
{
    static const char aliases[][2][52] = {
        {"Bash", "Shell ShellTool run_shell_command"},
        {"Read", "ReadFile ReadFileTool read_file"},
        {"Grep", "GrepTool grep_search search_file_content"},
        {"Edit", "EditTool edit replace"},
        {"Write", "WriteFile WriteFileTool write_file"},
    };
    const char *tool = split_tool_rule(source).tool, *translated = source;
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (text_among(tool, aliases[i][1]))
            translated = text_concat(aliases[i][0], source + strlen(tool));
    struct host_rule rule = parse_claude_rule(kind, translated);
    rule.source = source;
    return rule;
}

static const char *parse_rules(struct host_rules *rules, const char *text, const char *)
{
    char *json_text = text_copy(text, strlen(text));
    blank_json_comments(json_text);
    return parse_permission_lists(rules, json_text, parse_rule)
               ?: parse_gemini_settings(rules, json_text);
}

static void read_argument_rules(struct host_rules *rules, const char *)
{
    struct strings arguments = read_host_arguments(nullptr);
    struct strings lists = get_option_values(&arguments, "--exclude-tools");
    struct strings sources = split_rule_lists(&lists);
    size_t first_index = rules->count;
    LIST_EACH (source, &sources)
        LIST_ADD(rules, parse_rule(RULE_DENY, *source));
    set_argument_origin(rules, first_index, nullptr);
}

static struct strings list_added_directories(void)
{
    struct strings arguments = read_host_arguments(nullptr);
    struct strings lists = get_single_option_values(&arguments, "--include-directories --add-dir");
    return text_split(strings_join(&lists, ","), ",");
}

/* An ask becomes a denial in background subagents too, which the payload does not identify. */
static bool is_headless(void)
{
    return true;
}

#define QWEN_CAPABILITIES \
    {.enforces_ask = true, \
     .accepts_rewrite = true, \
     .accepts_rewrite_with_ask = true, \
     .reports_cwd = true}

const struct host_adapter QWEN_ADAPTER = {
    .name = "qwen",
    .title = "Qwen Code",
    .user_directory = ".qwen",
    .project_directory = ".qwen",
    .events = {[SHELL_OR_FILE_TOOL] = {.name = "PreToolUse",
                                       .shell_tool = "run_shell_command",
                                       .matcher = "run_shell_command|monitor|read_file|zoom_image|"
                                                  "write_file|edit|notebook_edit|grep_search",
                                       .capabilities = QWEN_CAPABILITIES,
                                       .is_installed = true},
               [MONITOR_TOOL] = {.name = "PreToolUse",
                                 .shell_tool = "monitor",
                                 .capabilities = QWEN_CAPABILITIES},
               [PERMISSION_REQUEST] = {.name = "PermissionRequest",
                                       .shell_tool = "run_shell_command",
                                       .matcher = "^run_shell_command$",
                                       .capabilities = {.enforces_ask = true,
                                                        .prompts_by_default = true,
                                                        .allow_overrides_rules = true,
                                                        .reports_cwd = true},
                                       .is_installed = true}},
    .settings = {.file = "settings.json",
                 .allows_comments = true,
                 .create_entry = create_blocking_group_entry},
    .file_tools = {{"read_file zoom_image", FILE_READ, .path_keys = "file_path"},
                   {"write_file edit notebook_edit", FILE_WRITE,
                    .path_keys = "file_path notebook_path"},
                   {"grep_search", FILE_SEARCH, "path", "glob"}},
    .search = {.skips_hidden_files = true,
               .has_gemini_settings = true,
               .covers_added_directories = true},
    .identify_event = identify_event,
    .read_payload = read_payload,
    .create_reply = create_reply,
    .list_rule_files = list_rule_files,
    .parse_rules = parse_rules,
    .read_argument_rules = read_argument_rules,
    .list_added_directories = list_added_directories,
    .is_headless = is_headless,
    .restriction_markers = "deny ask exclude confirm",
};
