#pragma once

/* The parts of Codex's config.toml that gatedsh reads. */

#include "hosts/adapters/host_rules.h"

/* Adds the writable roots of Codex's sandbox. Returns an error message, or NULL. */
const char *parse_codex_config(struct host_rules *rules, const char *text);

/* Whether the user's config holds the hash of `entry` as it is now, and does not disable it. */
[[nodiscard]] bool is_codex_hook_trusted(const struct hook_entry *entry,
                                         const char *user_directory);
