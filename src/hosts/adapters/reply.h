#pragma once

/* A hook's reply, and the parts of its JSON that hosts have in common. */

#include "hosts/adapters/payload.h"

enum reply_kind : uint8_t {
    REPLY_DENY,
    REPLY_ASK,
    REPLY_ABSTAIN, /* the host's own rules decide */
    REPLY_ALLOW,
    REPLY_REWRITE, /* allow, if `command` runs in place of the original */
};

struct hook_reply {
    enum reply_kind kind;
    const char *reason;  /* escaped already; never empty for a deny or an ask */
    const char *command; /* of a rewrite, or of an ask whose approval runs it; otherwise NULL */
    /* With REPLY_ABSTAIN, for a search: its new input, and what to tell the model. Or NULL. */
    json_t *narrowed_input;
    const char *notice;
};

/* Returns one line of JSON, or "" where the host expects no output. */
[[nodiscard]] const char *format_hook_reply(const struct hook_call *call,
                                            const struct hook_reply *reply);

/* For adapters. Failure ends the process, since a missing reply would let the command run. */

/* deny, ask or allow */
const char *get_decision_word(const struct hook_reply *reply);
/* A copy of `input`, which may be NULL, with the new command. NULL unless `reply` has one. */
[[nodiscard]] json_t *create_rewritten_input(json_t *input, const struct hook_reply *reply);
/* Claude Code's reply, which other hosts accept too. `updated_input` may be NULL. */
[[nodiscard]] json_t *create_pre_tool_use_reply(const struct hook_reply *reply,
                                                json_t *updated_input);
/* A whole create_reply in that format, for a host that takes no output for no opinion. */
[[nodiscard]] json_t *create_claude_reply(const struct hook_call *call,
                                          const struct hook_reply *reply);
/* Answers a host's own prompt with an allow or a deny. */
[[nodiscard]] json_t *create_permission_request_reply(const struct hook_reply *reply);
