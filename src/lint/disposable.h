#pragma once

/*
 * Images, containers and hosted CI runners are created for one build and then discarded. Guards
 * that protect a user's machine do not apply there. Those that protect remotes, services and the
 * build itself do.
 */

#include "policy/evaluate.h"

void make_policy_disposable(struct policy *policy);
/* Rewrites the effects of `text` so that they meet only the guards that apply. */
void waive_machine_guards(const struct path_policy *path_policy, const struct effects *effects,
                          const char *text);
