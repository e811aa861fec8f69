#include "policy/grants.h"

#include "base/file.h"
#include "base/path.h"
#include "git/repository.h"
#include "policy/remote_hosts.h"
#include "policy/rules.h"

#include <fnmatch.h>

static bool is_client(const struct invocation *invocation)
{
    return invocation && invocation->record && !invocation->is_impostor &&
           invocation_has(invocation, EFFECT_QUERY, EFFECT_NETWORK);
}

/* What on the line could print a variable. A client's own code does not count against it. */
struct printers {
    bool is_searched;
    bool has_other;              /* something that is not the code of `client` */
    const struct record *client; /* one whose code runs, or NULL */
};

static struct printers find_printers(const struct effects *effects)
{
    struct printers printers = {.is_searched = true};
    LIST_EACH (subcommand, &effects->subcommands) {
        LIST_EACH (each, &(*subcommand)->effects) {
            const struct effect *effect = *each;
            bool runs = effect->kind == EFFECT_RUN;
            if (runs && !printers.client && is_client(effect->by))
                printers.client = effect->by->record;
            bool is_own = is_client(effect->by) && effect->by->record == printers.client;
            bool is_unknown_read = effect->kind == EFFECT_READ && !effect->path;
            printers.has_other |=
                effect->kind == EFFECT_ENVIRONMENT || is_unknown_read || (runs && !is_own) ||
                effect->class.sensitivity == SENSITIVITY_CREDENTIAL ||
                (effect->kind == EFFECT_HAZARD && effect->hazard >= HAZARD_RISKY_VARIABLE);
        }
    }
    return printers;
}

static bool can_print(struct printers *printers, const struct effects *effects,
                      const struct record *client)
{
    if (!printers->is_searched)
        *printers = find_printers(effects);
    return printers->has_other || (printers->client && printers->client != client);
}

static bool could_start_git_program(const struct policy *policy, const struct effect *effect)
{
    const struct path_policy *paths = &policy->path_policy;
    bool is_clone =
        effect->kind == EFFECT_WRITE && is_download(effect->by) && effect->by->remote->is_git;
    if (!is_clone && !effect_is_of_git(effect))
        return false;
    /* Hooks are not protected in temp or among packages, so a background job could add one. */
    const char *path = effect->path;
    if (!path || effect->repository_unsettled || effect->class.region == REGION_TEMP ||
        is_in_package(paths, path_join(path, ".git")))
        return true;
    enum git_use use = effect->kind == EFFECT_REPO_READ ? GIT_USE_FETCH : GIT_USE_WRITE;
    return effect->repository &&
           get_cached_git_risk(policy->git_risks, effect->repository, nullptr, use);
}

bool exposes_credentials(const struct policy *policy, const struct effects *effects)
{
    struct printers printers = find_printers(effects);
    if (printers.has_other || printers.client)
        return true;
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (effect, &(*subcommand)->effects)
            if (could_start_git_program(policy, *effect))
                return true;
    return false;
}

static bool is_dropped_by_config(const struct config *config, const char *name)
{
    LIST_EACH (glob, &config->env.drop)
        if (fnmatch(*glob, name, FNM_CASEFOLD) == 0)
            return true;
    return text_same(name, config->classifier.key_variable);
}

/* A command's own line beats its program's. */
static const char *client_words(const struct invocation *invocation, record_string of_command,
                                record_string of_program)
{
    return record_text(invocation->command && of_command ? of_command : of_program);
}

#define CLIENT_WORDS(invocation, member) \
    client_words(invocation, (invocation)->command ? (invocation)->command->member : 0, \
                 (invocation)->record->member)

struct strings list_client_variables(const struct policy *policy, const struct invocation *client)
{
    struct strings variables = {};
    LIST_EACH (variable, &policy->environment.secret) {
        const char *name = text_copy(*variable, strcspn(*variable, "="));
        if (text_among(name, CLIENT_WORDS(client, client)) &&
            !is_dropped_by_config(&policy->config, name))
            LIST_ADD(&variables, *variable);
    }
    return variables;
}

static void add_variables(const struct policy *policy, struct verdict *verdict,
                          const struct invocation *client, bool is_exposed,
                          struct sandbox_spec *sandbox_spec)
{
    struct strings variables = list_client_variables(policy, client);
    LIST_EACH (variable, &variables) {
        if (is_exposed)
            strings_add_once(&verdict->withheld, text_copy(*variable, strcspn(*variable, "=")));
        else
            strings_add_once(&sandbox_spec->variables, *variable);
    }
}

static void add_home_paths(const struct policy *policy, const char *words, struct strings *paths)
{
    struct strings names = text_split(words, " ");
    LIST_EACH (name, &names)
        strings_add_once(paths, path_join(policy->path_policy.home, *name));
}

static void add_for_effect(const struct policy *policy, struct verdict *verdict,
                           const struct effect *effect, struct printers *printers,
                           struct sandbox_spec *sandbox_spec)
{
    const struct invocation *client = effect->by;
    bool is_confined = sandbox_spec->profile != SANDBOX_NONE;
    if ((effect->kind == EFFECT_QUERY || effect->kind == EFFECT_NETWORK) && is_client(client)) {
        /* No one has approved a contained connection, and its server may be unknown code. */
        bool is_exposed = (effect->containment && sandbox_spec->profile == SANDBOX_WORKSPACE) ||
                          can_print(printers, verdict->effects, client->record);
        /* Nor a download, unless by a rule, so even the client's own hooks and scripts count. */
        is_exposed |= sandbox_spec->profile == SANDBOX_WORKSPACE &&
                      is_allowed_download(policy, client) && !rules_allowing(policy, client) &&
                      exposes_credentials(policy, verdict->effects);
        if (sandbox_spec->profile == SANDBOX_WORKSPACE &&
            is_plain_pull(policy, verdict->effects, client))
            add_remote_hosts(policy, client, &sandbox_spec->hosts);
        add_variables(policy, verdict, client, is_exposed, sandbox_spec);
        if (is_confined && (sandbox_spec->profile == SANDBOX_QUERY || !is_exposed)) {
            add_home_paths(policy, CLIENT_WORDS(client, credentials), &sandbox_spec->readable);
            add_home_paths(policy, CLIENT_WORDS(client, cache), &sandbox_spec->writable);
        }
    }
    if (sandbox_spec->profile != SANDBOX_QUERY)
        return;
    if (effect->repository && is_client(client)) {
        strings_add_once(&sandbox_spec->writable, effect->repository->common_dir);
        strings_add_once(&sandbox_spec->writable, effect->repository->git_dir);
    }
    bool is_change = effect->kind == EFFECT_WRITE || effect->kind == EFFECT_DELETE;
    if (!is_change || effect->class.region < REGION_WRITABLE)
        return;
    const struct path_policy *path_policy = &policy->path_policy;
    if (effect->class.region == REGION_WORKSPACE)
        strings_add_once(&sandbox_spec->writable,
                         get_workspace_root(path_policy, effect->path) ?: path_policy->workspace);
    LIST_EACH (root,
               effect->class.region == REGION_TEMP ? &path_policy->temp : &path_policy->writable)
        if (effect->class.region != REGION_WORKSPACE && path_within(*root, effect->path))
            strings_add_once(&sandbox_spec->writable, *root);
}

struct sandbox_spec grants_for(const struct policy *policy, struct verdict *verdict,
                               enum sandbox_profile profile)
{
    struct sandbox_spec sandbox_spec = {.profile = profile};
    struct printers printers = {0};
    LIST_EACH (subcommand, &verdict->effects->subcommands)
        LIST_EACH (effect, &(*subcommand)->effects)
            add_for_effect(policy, verdict, *effect, &printers, &sandbox_spec);
    return sandbox_spec;
}

/* False if the workspace sandbox cannot be widened to meet the need. */
static bool add_need(struct trial *trial, const struct effect *effect,
                     struct sandbox_spec *sandbox_spec)
{
    const struct path_policy *path_policy = &trial->policy->path_policy;
    struct gap gap = proof_check(trial, effect);
    if (effect_is_of_git(effect) && invocation_has(effect->by, EFFECT_QUERY, EFFECT_NETWORK) &&
        proof_planted_risk(trial, effect))
        return false;
    if (!gap.id || gap.id == FINDING_RECURSIVE_DELETE)
        return true;
    if (gap.id == FINDING_NETWORK)
        return sandbox_spec->network = true;
    bool is_plain = effect->path && !is_device_region(effect->class.region) &&
                    !effect->class.sensitivity && !is_root_path(path_policy, effect->path) &&
                    !find_sensitive_path_below(path_policy, effect->path, SENSITIVITY_OWN);
    if (!is_plain || (gap.id != FINDING_OUTSIDE_READ && gap.id != FINDING_OUTSIDE_WRITE))
        return false;
    bool writes = gap.id == FINDING_OUTSIDE_WRITE;
    /* A grant on a name that is not there yet would be one on its whole directory. */
    if (writes && (effect->kind != EFFECT_WRITE || !file_exists(effect->path)))
        return false;
    strings_add_once(writes ? &sandbox_spec->writable : &sandbox_spec->readable, effect->path);
    return true;
}

void grants_for_delegate(struct trial *trial, struct verdict *verdict)
{
    trial->profile = SANDBOX_WORKSPACE;
    verdict->delegated_spec = grants_for(trial->policy, verdict, SANDBOX_WORKSPACE);
    bool is_met = !trial->request->runs_in_host_shell;
    LIST_EACH (subcommand, &verdict->effects->subcommands)
        LIST_EACH (effect, &(*subcommand)->effects)
            is_met = is_met && add_need(trial, *effect, &verdict->delegated_spec);
    verdict->may_delegate = is_met && !trial->policy->get_missing_feature(SANDBOX_WORKSPACE);
}
