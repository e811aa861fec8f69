#include "gate/approved_run.h"

#include "approve/blocked_request.h"
#include "gate/locations.h"
#include "policy/suggestions.h"

static void apply_grants(struct admission *admission, const struct grants *grants)
{
    if (!grants->count)
        return;
    struct policy *extended =
        extend_policy(admission->policy, "the approved grants", &(struct strings){}, grants);
    if (!extended) {
        struct strings lines = format_grants(grants);
        fail("the approved grants no longer apply as they were shown: %s",
             strings_join(&lines, " "));
    }
    locations_complete(&extended->path_policy, &extended->config);
    admission->policy = extended;
}

struct stored_answer apply_blocked_answer(struct admission *admission)
{
    struct consent *consent = &admission->consent;
    if (consent->sandbox_spec->profile == SANDBOX_NONE && !consent->sandbox_spec->commands.count)
        return (struct stored_answer){};
    apply_grants(admission, &consent->sandbox_spec->grants);
    struct stored_answer answer = take_blocked_answer(admission->policy, admission->request,
                                                      admission->verdict, admission->caller);
    if (answer.state == REQUEST_REFUSED)
        complain("the user refused the request for this command, so its sandbox is unchanged");
    if (answer.state != REQUEST_APPROVED)
        return (struct stored_answer){.state = answer.state};
    consent->approver = answer.approver;
    consent->scope = answer.scope;
    if (answer.change.removes_sandbox) {
        struct sandbox_spec *spec = NEW(struct sandbox_spec);
        *spec = *consent->sandbox_spec;
        spec->profile = SANDBOX_NONE;
        spec->commands.count = 0;
        consent->sandbox_spec = spec;
    } else {
        apply_grants(admission, &answer.change.grants);
    }
    return answer;
}
