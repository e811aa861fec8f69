#pragma once

/* Who has a say after the judge: hooks, the classifier, the verifier, a person. */

#include "policy/evaluate.h"

/* Who is asking, as far as the entry knows. Any member may be zero. */
struct caller {
    const char *entry;      /* run, hook or mcp */
    const char *agent_run;  /* the host's id for this conversation */
    const char *transcript; /* the host's transcript file */
    bool no_terminal;       /* never prompt on /dev/tty */
    /* The entry has its own way to reach a person: leave an ask as it is and file no request. */
    bool asks_itself;
};

struct consent {
    struct finding finding; /* the last word; DECISION_ASK means that nobody has answered */
    const struct sandbox_spec *sandbox_spec; /* to run under, if allowed */
    const char *approver; /* hook, classifier, prompt, approve, program, host, remembered or NULL */
    const char *scope;    /* once, agent-run or always; NULL if nobody approved */
    const char *request_id;      /* for `gatedsh approve`, if a request was filed */
    const char *guards;          /* the confirm guards that a stored yes was given for, or NULL */
    const char *rules_agent_run; /* the agent run whose remembered rules allowed it, or NULL */
    bool needed_person;          /* nothing that was agreed earlier settled it */
};

struct consent consent_seek(const struct policy *policy, const struct request *request,
                            const struct verdict *verdict, const struct caller *caller);

/*
 * The judge denies the asks that only a person could lift. This is for the rest: those that a pre
 * hook or the classifier has left open, and those that were raised after judging.
 */
void consent_deny_if_unattended(const struct config *config, struct consent *consent);

/* Files a request for `gatedsh approve` after all, for a caller that `asks_itself`. */
void consent_file_request(const struct policy *policy, const struct request *request,
                          const struct verdict *verdict, const struct caller *caller,
                          struct consent *consent);

/*
 * For a hook that was given a yes and has the host run the command through gatedsh: leaves that yes
 * for one such run, which would otherwise ask again. Does nothing if no approver was involved.
 */
void consent_pass_on(const struct policy *policy, const struct request *request,
                     const struct verdict *verdict, const struct consent *consent);

/* A person's answer, for one run, through the caller's own channel. It lifts no deny. */
struct consent consent_from_host(const struct config *config, const struct verdict *verdict,
                                 bool approved);

static inline bool approver_is_person(const char *approver)
{
    return approver && !text_among(approver, "hook classifier");
}
