#pragma once

/*
 * Claude Code's sandbox mounts /dev/null on protected names that do not exist, such as .bashrc in
 * the project. Functions of its shell hide them from git and grep, and gatedsh runs without those.
 */

#include "policy/evaluate.h"

[[nodiscard]] bool is_host_placeholder(const char *path);

/* Changes `policy` so that git and grep in `request` ignore such mounts in the workspace. */
void exclude_host_placeholders(struct policy *policy, const struct request *request);
