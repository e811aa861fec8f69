#pragma once

/*
 * The secret files that earlier runs hid. The search skips ignored directories, so without this
 * list a command could uncover a file for the next one by adding a line to .gitignore.
 */

#include "paths/path_policy.h"

/* The workspace's list as it was saved. */
[[nodiscard]] struct strings load_known_secrets(const struct path_policy *paths);
/* For gate/: the plan itself changes nothing. False leaves the cause in errno. */
[[nodiscard]] bool save_known_secrets(const struct path_policy *paths,
                                      const struct strings *secrets);
