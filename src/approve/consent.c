#include "approve/consent.h"

#include "approve/agent_run.h"
#include "approve/classifier.h"
#include "approve/host_sandbox.h"
#include "approve/identity.h"
#include "approve/prompt.h"
#include "approve/requests.h"
#include "base/clock.h"
#include "policy/suggestions.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum { POLL_MS = 100 };

/* Each step below may settle `consent`, and is taken only while it is still an ask. */
static bool is_open(const struct consent *consent)
{
    return consent->finding.decision == DECISION_ASK;
}

/* The rule and reason stay, so that the log shows what was lifted. */
static void allow(struct consent *consent, const struct sandbox_spec *sandbox_spec,
                  const char *approver, const char *scope)
{
    consent->finding.decision = DECISION_ALLOW;
    consent->finding.stage = STAGE_ALLOWED;
    consent->finding.advice = NULL;
    consent->sandbox_spec = sandbox_spec;
    consent->approver = approver;
    consent->scope = scope;
    consent->request_id = NULL;
}

static void add_to_reason(struct consent *consent, const char *more)
{
    consent->finding.reason = text_format("%s; %s", consent->finding.reason, more);
}

static void deny(struct consent *consent, const char *why, const char *advice)
{
    consent->finding.decision = DECISION_DENY;
    consent->finding.stage = STAGE_MODE;
    consent->finding.advice = advice;
    consent->request_id = NULL;
    add_to_reason(consent, why);
}

static void deny_as_told(struct consent *consent)
{
    deny(consent, "a person said no", "ask the user what they want instead");
}

static bool may_delegate(const struct consent *consent, const struct verdict *verdict)
{
    return consent->finding.stage == STAGE_UNPROVED && verdict->may_delegate;
}

/* A hook's ask counts as an ask rule: only a person lifts it. It never hides a guard's reason. */
static void consult_pre_hook(const struct matter *matter, struct consent *consent)
{
    struct opinion opinion = programs_pre_hook(matter);
    if (opinion.kind == OPINION_ALLOW && may_delegate(consent, matter->verdict))
        allow(consent, &matter->verdict->delegated_spec, "hook", "once");
    if (opinion.kind == OPINION_ALLOW || opinion.kind == OPINION_PASS)
        return;
    bool denies = opinion.kind == OPINION_DENY;
    const char *lead = denies                        ? "the pre hook denies it:"
                       : opinion.kind == OPINION_ASK ? "the pre hook asks:"
                                                     : "the pre hook";
    const char *reason = text_format("%s %s", lead, opinion.reason);
    if (denies) {
        consent->finding =
            (struct finding){DECISION_DENY, STAGE_DENY_RULE, .rule = "pre-hook", reason, NULL};
    } else if (!is_open(consent)) {
        consent->finding =
            (struct finding){DECISION_ASK, STAGE_ASK_RULE, .rule = "pre-hook", reason, NULL};
    } else {
        add_to_reason(consent, reason);
        if (consent->finding.stage == STAGE_UNPROVED)
            consent->finding.stage = STAGE_ASK_RULE;
    }
}

static void verify_caller(const struct matter *matter, struct consent *consent)
{
    bool has_verifier = matter->policy->config.strict.verifier.count;
    const char *doubt = has_verifier ? programs_verify(matter) : "no verifier is set";
    if (!doubt)
        return;
    consent->finding = (struct finding){
        DECISION_DENY, STAGE_MODE, .rule = "verifier",
        text_concat("strict mode needs a verified caller, and ", doubt),
        has_verifier ? NULL : "set `verifier` under [strict]; see gatedsh-approve(1)"};
}

/* Judged again, so the rules and grants reach exactly as far as they would in the INI. */
static void apply_remembered_lines(const struct matter *matter, const char *run,
                                   const struct agent_run *kept, struct consent *consent)
{
    const struct policy *extended =
        extend_policy(matter->policy, "agent-run", &kept->rules, &kept->grants);
    struct verdict *verdict = extended ? evaluate_command(extended, matter->request) : nullptr;
    if (!verdict || verdict->finding.decision != DECISION_ALLOW)
        return;
    verdict->sandbox_spec.grants = kept->grants;
    consent->rules_agent_run = run;
    allow(consent, &verdict->sandbox_spec, "remembered", answer_scope(ANSWER_AGENT_RUN));
}

static int take_stored_answer(const struct matter *matter, const char *binding,
                              struct consent *consent)
{
    const struct verdict *verdict = matter->verdict;
    struct stored_answer answer =
        requests_take(matter->policy, binding, question_guards(verdict), matter->caller);
    bool from_person = approver_is_person(answer.approver);
    if (answer.state == REQUEST_REFUSED)
        deny_as_told(consent);
    if (answer.state != REQUEST_APPROVED)
        return answer.state;
    if (answer.agent_run) {
        struct agent_run kept = agent_run_load(matter->policy->path_policy.state, answer.agent_run);
        apply_remembered_lines(matter, answer.agent_run, &kept, consent);
    } else if (from_person && !matter->policy->config.approval.unattended_denies)
        allow(consent, &verdict->sandbox_spec, answer.approver, answer.scope);
    else if (!from_person && may_delegate(consent, verdict))
        allow(consent, &verdict->delegated_spec, answer.approver, answer.scope);
    consent->guards = answer.guards;
    return answer.state;
}

static void recall_agent_run(const struct matter *matter, const char *binding,
                             struct consent *consent)
{
    const struct policy *policy = matter->policy;
    if (consent->finding.stage != STAGE_UNPROVED || policy->config.approval.unattended_denies ||
        matter->request->runs_in_host_shell || !agent_runs_exist(policy->path_policy.state))
        return;
    const char *run = identity_of_run(policy, matter->caller);
    struct agent_run kept =
        run ? agent_run_load(policy->path_policy.state, run) : (struct agent_run){0};
    if (strings_have(&kept.bindings, binding))
        allow(consent, &matter->verdict->sandbox_spec, "remembered",
              answer_scope(ANSWER_AGENT_RUN));
    else if (kept.rules.count || kept.grants.count)
        apply_remembered_lines(matter, run, &kept, consent);
}

static void consult_classifier(const struct matter *matter, struct consent *consent)
{
    struct opinion opinion = classifier_consult(matter);
    if (opinion.kind == OPINION_FAILED) {
        add_to_reason(consent, text_concat("the classifier ", opinion.reason));
    } else if (opinion.kind == OPINION_DENY) {
        consent->finding =
            (struct finding){DECISION_DENY, STAGE_MODE, .rule = "classifier",
                             text_concat("the classifier blocks it: ", opinion.reason),
                             "take a safer way, or ask the user to allow it"};
    } else if (opinion.kind == OPINION_ALLOW) {
        add_to_reason(consent, text_concat("the classifier allows it: ", opinion.reason));
        allow(consent, &matter->verdict->delegated_spec, "classifier", "once");
    } else {
        add_to_reason(consent, text_concat("the classifier is unsure: ", opinion.reason));
    }
}

/* About the ask as it now stands, which a hook or the classifier may have added to. */
static struct question current_question(const struct matter *matter, const struct consent *consent)
{
    struct verdict now = *matter->verdict;
    now.finding = consent->finding;
    return question_about(matter->policy, matter->request, &now, matter->caller);
}

static void ask_directly(const struct matter *matter, const struct question *question,
                         struct consent *consent)
{
    const struct policy *policy = matter->policy;
    bool may_prompt = policy->config.approval.prompt && !matter->caller->no_terminal;
    int terminal = may_prompt ? prompt_open() : -1;
    enum answer answer = ANSWER_NONE;
    if (terminal >= 0) {
        answer = prompt_ask(terminal, question, policy->config.approval.timeout_ms,
                            policy->path_policy.state);
        close(terminal);
    } else if (policy->config.approval.program.count) {
        answer = programs_approver(matter, question);
    } else if (may_prompt) {
        complain("there is no terminal to prompt on");
    }
    if (answer == ANSWER_NO)
        deny_as_told(consent);
    else if (answer != ANSWER_NONE)
        allow(consent, &matter->verdict->sandbox_spec, terminal >= 0 ? "prompt" : "program",
              answer_scope(question_settle(question, answer, policy->path_policy.state)));
}

static void file_request(const struct policy *policy, const struct question *question,
                         struct consent *consent)
{
    consent->request_id = requests_file(policy, question);
    if (!consent->request_id && !is_closed_by_host(policy, policy->path_policy.state))
        complain("cannot file a request in %s: %s", policy->path_policy.state, strerror(errno));
}

static void wait_for_answer(const struct matter *matter, const struct question *question,
                            struct consent *consent)
{
    long wait_ms = matter->policy->config.approval.wait_ms;
    complain("waiting up to %g s for a person to run `gatedsh approve %s`", (double)wait_ms / 1000,
             consent->request_id);
    for (int64_t deadline = deadline_after(wait_ms);
         consent->request_id && deadline_left(deadline);) {
        poll(NULL, 0, POLL_MS);
        /* It is gone if it has expired, or if another caller took the answer. */
        if (take_stored_answer(matter, question->binding, consent) == REQUEST_ABSENT)
            file_request(matter->policy, question, consent);
    }
}

static void ask_person(const struct matter *matter, struct consent *consent)
{
    struct question question = current_question(matter, consent);
    ask_directly(matter, &question, consent);
    if (is_open(consent))
        file_request(matter->policy, &question, consent);
    if (consent->request_id && matter->policy->config.approval.wait_ms)
        wait_for_answer(matter, &question, consent);
}

void consent_deny_if_unattended(const struct config *config, struct consent *consent)
{
    if (is_open(consent) && config->approval.unattended_denies)
        finding_deny_unattended(&consent->finding);
}

struct consent consent_seek(const struct policy *policy, const struct request *request,
                            const struct verdict *verdict, const struct caller *caller)
{
    const struct matter matter = {policy, request, verdict, caller};
    const struct config *config = &policy->config;
    struct consent consent = {.finding = verdict->finding, .sandbox_spec = &verdict->sandbox_spec};
    if (consent.finding.decision != DECISION_DENY && config->hooks.pre.count)
        consult_pre_hook(&matter, &consent);
    if (is_open(&consent) && config->mode == MODE_STRICT)
        verify_caller(&matter, &consent);
    if (!is_open(&consent))
        return consent;

    /* What a person has already said comes before what a model would. */
    const char *binding = question_binding(policy, request);
    take_stored_answer(&matter, binding, &consent);
    if (is_open(&consent))
        recall_agent_run(&matter, binding, &consent);
    if (may_delegate(&consent, verdict) && classifier_is_on(config))
        consult_classifier(&matter, &consent);

    consent.needed_person = is_open(&consent);
    consent_deny_if_unattended(config, &consent);
    if (is_open(&consent) && !caller->asks_itself)
        ask_person(&matter, &consent);
    return consent;
}

void consent_file_request(const struct policy *policy, const struct request *request,
                          const struct verdict *verdict, const struct caller *caller,
                          struct consent *consent)
{
    struct question question =
        current_question(&(struct matter){policy, request, verdict, caller}, consent);
    file_request(policy, &question, consent);
}

void consent_pass_on(const struct policy *policy, const struct request *request,
                     const struct verdict *verdict, const struct consent *consent)
{
    if (consent->finding.decision != DECISION_ALLOW || !consent->approver)
        return;
    /* A remembered rule may come with a sandbox that a plain approval would lose. */
    struct stored_answer answer = {.approver = consent->approver,
                                   .scope = consent->scope,
                                   .agent_run = consent->rules_agent_run,
                                   .guards = consent->guards ?: question_guards(verdict)};
    if (!requests_pass_on(policy, question_binding(policy, request), &answer))
        complain("cannot keep the approval in %s: %s", policy->path_policy.state, strerror(errno));
}

struct consent consent_from_host(const struct config *config, const struct verdict *verdict,
                                 bool approved)
{
    struct consent consent = {.finding = verdict->finding, .needed_person = approved};
    consent_deny_if_unattended(config, &consent);
    if (consent.finding.decision == DECISION_DENY)
        return consent;
    if (approved)
        allow(&consent, &verdict->sandbox_spec, "host", "once");
    else
        deny_as_told(&consent);
    return consent;
}
