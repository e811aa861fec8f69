#pragma once

/* The gitignore-style patterns of hosts' file rules, as globs for `[paths] secret`. */

#include "base/text.h"

enum path_anchor : uint8_t {
    ANCHOR_NONE, /* not a pattern */
    ANCHOR_ROOT,
    ANCHOR_HOME,
    ANCHOR_SETTINGS, /* the project of a project's settings file, or else that file's directory */
    ANCHOR_CWD,
};

struct path_pattern {
    enum path_anchor anchor;
    struct strings components; /* may hold `**`, but not last; none means all below the anchor */
};

/* `slash_anchor` is the meaning of a single leading slash. */
[[nodiscard]] struct path_pattern parse_path_pattern(const char *text,
                                                     enum path_anchor slash_anchor);

/* Returns the pattern with each letter matching both cases. */
[[nodiscard]] struct path_pattern fold_pattern_case(const struct path_pattern *pattern);

/*
 * Adds absolute globs that match at least what `pattern` matches below `directory`. They are for
 * fnmatch with FNM_LEADING_DIR, so a `*` also matches slashes.
 */
void add_absolute_globs(struct strings *globs, const struct path_pattern *pattern,
                        const char *directory);

/* A relative glob that matches at least what `pattern` does, at any depth. "" would match all. */
[[nodiscard]] const char *format_relative_glob(const struct path_pattern *pattern);

/* The component is a plain name, with no wildcard or escape. */
static inline bool is_literal_component(const char *component)
{
    return !strpbrk(component, "*?[\\");
}
