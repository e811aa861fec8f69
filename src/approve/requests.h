#pragma once

/* Questions that wait for `gatedsh approve`, and answers that wait for the command to return. */

#include "approve/question.h"

struct pending {
    const char *id;
    int64_t expires_ms;
    long lifetime_ms; /* of the request, and afresh of its answer */
    struct question question;
};

struct pendings {
    LIST_OF(struct pending);
};

struct stored_answer {
    enum { REQUEST_ABSENT, REQUEST_PENDING, REQUEST_REFUSED, REQUEST_APPROVED } state;
    const char *approver, *scope, *guards;
    const char *agent_run; /* if set, only the rules remembered for it approve the command */
    struct sandbox_change change;
};

/* Returns the request's id, or NULL with the cause in errno. */
const char *requests_file(const struct policy *policy, const struct question *question);

/* Oldest first. */
struct pendings requests_pending(const char *state);

/* False with errno ESTALE if the request is no longer the one that was shown. */
bool requests_answer(const char *state, const struct pending *shown, enum answer answer);

/* Whether an unexpired request or answer may exist for `binding`. One system call. */
[[nodiscard]] bool has_stored_request(const char *state, const char *binding);

/* Removes the answer that it returns, so of racing callers only one gets it. */
struct stored_answer requests_take(const struct policy *policy, const char *binding,
                                   const char *guards, const struct caller *caller);

/* Leaves a yes that only a run can take, so a hook cannot make two of it. */
bool requests_pass_on(const struct policy *policy, const char *binding,
                      const struct stored_answer *answer);
