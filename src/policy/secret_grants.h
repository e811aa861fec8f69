#pragma once

/* Which files `[sandbox] allow_secret` covers. */

#include "policy/evaluate.h"

/* A relative glob matches at every depth of the workspace, and nowhere outside it. */
[[nodiscard]] bool matches_allow_secret_glob(const struct path_policy *paths, const char *glob,
                                             const char *path);
[[nodiscard]] bool matches_allow_secret(const struct policy *policy, const char *path);

/*
 * In `auto`, `effect` passes a secret file to unknown code or sources it. The guard then leaves it
 * to the proof, which requires `allow_secret` and the workspace sandbox.
 */
[[nodiscard]] bool is_grantable_secret_use(const struct policy *policy,
                                           const struct request *request,
                                           const struct effect *effect);

/* The existing secret files that the key names without a wildcard, wherever they are. Resolved. */
[[nodiscard]] struct strings list_named_secret_files(const struct policy *policy);

/* A glob that matches `path` literally. */
[[nodiscard]] const char *escape_glob(const char *path);
