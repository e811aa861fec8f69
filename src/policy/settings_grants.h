#pragma once

/* Gives a sandbox the package managers' user settings, and never the credentials among them. */

#include "policy/sandbox_plan.h"

/* With `only_hides`, a file without credentials gets no entry. */
void add_settings_grants(const struct policy *policy, bool only_hides, struct sandbox_plan *plan);

/* For gate/, as the plan itself changes nothing: creates the copies that variables name. */
void save_filtered_settings(const struct sandbox_plan *plan);

/* The content that the command gets for a read of `path`; NULL if the file is not filtered. */
[[nodiscard]] const char *find_filtered_content(const struct sandbox_plan *plan, const char *path);
