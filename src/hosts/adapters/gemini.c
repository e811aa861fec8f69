#include "base/path.h"
#include "hosts/adapters/host_arguments.h"
#include "hosts/adapters/host_rules.h"
#include "hosts/adapters/reply.h"
#include "hosts/adapters/settings_file.h"

/* Gemini ranks an administrator's rules above all of a user's, whose priorities end at 999. */
constexpr long ADMIN_PRIORITY_OFFSET = 1000;
static const char ADMIN_POLICIES[] = "/etc/gemini-cli/policies";

static const struct host_event *identify_event(const json_t *payload)
{
    return is_member_equal(payload, "hook_event_name", "BeforeTool") ? &GEMINI_ADAPTER.events[0]
                                                                     : NULL;
}

static void read_payload(json_t *payload, struct hook_call *call)
{
    if (read_tool_call(payload, &SNAKE_CASE_KEYS, call))
        read_directory_argument("dir_path", call);
}

static json_t *create_reply(const struct hook_call *call, const struct hook_reply *reply)
{
    if (reply->narrowed_input)
        return pack_json("{ss s{ss sO}}", "systemMessage", reply->notice, "hookSpecificOutput",
                         "hookEventName", "BeforeTool", "tool_input", reply->narrowed_input);
    if (reply->kind == REPLY_ABSTAIN)
        return NULL;
    json_t *input = create_rewritten_input(call->input, reply);
    json_t *specific_output =
        input ? pack_json("{ss so}", "hookEventName", "BeforeTool", "tool_input", input) : NULL;
    return pack_json("{ss ss* so*}", "decision", get_decision_word(reply), "reason", reply->reason,
                     "hookSpecificOutput", specific_output);
}

/* Gemini's timeout is in milliseconds, and it has no fail-closed switch. */
static json_t *create_entry(const struct host_event *event, const char *command,
                            int timeout_seconds)
{
    return create_group_entry(event, command, timeout_seconds * 1000, NULL);
}

static void list_rule_files(struct strings *files, const char *user_directory,
                            const char *project_directory)
{
    add_rule_directory(files, ADMIN_POLICIES, ".toml");
    add_rule_directory(files, path_join(user_directory, "policies"), ".toml");
    add_rule_file(files, "/etc/gemini-cli", "settings.json");
    add_rule_file(files, user_directory, "settings.json");
    add_rule_file(files, project_directory, "settings.json");
}

static void add_tool_restrictions(struct host_rules *rules, enum rule_kind kind,
                                  struct strings sources)
{
    LIST_EACH (source, &sources) {
        struct tool_rule parts = split_tool_rule(*source);
        if (!text_among(parts.tool, "run_shell_command ShellTool"))
            continue;
        struct host_rule rule = create_prefix_restriction(kind, *source, parts.argument ?: "*");
        rule.priority = ADMIN_PRIORITY_OFFSET - 1;
        LIST_ADD(rules, rule);
    }
}

const char *parse_gemini_settings(struct host_rules *rules, const char *text)
{
    char *json_text = text_copy(text, strlen(text));
    blank_json_comments(json_text);
    const char *error_message = "it is not a JSON object";
    json_t *root = parse_json(json_text, strlen(json_text), &error_message);
    if (!json_is_object(root))
        return error_message;
    const json_t *tools = json_object_get(root, "tools");
    add_tool_restrictions(rules, RULE_DENY, get_strings_member(root, "excludeTools"));
    add_tool_restrictions(rules, RULE_DENY, get_strings_member(tools, "exclude"));
    add_tool_restrictions(rules, RULE_ASK, get_strings_member(tools, "confirmationRequired"));
    add_working_directories(
        rules, get_strings_member(json_object_get(root, "context"), "includeDirectories"));
    return NULL;
}

static const char *parse_rules(struct host_rules *rules, const char *text, const char *file)
{
    if (text_ends(file, ".json"))
        return parse_gemini_settings(rules, text);
    size_t first_index = rules->count;
    const char *error_message = parse_gemini_policy(rules, text);
    for (size_t i = first_index; i < rules->count && path_within(ADMIN_POLICIES, file); i++)
        rules->items[i].priority += ADMIN_PRIORITY_OFFSET;
    return error_message;
}

static struct strings list_added_directories(void)
{
    struct strings arguments = read_host_arguments(nullptr);
    struct strings lists = get_single_option_values(&arguments, "--include-directories");
    return text_split(strings_join(&lists, ","), ",");
}

const struct host_adapter GEMINI_ADAPTER = {
    .name = "gemini",
    .title = "Gemini CLI",
    .user_directory = ".gemini",
    .project_directory = ".gemini",
    /* Gemini has an ask, but that turns the denials of its own policy into prompts. */
    .events = {{.name = "BeforeTool",
                .shell_tool = "run_shell_command",
                .matcher = "run_shell_command",
                .full_matcher =
                    "^(run_shell_command|read_(many_)?files?|write_file|replace|grep_search)$",
                .capabilities = {.accepts_rewrite = true, .reports_cwd = true},
                .is_installed = true}},
    .settings = {.file = "settings.json", .allows_comments = true, .create_entry = create_entry},
    .list_added_directories = list_added_directories,
    .file_tools = {{"read_file", FILE_READ, .path_keys = "file_path"},
                   {"write_file", FILE_WRITE, .path_keys = "file_path"},
                   {"replace", FILE_WRITE_GUESSED, .path_keys = "file_path"},
                   {"grep_search", FILE_SEARCH, "dir_path", "include_pattern"},
                   {"read_many_files", FILE_READ_GLOBS, .path_keys = "include"}},
    .search = {.skips_hidden_files = true,
               .has_gemini_settings = true,
               .needs_system_ripgrep = true,
               .covers_added_directories = true},
    .identify_event = identify_event,
    .read_payload = read_payload,
    .create_reply = create_reply,
    .list_rule_files = list_rule_files,
    .parse_rules = parse_rules,
    .restriction_markers = "deny ask exclude confirm",
};
