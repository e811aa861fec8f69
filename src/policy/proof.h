#pragma once

/* Whether an effect may happen under a given sandbox, in the current mode. */

#include "policy/evaluate.h"

struct trial {
    const struct policy *policy;
    const struct request *request;
    const struct effects *effects;
    enum sandbox_profile profile;
    bool uses_rules;
    /* Each look at a repository's config costs system calls, so the last answer is kept. */
    struct {
        const struct git_repository *repository;
        int question;
        const char *risk;
    } asked;
};

struct gap {
    enum finding_id id; /* FINDING_NONE if there is none */
    const struct effect *effect;
    const char *reason; /* NULL for the effect's own description */
};

struct gap proof_check(struct trial *trial, const struct effect *effect);
/* The first gap in the subcommand. */
struct gap proof_check_all(struct trial *trial, const struct subcommand *subcommand);
struct finding gap_finding(const struct trial *trial, const struct gap *gap);
/* An allow rule for its program would close it. */
bool gap_is_vouchable(const struct gap *gap);
/* For a git effect: what confined code may have left for git to run, or NULL. */
const char *proof_planted_risk(struct trial *trial, const struct effect *effect);
