#include "policy/suggestions.h"

#include "base/file.h"
#include "base/path.h"
#include "git/repository.h"
#include "policy/narrowest_grant.h"

constexpr int ROUNDS_MAX = 3;
/* A grant changes the class of paths, so the analysis is repeated. That must stay cheap. */
constexpr size_t REANALYSIS_MEMORY_MAX = 16 << 20;

/* A `*` stands for the part of a path that is not known. */
static const char *get_known_directory(const char *path)
{
    const char *wildcard = strchr(path, '*');
    return wildcard ? path_parent(text_copy(path, (size_t)(wildcard - path) + 1)) : path;
}

static struct blocked_access describe_gap(const struct gap *gap)
{
    const struct effect *effect = gap->effect;
    const char *path = get_known_directory(effect->path);
    bool is_directory = effect_is_of_git(effect) || effect->kind == EFFECT_RUN ||
                        effect->kind == EFFECT_LIST || effect->recursive || path != effect->path;
    if (effect->repository && effect->repository->work_tree)
        path = effect->repository->work_tree;
    enum blocked_kind kind = gap->id == FINDING_SECRET_READ    ? BLOCKED_SECRET_READ
                             : gap->id == FINDING_OUTSIDE_READ ? BLOCKED_READ
                             : effect->kind == EFFECT_DELETE   ? BLOCKED_REMOVAL
                                                               : BLOCKED_WRITE;
    return (struct blocked_access){kind, path, .is_directory = is_directory && !file_exists(path)};
}

static bool find_path_grant(const struct policy *policy, const struct gap *gap, struct grant *grant)
{
    bool is_path_gap = gap->id == FINDING_OUTSIDE_READ || gap->id == FINDING_OUTSIDE_WRITE ||
                       gap->id == FINDING_SECRET_READ;
    if (!is_path_gap || !gap->effect->path || gap->effect->after_failed_cd)
        return false;
    struct blocked_access access = describe_gap(gap);
    /* A word that starts with a slash is often a pattern or a route, and no path at all. */
    if (!file_exists(text_copy(access.target, 1 + strcspn(access.target + 1, "/"))))
        return false;
    /* Code that runs in a directory, as a build or a test does, usually writes there. */
    struct blocked_access write = {BLOCKED_WRITE, .target = access.target};
    struct strings no_secrets = {};
    bool is_found = (gap->effect->kind == EFFECT_RUN && file_exists(access.target) &&
                     find_narrowest_grant(policy, SANDBOX_WORKSPACE, &no_secrets, &write, grant)) ||
                    find_narrowest_grant(policy, SANDBOX_WORKSPACE, &no_secrets, &access, grant);
    /* The sandbox would create the directory first, so that mkdir fails and mv moves into it. */
    struct grant on_target;
    return is_found && !(create_grant("paths", policy->path_policy.workspace, "write",
                                      text_concat(access.target, "/"), &on_target) &&
                         text_equal(on_target.value, grant->value));
}

static bool find_port_grant(const struct policy *policy, const struct gap *gap, struct grant *grant)
{
    const struct effect *effect = gap->effect;
    return gap->id && policy->config.mode == MODE_AUTO &&
           effect->containment == CONTAINED_SERVICE && effect->port &&
           create_grant("sandbox", policy->path_policy.workspace, "ports",
                        text_format("%u", effect->port), grant);
}

bool suggest_grant(const struct policy *policy, const struct gap *gap, struct verdict *verdict)
{
    struct grant grant;
    if (verdict->grants.count == SUGGESTIONS_MAX ||
        (!find_path_grant(policy, gap, &grant) && !find_port_grant(policy, gap, &grant)))
        return false;
    add_grant_once(&verdict->grants, grant);
    return true;
}

struct policy *extend_policy(const struct policy *policy, const char *origin,
                             const struct strings *rules, const struct grants *grants)
{
    struct policy *extended = NEW(struct policy);
    *extended = *policy;
    struct config *config = &extended->config;
    config->rules = (struct rules){};
    LIST_EACH (rule, &policy->config.rules)
        LIST_ADD(&config->rules, *rule);
    LIST_EACH (text, rules) {
        struct rule rule = {.kind = RULE_ALLOW, .text = *text, .file = origin};
        if (!text_is_visible(*text) || config_split_rule(*text, nullptr, &rule.words))
            return nullptr;
        LIST_ADD(&config->rules, rule);
    }
    if (!grants->count)
        return extended;
    struct path_policy *paths = &extended->path_policy;
    config->paths.read = copy_strings(&config->paths.read);
    config->paths.write = copy_strings(&config->paths.write);
    config->paths.linked = (struct strings){};
    /* The next addition then copies the list, and leaves the original's spare room alone. */
    config->network.allow.capacity = config->network.allow.count;
    struct strings lines = format_grants(grants);
    struct config_sources sources = {.home = paths->home, .workspace = paths->workspace};
    if (apply_config_text(config, &sources, origin, strings_join(&lines, "\n")).count)
        return nullptr;
    /* A grant names a resolved path, so a link on the way has appeared since. */
    if (config->paths.linked.count)
        return nullptr;
    paths->readable = config->paths.read;
    paths->writable = config->paths.write;
    /* Both depend on which directories are writable. */
    extended->programs = nullptr;
    extended->git_risks = nullptr;
    return extended;
}

/* Returns whether `retrial` had anything new. */
static bool merge_suggestions(struct verdict *verdict, const struct verdict *retrial)
{
    size_t count = verdict->suggestions.count + verdict->grants.count;
    LIST_EACH (rule, &retrial->suggestions)
        strings_add_once(&verdict->suggestions, *rule);
    LIST_EACH (grant, &retrial->grants)
        add_grant_once(&verdict->grants, *grant);
    return verdict->suggestions.count + verdict->grants.count > count &&
           verdict->suggestions.count <= SUGGESTIONS_MAX &&
           verdict->grants.count <= SUGGESTIONS_MAX;
}

/* For effects that come from a file tool, which has no text to analyze again. */
static const struct effects *reclassify_effects(const struct path_policy *paths,
                                                const struct effects *original)
{
    struct effects *effects = NEW(struct effects);
    LIST_EACH (subcommand, &original->subcommands) {
        struct subcommand *copy = NEW(struct subcommand);
        *copy = (struct subcommand){.text = (*subcommand)->text};
        LIST_EACH (each, &(*subcommand)->effects) {
            struct effect *effect = NEW(struct effect);
            *effect = **each;
            if (effect->path)
                effect->class.region = get_path_region(paths, effect->path);
            LIST_ADD(&copy->effects, effect);
        }
        LIST_ADD(&effects->subcommands, copy);
    }
    return effects;
}

static const struct effects *update_effects(const struct policy *extended,
                                            const struct request *request,
                                            const struct verdict *verdict)
{
    if (!verdict->grants.count)
        return verdict->effects;
    if (!verdict->effects->is_from_text)
        return reclassify_effects(&extended->path_policy, verdict->effects);
    return verdict->effects->memory_size <= REANALYSIS_MEMORY_MAX
               ? analyze_command(extended, request)
               : nullptr;
}

/* `write` includes `read`. */
static void remove_redundant_grants(struct grants *grants)
{
    struct grants kept = {};
    LIST_EACH (grant, grants) {
        bool is_covered = false;
        LIST_EACH (other, grants)
            is_covered |= text_equal(grant->key, "read") && text_equal(other->key, "write") &&
                          text_equal(grant->value, other->value);
        if (!is_covered)
            LIST_ADD(&kept, *grant);
    }
    *grants = kept;
}

const struct verdict *complete_suggestions(const struct policy *policy,
                                           const struct request *request, struct verdict *verdict,
                                           evaluate_function *evaluate)
{
    if (!verdict->suggestions.count && !verdict->grants.count)
        return nullptr;
    for (int round = 0; round < ROUNDS_MAX; round++) {
        remove_redundant_grants(&verdict->grants);
        const struct policy *extended =
            extend_policy(policy, "suggestion", &verdict->suggestions, &verdict->grants);
        const struct effects *effects =
            extended ? update_effects(extended, request, verdict) : nullptr;
        if (!effects)
            break;
        const struct verdict *retrial = evaluate(extended, request, effects);
        if (retrial->finding.decision == DECISION_ALLOW)
            return retrial;
        if (!merge_suggestions(verdict, retrial))
            break;
    }
    verdict->suggestions = (struct strings){};
    verdict->grants = (struct grants){};
    return nullptr;
}
