#include "gate/hook_decision.h"

#include "gate/execute.h"
#include "gate/sandboxed_run.h"
#include "report/report.h"

const char HOOK_NEEDS_SANDBOX[] = "needs a sandbox, and the agent would run it without";

struct hook_gate create_hook_gate(const struct policy *policy, const char *agent_run,
                                  const char *transcript, bool host_enforces_ask)
{
    return (struct hook_gate){
        policy,
        {"hook", agent_run, transcript, .no_terminal = true, .asks_itself = true},
        .host_enforces_ask = host_enforces_ask};
}

struct finding create_abstention(const char *reason)
{
    return (struct finding){DECISION_ASK, STAGE_UNPROVED, .rule = "host", reason, NULL};
}

static struct hook_decision record_decision(const struct hook_gate *gate,
                                            const struct request *request,
                                            const struct verdict *verdict, struct consent consent,
                                            bool is_approved)
{
    enum decision decision = consent.finding.decision;
    bool abstains = decision == DECISION_ASK && consent.finding.stage == STAGE_UNPROVED &&
                    (is_approved || gate->may_abstain(gate->data));
    if (decision == DECISION_ASK && !abstains &&
        (!gate->host_enforces_ask || gate->is_headless(gate->data))) {
        consent_file_request(gate->policy, request, verdict, &gate->caller, &consent);
        decision = gate->host_enforces_ask ? DECISION_ASK : DECISION_DENY;
    }
    gate_record(&(struct admission){gate->policy, request, &gate->caller, verdict, consent});
    if (decision == DECISION_ALLOW || abstains)
        return (struct hook_decision){.decision = decision};
    struct buffer reason = {0};
    report_refusal(&reason, verdict, &consent.finding, consent.request_id);
    return (struct hook_decision){decision, buffer_text(&reason)};
}

static bool is_approved_by_user(const struct consent *consent)
{
    return consent->finding.decision == DECISION_ALLOW && text_same(consent->approver, "approve");
}

/* An ask for the user alone, whose approval runs the command with no sandbox. */
static const struct verdict *convert_to_ask(const struct verdict *verdict, struct finding finding)
{
    struct verdict *ask = NEW(struct verdict);
    *ask = *verdict;
    ask->finding = finding;
    ask->sandbox_spec = (struct sandbox_spec){.profile = SANDBOX_NONE};
    ask->may_delegate = false;
    ask->suggestions.count = ask->grants.count = 0;
    return ask;
}

struct hook_decision gate_decide_for_host_shell(const struct hook_gate *gate,
                                                const struct request *request,
                                                const struct verdict *verdict,
                                                obstacle_finder *find_obstacle, const char *advice)
{
    struct consent consent = consent_seek(gate->policy, request, verdict, &gate->caller);
    bool is_approved = is_approved_by_user(&consent);
    const char *obstacle = nullptr;
    if (consent.finding.decision == DECISION_ALLOW)
        obstacle = consent.sandbox_spec->profile == SANDBOX_NONE
                       ? find_obstacle(gate->data, is_approved)
                       : HOOK_NEEDS_SANDBOX;
    if (obstacle && !is_approved && !gate->may_abstain(gate->data)) {
        /* No approval was looked for, since the verdict needed none. */
        verdict = convert_to_ask(verdict, create_abstention(obstacle));
        consent = consent_seek(gate->policy, request, verdict, &gate->caller);
        is_approved = is_approved_by_user(&consent);
        obstacle = is_approved ? find_obstacle(gate->data, true) : nullptr;
    }
    if (obstacle) {
        consent = (struct consent){.finding = create_abstention(obstacle)};
        if (!gate->has_later_hook(gate->data))
            consent_deny_if_unattended(&gate->policy->config, &consent);
    }
    if (advice && consent.finding.decision != DECISION_ALLOW)
        consent.finding.advice = advice;
    return record_decision(gate, request, verdict, consent, is_approved);
}

struct hook_decision gate_decide_for_file_tool(const struct hook_gate *gate,
                                               const struct request *request,
                                               const struct verdict *verdict)
{
    return record_decision(gate, request, verdict,
                           consent_seek(gate->policy, request, verdict, &gate->caller), false);
}

struct hook_decision gate_decide_for_rewrite(const struct hook_gate *gate,
                                             const struct request *request,
                                             const struct verdict *verdict, struct consent *consent)
{
    *consent = consent_seek(gate->policy, request, verdict, &gate->caller);
    return record_decision(gate, request, verdict, *consent, false);
}

void gate_prepare_rewritten_run(const struct evaluated_command *rewritten)
{
    struct sandbox_spec spec = rewritten->verdict->sandbox_spec;
    if (spec.commands.count)
        spec = (struct sandbox_spec){.profile = SANDBOX_WORKSPACE};
    struct launch launch = {.policy = rewritten->policy,
                            .request = rewritten->request,
                            .effects = rewritten->verdict->effects,
                            .sandbox_spec = &spec};
    plan_launch(&launch);
    save_launch_state(&launch);
}

struct hook_decision gate_answer_for_host(const struct hook_gate *gate,
                                          const struct request *request,
                                          const struct verdict *verdict, struct finding finding)
{
    struct consent consent = {.finding = finding, .sandbox_spec = &verdict->sandbox_spec};
    consent_deny_if_unattended(&gate->policy->config, &consent);
    return record_decision(gate, request, verdict, consent, false);
}
