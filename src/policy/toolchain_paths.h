#pragma once

/* The files of toolchains that no table row covers, derived from the caller's PATH. */

#include "policy/command_needs.h"

/* Appends each PATH directory and linked program, with what it needs of its install prefix. */
void add_toolchain_paths(const struct policy *policy, const struct command_needs *needs,
                         struct strings *paths);

/* Appends the settings files that tools search for in the directories above the workspace. */
void add_inherited_settings(const struct path_policy *policy, struct strings *paths);
