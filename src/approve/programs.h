#pragma once

/* The user's own programs: hooks, verifier and approver. gatedsh-approve(1) has the JSON. */

#include "approve/question.h"
#include "base/json.h"

/* What is being decided. */
struct matter {
    const struct policy *policy;
    const struct request *request;
    const struct verdict *verdict;
    const struct caller *caller;
};

struct opinion {
    enum { OPINION_FAILED, OPINION_DENY, OPINION_ASK, OPINION_PASS, OPINION_ALLOW } kind;
    const char *reason; /* never NULL; of a failure, it completes "the program ..." */
};

/* Calls a program that replies as a pre hook does. */
struct opinion programs_opinion(const struct policy *policy, const struct strings *program,
                                struct json_writer *message, long timeout_ms);

struct opinion programs_pre_hook(const struct matter *matter);

/* NULL if the caller is verified, else why not. */
const char *programs_verify(const struct matter *matter);

/* Complains of anything but a clear yes or no, and gives ANSWER_NONE for it. */
enum answer programs_approver(const struct matter *matter, const struct question *question);

struct ending {
    int status, signal;
    bool timed_out;
    const char *meaning; /* of the status, or NULL */
    int64_t duration_ms;
};

/* Writes the hook's feedback to stderr. */
void programs_post_hook(const struct matter *matter, const struct consent *consent,
                        const struct ending *ending);
