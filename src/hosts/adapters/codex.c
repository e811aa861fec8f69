#include "base/path.h"
#include "hosts/adapters/codex_config.h"
#include "hosts/adapters/host_arguments.h"
#include "hosts/adapters/host_rules.h"
#include "hosts/adapters/reply.h"
#include "hosts/adapters/settings_file.h"

#include <unistd.h>

enum { PRE_TOOL_USE, PERMISSION_REQUEST };

static const struct host_event *identify_event(const json_t *payload)
{
    if (!json_object_get(payload, "turn_id"))
        return NULL;
    bool is_permission_request = is_member_equal(payload, "hook_event_name", "PermissionRequest");
    return &CODEX_ADAPTER.events[is_permission_request ? PERMISSION_REQUEST : PRE_TOOL_USE];
}

static void read_payload(json_t *payload, struct hook_call *call)
{
    if (!read_tool_call(payload, &SNAKE_CASE_KEYS, call))
        return;
    /* The model chooses `cwd`. Codex starts the hook itself in the conversation's directory. */
    char directory[PATH_MAX];
    set_project(call, getcwd(directory, sizeof(directory)));
    /*
     * Approving one of Codex's prompts can take the command out of its sandbox, and in some
     * versions the payload does not say whether it would.
     */
    call->requests_escalation = call->event == &CODEX_ADAPTER.events[PERMISSION_REQUEST];
}

static json_t *create_reply(const struct hook_call *call, const struct hook_reply *reply)
{
    /* No output leaves Codex's prompt in place. */
    if (call->event == &CODEX_ADAPTER.events[PERMISSION_REQUEST])
        return reply->kind == REPLY_DENY ? create_permission_request_reply(reply) : NULL;
    /* Codex counts an allow without a rewrite as a failure of the hook. */
    if (reply->kind == REPLY_ABSTAIN || reply->kind == REPLY_ALLOW)
        return NULL;
    return create_pre_tool_use_reply(reply, create_rewritten_input(NULL, reply));
}

static void list_rule_files(struct strings *files, const char *user_directory,
                            const char *project_directory)
{
    add_rule_directory(files, "/etc/codex/rules", ".rules");
    add_rule_directory(files, path_join(user_directory, "rules"), ".rules");
    add_rule_directory(files, path_join(project_directory, "rules"), ".rules");
}

static struct strings list_added_directories(void)
{
    struct strings arguments = read_host_arguments(nullptr);
    return get_single_option_values(&arguments, "--add-dir");
}

static const char *parse_rules(struct host_rules *rules, const char *text, const char *file)
{
    return text_ends(text_lower(file), ".toml") ? parse_codex_config(rules, text)
                                                : parse_codex_rules(rules, text, file);
}

/* Its sandbox is on by default, and the payload does not say otherwise. */
static bool may_sandbox_commands(const struct strings *)
{
    return true;
}

const struct host_adapter CODEX_ADAPTER = {
    .name = "codex",
    .title = "Codex",
    .user_directory = ".codex",
    .project_directory = ".codex",
    /* Older versions leave the call's `workdir` out of the payload, so `reports_cwd` is false. */
    .events = {[PRE_TOOL_USE] = {.name = "PreToolUse",
                                 .shell_tool = "Bash",
                                 .matcher = "^Bash$",
                                 .full_matcher = "^(Bash|apply_patch|view_image)$",
                                 .capabilities = {.accepts_rewrite = true, .applies_patches = true},
                                 .is_installed = true},
               [PERMISSION_REQUEST] = {.name = "PermissionRequest",
                                       .shell_tool = "Bash",
                                       .matcher = "^Bash$",
                                       .capabilities = {.enforces_ask = true,
                                                        .prompts_by_default = true},
                                       .is_installed = true}},
    .settings = {.file = "hooks.json",
                 .create_entry = create_blocking_group_entry,
                 .is_trusted = is_codex_hook_trusted,
                 .trust_hint = "start Codex and accept it under /hooks; until then `codex exec` "
                               "skips it without a message"},
    .list_added_directories = list_added_directories,
    .may_sandbox_commands = may_sandbox_commands,
    .file_tools = {{"apply_patch", FILE_PATCH, .path_keys = "command"},
                   {"view_image", FILE_READ, .path_keys = "path"}},
    .identify_event = identify_event,
    .read_payload = read_payload,
    .create_reply = create_reply,
    .list_rule_files = list_rule_files,
    .directories_file = "config.toml",
    .parse_rules = parse_rules,
};
