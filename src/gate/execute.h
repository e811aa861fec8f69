#pragma once

/* What follows consent, for every entry: the audit record, the run and the post hook. */

#include "approve/consent.h"
#include "sandbox/run.h"

struct admission {
    const struct policy *policy;
    const struct request *request;
    const struct caller *caller;
    const struct verdict *verdict;
    struct consent consent;
};

/* Judges, then seeks consent. */
struct admission gate_admit(const struct policy *policy, const struct request *request,
                            const struct caller *caller);

/*
 * Logs a refusal, or a decision that a host will carry out. In `strict`, fails if it cannot
 * log an allow.
 */
void gate_record(const struct admission *admission);

/*
 * Logs and runs an allowed command. Returns only if `must_return` or run_returns says so; the post
 * hook's feedback has then gone to stderr. In `strict`, what cannot be logged does not run, and the
 * status is STATUS_DENIED.
 */
struct run_result gate_execute(const struct admission *admission, bool must_return);
