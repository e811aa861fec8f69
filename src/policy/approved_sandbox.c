#include "policy/approved_sandbox.h"

#include "base/file.h"
#include "policy/admission.h"
#include "policy/command_sandboxes.h"
#include "policy/git_needs.h"
#include "policy/git_transport.h"
#include "policy/grants.h"
#include "policy/guards.h"
#include "policy/rules.h"

/* Beyond the network and the paths of their records, these use only the workspace and temp. */
static const char SERVICE_CLIENTS[] = "gh glab curl wget";
/* These change the client's own settings, or start git or programs of any kind. */
static const char UNBOUNDED_COMMANDS[] = "auth config alias ext* codespace cs *-key repo gist";
static const char UNBOUNDED_SUBCOMMANDS[] = "checkout co merge develop rebase";

/* Commands that change only the project and the caches. */
static const struct installer {
    char program[9], commands[64];
    char credentials[56]; /* relative to home: the settings that hold its registries' tokens */
} INSTALLERS[] = {
    {"npm", "install i ci add update uninstall remove view info search pack", ".npmrc"},
    {"pnpm", "install i add update up upgrade remove",
     ".npmrc .yarnrc.yml .config/pnpm .bunfig.toml"},
    {"pip", "install download wheel", ".netrc .config/pip .pip"},
    {"uv", "add remove sync lock pip", ".netrc .config/uv"},
    {"poetry", "install add update remove lock sync", ".netrc .config/pypoetry"},
    {"cargo", "add fetch update", ".cargo/credentials.toml"},
    {"go", "get mod", ".netrc"},
    {"composer", "install update require remove", ".config/composer .composer"},
};

enum connection : uint8_t {
    CONNECTION_GIT,
    CONNECTION_INSTALLER,
    CONNECTION_SERVICE,
    CONNECTION_UNKNOWN,
};

struct known_needs {
    bool connections[CONNECTION_UNKNOWN + 1];
    bool writes_repository;
    bool runs_other_code; /* unknown code that is not a client's own */
    bool has_unknown_need;
};

static const char *get_word(const struct invocation *invocation, size_t index)
{
    const struct values *words = &invocation->normalised;
    return index < words->count ? value_start(&words->items[index]) : "";
}

static const struct installer *find_installer(const struct invocation *client)
{
    if (!client || !client->record)
        return nullptr;
    const char *name = record_text(client->record->name);
    /* Outside a virtual environment of the workspace, pip writes to home or to the system. */
    if (text_equal(name, "pip") && !client->is_impostor)
        return nullptr;
    for (const struct installer *row = INSTALLERS; row < INSTALLERS + COUNT_OF(INSTALLERS); row++)
        if (text_equal(row->program, name) && text_among(get_word(client, 1), row->commands))
            return row;
    return nullptr;
}

static enum connection classify_connection(const struct effect *effect)
{
    const struct invocation *client = effect->by;
    if (find_installer(client))
        return CONNECTION_INSTALLER;
    if (!client || !client->record || client->is_impostor)
        return CONNECTION_UNKNOWN;
    if (is_git_connection(effect))
        return CONNECTION_GIT;
    bool is_bounded = text_among(record_text(client->record->name), SERVICE_CLIENTS) &&
                      (client->command_count > 1 || !client->runs_unknown) &&
                      !text_among(get_word(client, 1), UNBOUNDED_COMMANDS) &&
                      !text_among(get_word(client, 2), UNBOUNDED_SUBCOMMANDS);
    return is_bounded || effect->kind == EFFECT_QUERY ? CONNECTION_SERVICE : CONNECTION_UNKNOWN;
}

/* These guards ask about a loss, which takes no access that the other effects do not show. */
static bool is_guard_without_need(enum finding_id id)
{
    return id == FINDING_GIT_DISCARD || id == FINDING_FORCE_WITH_LEASE ||
           id == FINDING_REMOTE_REF_DELETE || id == FINDING_DATA_LOSS ||
           id == FINDING_SELF_TRUNCATION || id == FINDING_CLOUD_DELETE;
}

/* Outside temp, the sandbox would refuse the editor settings that many repositories track. */
static bool is_clone_destination(const struct effect *effect)
{
    return effect->kind == EFFECT_WRITE && effect->recursive && effect->by &&
           invocation_has(effect->by, EFFECT_NETWORK, EFFECT_NETWORK);
}

static bool is_unknown_need(struct trial *trial, const struct effect *effect)
{
    struct finding guard;
    struct gap gap = proof_check(trial, effect);
    if (guard_find(&trial->policy->path_policy, effect, &guard) &&
        effect->class.sensitivity != SENSITIVITY_SECRET)
        return !is_guard_without_need(guard.id);
    /* Only a use that `allow_secret` covers passes both tests. */
    if (effect->class.sensitivity == SENSITIVITY_SECRET && effect->kind != EFFECT_LIST)
        return gap.id || (effect->kind != EFFECT_MENTION && !effect->is_sourced);
    return (gap.id && gap.id != FINDING_NETWORK && gap.id != FINDING_RECURSIVE_DELETE) ||
           (effect->by && rules_exclude_from_sandbox(trial->policy, effect->by)) ||
           (is_clone_destination(effect) && effect->class.region != REGION_TEMP);
}

static struct known_needs collect_known_needs(struct trial *trial, enum mode mode)
{
    struct known_needs needs = {};
    trial->profile = SANDBOX_WORKSPACE;
    LIST_EACH (subcommand, &trial->effects->subcommands) {
        LIST_EACH (each, &(*subcommand)->effects) {
            const struct effect *effect = *each;
            bool connects = effect->kind == EFFECT_QUERY || effect->kind == EFFECT_NETWORK;
            if (connects && (proof_check(trial, effect).id || find_installer(effect->by)))
                needs.connections[classify_connection(effect)] = true;
            /* What the user approves there may be a process or a port outside the sandbox. */
            else if (effect->containment &&
                     (mode != MODE_AUTO || rules_allowing(trial->policy, effect->by)))
                needs.has_unknown_need = true;
            needs.writes_repository |= effect->kind == EFFECT_REPO_WRITE;
            needs.runs_other_code |= effect->kind == EFFECT_RUN &&
                                     !invocation_has(effect->by, EFFECT_QUERY, EFFECT_NETWORK);
            needs.has_unknown_need = needs.has_unknown_need || is_unknown_need(trial, effect);
        }
    }
    needs.has_unknown_need |= needs.connections[CONNECTION_UNKNOWN];
    return needs;
}

static bool is_proved_under(struct trial *trial, enum sandbox_profile profile)
{
    trial->profile = profile;
    LIST_EACH (subcommand, &trial->effects->subcommands)
        LIST_EACH (effect, &(*subcommand)->effects) {
            enum finding_id id = proof_check(trial, *effect).id;
            if (id && id != FINDING_RECURSIVE_DELETE)
                return false;
        }
    return true;
}

static void add_home_files(const struct path_policy *paths, const char *names,
                           struct strings *files)
{
    struct strings list = text_split(names, " ");
    LIST_EACH (name, &list)
        if (file_exists(locate_home_row(paths, *name)))
            strings_add_once(files, locate_home_row(paths, *name));
}

/* Like its variables, an installer's token files are withheld from a line with other code. */
static void add_installer_credentials(const struct policy *policy, const struct effects *effects,
                                      struct sandbox_spec *spec)
{
    LIST_EACH (subcommand, &effects->subcommands) {
        LIST_EACH (invocation, &(*subcommand)->invocations) {
            const struct installer *installer = find_installer(*invocation);
            if (!installer || (*invocation)->is_impostor)
                continue;
            add_home_files(&policy->path_policy, installer->credentials, &spec->readable);
        }
    }
}

/*
 * gh keeps its token in the desktop's keyring, so it gets the sockets of the query profile. Its
 * record does not say which files it downloads.
 */
static struct sandbox_spec create_service_spec(const struct policy *policy, struct verdict *part)
{
    const struct path_policy *paths = &policy->path_policy;
    struct sandbox_spec spec = grants_for(policy, part, SANDBOX_QUERY);
    add_home_files(paths, ".curlrc .config/curlrc .wgetrc", &spec.readable);
    add_home_files(paths, ".wget-hsts", &spec.writable);
    if (paths->workspace)
        strings_add_once(&spec.writable, paths->workspace);
    LIST_EACH (temp, &paths->temp)
        strings_add_once(&spec.writable, *temp);
    LIST_EACH (tree, &paths->writable)
        strings_add_once(&spec.writable, *tree);
    return spec;
}

/* Returns a spec with SANDBOX_NONE if some need is not known. */
static struct sandbox_spec choose_sandbox(struct trial *trial, enum mode mode)
{
    const struct policy *policy = trial->policy;
    struct verdict part = {.effects = trial->effects};
    struct sandbox_spec none = {.profile = SANDBOX_NONE};
    struct known_needs needs = collect_known_needs(trial, mode);
    const bool *uses = needs.connections;
    /* Outside `auto` nothing says that a program works in a sandbox, but a build's steps do. */
    if (needs.has_unknown_need ||
        (needs.runs_other_code && mode != MODE_AUTO && !uses[CONNECTION_INSTALLER]))
        return none;
    if (uses[CONNECTION_SERVICE])
        return needs.runs_other_code || needs.writes_repository || uses[CONNECTION_INSTALLER]
                   ? none
                   : create_service_spec(policy, &part);
    for (enum sandbox_profile profile = SANDBOX_READ_ONLY; profile <= SANDBOX_EDITS; profile++)
        if (is_proved_under(trial, profile))
            return (struct sandbox_spec){.profile = profile};
    struct git_transport transport = find_git_transport(policy, trial->effects);
    if (transport.is_incomplete)
        return none;
    struct sandbox_spec spec = {SANDBOX_WORKSPACE, .serves_git = uses[CONNECTION_GIT],
                                .network = uses[CONNECTION_INSTALLER] || transport.needs_network};
    if (uses[CONNECTION_INSTALLER] && !uses[CONNECTION_GIT]) {
        spec.variables = grants_for(policy, &part, SANDBOX_NONE).variables;
        if (!needs.runs_other_code)
            add_installer_credentials(policy, trial->effects, &spec);
    }
    spec.git_remotes = describe_git_transport(&transport);
    return spec;
}

static void narrow_spec(const struct policy *policy, const struct request *request,
                        const struct effects *effects, struct sandbox_spec *spec)
{
    if (spec->profile != SANDBOX_NONE)
        return;
    /* The question is what the sandboxes of `auto` would lack, whatever the mode asks about. */
    struct policy automatic = *policy;
    automatic.config.mode = MODE_AUTO;
    struct trial trial = {&automatic, request, .effects = effects};
    struct sandbox_spec narrow = choose_sandbox(&trial, policy->config.mode);
    narrow.is_optional = true;
    if (narrow.profile != SANDBOX_NONE && !policy->get_missing_feature(narrow.profile))
        *spec = narrow;
}

/* The remotes of a later command could then differ from those that were judged. */
static bool changes_remotes(const struct effects *effects)
{
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (effect, &(*subcommand)->effects)
            if ((*effect)->kind == EFFECT_REPO_CONFIG && !changes_only_harmless_keys((*effect)->by))
                return true;
    return false;
}

/* Only a line that mixes a client with other commands is worth a sandbox for each. */
static bool has_client(const struct effects *effects)
{
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (invocation, &(*subcommand)->invocations)
            if (invocation_has(*invocation, EFFECT_QUERY, EFFECT_NETWORK))
                return true;
    return false;
}

static void narrow_each_command(const struct policy *policy, const struct request *request,
                                struct verdict *verdict)
{
    struct sandbox_spec *line = &verdict->sandbox_spec;
    const struct execution_plan *plan = build_execution_plan(policy, request, verdict->effects);
    line->profile = SANDBOX_READ_ONLY;
    for (size_t i = 0; i < line->commands.count; i++) {
        struct sandbox_spec *spec = &line->commands.items[i].spec;
        narrow_spec(policy, request, select_command_effects(verdict->effects, &plan->items[i]),
                    spec);
        if (spec->profile > line->profile)
            line->profile = spec->profile;
    }
}

void narrow_admitted_sandbox(const struct policy *policy, const struct request *request,
                             struct verdict *verdict)
{
    struct sandbox_spec *line = &verdict->sandbox_spec;
    enum mode mode = policy->config.mode;
    if (line->profile != SANDBOX_NONE || verdict->finding.decision == DECISION_DENY ||
        mode == MODE_BYPASS || mode == MODE_STRICT || request->requests_no_sandbox ||
        request->runs_in_host_shell || changes_remotes(verdict->effects))
        return;
    /* Outside `auto`, a build is confined only if it shares the sandbox of its install. */
    if (!line->commands.count && mode != MODE_AUTO)
        narrow_spec(policy, request, verdict->effects, line);
    if (line->profile == SANDBOX_NONE && !line->commands.count && has_client(verdict->effects) &&
        verdict->finding.id != FINDING_NO_SANDBOX_HERE) {
        separate_approved_commands(policy, request, verdict);
        line->is_optional = true;
    }
    if (line->commands.count)
        narrow_each_command(policy, request, verdict);
    else if (mode == MODE_AUTO)
        narrow_spec(policy, request, verdict->effects, line);
}
