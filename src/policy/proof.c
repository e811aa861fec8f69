#include "policy/proof.h"

#include "base/path.h"
#include "git/repository.h"
#include "policy/git_needs.h"
#include "policy/grants.h"
#include "policy/guards.h"
#include "policy/remote_hosts.h"
#include "policy/rules.h"
#include "policy/secret_grants.h"

static bool is_vouched(const struct trial *trial, const struct effect *effect)
{
    return trial->uses_rules && effect->by && rules_allowing(trial->policy, effect->by);
}

static bool must_leave_sandbox(const struct trial *trial, const struct invocation *invocation)
{
    for (; invocation; invocation = invocation->wrapper)
        if (invocation_has(invocation, EFFECT_QUERY, EFFECT_SERVE) ||
            rules_exclude_from_sandbox(trial->policy, invocation))
            return true;
    return false;
}

static enum finding_id check_run(const struct trial *trial, const struct effect *effect)
{
    const struct policy *policy = trial->policy;
    if (trial->profile == SANDBOX_WORKSPACE) {
        if (effect->by && rules_exclude_from_sandbox(policy, effect->by))
            return FINDING_UNKNOWN_CODE;
        return effect->path && effect->class.region == REGION_OUTSIDE ? FINDING_OUTSIDE_READ
                                                                      : FINDING_NONE;
    }
    if (trial->profile != SANDBOX_NONE || !is_vouched(trial, effect))
        return FINDING_UNKNOWN_CODE;
    /* The rule is for the program where the caller stands, not wherever a cd may lead. */
    if (!effect->path)
        return FINDING_UNKNOWN_PATH;
    if (effect->class.region == REGION_OUTSIDE && !text_same(effect->path, policy->path_policy.cwd))
        return FINDING_OUTSIDE_READ;
    /* In `auto`, a rule takes code out of the sandbox only if it cannot work inside. */
    return policy->config.mode != MODE_AUTO || must_leave_sandbox(trial, effect->by)
               ? FINDING_NONE
               : FINDING_UNKNOWN_CODE;
}

static enum finding_id check_read(const struct trial *trial, const struct effect *effect)
{
    if (!effect->path)
        return trial->profile == SANDBOX_WORKSPACE ? FINDING_NONE : FINDING_UNKNOWN_PATH;
    enum region region = effect->class.region;
    bool is_own_state = effect->class.sensitivity == SENSITIVITY_OWN &&
                        path_within(trial->policy->path_policy.state, effect->path);
    if (effect->kind == EFFECT_LIST && is_device_region(region))
        return FINDING_NONE;
    return region >= REGION_STREAM && !is_own_state ? FINDING_NONE : FINDING_OUTSIDE_READ;
}

static enum finding_id check_change(const struct trial *trial, const struct effect *effect)
{
    enum region region = effect->class.region;
    bool is_held = trial->profile == SANDBOX_WORKSPACE;
    if (!effect->path)
        return is_held ? FINDING_NONE : FINDING_UNKNOWN_PATH;
    if (region == REGION_STREAM && effect->kind == EFFECT_WRITE)
        return FINDING_NONE;
    if (region < REGION_WRITABLE)
        return FINDING_OUTSIDE_WRITE;
    if (trial->profile == SANDBOX_READ_ONLY)
        return FINDING_WRITE;
    if (is_vouched(trial, effect))
        return FINDING_NONE;
    if (trial->policy->config.mode < MODE_ACCEPT_EDITS)
        return FINDING_WRITE;
    if (effect->kind == EFFECT_DELETE && effect->recursive && region != REGION_TEMP &&
        !effect->rebuildable)
        return FINDING_RECURSIVE_DELETE;
    /* Files of any name may arrive, and only the workspace sandbox keeps them out of .git. */
    bool is_unbounded =
        effect->kind == EFFECT_WRITE && effect->recursive && effect->relinks &&
        (region != REGION_TEMP || is_root_path(&trial->policy->path_policy, effect->path));
    return is_unbounded && !is_held ? FINDING_WRITE : FINDING_NONE;
}

static bool is_same_repository(const struct git_repository *a, const struct git_repository *b)
{
    return a && text_same(a->git_dir, b->git_dir) && text_same(a->work_tree, b->work_tree) &&
           text_same(a->common_dir, b->common_dir) && a->looks_bare == b->looks_bare &&
           a->is_damaged == b->is_damaged;
}

static const char *repository_risk(struct trial *trial, const struct effect *effect,
                                   bool only_planted)
{
    const struct git_repository *repository = effect->repository;
    if (effect->repository_unsettled)
        return "an earlier command may change what git finds there";
    if (!repository)
        return NULL;
    enum git_use use = effect->kind != EFFECT_REPO_READ                           ? GIT_USE_WRITE
                       : invocation_has(effect->by, EFFECT_QUERY, EFFECT_NETWORK) ? GIT_USE_FETCH
                                                                                  : GIT_USE_READ;
    only_planted &= use != GIT_USE_READ && trial->policy->path_policy.workspace;
    int question = 1 + 2 * (int)use + only_planted;
    if (!is_same_repository(trial->asked.repository, repository) ||
        trial->asked.question != question) {
        trial->asked.repository = repository;
        trial->asked.question = question;
        const struct path_policy *paths = &trial->policy->path_policy;
        const char *workspace =
            only_planted ? get_workspace_root(paths, effect->path) ?: paths->workspace : NULL;
        trial->asked.risk =
            get_cached_git_risk(trial->policy->git_risks, repository, workspace, use);
    }
    return trial->asked.risk;
}

const char *proof_planted_risk(struct trial *trial, const struct effect *effect)
{
    return effect->path ? repository_risk(trial, effect, true)
                        : "its repository cannot be resolved";
}

/* A command that the sandbox would break asks, and does not run unconfined instead. */
static const char *find_sandbox_obstacle(const struct trial *trial, const struct effect *effect)
{
    const struct policy *policy = trial->policy;
    bool is_candidate = trial->profile == SANDBOX_WORKSPACE || effect->kind == EFFECT_REPO_READ;
    const char *obstacle = is_candidate && !trial->request->runs_in_host_shell
                               ? find_git_obstacle(policy, effect, trial->profile)
                               : NULL;
    return obstacle && !policy->get_missing_feature(SANDBOX_READ_ONLY) ? obstacle : NULL;
}

static struct gap check_repository(struct trial *trial, const struct effect *effect)
{
    bool reads = effect->kind == EFFECT_REPO_READ, is_held = trial->profile == SANDBOX_WORKSPACE;
    enum region region = effect->class.region;
    bool changes_guarded_key =
        effect->kind == EFFECT_REPO_CONFIG && !changes_only_harmless_keys(effect->by);
    if (!effect->path)
        return (struct gap){.id = is_held && !changes_guarded_key ? FINDING_NONE
                                                                  : FINDING_UNKNOWN_PATH};
    bool fetches = invocation_has(effect->by, EFFECT_QUERY, EFFECT_NETWORK);
    if (region < (reads && !fetches ? REGION_SYSTEM : REGION_WRITABLE))
        return (struct gap){.id = reads && !fetches ? FINDING_OUTSIDE_READ : FINDING_OUTSIDE_WRITE};
    if (effect->repository && effect->repository->looks_bare)
        return (struct gap){FINDING_GIT_CONFIG,
                            .reason = "runs git in a directory that looks like a bare repository, "
                                      "whose config could start a program"};
    /* In the sandbox, git cannot see a repository of which the workspace is only a part. */
    if (is_held && effect->repository &&
        get_path_region(&trial->policy->path_policy, effect->repository->work_tree) <
            (reads ? REGION_SYSTEM : REGION_WRITABLE))
        return (struct gap){
            FINDING_OUTSIDE_WRITE,
            .reason =
                text_format("uses the git repository at %s, which reaches outside the workspace",
                            effect->repository->work_tree)};
    bool vouched = trial->profile == SANDBOX_NONE && is_vouched(trial, effect);
    const char *obstacle = vouched ? NULL : find_sandbox_obstacle(trial, effect);
    if (obstacle)
        return (struct gap){FINDING_GIT_CONFIG, .reason = obstacle};
    /* The sandbox lets .git/config change only in keys that name no program, path or URL. */
    if (is_held)
        return (struct gap){.id = changes_guarded_key && region != REGION_TEMP ? FINDING_GIT_WRITE
                                                                               : FINDING_NONE};
    if (!reads && !vouched)
        return (struct gap){.id = FINDING_GIT_WRITE};
    const char *risk =
        trial->profile == SANDBOX_READ_ONLY ? NULL : repository_risk(trial, effect, vouched);
    return (struct gap){
        risk ? FINDING_GIT_CONFIG : FINDING_NONE,
        .reason = risk ? text_concat("runs git where it could start a program: ", risk) : NULL};
}

static bool is_contained(const struct trial *trial, const struct effect *effect)
{
    if (!effect->containment || trial->profile != SANDBOX_WORKSPACE ||
        rules_exclude_from_sandbox(trial->policy, effect->by))
        return false;
    LIST_EACH (port, &trial->policy->config.sandbox.ports)
        if (!effect->port || *port == effect->port)
            return true;
    return effect->containment != CONTAINED_SERVICE;
}

/* One that would fail without the user's credentials asks, rather than run without them. */
static bool is_contained_download(const struct trial *trial, const struct invocation *invocation)
{
    const struct policy *policy = trial->policy;
    if (trial->profile != SANDBOX_WORKSPACE)
        return false;
    return is_allowed_download(policy, invocation)
               ? !(needs_git_credentials(policy, invocation) &&
                   exposes_credentials(policy, trial->effects))
               : is_plain_pull(policy, trial->effects, invocation);
}

static enum finding_id check_effect(const struct trial *trial, const struct effect *effect)
{
    if (is_contained(trial, effect))
        return FINDING_NONE;
    bool is_free = trial->profile == SANDBOX_NONE;
    if (is_grantable_secret_use(trial->policy, trial->request, effect))
        return trial->profile == SANDBOX_WORKSPACE &&
                       matches_allow_secret(trial->policy, effect->path)
                   ? FINDING_NONE
                   : FINDING_SECRET_READ;
    switch (effect->kind) {
    case EFFECT_RUN:
        return check_run(trial, effect);
    case EFFECT_LIST:
    case EFFECT_READ:
        return check_read(trial, effect);
    case EFFECT_WRITE:
    case EFFECT_DELETE:
        return check_change(trial, effect);
    case EFFECT_MENTION:
        return FINDING_OUTSIDE_READ;
    case EFFECT_QUERY:
    case EFFECT_NETWORK:
        if (effect->kind == EFFECT_QUERY && trial->profile == SANDBOX_QUERY)
            return FINDING_NONE;
        if (is_contained_download(trial, effect->by))
            return FINDING_NONE;
        return is_free && is_vouched(trial, effect) ? FINDING_NONE : FINDING_NETWORK;
    case EFFECT_SYSTEM:
    case EFFECT_SERVE:
        return is_free && is_vouched(trial, effect) ? FINDING_NONE : FINDING_SYSTEM;
    case EFFECT_INSPECT:
        return is_free ? FINDING_NONE : FINDING_SYSTEM;
    case EFFECT_HAZARD:
        return trial->profile == SANDBOX_WORKSPACE ? FINDING_NONE
                                                   : get_hazard_finding_id(effect->hazard);
    case EFFECT_ENVIRONMENT:
        return trial->request->runs_in_host_shell ? FINDING_ENVIRONMENT : FINDING_NONE;
    default:
        return FINDING_UNKNOWN_CODE;
    }
}

struct gap proof_check(struct trial *trial, const struct effect *effect)
{
    struct gap gap = effect_is_of_git(effect) ? check_repository(trial, effect)
                                              : (struct gap){.id = check_effect(trial, effect)};
    gap.effect = effect;
    return gap;
}

bool gap_is_vouchable(const struct gap *gap)
{
    return gap->effect && gap->effect->by &&
           (gap->id == FINDING_UNKNOWN_CODE || gap->id == FINDING_WRITE ||
            gap->id == FINDING_RECURSIVE_DELETE || gap->id == FINDING_GIT_WRITE ||
            gap->id == FINDING_NETWORK || gap->id == FINDING_SYSTEM);
}

/* Of several gaps, a guard says the most, and then one that no rule would close. */
static int rank_gap(const struct gap *gap)
{
    if (gap->id == FINDING_SECRET_READ)
        return 4;
    return !gap->id ? 0 : !gap_is_vouchable(gap) ? 3 : gap->id == FINDING_NETWORK ? 2 : 1;
}

struct gap proof_check_all(struct trial *trial, const struct subcommand *subcommand)
{
    struct gap highest = {};
    LIST_EACH (effect, &subcommand->effects) {
        if (rank_gap(&highest) >= 3 && (*effect)->class.sensitivity != SENSITIVITY_SECRET)
            continue;
        struct gap gap = proof_check(trial, *effect);
        if (rank_gap(&gap) > rank_gap(&highest))
            highest = gap;
    }
    return highest;
}

static const char *advice_for(const struct trial *trial, const struct gap *gap)
{
    const struct effect *effect = gap->effect;
    enum mode mode = trial->policy->config.mode;
    if (effect->after_failed_cd && effect->path)
        return "join the cd and this command with &&";
    if (gap->id == FINDING_NETWORK)
        return get_download_advice(trial->policy, effect->by);
    if (gap->id == FINDING_WRITE && mode == MODE_DEFAULT && !effect->recursive)
        return "a person can choose the mode accept-edits, which allows writes like this";
    return NULL;
}

struct finding gap_finding(const struct trial *trial, const struct gap *gap)
{
    const struct effect *effect = gap->effect;
    const char *reason = gap->reason ? gap->reason : effect_describe(effect);
    if (effect->kind == EFFECT_RUN && gap->id == FINDING_OUTSIDE_READ)
        reason = text_format("runs code in %s (outside)", effect->path);
    struct finding finding = create_finding(gap->id, reason);
    const char *advice = advice_for(trial, gap);
    finding.advice = advice ? advice : finding.advice;
    return finding;
}
