#pragma once

/* Making a host run a command through gatedsh, and recognising such a command when it comes back.
 */

#include "hosts/adapters/payload.h"

/* What a rewrite depends on, apart from the command. */
struct rewriter {
    const struct policy *policy;
    const struct hook_call *call;
    const char *launcher; /* this program with the hook's mode, workspace and config */
};

[[nodiscard]] struct rewriter create_rewriter(const struct policy *policy,
                                              const struct hook_call *call,
                                              const struct strings *added_directories);

enum carried_approval : uint8_t {
    CARRIES_NO_APPROVAL,
    CARRIES_GRANTED_APPROVAL,
    CARRIES_REQUESTED_APPROVAL, /* the host's prompt has yet to get it from the user */
};

struct rewrite {
    const char *text;   /* for the host to run instead; NULL if there is none */
    const char *advice; /* if `text` is NULL: how the model can get a rewrite; or NULL */
    /* What the gatedsh in `text` will be given, and where. A leading `cd` stays outside. */
    struct policy policy;
    struct request request;
    const struct verdict *verdict;
};

/*
 * `verdict` is the one on `request` as gatedsh would run it. There is no rewrite if the host's
 * shell would lose state that it is meant to keep. With an `approval`, a comment with a nonce
 * becomes the first line of the command, so that an approval stored for it fits no other run.
 */
[[nodiscard]] struct rewrite rewrite_command(const struct rewriter *rewriter,
                                             const struct request *request,
                                             const struct verdict *verdict,
                                             enum carried_approval approval);

/* Sets `request` to the command inside, if `text` is to the byte what rewrite_command makes. */
[[nodiscard]] bool parse_rewrite(const struct rewriter *rewriter, const char *text,
                                 struct request *request);
/* For the result of parse_rewrite. */
[[nodiscard]] enum carried_approval get_carried_approval(const struct request *request);

/* Sets `request` to the command inside, if `text` is `gatedsh [--no-sandbox] [--trace] -- ...`. */
[[nodiscard]] bool parse_gatedsh_call(const struct policy *policy, const char *text,
                                      struct request *request);
