#include "base/file.h"
#include "base/path.h"
#include "git/repository.h"
#include "hosts/adapters/host_arguments.h"
#include "hosts/adapters/host_rules.h"
#include "hosts/adapters/reply.h"
#include "hosts/adapters/settings_file.h"

#include <stdlib.h>

static const char MANAGED_DIRECTORY[] = "/etc/claude-code";

static const struct host_event *identify_event(const json_t *)
{
    return &CLAUDE_ADAPTER.events[0];
}

static void read_payload(json_t *payload, struct hook_call *call)
{
    if (!read_tool_call(payload, &SNAKE_CASE_KEYS, call))
        return;
    /* `cwd` follows each `cd`, so it is not the project. */
    call->project = clean_absolute_path(getenv("CLAUDE_PROJECT_DIR"));
    call->requests_escalation =
        json_is_true(json_object_get(call->input, "dangerouslyDisableSandbox"));
    /* The effect of an ask in the modes that never prompt is undocumented. */
    if (call->permission_mode &&
        !text_among(call->permission_mode, "default acceptEdits plan auto"))
        call->capabilities.enforces_ask = false;
    call->capabilities.prompts_by_default =
        text_among(call->permission_mode ?: "default", "default acceptEdits plan");
}

/* The local settings of a repository's main checkout hold in its subdirectories and worktrees. */
static void add_repository_settings(struct strings *files, const char *project)
{
    struct git_repository repository;
    if (!file_is_directory(path_join(project, ".git")) &&
        git_repository_find(project, &repository) && repository.common_dir &&
        text_equal(path_base(repository.common_dir), ".git"))
        add_rule_file(files, path_parent(repository.common_dir), ".claude/settings.local.json");
}

static void list_rule_files(struct strings *files, const char *user_directory,
                            const char *project_directory)
{
    if (file_exists(MANAGED_DIRECTORY)) {
        add_rule_file(files, MANAGED_DIRECTORY, "managed-settings.json");
        add_rule_directory(files, path_join(MANAGED_DIRECTORY, "managed-settings.d"), ".json");
    }
    add_rule_file(files, user_directory, "settings.json");
    add_rule_file(files, project_directory, "settings.json");
    add_rule_file(files, project_directory, "settings.local.json");
    if (!text_equal(project_directory, user_directory))
        add_repository_settings(files, path_parent(project_directory));
}

static const char *parse_rules(struct host_rules *rules, const char *text, const char *)
{
    return parse_permission_lists(rules, text, parse_claude_rule);
}

/* `value` is JSON, or the name of a file. */
static void read_settings_argument(struct host_rules *rules, const char *value, const char *project)
{
    size_t first_index = rules->count;
    const char *file = value[strspn(value, " \t\r\n")] == '{' ? NULL : path_join(project, value);
    struct buffer content = {0};
    const char *error_message = file ? read_settings_file(file, &content) : NULL;
    if (!error_message)
        error_message = parse_rules(rules, file ? buffer_text(&content) : value, file);
    if (error_message)
        LIST_ADD(&rules->unreadable, text_concat("--settings: ", error_message));
    set_argument_origin(rules, first_index, file);
}

static void read_argument_rules(struct host_rules *rules, const char *project)
{
    struct strings arguments = read_host_arguments(getenv("CLAUDE_PID"));
    struct strings lists = get_option_values(&arguments, "--disallowedTools --disallowed-tools");
    struct strings sources = split_rule_lists(&lists);
    size_t first_index = rules->count;
    LIST_EACH (source, &sources)
        LIST_ADD(rules, parse_claude_rule(RULE_DENY, *source));
    set_argument_origin(rules, first_index, NULL);
    /* --settings takes one value, which the prompt may follow. */
    for (size_t i = 0; i < arguments.count; i++) {
        const char *argument = arguments.items[i];
        if (text_starts(argument, "--settings="))
            read_settings_argument(rules, strchr(argument, '=') + 1, project);
        else if (text_equal(argument, "--settings") && i + 1 < arguments.count)
            read_settings_argument(rules, arguments.items[++i], project);
    }
}

static struct strings list_added_directories(void)
{
    struct strings arguments = read_host_arguments(getenv("CLAUDE_PID"));
    return get_option_values(&arguments, "--add-dir");
}

static bool is_headless(void)
{
    return text_same(getenv("CLAUDE_CODE_SESSION_ATTENDED"), "0");
}

static bool may_sandbox_commands(const struct strings *rule_files)
{
    constexpr size_t SETTINGS_SIZE_MAX = 16 << 20;
    LIST_EACH (path, rule_files) {
        struct buffer text = {};
        if (!file_read(*path, SETTINGS_SIZE_MAX, &text) ||
            !strstr(buffer_text(&text), "\"sandbox\""))
            continue;
        const json_t *settings = parse_json(text.data, text.length, nullptr);
        if (!settings ||
            json_is_true(json_object_get(json_object_get(settings, "sandbox"), "enabled")))
            return true;
    }
    return false;
}

const struct host_adapter CLAUDE_ADAPTER = {
    .name = "claude",
    .title = "Claude Code",
    .user_directory = ".claude",
    .project_directory = ".claude",
    .shell_function = "rg",
    .events = {{.name = "PreToolUse",
                .shell_tool = "Bash",
                .matcher = "Bash",
                .full_matcher = "Bash|Read|Write|Edit|MultiEdit|NotebookEdit|Grep",
                .capabilities = {.enforces_ask = true,
                                 .accepts_rewrite = true,
                                 .accepts_rewrite_with_ask = true,
                                 .reports_cwd = true,
                                 .persists_cwd = true},
                .is_installed = true}},
    .settings = {.file = "settings.json",
                 .local_file = "settings.local.json",
                 .create_entry = create_blocking_group_entry},
    .list_added_directories = list_added_directories,
    .is_headless = is_headless,
    .may_sandbox_commands = may_sandbox_commands,
    .file_tools = {{"Read", FILE_READ, .path_keys = "file_path"},
                   {"Write Edit MultiEdit NotebookEdit", FILE_WRITE,
                    .path_keys = "file_path notebook_path"},
                   {"Grep", FILE_SEARCH, "path", "glob"}},
    .search = {.splits_globs = true},
    .identify_event = identify_event,
    .read_payload = read_payload,
    .create_reply = create_claude_reply,
    .list_rule_files = list_rule_files,
    .parse_rules = parse_rules,
    .read_argument_rules = read_argument_rules,
    .restriction_markers = "\"deny\" \"ask\"",
};
