#include "approve/blocked_request.h"

#include "approve/host_sandbox.h"

#include <errno.h>

static bool accepts_approvals(const struct config *config)
{
    return !config->approval.unattended_denies && config->mode != MODE_PLAN;
}

struct stored_answer take_blocked_answer(const struct policy *policy, const struct request *request,
                                         const struct verdict *verdict, const struct caller *caller)
{
    const char *state = policy->path_policy.state;
    const char *binding = compute_blocked_binding(policy, request);
    if (!accepts_approvals(&policy->config) || !has_stored_request(state, binding))
        return (struct stored_answer){};
    return requests_take(policy, binding, question_guards(verdict), caller);
}

const char *file_blocked_request(const struct policy *policy, const struct request *request,
                                 const struct strings *accesses,
                                 const struct sandbox_change *change)
{
    if (!accepts_approvals(&policy->config) || is_closed_by_host(policy, policy->path_policy.state))
        return nullptr;
    /* The answer is bound to the command's files as the run has left them. */
    struct question question = create_blocked_question(
        policy, request, evaluate_command(policy, request), accesses, change);
    const char *id = requests_file(policy, &question);
    if (!id)
        complain("cannot file a request in %s: %s", policy->path_policy.state, strerror(errno));
    return id;
}
