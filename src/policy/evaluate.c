#include "policy/evaluate.h"

#include "policy/admission.h"
#include "policy/analyze.h"
#include "policy/approved_sandbox.h"
#include "policy/grants.h"
#include "policy/guards.h"
#include "policy/remote_hosts.h"
#include "policy/rules.h"
#include "policy/secret_grants.h"
#include "policy/suggestions.h"

enum { SUBCOMMANDS_MAX = 50 };

static const struct finding UNDECIDED = {.decision = DECISION_ASK, .stage = STAGE_ALLOWED};

static void keep_stricter(struct finding *finding, struct finding other)
{
    if (other.rule && (other.stage < finding->stage || !finding->rule))
        *finding = other;
}

/* Steps 2 to 5: guards, and deny and ask rules. */
static struct finding restrictions_on(const struct policy *policy, const struct request *request,
                                      const struct subcommand *subcommand, bool skips_uncertainty)
{
    struct finding strictest = UNDECIDED, finding;
    LIST_EACH (effect, &subcommand->effects)
        if (guard_find(&policy->path_policy, *effect, &finding) &&
            !(skips_uncertainty && is_uncertainty_guard(finding.id)) &&
            !is_grantable_secret_use(policy, request, *effect))
            keep_stricter(&strictest, finding);
    LIST_EACH (invocation, &subcommand->invocations)
        if (find_denied_host(policy, *invocation, &finding) ||
            ((!skips_uncertainty || value_is_known((*invocation)->words.items)) &&
             rules_restrict(policy, *invocation, &finding)))
            keep_stricter(&strictest, finding);
    return strictest;
}

struct finding find_specific_restriction(const struct policy *policy,
                                         const struct subcommand *subcommand)
{
    return restrictions_on(policy, &(struct request){.text = ""}, subcommand, true);
}

static void apply_cap(const struct request *request, struct verdict *verdict)
{
    const struct effects *effects = verdict->effects;
    size_t count = request->is_script ? effects->largest_statement : effects->subcommands.count;
    if (count <= SUBCOMMANDS_MAX)
        return;
    const struct subcommand *at =
        request->is_script ? effects->largest_at : effects->subcommands.items[SUBCOMMANDS_MAX];
    const char *reason = text_format("is among %zu subcommands, more than the %d that we vouch for",
                                     count, SUBCOMMANDS_MAX);
    LIST_EACH (judged, &verdict->subcommands)
        if (judged->subcommand == at)
            keep_stricter(&judged->finding, create_finding(FINDING_TOO_MANY, reason));
}

static void deny_because(struct finding *finding, const char *why)
{
    finding->decision = DECISION_DENY;
    finding->stage = STAGE_MODE;
    finding->reason = text_concat(finding->reason, why);
}

void finding_deny_unattended(struct finding *finding)
{
    deny_because(finding, "; nobody is there to approve it");
}

/* Where nobody may be asked, an ask is a deny. */
static void close_unanswerable(const struct config *config, bool may_delegate,
                               struct finding *finding)
{
    if (finding->decision != DECISION_ASK)
        return;
    if (config->mode == MODE_PLAN)
        deny_because(finding, "; plan mode allows only what is proved to be read-only");
    else if (config->approval.unattended_denies &&
             !(may_delegate && finding->stage == STAGE_UNPROVED))
        finding_deny_unattended(finding);
}

/* Among allowed subcommands, the one that needed the most says best why the line is allowed. */
static bool outranks(const struct finding *finding, const struct finding *other)
{
    if (!other->rule || finding->stage != other->stage)
        return !other->rule || finding->stage < other->stage;
    return finding->stage == STAGE_ALLOWED &&
           (other->id == FINDING_READ_ONLY || other->id == FINDING_EDITS) &&
           finding->id != FINDING_READ_ONLY;
}

static void conclude(const struct policy *policy, struct verdict *verdict)
{
    LIST_EACH (judged, &verdict->subcommands) {
        if (outranks(&judged->finding, &verdict->finding)) {
            verdict->finding = judged->finding;
            verdict->deciding_subcommand = judged->subcommand;
        }
        close_unanswerable(&policy->config, verdict->may_delegate, &judged->finding);
    }
    if (!verdict->finding.rule)
        verdict->finding = create_finding(FINDING_READ_ONLY, "runs nothing");
    verdict->may_delegate &=
        verdict->finding.stage == STAGE_UNPROVED && policy->config.mode != MODE_PLAN;
    if (!accepts_suggestions(&verdict->finding) || policy->config.mode == MODE_PLAN)
        verdict->suggestions.count = verdict->grants.count = 0;
    close_unanswerable(&policy->config, verdict->may_delegate, &verdict->finding);
    if (verdict->finding.decision != DECISION_ALLOW || policy->config.mode == MODE_BYPASS)
        verdict->sandbox_spec = grants_for(policy, verdict, SANDBOX_NONE);
}

static struct verdict create_verdict(struct finding finding)
{
    return (struct verdict){
        .finding = finding, .sandbox_spec.profile = SANDBOX_NONE, .effects = NEW(struct effects)};
}

struct evaluation {
    const struct policy *policy;
    const struct request *request;
    struct verdict *verdict;
};

static void evaluate_subcommands(void *data)
{
    const struct evaluation *evaluation = data;
    const struct policy *policy = evaluation->policy;
    const struct request *request = evaluation->request;
    struct verdict *verdict = evaluation->verdict;
    const struct effects *effects = verdict->effects;
    LIST_RESERVE(&verdict->subcommands, effects->subcommands.count);
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_ADD(&verdict->subcommands,
                 {*subcommand, restrictions_on(policy, request, *subcommand, false)});
    apply_cap(request, verdict);
    if (policy->config.mode == MODE_STRICT) {
        keep_stricter(&verdict->finding, strict_decide(policy, request, verdict));
    } else {
        if (request->requests_no_sandbox)
            verdict->finding = create_finding(FINDING_NO_SANDBOX, NULL);
        admission_decide(policy, request, verdict);
    }
    conclude(policy, verdict);
    narrow_admitted_sandbox(policy, request, verdict);
}

static struct verdict *evaluate_once(const struct policy *policy, const struct request *request,
                                     const struct effects *effects)
{
    struct verdict *verdict = NEW(struct verdict);
    if (effects->error) {
        *verdict = create_verdict(describe_analysis_error(effects));
        return verdict;
    }
    *verdict = (struct verdict){
        .finding = UNDECIDED, .sandbox_spec.profile = SANDBOX_NONE, .effects = effects};
    size_t available_size = MEMORY_MAX - effects->memory_size;
    if (!arena_run_bounded(&available_size, evaluate_subcommands,
                           &(struct evaluation){policy, request, verdict}))
        *verdict = create_verdict(
            describe_analysis_error(&(struct effects){.error = ANALYSIS_OUT_OF_MEMORY}));
    return verdict;
}

struct verdict *evaluate_effects(const struct policy *policy, const struct request *request,
                                 const struct effects *effects)
{
    struct verdict *verdict = evaluate_once(policy, request, effects);
    const struct verdict *allowed = complete_suggestions(policy, request, verdict, evaluate_once);
    /* A yes for one run then has the grants that `always` would store, if they change nothing. */
    bool creates_directory = false;
    LIST_EACH (grant, &verdict->grants)
        creates_directory |= creates_granted_directory(grant);
    if (allowed && verdict->grants.count && !creates_directory) {
        verdict->sandbox_spec = allowed->sandbox_spec;
        verdict->sandbox_spec.grants = verdict->grants;
    }
    return verdict;
}

const char *get_profile_name(enum sandbox_profile profile)
{
    static const char names[][10] = {
        [SANDBOX_READ_ONLY] = "read-only", [SANDBOX_EDITS] = "edits", [SANDBOX_QUERY] = "query",
        [SANDBOX_WORKSPACE] = "workspace", [SANDBOX_NONE] = "none",
    };
    return names[profile];
}

bool matches_restriction(const struct policy *policy, const struct rules *rules,
                         const struct effects *effects)
{
    if (!rules->count)
        return false;
    struct policy restricted = *policy;
    restricted.config.rules = *rules;
    struct finding finding;
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (invocation, &(*subcommand)->invocations)
            if (rules_restrict(&restricted, *invocation, &finding))
                return true;
    return false;
}

const char *sandbox_name(enum sandbox_profile profile)
{
    if (profile == SANDBOX_NONE)
        return "none";
    return profile == SANDBOX_EDITS || profile == SANDBOX_WORKSPACE ? "workspace" : "read-only";
}
