#include "policy/command_sandboxes.h"

#include "base/path.h"
#include "parse/script.h"

/* Each command costs a pass over all subcommands, and a sandbox of its own. */
constexpr size_t SEPARATE_COMMAND_COUNT_MAX = 256;

struct command_part {
    struct verdict verdict;
    struct trial trial;
    bool runs_unknown_code; /* no sandbox narrower than the workspace's fits it */
};

/* What the pipelines before the current one may have done. */
struct history {
    bool has_writer, has_unknown_code;
};

/* A subcommand inside `bash -c` or the like has the span of the command that passes it on. */
static bool belongs_to(const struct subcommand *subcommand, const struct planned_command *command)
{
    struct span inner = subcommand->span, outer = command->node->span;
    return inner.start < inner.end && inner.start >= outer.start && inner.end <= outer.end;
}

static bool starts_skipping_search(const struct effects *effects)
{
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (invocation, &(*subcommand)->invocations)
            if ((*invocation)->exclusion ||
                ((*invocation)->program && strings_have(&effects->skipped_files.program_names,
                                                        path_base((*invocation)->program))))
                return true;
    return false;
}

const struct effects *select_command_effects(const struct effects *effects,
                                             const struct planned_command *command)
{
    struct effects *part = NEW(struct effects);
    *part = *effects;
    part->subcommands = (typeof(part->subcommands)){};
    part->root = nullptr;
    part->last = nullptr;
    /* Earlier commands may have changed the tree by the time that this one starts. */
    part->tree_cache = nullptr;
    LIST_EACH (subcommand, &effects->subcommands)
        if (belongs_to(*subcommand, command))
            LIST_ADD(&part->subcommands, *subcommand);
    if (!starts_skipping_search(part))
        part->skipped_files = (struct skipped_files){};
    return part;
}

static struct command_part create_part(const struct trial *trial, const struct verdict *verdict,
                                       const struct planned_command *command)
{
    struct command_part part = {.trial = *trial};
    part.trial.effects = part.verdict.effects = select_command_effects(verdict->effects, command);
    LIST_EACH (judged, &verdict->subcommands)
        if (belongs_to(judged->subcommand, command))
            LIST_ADD(&part.verdict.subcommands, *judged);
    return part;
}

static bool fits_profile(struct command_part *part, enum sandbox_profile profile)
{
    part->trial.profile = profile;
    LIST_EACH (judged, &part->verdict.subcommands)
        if (judged->finding.stage == STAGE_ALLOWED &&
            proof_check_all(&part->trial, judged->subcommand).id)
            return false;
    return true;
}

/* It has an effect of a kind from `first` to `last` where sandboxed code can write. */
static bool uses_writable_path(const struct command_part *part, enum effect_kind first,
                               enum effect_kind last)
{
    LIST_EACH (subcommand, &part->verdict.effects->subcommands)
        LIST_EACH (each, &(*subcommand)->effects) {
            const struct effect *effect = *each;
            if (effect->kind >= first && effect->kind <= last &&
                (!effect->path || effect->class.region >= REGION_WRITABLE ||
                 effect->class.region == REGION_BUILD_CACHE))
                return true;
        }
    return false;
}

/* Whether stage `index`, which exceeds the workspace sandbox, is out of unknown code's reach. */
static bool is_stage_isolated(struct command_part *stages, size_t index, bool has_unknown_peer,
                              const struct history *history)
{
    enum sandbox_profile profile = stages[index].verdict.sandbox_spec.profile;
    if (has_unknown_peer && profile != SANDBOX_QUERY)
        return false;
    for (size_t i = 0; i <= index; i++) {
        /* Its input comes only from what could share its sandbox. */
        if (i < index && (stages[i].runs_unknown_code || !fits_profile(&stages[i], profile)))
            return false;
        if (history->has_unknown_code && uses_writable_path(&stages[i], EFFECT_READ, EFFECT_READ))
            return false;
        /* Concurrent code could replace a file or a repository after it has been judged. */
        if (has_unknown_peer && uses_writable_path(&stages[i], EFFECT_READ, EFFECT_REPO_CONFIG))
            return false;
    }
    return true;
}

/* Concurrent code could plant a program there for the client to start. */
static const char *format_unwritable_search_path(const struct policy *policy)
{
    struct strings entries = text_split(environment_find(&policy->environment.kept, "PATH"), ":");
    struct strings kept = {};
    LIST_EACH (entry, &entries) {
        struct strings visited = {};
        bool is_writable = !path_resolve("/", *entry, PATH_FOLLOW, &visited);
        LIST_EACH (step, &visited)
            is_writable |= get_path_region(&policy->path_policy, *step) >= REGION_WRITABLE;
        if (!is_writable)
            LIST_ADD(&kept, *entry);
    }
    return text_concat("PATH=", kept.count ? strings_join(&kept, ":") : "/dev/null");
}

static bool assign_pipeline(struct command_part *stages, size_t count, sandbox_selector *select,
                            struct history *history, struct sandbox_spec *line)
{
    size_t unknown_stage_count = 0;
    for (struct command_part *stage = stages; stage < stages + count; stage++) {
        if (!select(&stage->trial, &stage->verdict, false))
            return false;
        stage->runs_unknown_code = stage->verdict.sandbox_spec.profile == SANDBOX_WORKSPACE;
        unknown_stage_count += stage->runs_unknown_code;
    }
    bool has_unknown_stage = unknown_stage_count > 0;
    bool is_near_unknown_code = has_unknown_stage || history->has_unknown_code;
    bool follows_client = false, has_writer = false;
    for (size_t i = 0; i < count; i++) {
        struct sandbox_spec *spec = &stages[i].verdict.sandbox_spec;
        /* Only the workspace sandbox holds if unknown code has invalidated a proof. */
        if (is_near_unknown_code && spec->profile < SANDBOX_QUERY &&
            !select(&stages[i].trial, &stages[i].verdict, true))
            return false;
        bool has_more_access = exceeds_workspace_sandbox(spec);
        bool relies_on_proof = spec->profile != SANDBOX_WORKSPACE;
        bool has_unknown_peer = unknown_stage_count > stages[i].runs_unknown_code;
        if (has_more_access ? !is_stage_isolated(stages, i, has_unknown_peer, history)
                            : relies_on_proof && has_unknown_peer)
            return false;
        if (has_more_access && has_unknown_peer)
            LIST_ADD(&spec->variables, format_unwritable_search_path(stages[i].trial.policy));
        LIST_ADD(&line->commands,
                 {.spec = *spec,
                  .needs_reevaluation = history->has_writer && (has_more_access || relies_on_proof),
                  .waits_for_input = has_unknown_stage && follows_client});
        follows_client |= has_more_access;
        has_writer |= spec->profile != SANDBOX_READ_ONLY;
    }
    history->has_writer |= has_writer;
    history->has_unknown_code |= has_unknown_stage;
    return true;
}

/* The entries of the line's earlier commands become one only when the line has ended. */
static bool runs_undo(const struct effects *effects)
{
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (invocation, &(*subcommand)->invocations) {
            const struct values *words = &(*invocation)->normalised;
            if (words->count > 1 && value_is(&words->items[0], "gatedsh") &&
                value_is(&words->items[1], "undo"))
                return true;
        }
    return false;
}

bool assign_command_sandboxes(const struct trial *trial, const struct verdict *verdict,
                              sandbox_selector *select, struct sandbox_spec *spec)
{
    const struct execution_plan *plan =
        trial->request->runs_in_host_shell
            ? nullptr
            : build_execution_plan(trial->policy, trial->request, verdict->effects);
    if (!plan || plan->count < 2 || plan->count > SEPARATE_COMMAND_COUNT_MAX ||
        runs_undo(verdict->effects))
        return false;
    struct command_part *parts = arena_alloc(plan->count * sizeof(*parts));
    size_t subcommand_count = 0;
    for (size_t i = 0; i < plan->count; i++) {
        parts[i] = create_part(trial, verdict, &plan->items[i]);
        subcommand_count += parts[i].verdict.subcommands.count;
    }
    if (subcommand_count != verdict->subcommands.count)
        return false;
    struct sandbox_spec line = {};
    struct history history = {};
    for (size_t i = 0, count; i < plan->count; i += count) {
        count = count_pipeline_stages(plan, &plan->items[i]);
        if (!assign_pipeline(parts + i, count, select, &history, &line))
            return false;
    }
    LIST_EACH (command, &line.commands) {
        line.profile = command->spec.profile > line.profile ? command->spec.profile : line.profile;
        LIST_EACH (path, &command->spec.masked_files)
            strings_add_once(&line.masked_files, *path);
    }
    *spec = line;
    return true;
}
