#pragma once

/* From a command to its verdict. These calls read the file system and change nothing. */

#include "config/grant.h"
#include "effects/model/effects.h"
#include "policy/findings.h"

enum sandbox_profile {
    SANDBOX_READ_ONLY,
    SANDBOX_EDITS, /* read-only, with writes to workspace and temp */
    SANDBOX_QUERY, /* read-only, with the network and the grants below */
    SANDBOX_WORKSPACE,
    SANDBOX_NONE,
};

struct sandbox_spec {
    enum sandbox_profile profile;
    bool is_optional;           /* a rule or an approval admits the command without it too */
    bool network;               /* SANDBOX_WORKSPACE with that one grant added */
    struct strings hosts;       /* likewise with these [network] `allow` values */
    bool serves_git;            /* likewise with git's remotes; see git_transport.h */
    struct strings git_remotes; /* those, described for the user */
    struct strings readable;  /* further paths: clients' credentials, programs in other prefixes */
    struct strings writable;  /* further paths: clients' caches, git's refs, proved writes */
    struct strings variables; /* NAME=VALUE: clients' own secrets, to be given back */
    struct strings skipped_files; /* secret files that a search skips, hidden as a second defense */
    struct strings masked_files;  /* readable secret files, whose values are masked in the output */
    struct grants grants;         /* config lines that an approval adds for this run */
    bool is_monitored, monitors_reads; /* chosen when the command is about to run */
    /*
     * If not empty, each command of the text's execution plan runs under its entry here, and
     * `profile` only names the widest of them. See command_sandboxes.h.
     */
    struct {
        LIST_OF(struct command_sandbox);
    } commands;
};

struct command_sandbox {
    struct sandbox_spec spec;
    bool needs_reevaluation; /* an earlier command may have changed what its verdict rests on */
    bool waits_for_input;    /* it must not run beside a client that is still starting */
};

struct judged_subcommand {
    const struct subcommand *subcommand;
    struct finding finding;
};

struct verdict {
    struct finding finding;
    const struct subcommand
        *deciding_subcommand; /* what the finding is about; NULL for the whole text */
    struct {
        LIST_OF(struct judged_subcommand);
    } subcommands;
    struct sandbox_spec sandbox_spec;   /* if allowed; otherwise what an approval gives */
    struct sandbox_spec delegated_spec; /* what a pre hook's or the classifier's approval gives */
    bool may_delegate;          /* it is STAGE_UNPROVED, and `delegated_spec` can be had in full */
    struct strings suggestions; /* allow rules, such as "git commit" */
    struct grants grants;       /* with these and `suggestions`, the command is allowed */
    struct strings withheld;    /* names of clients' own variables that stay dropped */
    const struct effects *effects;
};

struct policy {
    struct config config; /* with the command line's options applied */
    struct path_policy path_policy;
    struct environment environment;
    bool is_from_hook; /* a host runs a rewritten command, perhaps inside its own sandbox */
    /* What this machine lacks for a profile, or NULL. Asked only when the answer matters. */
    const char *(*get_missing_feature)(enum sandbox_profile profile);
    /* Set by a caller that judges many texts and runs none, so that PATH is searched once. */
    struct program_memo *programs;
    struct git_risk_cache *git_risks; /* likewise, so that each repository is surveyed once */
    bool omits_suggestions;           /* the caller shows neither suggested rules nor grants */
};

struct request {
    const char *text; /* has a NUL at `length`, and perhaps before */
    size_t length;
    struct strings arguments;     /* $0, $1, ... */
    struct strings shell_options; /* for bash, before -c: -e, -u, -x, -o pipefail */
    bool is_script;               /* the cap on subcommands applies to each statement */
    bool runs_in_host_shell;      /* a host runs it: no sandbox, nothing stripped */
    bool is_embedded; /* in a build file: it may have placeholders, and any variable may be set */
    bool exits_on_error;      /* the caller of an embedded text runs it under `set -e` */
    bool requests_no_sandbox; /* --no-sandbox, which only the user grants */
    bool traces; /* --trace: reads are monitored, and every blocked access is reported */
};

/* Parses request->text and derives its effects. The mode and the rules have no influence. */
[[nodiscard]] const struct effects *analyze_command(const struct policy *policy,
                                                    const struct request *request);
/* Applies guards, rules and the mode. `effects` need not come from command text. */
[[nodiscard]] struct verdict *evaluate_effects(const struct policy *policy,
                                               const struct request *request,
                                               const struct effects *effects);

[[nodiscard]] static inline struct verdict *evaluate_command(const struct policy *policy,
                                                             const struct request *request)
{
    return evaluate_effects(policy, request, analyze_command(policy, request));
}

/*
 * The strictest guard, deny rule or ask rule on `subcommand`, without uncertainty guards and rules
 * on a program whose name is unknown. Its `rule` is NULL if there is none.
 */
[[nodiscard]] struct finding find_specific_restriction(const struct policy *policy,
                                                       const struct subcommand *subcommand);

/* Turns an ask into a deny, under `unattended = deny`. */
void finding_deny_unattended(struct finding *finding);

/* Whether one of `rules`, which deny or ask, matches an invocation of `effects`, or might. */
[[nodiscard]] bool matches_restriction(const struct policy *policy, const struct rules *rules,
                                       const struct effects *effects);

/* none, read-only or workspace */
const char *sandbox_name(enum sandbox_profile profile);
/* none, read-only, edits, query or workspace */
const char *get_profile_name(enum sandbox_profile profile);
/* An allow rule that admits arbitrary code, which `auto` sets aside. */
bool rule_is_too_broad(const struct rule *rule);
