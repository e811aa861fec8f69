#pragma once

/* The secret files at the top of the workspace, such as .env. */

#include "paths/path_policy.h"

/* The secret files directly in `directory`, which may be NULL. */
struct strings list_secret_entries(const struct path_policy *path_policy, const char *directory,
                                   size_t *entry_count);

/* Those of `secrets` that git does not track: it would report a hidden one as changed. */
struct strings project_secrets_untracked(const struct path_policy *path_policy,
                                         const struct strings *secrets);

/*
 * `git add -N .env` in one run must not uncover the file in the next. Notes in the directory
 * `state` each of `hidden` that is now in the index, and says so.
 */
void project_secrets_keep_hidden(const struct path_policy *path_policy,
                                 const struct strings *hidden, const char *state);

/*
 * Until the descriptor is closed, other runs hide these too, whatever the index says by then. Call
 * project_secrets_keep_hidden before closing it. -1 if there is nothing to hide, or no state.
 */
int project_secrets_claim(const struct path_policy *path_policy, const struct strings *hidden);
