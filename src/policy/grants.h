#pragma once

/* What a command gets beyond its sandbox's profile. */

#include "policy/proof.h"

/* For a command that has been admitted under `profile`. Fills in verdict->withheld too. */
struct sandbox_spec grants_for(const struct policy *policy, struct verdict *verdict,
                               enum sandbox_profile profile);

/* Something on the line, such as a git hook, could read the credentials that a client is given. */
[[nodiscard]] bool exposes_credentials(const struct policy *policy, const struct effects *effects);

/* NAME=VALUE for each secret variable that the record of `client` calls its own. */
[[nodiscard]] struct strings list_client_variables(const struct policy *policy,
                                                   const struct invocation *client);

/* Works out verdict->delegated_spec: the workspace sandbox, plus each need that is known. */
void grants_for_delegate(struct trial *trial, struct verdict *verdict);
