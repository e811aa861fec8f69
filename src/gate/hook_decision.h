#pragma once

/* Approval and logging for a command that a host will run or refuse itself. */

#include "approve/consent.h"

struct hook_gate {
    const struct policy *policy;
    struct caller caller;
    bool host_enforces_ask; /* otherwise an ask becomes a denial with an approval request */
    /* These read the host's settings, so each is called only when its answer matters. */
    bool (*may_abstain)(void *data); /* otherwise what is merely unproved becomes an ask too */
    bool (*is_headless)(void *data); /* an ask then comes with an approval request */
    /* True if another hook will decide on this command, so this one need not. */
    bool (*has_later_hook)(void *data);
    void *data;
};

struct hook_decision {
    enum decision decision;
    /* Escaped. NULL for an allow, and for an ask that is left to the host's own rules. */
    const char *reason;
};

struct evaluated_command {
    const struct policy *policy;
    const struct request *request;
    const struct verdict *verdict;
};

/* Returns why an allow cannot be passed to the host as it is, or NULL. `data` is the gate's. */
typedef const char *obstacle_finder(void *data, bool is_approved_by_user);

extern const char HOOK_NEEDS_SANDBOX[];

[[nodiscard]] struct hook_gate create_hook_gate(const struct policy *policy, const char *agent_run,
                                                const char *transcript, bool host_enforces_ask);

/* Each of these logs its decision. In `strict`, an allow that cannot be logged ends the process. */

/* For a command that the host runs as it is, with no sandbox. `advice` may be NULL. */
[[nodiscard]] struct hook_decision gate_decide_for_host_shell(const struct hook_gate *gate,
                                                              const struct request *request,
                                                              const struct verdict *verdict,
                                                              obstacle_finder *find_obstacle,
                                                              const char *advice);
/* For the call of a file tool that has met a guard. Of the callbacks, it needs only is_headless. */
[[nodiscard]] struct hook_decision gate_decide_for_file_tool(const struct hook_gate *gate,
                                                             const struct request *request,
                                                             const struct verdict *verdict);
/* For a command that the host runs through gatedsh. Sets `consent`, for consent_pass_on. */
[[nodiscard]] struct hook_decision gate_decide_for_rewrite(const struct hook_gate *gate,
                                                           const struct request *request,
                                                           const struct verdict *verdict,
                                                           struct consent *consent);
/* Writes the state files that the run will need, which the host's sandbox may keep it from doing.
 */
void gate_prepare_rewritten_run(const struct evaluated_command *rewritten);
/* Answers with `finding`. No approver is consulted, and no grant is spent. */
[[nodiscard]] struct hook_decision gate_answer_for_host(const struct hook_gate *gate,
                                                        const struct request *request,
                                                        const struct verdict *verdict,
                                                        struct finding finding);

/* An ask that leaves the command to the host's own rules. */
[[nodiscard]] struct finding create_abstention(const char *reason);
