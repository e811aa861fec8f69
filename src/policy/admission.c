#include "policy/admission.h"

#include "base/buffer.h"
#include "policy/command_sandboxes.h"
#include "policy/grants.h"
#include "policy/guards.h"
#include "policy/remote_hosts.h"
#include "policy/rules.h"
#include "policy/suggestions.h"

enum { PROFILES_MAX = 6 };

struct profiles {
    enum sandbox_profile items[PROFILES_MAX];
    size_t count;
};

static const struct rule *first_allowing(const struct trial *trial,
                                         const struct subcommand *subcommand)
{
    const struct rule *rule = NULL;
    for (size_t i = 0; trial->uses_rules && !rule && i < subcommand->invocations.count; i++)
        rule = rules_allowing(trial->policy, subcommand->invocations.items[i]);
    return rule;
}

/* In the sandbox, an allowed `kill` or `curl` would reach only the workspace's own jobs. */
static bool has_allowed_outside_target(const struct trial *trial)
{
    LIST_EACH (subcommand, &trial->effects->subcommands)
        LIST_EACH (effect, &(*subcommand)->effects)
            if ((*effect)->containment >= CONTAINED_SIGNAL && trial->uses_rules &&
                rules_allowing(trial->policy, (*effect)->by))
                return true;
    return false;
}

/* The sandboxes to try, in order. SANDBOX_NONE is for allow rules, and for proof that needs no
 * help. */
static struct profiles profiles_for(const struct trial *trial)
{
    enum mode mode = trial->policy->config.mode;
    struct profiles profiles = {0};
    bool has_rule = false;
    LIST_EACH (subcommand, &trial->effects->subcommands)
        has_rule = has_rule || first_allowing(trial, *subcommand);
    if (trial->request->runs_in_host_shell ||
        (has_rule && (mode != MODE_AUTO || has_allowed_outside_target(trial))))
        profiles.items[profiles.count++] = SANDBOX_NONE;
    if (trial->request->runs_in_host_shell)
        return profiles;
    profiles.items[profiles.count++] = SANDBOX_READ_ONLY;
    if (mode >= MODE_ACCEPT_EDITS)
        profiles.items[profiles.count++] = SANDBOX_EDITS;
    if (mode == MODE_AUTO) {
        profiles.items[profiles.count++] = SANDBOX_QUERY;
        profiles.items[profiles.count++] = SANDBOX_WORKSPACE;
    }
    profiles.items[profiles.count++] = SANDBOX_NONE;
    return profiles;
}

static bool is_stopped(const struct judged_subcommand *judged)
{
    return judged->finding.stage != STAGE_ALLOWED;
}

/* The first subcommand that does not pass under the trial's profile, or NULL. */
static struct judged_subcommand *first_misfit(struct trial *trial, struct verdict *verdict)
{
    LIST_EACH (judged, &verdict->subcommands)
        if (!is_stopped(judged) && proof_check_all(trial, judged->subcommand).id)
            return judged;
    return NULL;
}

static struct finding allowed_finding(const struct trial *trial,
                                      const struct subcommand *subcommand)
{
    const struct rule *rule = first_allowing(trial, subcommand);
    if (rule)
        return rules_allowed_finding(rule);
    enum finding_id id = FINDING_READ_ONLY;
    LIST_EACH (each, &subcommand->effects) {
        const struct effect *effect = *each;
        bool is_path = effect->kind >= EFFECT_LIST && effect->kind <= EFFECT_REPO_READ;
        if (effect->kind == EFFECT_QUERY)
            return create_finding(FINDING_QUERY, NULL);
        if (effect->kind == EFFECT_RUN || effect->kind == EFFECT_HAZARD ||
            effect->kind == EFFECT_NETWORK || effect->kind == EFFECT_REPO_WRITE ||
            effect->kind == EFFECT_REPO_CONFIG || (is_path && !effect->path) ||
            (effect->containment && trial->profile == SANDBOX_WORKSPACE))
            return create_finding(FINDING_SANDBOXED, NULL);
        if ((effect->kind == EFFECT_WRITE || effect->kind == EFFECT_DELETE) &&
            effect->class.region != REGION_STREAM)
            id = FINDING_EDITS;
    }
    return create_finding(id, NULL);
}

static void suggest(struct trial *trial, struct verdict *verdict,
                    const struct subcommand *subcommand)
{
    LIST_EACH (effect, &subcommand->effects) {
        if (verdict->suggestions.count == SUGGESTIONS_MAX || trial->policy->omits_suggestions)
            return;
        struct gap gap = proof_check(trial, *effect);
        const struct invocation *invocation = (*effect)->by;
        /* A rule would open every host. */
        if (gap.id == FINDING_NETWORK && trial->profile == SANDBOX_WORKSPACE &&
            suggest_host_grants(trial->policy, invocation, &verdict->grants))
            continue;
        if (!gap.id || suggest_grant(trial->policy, &gap, verdict) || !gap_is_vouchable(&gap))
            continue;
        /* A rule for a runner covers what it starts. */
        while (invocation->wrapper && invocation->wrapper->runs_unknown &&
               invocation->wrapper->record && invocation->wrapper->record->reader == READER_NONE)
            invocation = invocation->wrapper;
        const char *rule = rules_allowing(trial->policy, invocation)
                               ? NULL
                               : rules_suggest(trial->policy, invocation);
        if (rule)
            strings_add_once(&verdict->suggestions, rule);
    }
}

/* The sandbox in whose terms a refusal is explained. */
static enum sandbox_profile widest(const struct trial *trial)
{
    enum mode mode = trial->policy->config.mode;
    return mode == MODE_AUTO && !trial->request->runs_in_host_shell ? SANDBOX_WORKSPACE
                                                                    : SANDBOX_NONE;
}

static struct gap find_deciding_gap(struct trial *trial, const struct subcommand *subcommand)
{
    trial->profile = widest(trial);
    struct gap gap = proof_check_all(trial, subcommand);
    if (trial->profile != SANDBOX_WORKSPACE || !gap.id || gap.effect->kind != EFFECT_QUERY)
        return gap;
    /* A query may use the network in `auto`, so the cause is what the query profile refuses. */
    trial->profile = SANDBOX_QUERY;
    struct gap query_gap = proof_check_all(trial, subcommand);
    trial->profile = SANDBOX_WORKSPACE;
    return query_gap.id == FINDING_GIT_CONFIG ? query_gap : gap;
}

/* Judges each subcommand as if it stood alone. True if one of them does not pass even so. */
static bool explain_alone(struct trial *trial, struct verdict *verdict,
                          const struct profiles *profiles)
{
    bool any = false, rule_could_help = true;
    LIST_EACH (judged, &verdict->subcommands)
        rule_could_help &= !is_stopped(judged);
    LIST_EACH (judged, &verdict->subcommands) {
        bool passes = false;
        for (size_t i = 0; !is_stopped(judged) && !passes && i < profiles->count; i++) {
            trial->profile = profiles->items[i];
            passes = !proof_check_all(trial, judged->subcommand).id;
        }
        if (passes)
            judged->finding = allowed_finding(trial, judged->subcommand);
        if (passes || is_stopped(judged))
            continue;
        struct gap gap = find_deciding_gap(trial, judged->subcommand);
        judged->finding = gap_finding(trial, &gap);
        if (rule_could_help)
            suggest(trial, verdict, judged->subcommand);
        any = true;
    }
    return any;
}

static void explain(struct trial *trial, struct verdict *verdict, const struct profiles *profiles,
                    enum finding_id obstacle_id, const char *obstacle)
{
    if (explain_alone(trial, verdict, profiles))
        return;
    trial->profile = obstacle ? SANDBOX_NONE : widest(trial);
    struct judged_subcommand *misfit = first_misfit(trial, verdict);
    misfit = misfit ? misfit : verdict->subcommands.items;
    if (is_stopped(misfit))
        return;
    struct gap gap = proof_check_all(trial, misfit->subcommand);
    const char *what = gap.reason ? gap.reason : gap.id ? effect_describe(gap.effect) : "runs";
    misfit->finding = create_finding(
        obstacle ? obstacle_id : FINDING_MIXED,
        text_format("%s, %s", what,
                    obstacle ? obstacle
                             : "and no one sandbox fits both that and the rest of the line"));
    LIST_EACH (judged, &verdict->subcommands)
        suggest(trial, verdict, judged->subcommand);
}

/* Why a profile that fits every effect cannot be used. */
struct obstacle {
    enum finding_id id;
    const char *reason;
};

static bool select_profile(struct trial *trial, struct verdict *verdict,
                           const struct profiles *profiles, struct obstacle *obstacle)
{
    for (size_t i = 0; i < profiles->count; i++) {
        enum sandbox_profile profile = trial->profile = profiles->items[i];
        if (first_misfit(trial, verdict))
            continue;
        const char *lack =
            profile == SANDBOX_NONE ? NULL : trial->policy->get_missing_feature(profile);
        verdict->sandbox_spec = grants_for(trial->policy, verdict, profile);
        if (lack) {
            obstacle->id = FINDING_NO_SANDBOX_HERE;
            obstacle->reason =
                text_concat("and the sandbox for that is not to be had here: ", lack);
        } else if (profile == SANDBOX_QUERY && verdict->withheld.count) {
            obstacle->id = FINDING_ENVIRONMENT;
            obstacle->reason = "and something on the line could print the client's token";
        } else {
            return true;
        }
    }
    return false;
}

static bool select_command_sandbox(struct trial *trial, struct verdict *part,
                                   bool prefers_workspace)
{
    struct profiles profiles = profiles_for(trial), workspace = {{SANDBOX_WORKSPACE}, 1};
    return (prefers_workspace && select_profile(trial, part, &workspace, &(struct obstacle){})) ||
           select_profile(trial, part, &profiles, &(struct obstacle){});
}

static bool admit(struct trial *trial, struct verdict *verdict)
{
    struct profiles profiles = profiles_for(trial);
    struct obstacle obstacle = {};
    if (select_profile(trial, verdict, &profiles, &obstacle))
        return true;
    if (assign_command_sandboxes(trial, verdict, select_command_sandbox, &verdict->sandbox_spec)) {
        verdict->withheld.count = 0;
        return true;
    }
    explain(trial, verdict, &profiles, obstacle.id, obstacle.reason);
    return false;
}

/* A command that asks gets no sandbox here; narrow_admitted_sandbox finds it one afterwards. */
static bool select_approved_sandbox(struct trial *trial, struct verdict *part,
                                    bool prefers_workspace)
{
    bool asks = false;
    LIST_EACH (judged, &part->subcommands)
        asks |= is_stopped(judged);
    if (asks || !select_command_sandbox(trial, part, prefers_workspace))
        part->sandbox_spec = grants_for(trial->policy, part, SANDBOX_NONE);
    return true;
}

void separate_approved_commands(const struct policy *policy, const struct request *request,
                                struct verdict *verdict)
{
    struct trial trial = {policy, request, verdict->effects,
                          .uses_rules = policy->config.rules.count};
    if (assign_command_sandboxes(&trial, verdict, select_approved_sandbox, &verdict->sandbox_spec))
        verdict->withheld.count = 0;
}

void admission_decide(const struct policy *policy, const struct request *request,
                      struct verdict *verdict)
{
    const struct config *config = &policy->config;
    struct trial trial = {policy, request, verdict->effects,
                          .uses_rules = config->mode != MODE_PLAN && config->rules.count};
    bool is_bypassed = config->mode == MODE_BYPASS;
    if (is_bypassed || admit(&trial, verdict)) {
        LIST_EACH (judged, &verdict->subcommands)
            if (!is_stopped(judged))
                judged->finding = is_bypassed ? create_finding(FINDING_BYPASS, NULL)
                                              : allowed_finding(&trial, judged->subcommand);
    } else if (config->hooks.pre.count || config->classifier.provider ||
               config->classifier.program.count) {
        grants_for_delegate(&trial, verdict);
    }
}
