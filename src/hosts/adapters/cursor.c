#include "base/path.h"
#include "hosts/adapters/host_rules.h"
#include "hosts/adapters/reply.h"

#include <stdlib.h>

enum { BEFORE_SHELL_EXECUTION, PRE_TOOL_USE, BEFORE_READ_FILE };

static const struct host_event *identify_event(const json_t *payload)
{
    if (is_member_equal(payload, "hook_event_name", "beforeShellExecution"))
        return &CURSOR_ADAPTER.events[BEFORE_SHELL_EXECUTION];
    if (is_member_equal(payload, "hook_event_name", "beforeReadFile"))
        return &CURSOR_ADAPTER.events[BEFORE_READ_FILE];
    return json_object_get(payload, "cursor_version") ? &CURSOR_ADAPTER.events[PRE_TOOL_USE] : NULL;
}

/* Returns the root that holds `cwd`, or else the first. */
static const char *find_workspace_root(const json_t *payload, const char *cwd)
{
    const json_t *roots = json_object_get(payload, "workspace_roots");
    for (size_t i = 0; cwd && i < json_array_size(roots); i++) {
        const char *root = clean_absolute_path(get_string_value(json_array_get(roots, i)));
        if (root && path_within(root, cwd))
            return root;
    }
    return clean_absolute_path(get_string_value(json_array_get(roots, 0)));
}

static void read_payload(json_t *payload, struct hook_call *call)
{
    static const struct payload_keys keys = {"tool_name", "tool_input", "conversation_id", false};
    if (!read_tool_call(payload, &keys, call) ||
        !read_directory_argument("working_directory", call))
        return;
    /* `cwd` follows each `cd`, so it is not the project. */
    set_project(call, find_workspace_root(payload, call->cwd));
    call->requests_escalation =
        json_array_size(json_object_get(call->input, "required_permissions")) > 0;
}

/* Cursor may count no output as a failure, so REPLY_ABSTAIN is an ask, which its review overrides.
 */
static json_t *create_reply(const struct hook_call *call, const struct hook_reply *reply)
{
    /* The entries that see file tools do not fail closed, so no output is no opinion. */
    if (call->file_tool && reply->kind == REPLY_ABSTAIN && !reply->narrowed_input)
        return nullptr;
    if (reply->narrowed_input)
        return pack_json("{sO ss}", "updated_input", reply->narrowed_input, "agent_message",
                         reply->notice);
    return pack_json("{ss ss* ss* so*}", "permission", get_decision_word(reply), "user_message",
                     reply->reason, "agent_message", reply->reason, "updated_input",
                     create_rewritten_input(call->input, reply));
}

static json_t *create_entry(const struct host_event *event, const char *command,
                            int timeout_seconds)
{
    return json_pack("{ss ss* si sb}", "command", command, "matcher",
                     *event->matcher ? event->matcher : NULL, "timeout", timeout_seconds,
                     "failClosed", !*event->shell_tool && !*event->implied_tool);
}

static void list_rule_files(struct strings *files, const char *user_directory,
                            const char *project_directory)
{
    const char *config_home = clean_absolute_path(getenv("XDG_CONFIG_HOME"));
    if (config_home)
        add_rule_file(files, config_home, "cursor/cli-config.json");
    add_rule_file(files, user_directory, "cli-config.json");
    add_rule_file(files, project_directory, "cli.json");
}

static struct host_rule parse_rule(enum rule_kind kind, const char *source)
{
    struct tool_rule parts = split_tool_rule(source);
    if (kind == RULE_ALLOW || !parts.argument || !text_among(parts.tool, "Shell Read Write"))
        return (struct host_rule){kind, .source = source, .is_irrelevant = true,
                                  .left_out = "it is not a deny rule for Shell, Read or Write"};
    if (text_equal(parts.tool, "Shell"))
        return create_prefix_restriction(kind, source, parts.argument);
    return create_path_restriction(kind, source, parse_path_pattern(parts.argument, ANCHOR_ROOT),
                                   text_equal(parts.tool, "Read"));
}

static const char *parse_rules(struct host_rules *rules, const char *text, const char *)
{
    return parse_permission_lists(rules, text, parse_rule);
}

const struct host_adapter CURSOR_ADAPTER = {
    .name = "cursor",
    .title = "Cursor",
    .user_directory = ".cursor",
    .project_directory = ".cursor",
    /* Whether an allow overrides its rules is undocumented, so that is assumed. */
    .events = {[BEFORE_SHELL_EXECUTION] = {.name = "beforeShellExecution",
                                           .capabilities = {.allow_overrides_rules = true,
                                                            .reports_cwd = true,
                                                            .persists_cwd = true,
                                                            .persists_shell_state = true},
                                           .is_installed = true},
               [PRE_TOOL_USE] = {.name = "preToolUse",
                                 .shell_tool = "Shell",
                                 .matcher = "Shell",
                                 .full_matcher = "Shell|Write|Delete|Grep",
                                 .capabilities = {.accepts_rewrite = true,
                                                  .allow_overrides_rules = true,
                                                  .reports_cwd = true,
                                                  .persists_cwd = true,
                                                  .persists_shell_state = true},
                                 .is_installed = true,
                                 .is_redundant = true},
               /* Some of its reads do not pass preToolUse. */
               [BEFORE_READ_FILE] = {.name = "beforeReadFile",
                                     .implied_tool = "Read",
                                     .is_installed = true}},
    .settings =
        {.file = "hooks.json",
         .is_versioned = true,
         .create_entry = create_entry,
         .limitation =
             "Cursor permits a rewrite only in preToolUse, so where a version lacks that event, "
             "allowed commands run with no sandbox. gatedsh has not been tried against Cursor."},
    .file_tools = {{"Read", FILE_READ, .path_keys = "file_path path target_file"},
                   {"Write", FILE_WRITE, .path_keys = "file_path path target_file"},
                   {"Delete", FILE_DELETE, .path_keys = "file_path path target_file"},
                   {"Grep", FILE_SEARCH, "file_path path", "glob"}},
    .identify_event = identify_event,
    .read_payload = read_payload,
    .create_reply = create_reply,
    .list_rule_files = list_rule_files,
    .parse_rules = parse_rules,
    .restriction_markers = "\"deny\" \"ask\"",
};
