#pragma once

/* What particular tools must write in home besides their build caches. */

#include "policy/sandbox_plan.h"

/* Adds the files that a tool must open for writing inside its read-only installation. */
void add_lock_files(const struct path_policy *policy, struct sandbox_plan *plan);

/* As a system package, or by Puppeteer or Playwright. */
[[nodiscard]] bool is_chromium_installed(const struct path_policy *policy);

/*
 * pre-commit writes to its store on every run, and the store selects the code of every project's
 * hooks. This gives the workspace a store of its own, whose database names the user's environments.
 */
void add_pre_commit_store(const struct path_policy *policy, struct sandbox_plan *plan);
/* For gate/, as the plan itself changes nothing. */
void refresh_pre_commit_database(const struct sandbox_plan *plan);
