#include "gate/job_report.h"

#include "approve/redaction.h"
#include "base/clock.h"
#include "gate/blocked_report.h"
#include "report/audit.h"

void report_job_end(const struct launch *launch, struct run_result result)
{
    const struct policy *policy = launch->policy;
    /* The command's status says nothing about the job. */
    result.status = 0;
    struct blocked_summary blocked =
        report_blocked_accesses(launch, &(struct stored_answer){}, &result);
    if (!policy->config.audit.enabled || !(blocked.accesses || blocked.hosts || *result.undo_id))
        return;
    struct redactor redactor = redactor_for(&policy->environment, launch->request->text);
    const char *command = redact_command(&redactor, launch->request, launch->effects);
    struct audit_record record = {
        .fields =
            {
                [AUDIT_TIME] = audit_time(clock_ms(CLOCK_REALTIME)),
                [AUDIT_EVENT] = "job",
                [AUDIT_VERDICT] = decision_name(DECISION_ALLOW),
                [AUDIT_COMMAND] = command,
                [AUDIT_DIRECTORY] = redact_derived(&redactor, policy->path_policy.cwd),
                [AUDIT_WORKSPACE] = redact_derived(&redactor, policy->path_policy.workspace),
                [AUDIT_HOSTS] = blocked.hosts,
                [AUDIT_BLOCKED] = blocked.accesses,
                [AUDIT_REQUEST] = blocked.request_id,
                [AUDIT_UNDO_ID] = *result.undo_id ? result.undo_id : nullptr,
            },
        .grants = blocked.grants,
        .changed_count = (int64_t)result.changed_count,
    };
    (void)audit_append(policy->path_policy.state, &policy->config, &record);
}
