#pragma once

#include "policy/sandbox_plan.h"

/* Fills in the hosts and the proxies of a plan whose profile and `has_network` are set. */
void plan_network(const struct policy *policy, const struct strings *added_hosts,
                  struct sandbox_plan *plan);
