#pragma once

/* [network] applied to the hosts that a command's text names. The monitor enforces it on all. */

#include "policy/evaluate.h"

/* `invocation` is a download that the workspace sandbox is expected to let through. */
[[nodiscard]] bool is_allowed_download(const struct policy *policy,
                                       const struct invocation *invocation);
/*
 * `invocation` is a `git pull` from a configured remote, and `effects` start no other code. Like
 * the query `git fetch`, it then needs no [network] line.
 */
[[nodiscard]] bool is_plain_pull(const struct policy *policy, const struct effects *effects,
                                 const struct invocation *invocation);
/* Adds an `allow` value for each host that the download `invocation` names. */
void add_remote_hosts(const struct policy *policy, const struct invocation *invocation,
                      struct strings *patterns);
/* It uses SSH, or updates a repository, which may be private. */
[[nodiscard]] bool needs_git_credentials(const struct policy *policy,
                                         const struct invocation *invocation);
/* Adds the grants that make it an allowed download. False if it takes none, or none would do. */
bool suggest_host_grants(const struct policy *policy, const struct invocation *invocation,
                         struct grants *grants);
/* How a download that has no such grant can come to run in the sandbox; or NULL. */
[[nodiscard]] const char *get_download_advice(const struct policy *policy,
                                              const struct invocation *invocation);

/* True, with `finding` set, if `invocation` names a denied host. */
[[nodiscard]] bool find_denied_host(const struct policy *policy,
                                    const struct invocation *invocation, struct finding *finding);
