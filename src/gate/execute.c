#include "gate/execute.h"

#include "approve/classifier.h"
#include "approve/host_sandbox.h"
#include "approve/question.h"
#include "approve/redaction.h"
#include "approve/save_rules.h"
#include "base/clock.h"
#include "gate/approved_run.h"
#include "gate/blocked_report.h"
#include "gate/sandboxed_run.h"
#include "gate/search_shim.h"
#include "gate/separate_runs.h"
#include "masking/masking.h"
#include "report/audit.h"

#include <errno.h>
#include <unistd.h>

static struct consent seek(const struct policy *policy, const struct request *request,
                           const struct verdict *verdict, struct caller caller)
{
    /* From inside our own sandbox, no request could reach a person. */
    caller.asks_itself |= verdict->finding.decision == DECISION_ASK && run_is_nested();
    return consent_seek(policy, request, verdict, &caller);
}

struct admission gate_admit(const struct policy *policy, const struct request *request,
                            const struct caller *caller)
{
    for (const struct verdict *verdict = evaluate_command(policy, request);;) {
        /* Taken before the question, since it includes the versions of the command's files. */
        const char *asked =
            verdict->finding.decision == DECISION_ASK ? question_guards(verdict) : NULL;
        struct admission admission = {policy, request, caller, verdict,
                                      seek(policy, request, verdict, *caller)};
        if (!admission.consent.needed_person ||
            admission.consent.finding.decision != DECISION_ALLOW)
            return admission;
        /* A person takes minutes, in which a harmless name can become a link to a secret. */
        asked = asked ?: question_guards(verdict);
        verdict = evaluate_command(policy, request);
        if (verdict->effects->skipped_files.count)
            admission.verdict = verdict;
        if (verdict->finding.decision != DECISION_DENY &&
            question_guards_cover(asked, question_guards(verdict)))
            return admission;
    }
}

static struct matter matter_of(const struct admission *admission)
{
    return (struct matter){admission->policy, admission->request, admission->verdict,
                           admission->caller};
}

static void add_command(struct audit_record *record, const struct admission *admission)
{
    const struct policy *policy = admission->policy;
    const struct request *request = admission->request;
    struct redactor redactor = redactor_for(&policy->environment, request->text);
    const char **fields = record->fields;
    fields[AUDIT_COMMAND] = redact_command(&redactor, request, admission->verdict->effects);
    if (request->arguments.count > 1) {
        const char *words = words_quoted(&request->arguments);
        fields[AUDIT_ARGUMENTS] = redact_source(&redactor, words, strlen(words));
    }
    fields[AUDIT_DIRECTORY] = redact_derived(&redactor, policy->path_policy.cwd);
    fields[AUDIT_WORKSPACE] = redact_derived(&redactor, policy->path_policy.workspace);
    fields[AUDIT_REASON] = redact_derived(&redactor, admission->consent.finding.reason);
}

static struct audit_record decision_record(const struct admission *admission, const char *id)
{
    const struct consent *consent = &admission->consent;
    bool allowed = consent->finding.decision == DECISION_ALLOW;
    struct audit_record record = {
        .fields = {
            [AUDIT_EVENT] = "decision",
            [AUDIT_ID] = id,
            [AUDIT_ENTRY] = admission->caller->entry,
            [AUDIT_MODE] = mode_name(admission->policy->config.mode),
            [AUDIT_VERDICT] = decision_name(consent->finding.decision),
            [AUDIT_RULE] = consent->finding.rule,
            [AUDIT_APPROVER] = consent->approver,
            [AUDIT_SCOPE] = consent->scope,
            [AUDIT_SANDBOX] = allowed ? sandbox_name(consent->sandbox_spec->profile) : NULL,
            [AUDIT_REQUEST] = consent->request_id,
        }};
    add_command(&record, admission);
    const struct verdict *verdict = admission->verdict;
    if (consent->needed_person && accepts_suggestions(&verdict->finding)) {
        record.suggestions =
            rules_fit_to_save(admission->policy, admission->request, &verdict->suggestions);
        record.grants =
            select_savable_grants(admission->policy, admission->request, &verdict->grants);
    }
    return record;
}

static bool append(const struct policy *policy, struct audit_record record)
{
    record.fields[AUDIT_TIME] = audit_time(clock_ms(CLOCK_REALTIME));
    if (audit_append(policy->path_policy.state, &policy->config, &record))
        return true;
    const char *cause = strerror(errno);
    if (is_closed_by_host(policy, policy->path_policy.state))
        return true;
    /* Inside our own sandbox the state is hidden, and the outer run has been logged. */
    if (!run_is_nested())
        complain("cannot write the audit log %s: %s", audit_path(policy->path_policy.state, 0),
                 cause);
    return false;
}

/* Every decision passes here once, whichever entry asked and whoever answered. */
static bool account_for(const struct admission *admission, const char *id)
{
    const char *approver = admission->consent.approver;
    if (approver_is_person(approver) && !text_equal(approver, "remembered")) {
        struct matter matter = matter_of(admission);
        classifier_resume(&matter);
    }
    const struct policy *policy = admission->policy;
    return !policy->config.audit.enabled || append(policy, decision_record(admission, id));
}

static bool must_be_logged(const struct admission *admission)
{
    return admission->policy->config.mode == MODE_STRICT &&
           admission->consent.finding.decision == DECISION_ALLOW;
}

static const char UNLOGGED[] = "denied: strict mode runs nothing that it cannot log";

void gate_record(const struct admission *admission)
{
    if (!account_for(admission, NULL) && must_be_logged(admission))
        fail("%s", UNLOGGED);
}

static const char *status_meaning(const struct effects *effects, struct run_result result)
{
    if (result.timed_out)
        return "timed out";
    if (result.signal)
        return text_format("ended by signal %d", result.signal);
    const struct invocation *last = effects->last;
    const char *meaning =
        last && last->command ? record_status_meaning(last->command, result.status) : NULL;
    if (!meaning && last && last->record)
        meaning = record_status_meaning(last->record, result.status);
    return meaning;
}

static void report_ending(const struct admission *admission, const char *id,
                          const struct run_result *result, const struct ending *ending,
                          const struct blocked_summary *blocked)
{
    const char *undo_id = *result->undo_id ? result->undo_id : NULL;
    const struct policy *policy = admission->policy;
    if (policy->config.audit.enabled && id)
        append(policy, (struct audit_record){.fields = {[AUDIT_EVENT] = "exit",
                                                        [AUDIT_ID] = id,
                                                        [AUDIT_REQUEST] = blocked->request_id,
                                                        [AUDIT_MEANING] = ending->meaning,
                                                        [AUDIT_UNDO_ID] = undo_id,
                                                        [AUDIT_HOSTS] = blocked->hosts,
                                                        [AUDIT_BLOCKED] = blocked->accesses},
                                             .grants = blocked->grants,
                                             .has_ended = true,
                                             .status = ending->status,
                                             .duration_ms = ending->duration_ms,
                                             .changed_count = (int64_t)result->changed_count});
    struct matter matter = matter_of(admission);
    if (policy->config.hooks.post.count)
        programs_post_hook(&matter, &admission->consent, ending);
}

static const char *new_id(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct buffer id = {0};
    buffer_add_number(&id, (uint64_t)getpid());
    buffer_add_char(&id, '-');
    buffer_add_number(&id, (uint64_t)now.tv_nsec);
    return id.data;
}

/* If some values cannot be found, only the user can let the command run without them. */
static struct secret_values find_masked_values(const struct admission *admission,
                                               const struct launch *launch)
{
    const struct consent *consent = &admission->consent;
    struct masking_plan plan = build_masking_plan(launch, admission->verdict);
    if (plan.error && !approver_is_person(consent->approver))
        fail("cannot find the secret values to mask: %s; with --no-sandbox, the user can approve "
             "a run without them",
             plan.error);
    if (plan.error)
        complain("some secret values are not masked: %s", plan.error);
    return plan.values;
}

static struct run_result execute_command(const struct admission *admission,
                                         const struct stored_answer *answer, bool must_return)
{
    struct launch launch = {
        .policy = admission->policy,
        .request = admission->request,
        .effects = admission->verdict->effects,
        .sandbox_spec = admission->consent.sandbox_spec,
        .has_temporary_grants = text_same(answer->scope, answer_scope(ANSWER_ONCE)),
        .must_return = must_return || admission->policy->config.hooks.post.count,
    };
    bool has_separate_runs = launch.sandbox_spec->commands.count;
    if (has_separate_runs) {
        plan_separate_runs(&launch);
    } else {
        apply_skipped_files(&launch);
        plan_launch(&launch);
    }
    /* Before masking, so that the records of a command do not depend on the secrets around it. */
    const char *id = run_returns(&launch) ? new_id() : NULL;
    launch.masked_values = find_masked_values(admission, &launch);
    /* The hook's record says all that there is to say about a run without an exit record. */
    bool logged = (admission->policy->is_from_hook && !id && !admission->consent.approver) ||
                  account_for(admission, id);
    if (!logged && must_be_logged(admission)) {
        complain("%s", UNLOGGED);
        return (struct run_result){.status = STATUS_DENIED};
    }
    int64_t started = clock_ms(CLOCK_MONOTONIC);
    struct run_result result = has_separate_runs
                                   ? run_separate_commands(&launch, admission->verdict)
                                   : run_planned_launch(&launch);
    struct blocked_summary blocked = report_blocked_accesses(&launch, answer, &result);
    report_ending(admission, logged ? id : NULL, &result,
                  &(struct ending){
                      .status = result.status,
                      .signal = result.signal,
                      .timed_out = result.timed_out,
                      .meaning = blocked.status_meaning ?: status_meaning(launch.effects, result),
                      .duration_ms = clock_ms(CLOCK_MONOTONIC) - started,
                  },
                  &blocked);
    return result;
}

struct run_result gate_execute(const struct admission *admission, bool must_return)
{
    if (admission->consent.finding.decision != DECISION_ALLOW)
        fail("internal error: gate_execute called with decision=%s, expected allow",
             decision_name(admission->consent.finding.decision));
    struct admission answered = *admission;
    struct stored_answer answer = apply_blocked_answer(&answered);
    return execute_command(&answered, &answer, must_return);
}
