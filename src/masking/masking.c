#include "masking/masking.h"

#include "git/control_files.h"
#include "git/credentials.h"
#include "git/effective_config.h"
#include "masking/secret_blobs.h"
#include "paths/tree_cache.h"
#include "sandbox/run.h"

/* For each git process that a host waits for. */
constexpr long HOOK_TIMEOUT_MS = 1000;

struct collection {
    const struct policy *policy;
    const char *text;
    const struct effects *effects;
    const struct git_config *git_config; /* that has been read already, or NULL */
    struct exposure exposure;
    long timeout_ms;
    bool is_unconfined;
    const struct sandbox_spec *fetch_spec;
    struct file_versions versions;
    struct masking_plan plan;
};

static void collect_git_credentials(struct collection *collection)
{
    const struct exposure *exposure = &collection->exposure;
    struct git_credential_search search = {.values = &collection->plan.values,
                                           .loaded_config = collection->git_config};
    struct strings user_configs = {};
    if (exposure->exposes_user_config)
        user_configs = list_user_git_configs();
    LIST_EACH (path, &user_configs)
        search_git_config(&search, *path);
    LIST_EACH (path, &exposure->config_files)
        search_git_config(&search, *path);
    LIST_EACH (exposed, &exposure->repositories)
        if (exposed->exposes_config)
            search_repository_configs(&search, exposed->repository);
}

static void collect_tracked_files(struct collection *collection,
                                  const struct exposed_repository *exposed)
{
    if (!exposed->content || exposed->repository->is_damaged)
        return;
    struct git_context context = {
        collection->policy,        exposed->repository,
        exposed->directory,        collection->timeout_ms,
        collection->is_unconfined, exposed->is_printed_by_git ? collection->fetch_spec : NULL};
    struct file_versions *versions = &collection->versions;
    const char *error = NULL;
    if (!exposed->is_printed_by_git) {
        read_known_history_secrets(&context, &collection->exposure, versions);
    } else if (exposed->content == GIT_CONTENT_INDEX) {
        error = read_index_secrets(&context, versions);
    } else {
        struct print_scope scope =
            find_print_scope(collection->text, collection->effects, exposed->repository);
        error = read_history_secrets(&context, &collection->exposure, &scope, versions);
        /* The scope leaves out what other code in the same text could print. */
        if (collection->exposure.runs_unknown_code)
            read_known_history_secrets(&context, &collection->exposure, versions);
    }
    collection->plan.error = collection->plan.error ?: error;
}

static void collect_files(struct collection *collection, const struct strings *paths)
{
    LIST_EACH (path, paths) {
        const char *error = read_secret_file(*path, &collection->versions);
        collection->plan.error = collection->plan.error ?: error;
    }
}

/* No sandbox hides these. One that is too large to read does not stop the command. */
static void collect_workspace_files(struct collection *collection)
{
    const struct path_policy *paths = &collection->policy->path_policy;
    if (!paths->workspace)
        return;
    struct tree_cache *cache = open_tree_cache(paths);
    struct secret_files files =
        find_secret_files(paths, cache, paths->workspace, SEARCH_UNIGNORED_DIRECTORIES);
    save_tree_cache(cache);
    LIST_EACH (path, &files.paths)
        (void)read_secret_file(*path, &collection->versions);
}

/* The secret files that the user was asked about, if the verdict needed an approval. */
static struct strings list_approved_files(const struct verdict *verdict)
{
    struct strings paths = {};
    if (verdict->finding.stage != STAGE_CONFIRM_GUARD)
        return paths;
    LIST_EACH (judged, &verdict->subcommands) {
        LIST_EACH (each, &judged->subcommand->effects) {
            const struct effect *effect = *each;
            if ((effect->kind == EFFECT_READ || effect->kind == EFFECT_MENTION) && effect->path &&
                effect->class.sensitivity == SENSITIVITY_SECRET &&
                (!effect->is_incidental || judged->finding.id == FINDING_SECRET_READ))
                strings_add_once(&paths, effect->path);
        }
    }
    return paths;
}

/* A value of an approved file stays visible even if another file holds it too. */
static void extract_values(struct collection *collection, const struct strings *approved_files)
{
    struct secret_values *values = &collection->plan.values;
    struct buffer approved = {};
    if (values->count || collection->versions.count)
        collect_files(collection, approved_files);
    LIST_EACH (version, &collection->versions) {
        if (strings_have(approved_files, version->path))
            buffer_add_bytes(&approved, version->content.data, version->content.length);
        else
            add_file_values(values, version->content.data, version->content.length);
    }
    if (!approved.length)
        return;
    struct secret_values remaining = {};
    LIST_EACH (value, values)
        if (!memmem(approved.data, approved.length, value->text, strlen(value->text)))
            LIST_ADD(&remaining, *value);
    *values = remaining;
}

static struct masking_plan collect_values(struct collection *collection,
                                          const struct verdict *verdict)
{
    collect_git_credentials(collection);
    LIST_EACH (exposed, &collection->exposure.repositories)
        collect_tracked_files(collection, exposed);
    struct strings approved_files = list_approved_files(verdict);
    extract_values(collection, &approved_files);
    return collection->plan;
}

struct masking_plan build_masking_plan(const struct launch *launch, const struct verdict *verdict)
{
    const struct policy *policy = launch->policy;
    const struct sandbox_spec *spec = launch->sandbox_spec;
    const struct git_config *git_config = launch->plan->git_config;
    struct collection collection = {
        .policy = policy,
        .text = launch->request->text,
        .effects = verdict->effects,
        .git_config = git_config,
        .exposure = find_exposure(&policy->path_policy, verdict->effects,
                                  git_config ? git_config->repository : NULL, true),
        .timeout_ms = policy->config.run.timeout_ms,
        .is_unconfined = spec->profile == SANDBOX_NONE,
        .fetch_spec = spec->profile == SANDBOX_READ_ONLY ? NULL : spec,
    };
    /* The outer gatedsh masks, and this one's output may be a pipe inside that command. */
    if (collection.exposure.repositories.count && run_is_nested())
        return (struct masking_plan){};
    collect_files(&collection, &spec->masked_files);
    collect_files(&collection, &launch->plan->masked_files);
    if (collection.is_unconfined && collection.exposure.runs_unknown_code)
        collect_workspace_files(&collection);
    return collect_values(&collection, verdict);
}

bool needs_masking(const struct policy *policy, const struct request *request,
                   const struct verdict *verdict, enum masking_extent extent)
{
    struct collection collection = {
        .policy = policy,
        .text = request->text,
        .effects = verdict->effects,
        .exposure = find_exposure(&policy->path_policy, verdict->effects, NULL,
                                  extent != MASKING_OF_KNOWN_PROGRAMS),
        .timeout_ms = HOOK_TIMEOUT_MS,
        .is_unconfined = verdict->finding.decision == DECISION_ALLOW,
    };
    if (extent == MASKING_OF_WORKSPACE_FILES && collection.exposure.runs_unknown_code)
        collect_workspace_files(&collection);
    struct masking_plan plan = collect_values(&collection, verdict);
    return plan.values.count || plan.error;
}
