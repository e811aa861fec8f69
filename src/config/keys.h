#pragma once

/* The keys of the INI, and what setting each one does. Private to the config loader. */

#include "config/config.h"

/* One `key = value` line. */
struct setting {
    const char *section, *key, *value;
    const char *file;
    int line;
    bool is_inactive; /* for another workspace, so its paths are not looked up */
};

bool config_has_section(const char *section);

/* Returns what is wrong with the setting, or NULL once it is in `config`. */
const char *config_apply(struct config *config, const struct config_sources *sources,
                         const struct setting *setting);

/*
 * Whether a valid setting can only stop commands that `config` would let through. `alone` is an
 * empty config to which it was applied.
 */
bool config_tightens(const struct config *config, const struct setting *setting,
                     const struct config *alone);

/* The length of a valid value without its comment. */
size_t config_value_length(const char *text);
