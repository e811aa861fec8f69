#pragma once

/* A host's deny and ask rules for files, applied to the effects of a shell command. */

#include "hosts/adapters/host_rules.h"
#include "policy/evaluate.h"

struct path_restriction {
    const struct host_rule *rule;
    const char *directory; /* resolved; every match is at or below it */
    struct strings globs;
    const char *sample_path; /* the pattern as a path, with its wildcards as plain characters */
};

struct path_restrictions {
    LIST_OF(struct path_restriction);
    struct path_policy path_policy; /* before the rules were added to it */
    bool is_incomplete;             /* a settings file could not be read */
};

/*
 * Also adds the paths that may not be read to path_policy->secret, so that the analysis looks for
 * them in recursive reads and in the arguments of unknown programs.
 */
[[nodiscard]] struct path_restrictions load_path_restrictions(const struct host_rules *rules,
                                                              const char *project,
                                                              struct path_policy *path_policy);

/*
 * In `npm run build`, the word `build` does not access a restricted directory of that name. Removes
 * the effects that exist only because such a word, which names no file, matches a restriction.
 */
void discard_bare_word_matches(const struct path_restrictions *restrictions,
                               const struct effects *effects);

struct path_match {
    const struct host_rule *rule; /* NULL if nothing matches */
    const struct subcommand *subcommand;
    const struct effect *effect;
};

[[nodiscard]] struct path_match find_restricted_access(const struct path_restrictions *restrictions,
                                                       const struct effects *effects);
/* Whether the effects leave open which files are accessed, so that one might be restricted. */
[[nodiscard]] bool may_hide_restricted_access(const struct path_restrictions *restrictions,
                                              const struct effects *effects);
