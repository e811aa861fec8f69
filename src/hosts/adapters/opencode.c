/* opencode has no hook commands, so `init` writes a plugin that calls gatedsh as one. */

#include "base/path.h"
#include "hosts/adapters/host_rules.h"
#include "hosts/adapters/reply.h"
#include "hosts/adapters/settings_file.h"

#include <stdlib.h>

/* An exception blocks the call, and its message reaches the model. */
static const char PLUGIN[] =
    "// Written by `gatedsh init opencode`, which replaces any edit. See gatedsh-hosts(7).\n"
    "import { execFile } from \"node:child_process\";\n"
    "\n"
    "const EVENT = \"tool.execute.before\";\n"
    "\n"
    "function callHook({ command, timeout }, payload) {\n"
    "  return new Promise((resolve, reject) => {\n"
    "    const options = { timeout: timeout * 1000, maxBuffer: Infinity };\n"
    "    const child = execFile(\"/bin/sh\", [\"-c\", command], options, (error, stdout, stderr) "
    "=>\n"
    "      error ? reject(new Error(stderr || error.message)) : resolve(stdout),\n"
    "    );\n"
    "    child.stdin.on(\"error\", () => {}); // The exit status reports the cause.\n"
    "    child.stdin.end(JSON.stringify(payload));\n"
    "  });\n"
    "}\n"
    "\n"
    "export const Gatedsh = async ({ directory }) => {\n"
    "  const [hook] = SETTINGS.hooks[EVENT];\n"
    "  const notices = new Map();\n"
    "  return {\n"
    "    [EVENT]: async ({ tool, sessionID, callID }, { args }) => {\n"
    "      if (!hook.matcher.split(\"|\").includes(tool)) return;\n"
    "      const call = { tool_name: tool, tool_input: args, session_id: sessionID };\n"
    "      const output = await callHook(hook, { hook_event_name: EVENT, cwd: directory, ...call "
    "});\n"
    "      const reply = JSON.parse(output || \"{}\");\n"
    "      if (reply.error) throw new Error(reply.error);\n"
    "      Object.assign(args, reply.args);\n"
    "      if (reply.notice) notices.set(callID, reply.notice);\n"
    "    },\n"
    "    \"tool.execute.after\": async ({ callID }, result) => {\n"
    "      if (notices.has(callID)) result.output += `\\n${notices.get(callID)}`;\n"
    "      notices.delete(callID);\n"
    "    },\n"
    "  };\n"
    "};\n"
    "\n"
    "// prettier-ignore\n"
    "const SETTINGS = ";

static const struct host_event *identify_event(const json_t *payload)
{
    const struct host_event *event = &OPENCODE_ADAPTER.events[0];
    return is_member_equal(payload, "hook_event_name", event->name) ? event : nullptr;
}

static void read_payload(json_t *payload, struct hook_call *call)
{
    if (read_tool_call(payload, &SNAKE_CASE_KEYS, call))
        read_directory_argument("workdir", call);
}

static json_t *create_reply(const struct hook_call *call, const struct hook_reply *reply)
{
    if (reply->kind < REPLY_ABSTAIN)
        return pack_json("{ss}", "error", reply->reason);
    json_t *input = reply->narrowed_input ?: create_rewritten_input(call->input, reply);
    return input ? pack_json("{sO ss*}", "args", input, "notice", reply->notice) : nullptr;
}

static json_t *create_entry(const struct host_event *event, const char *command,
                            int timeout_seconds)
{
    return json_pack("{ss ss si}", "matcher", event->matcher, "command", command, "timeout",
                     timeout_seconds);
}

static void add_config_files(struct strings *files, const char *directory)
{
    add_rule_file(files, directory, "opencode.json");
    add_rule_file(files, directory, "opencode.jsonc");
}

/* In ascending precedence. */
static void list_rule_files(struct strings *files, const char *user_directory,
                            const char *project_directory)
{
    add_rule_file(files, user_directory, "config.json");
    add_config_files(files, user_directory);
    const char *custom_file = clean_absolute_path(getenv("OPENCODE_CONFIG"));
    if (custom_file)
        add_rule_file(files, "/", custom_file);
    if (!text_equal(project_directory, user_directory)) {
        add_config_files(files, path_parent(project_directory));
        add_config_files(files, project_directory);
    }
    add_config_files(files, "/etc/opencode");
}

static struct host_rule create_rule(const char *tool, const char *pattern, enum rule_kind kind)
{
    bool matches_all = text_equal(pattern, "*");
    /* Such a rule applies to a rewritten command as well, and the others are exceptions to it. */
    if (matches_all && kind != RULE_DENY)
        return (struct host_rule){kind, .is_irrelevant = true,
                                  .left_out = "it is the default, which gatedsh's mode replaces"};
    if (text_among(tool, "bash") || text_equal(tool, "*"))
        return parse_claude_rule(kind, text_format("Bash(%s)", pattern));
    if (matches_all || !text_among(tool, "read edit external_directory"))
        return (struct host_rule){kind, .is_irrelevant = true,
                                  .left_out = "it is for another tool, or for every file"};
    if (text_starts(pattern, "$HOME/"))
        pattern = text_concat("~", pattern + strlen("$HOME"));
    /* Its `*` matches slashes too. */
    struct path_pattern path = parse_path_pattern(
        text_ends(pattern, "/*") ? text_concat(pattern, "*") : pattern, ANCHOR_ROOT);
    if (kind != RULE_ALLOW)
        return create_path_restriction(kind, nullptr, path, !text_equal(tool, "edit"));
    return create_path_permission(nullptr, path, !text_equal(tool, "read"));
}

static const char *add_rule(struct host_rules *rules, const char *tool, const char *pattern,
                            const json_t *action)
{
    const char *word = get_string_value(action);
    if (!word || !text_among(word, "allow ask deny"))
        return text_format("the permission for \"%s\" is not allow, ask or deny", tool);
    enum rule_kind kind = text_equal(word, "allow") ? RULE_ALLOW
                          : text_equal(word, "ask") ? RULE_ASK
                                                    : RULE_DENY;
    struct host_rule rule = create_rule(tool, pattern, kind);
    rule.source = text_format("%s: \"%s\": %s", tool, pattern, word);
    rule.priority = (long)rules->count; /* the last rule that matches decides */
    LIST_ADD(rules, rule);
    return nullptr;
}

/* `permission` is an action, or maps tools to an action or to patterns with theirs. */
static const char *parse_permission(struct host_rules *rules, json_t *permission)
{
    if (permission && !json_is_object(permission))
        return add_rule(rules, "*", "*", permission);
    const char *tool, *pattern, *error_message = nullptr;
    json_t *value, *action;
    json_object_foreach(permission, tool, value)
    {
        if (!json_is_object(value))
            error_message = error_message ?: add_rule(rules, tool, "*", value);
        json_object_foreach(value, pattern, action) error_message =
            error_message ?: add_rule(rules, tool, pattern, action);
    }
    return error_message;
}

static const char *parse_rules(struct host_rules *rules, const char *text, const char *)
{
    char *json_text = text_copy(text, strlen(text));
    blank_json_comments(json_text);
    blank_trailing_commas(json_text);
    const char *error_message = "it is not a JSON object";
    json_t *root = parse_json(json_text, strlen(json_text), &error_message);
    if (!json_is_object(root))
        return error_message;
    error_message = parse_permission(rules, json_object_get(root, "permission"));
    /* The payload does not name the agent, so the patterns that any agent restricts count. */
    const char *agent_name;
    json_t *agent;
    json_object_foreach(json_object_get(root, "agent"), agent_name, agent)
    {
        struct host_rules agent_rules = {};
        error_message =
            error_message ?: parse_permission(&agent_rules, json_object_get(agent, "permission"));
        LIST_EACH (rule, &agent_rules) {
            rule->priority = LONG_MAX;
            rule->left_out = "it applies to one agent only";
            if (!host_rule_allows(rule) && rule->words.count)
                LIST_ADD(rules, *rule);
        }
    }
    return error_message;
}

const struct host_adapter OPENCODE_ADAPTER = {
    .name = "opencode",
    .title = "opencode",
    .user_directory = ".config/opencode",
    .project_directory = ".opencode",
    /* A plugin cannot make opencode prompt. */
    .events = {{.name = "tool.execute.before",
                .shell_tool = "bash",
                .matcher = "bash|read|write|edit|multiedit|apply_patch|patch|grep",
                .capabilities = {.accepts_rewrite = true, .reports_cwd = true},
                .is_installed = true}},
    .settings = {.file = "plugins/gatedsh.js",
                 .create_entry = create_entry,
                 .script = PLUGIN,
                 .limitation = "By default opencode does not prompt, so outside auto mode an "
                               "unproved command runs with no sandbox."},
    .file_tools = {{"read", FILE_READ, .path_keys = "filePath"},
                   {"write edit multiedit", FILE_WRITE, .path_keys = "filePath"},
                   {"apply_patch patch", FILE_PATCH, .path_keys = "patchText"},
                   {"grep", FILE_SEARCH, "path", "include"}},
    .identify_event = identify_event,
    .read_payload = read_payload,
    .create_reply = create_reply,
    .list_rule_files = list_rule_files,
    .parse_rules = parse_rules,
    .restriction_markers = "\"deny\" \"ask\"",
};
