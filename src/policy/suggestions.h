#pragma once

/* The allow rules and grants with which a command that asks would be allowed. */

#include "policy/proof.h"

/* Of rules, and of grants. A longer list is not one that the user would read. */
constexpr size_t SUGGESTIONS_MAX = 5;

/* Adds the grant that would close `gap` to verdict->grants. Returns whether there is one. */
bool suggest_grant(const struct policy *policy, const struct gap *gap, struct verdict *verdict);

/*
 * A copy of `policy` with allow rules and grants added, as if they were in the user's INI.
 * `origin` names them in findings. NULL if the loader rejects one of them.
 */
[[nodiscard]] struct policy *extend_policy(const struct policy *policy, const char *origin,
                                           const struct strings *rules,
                                           const struct grants *grants);

typedef struct verdict *evaluate_function(const struct policy *policy,
                                          const struct request *request,
                                          const struct effects *effects);

/*
 * Evaluates the command again with the verdict's suggestions and grants, and adds those that then
 * turn out to be missing. Clears both lists unless the command ends up allowed, and
 * otherwise returns the verdict that allows it.
 */
const struct verdict *complete_suggestions(const struct policy *policy,
                                           const struct request *request, struct verdict *verdict,
                                           evaluate_function *evaluate);
