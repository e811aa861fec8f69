#pragma once

/* Finds the places of a session: home, workspace, temp, and gatedsh's own files. */

#include "gate/session.h"

extern const char SYSTEM_CONFIG[];

/* The user's config, or the one that --config names. Its directory becomes one of our own. */
const char *locations_user_file(struct path_policy *path_policy,
                                const struct session_options *options);
/* Adds the places that depend on the config. A path that cannot be trusted leaves the config. */
void locations_complete(struct path_policy *path_policy, struct config *config);
