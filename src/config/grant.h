#pragma once

/* A grant is one config line that lets a command pass in one workspace. */

#include "config/config.h"

/* Each member is spelled as the INI needs it, so `[section]` and `key = value` load as they are. */
struct grant {
    const char *section; /* with the workspace, as in `paths /src/shop` */
    const char *key, *value;
};

struct grants {
    LIST_OF(struct grant);
};

/*
 * The line that sets `key` to the single word `word` under [`section` `workspace`]. False if the
 * INI cannot express that, or if it has characters that a terminal would not show as they are.
 */
[[nodiscard]] bool create_grant(const char *section, const char *workspace, const char *key,
                                const char *word, struct grant *grant);

void add_grant_once(struct grants *grants, struct grant grant);

/* Its path ends in a slash, so the sandbox creates that directory before the command starts. */
[[nodiscard]] bool creates_granted_directory(const struct grant *grant);

/* `key = value` */
[[nodiscard]] const char *format_grant_line(const struct grant *grant);
/* The lines of an INI text, with each section's header once. */
[[nodiscard]] struct strings format_grants(const struct grants *grants);
