#pragma once

/* Matching INI rules against invocations. */

#include "policy/evaluate.h"

/* The strictest deny or ask rule that matches, or might. False if there is none. */
bool rules_restrict(const struct policy *policy, const struct invocation *invocation,
                    struct finding *finding);

/* The allow rule that vouches for the invocation, or for the runner that starts it; or NULL. */
const struct rule *rules_allowing(const struct policy *policy, const struct invocation *invocation);
bool rules_exclude_from_sandbox(const struct policy *policy, const struct invocation *invocation);
struct finding rules_allowed_finding(const struct rule *rule);

/* The rule that would cover calls like this one, or NULL where none should be offered. */
const char *rules_suggest(const struct policy *policy, const struct invocation *invocation);
