#pragma once

/* A decision with its rule id and reason, and the table of the built-in rule ids. */

#include "base/text.h"
#include "programs/vocabulary.h"

#define AS_FINDING(name, word) FINDING_##name,

enum finding_id : uint8_t {
    FINDING_NONE,       /* no finding, or one from a config rule or an approver */
    HAZARDS(AS_FINDING) /* in the order of enum hazard */
    FINDING_READ_ONLY,
    FINDING_EDITS,
    FINDING_SANDBOXED,
    FINDING_QUERY,
    FINDING_BYPASS,
    FINDING_UNKNOWN_CODE,
    FINDING_WRITE,
    FINDING_RECURSIVE_DELETE,
    FINDING_OUTSIDE_READ,
    FINDING_OUTSIDE_WRITE,
    FINDING_UNKNOWN_PATH,
    FINDING_GIT_WRITE,
    FINDING_GIT_CONFIG,
    FINDING_NETWORK,
    FINDING_SYSTEM,
    FINDING_ENVIRONMENT,
    FINDING_MIXED,
    FINDING_NO_SANDBOX_HERE,
    FINDING_EMPTY,
    FINDING_LIMIT,
    FINDING_NUL_BYTE,
    FINDING_DENIED_HOST,
    FINDING_DELETE_ROOT,
    FINDING_DELETE_OUTSIDE,
    FINDING_DEVICE_WRITE,
    FINDING_SELF_CHANGE,
    FINDING_UNRESOLVED_DELETE,
    FINDING_TOO_MANY,
    FINDING_SECRET_READ,
    FINDING_SECRET_CHANGE,
    FINDING_PROTECTED_WRITE,
    FINDING_NO_SANDBOX,
    FINDING_STRICT_OFF,
    FINDING_STRICT_DELETE,
    FINDING_STRICT_DD,
    FINDING_STRICT_PIPE,
    FINDING_STRICT_METACHARACTER,
    FINDING_STRICT_UNLISTED,
    FINDING_STRICT,
    FINDING_COUNT,
};

enum decision : uint8_t { DECISION_DENY, DECISION_ASK, DECISION_ALLOW };

/* In the order that decides which reason is shown. */
enum stage : uint8_t {
    STAGE_LIMIT,
    STAGE_DENY_GUARD,
    STAGE_DENY_RULE,
    STAGE_MODE,          /* `plan` or `strict` denies it, or nobody can be asked */
    STAGE_CONFIRM_GUARD, /* only the user lifts it, for one run */
    STAGE_ASK_RULE,
    STAGE_UNPROVED, /* the only ask that a hook or the classifier may lift */
    STAGE_STRICT,   /* allow-listed: the verifier and then the user have yet to agree */
    STAGE_ALLOWED,
};

/* None of the strings is escaped yet. */
struct finding {
    enum decision decision;
    enum stage stage;
    enum finding_id id;
    const char *rule;   /* a guard's id, a rule's FILE:LINE, or the kind of proof or gap */
    const char *reason; /* completes "SUBCOMMAND: ..." */
    const char *advice; /* a way forward, or NULL */
};

static inline enum finding_id get_hazard_finding_id(enum hazard hazard)
{
    return (enum finding_id)(FINDING_NONE + 1 + hazard);
}

/* A rule or a grant may settle it. Of the guards, `allow_secret` can lift only this one. */
static inline bool accepts_suggestions(const struct finding *finding)
{
    return finding->stage == STAGE_UNPROVED ||
           (finding->stage == STAGE_CONFIRM_GUARD && finding->id == FINDING_SECRET_READ);
}

/* With the standard advice for `id`. A NULL `reason` selects the standard summary. */
[[nodiscard]] struct finding create_finding(enum finding_id id, const char *reason);
/* The one-sentence summary of a built-in rule id; NULL if `rule` is not one. */
[[nodiscard]] const char *find_rule_summary(const char *rule);
/* The guard says that something could not be analyzed, and not that the command does harm. */
bool is_uncertainty_guard(enum finding_id id);
const char *decision_name(enum decision decision);
