#pragma once

/* Steps 6 and 7: allow rules, then proof by mode. */

#include "policy/evaluate.h"

/*
 * Chooses a sandbox for the line, or else one for each command, and gives a finding to each
 * subcommand that no guard or rule has stopped; those have STAGE_ALLOWED and no rule on entry.
 */
void admission_decide(const struct policy *policy, const struct request *request,
                      struct verdict *verdict);

/* For a line with no sandbox: leaves each command that passes by itself in its own. */
void separate_approved_commands(const struct policy *policy, const struct request *request,
                                struct verdict *verdict);

/* strict.c: the same for `strict`. Returns a finding about the whole text, or one with no rule. */
struct finding strict_decide(const struct policy *policy, const struct request *request,
                             struct verdict *verdict);
