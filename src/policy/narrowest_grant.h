#pragma once

/* The narrowest config line that permits one access. */

#include "config/grant.h"
#include "policy/blocked_access.h"
#include "policy/evaluate.h"

/*
 * `access` need not come from a run: only its kind and target count. `secret_files` are the
 * workspace's, so that a glob covers no other one. False if no line can be written that would
 * permit the access under `profile`.
 */
[[nodiscard]] bool find_narrowest_grant(const struct policy *policy, enum sandbox_profile profile,
                                        const struct strings *secret_files,
                                        const struct blocked_access *access, struct grant *grant);

/* False unless `access` is of the kind BLOCKED_HOST. */
[[nodiscard]] bool parse_blocked_host(const struct blocked_access *access,
                                      struct destination *destination);
/* False for a host that is denied, or that no suggestion should open. */
[[nodiscard]] bool create_host_grant(const struct policy *policy,
                                     const struct destination *destination, struct grant *grant);
