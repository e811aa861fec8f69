#include "hosts/adapters/reply.h"

const char *get_decision_word(const struct hook_reply *reply)
{
    return reply->kind == REPLY_DENY ? "deny" : reply->kind >= REPLY_ALLOW ? "allow" : "ask";
}

json_t *create_rewritten_input(json_t *input, const struct hook_reply *reply)
{
    if (!reply->command)
        return NULL;
    json_t *copy = input ? json_copy(input) : json_object();
    if (json_object_set_new(copy, "command", json_string(reply->command)) != 0)
        fail("cannot write the rewritten command as JSON");
    return copy;
}

json_t *create_pre_tool_use_reply(const struct hook_reply *reply, json_t *updated_input)
{
    return pack_json("{s{ss ss ss* so*}}", "hookSpecificOutput", "hookEventName", "PreToolUse",
                     "permissionDecision", get_decision_word(reply), "permissionDecisionReason",
                     reply->reason, "updatedInput", updated_input);
}

json_t *create_permission_request_reply(const struct hook_reply *reply)
{
    return pack_json("{s{ss s{ss ss*}}}", "hookSpecificOutput", "hookEventName",
                     "PermissionRequest", "decision", "behavior", get_decision_word(reply),
                     "message", reply->reason);
}

json_t *create_claude_reply(const struct hook_call *call, const struct hook_reply *reply)
{
    if (reply->narrowed_input)
        return pack_json("{s{ss sO ss}}", "hookSpecificOutput", "hookEventName", "PreToolUse",
                         "updatedInput", reply->narrowed_input, "additionalContext", reply->notice);
    if (reply->kind == REPLY_ABSTAIN)
        return nullptr;
    return create_pre_tool_use_reply(reply, create_rewritten_input(call->input, reply));
}

const char *format_hook_reply(const struct hook_call *call, const struct hook_reply *reply)
{
    json_t *value = call->host->create_reply(call, reply);
    return value ? format_json_line(value) : "";
}
