#include "effects/interpreter/script.h"

#include "effects/interpreter/nodes.h"
#include "effects/model/interpreter.h"
#include "effects/model/notes.h"
#include "effects/model/variables.h"
#include "programs/variables.h"

#include <stdlib.h>

static const struct state *first_state(const struct effects_input *input)
{
    struct values *arguments = NEW(struct values);
    for (size_t i = 1; i < input->arguments.count; i++)
        LIST_ADD(arguments, value_known(input->arguments.items[i]));
    struct state *state = NEW(struct state);
    *state = (struct state){
        .cwd = input->path_policy->cwd,
        .logical_cwd = input->path_policy->logical_cwd,
        .arguments = input->runs_in_host_shell || input->is_embedded ? NULL : arguments,
        .unseen_variables = input->is_embedded,
        .exits_on_error = input->exits_on_error,
    };
    return state;
}

static bool locale_may_mislead(const struct effects_input *input)
{
    static const char names[][9] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *locale = environment_find(&input->environment->kept, names[i]);
        if (locale && *locale)
            return classify_locale(locale) != LOCALE_SAFE && !text_is_ascii(input->text);
    }
    return false;
}

static struct subcommand *whole_text(struct walk *walk, struct span span)
{
    const struct effects_input *input = walk->input;
    const char *line = memrchr(input->text, '\n', span.start);
    line = line ? line + 1 : input->text;
    struct node node = {.span = span, .source = line, .source_length = strcspn(line, "\n")};
    struct subcommand *subcommand = note_subcommand(walk, &node);
    subcommand->is_structure = true;
    return subcommand;
}

static const struct invocation *last_invocation(const struct node *node)
{
    while (!node->negated && !node->background && node->children &&
           (node->kind == NODE_SEQUENCE || node->kind == NODE_PIPELINE)) {
        for (node = node->children; node->next; node = node->next)
            continue;
    }
    if (node->kind != NODE_COMMAND || node->negated || node->background || !node->subcommand)
        return NULL;
    return node->subcommand->invocations.count ? node->subcommand->invocations.items[0] : NULL;
}

static void note_ending(struct walk *walk, const struct state *first, const struct flow *flow)
{
    struct states states = flow_states(flow);
    if (walk->traps.count)
        states_merge(&walk->trap_states, &states);
    for (size_t i = 0; i < states.count; i++) {
        const struct state *state = states.items[i];
        walk->effects->changes_directory |=
            !text_same(state->cwd, first->cwd) || (!state->cwd && state_find(state, "PWD"));
        for (size_t j = 0; j < state->binding_count; j++)
            walk->effects->changes_variables |= !text_among(state->bindings[j]->name, "PWD OLDPWD");
    }
}

static int by_position(const void *a, const void *b)
{
    const struct subcommand *const *first = a, *const *second = b;
    uint32_t left = (*first)->span.start, right = (*second)->span.start;
    return left != right
               ? (left > right) - (left < right)
               : ((*first)->order > (*second)->order) - ((*first)->order < (*second)->order);
}

/* Only the first, which stands for the whole text, is often out of place. */
static void sort_by_position(struct subcommand **items, size_t count)
{
    bool is_sorted = true;
    for (size_t i = 1; is_sorted && i < count; i++) {
        if (by_position(&items[i - 1], &items[i]) < 0)
            continue;
        struct subcommand *late = items[i - 1];
        is_sorted = !late->order && (i < 2 || by_position(&items[i - 2], &items[i]) < 0);
        items[i - 1] = items[i];
        items[i] = late;
    }
    if (!is_sorted)
        qsort(items, count, sizeof(*items), by_position);
}

static void list_in_order(struct effects *effects, const struct node *root)
{
    size_t kept = 0;
    LIST_EACH (each, &effects->subcommands) {
        (*each)->order = kept;
        if (!(*each)->is_structure || (*each)->effects.count)
            effects->subcommands.items[kept++] = *each;
    }
    effects->subcommands.count = kept;
    sort_by_position(effects->subcommands.items, kept);

    const struct node *next = root->children ? root->children->next : NULL;
    for (size_t i = 0, first = 0; i < kept; i++) {
        for (; next && next->span.start <= effects->subcommands.items[i]->span.start;
             next = next->next)
            first = i;
        if (i - first + 1 > effects->largest_statement) {
            effects->largest_statement = i - first + 1;
            effects->largest_at = effects->subcommands.items[first];
        }
    }
}

static void walk_once(struct walk *walk)
{
    const struct effects_input *input = walk->input;
    walk->programs = input->programs ? input->programs : NEW(struct program_memo);
    struct script script = script_parse(
        &(struct script_source){.text = input->text, .length = input->length}, &walk->budget);
    if (!script.problem && locale_may_mislead(input))
        script.problem = "in this locale, bash may read its bytes as other characters";
    struct context context = {
        .walk = walk,
        .state = walk->latest = first_state(input),
        .subcommand = whole_text(walk, script.problem_span),
        .input = NEW(struct stream),
        .aborted = NEW(struct states),
    };
    note_script_problem(&context, &script);
    struct flow flow = walk_lines(&context, script.root);
    note_ending(walk, context.state, &flow);
    walk_deferred(&context);
    if (walk->streams_rewired && walk->opens_stream) {
        context.subcommand = walk->opens_stream;
        note_kind(&context, EFFECT_WRITE, "whatever file stands behind a descriptor");
    }
    walk->effects->last = last_invocation(script.root);
    walk->effects->root = script.problem ? NULL : script.root;
    list_in_order(walk->effects, script.root);
}

struct effects *analyze_script(const struct effects_input *input)
{
    struct walk first = {
        .input = input, .path_policy = input->path_policy, .effects = NEW(struct effects)};
    walk_once(&first);

    /* In a pipeline or a loop, a write can come before what the text has ahead of it. */
    struct walk second = {
        .input = input, .path_policy = input->path_policy, .effects = NEW(struct effects)};
    LIST_EACH (change, &first.changes) {
        change->is_foreseen = true;
        if (change->out_of_order)
            LIST_ADD(&second.changes, *change);
    }
    if (!second.changes.count || !first.consulted_changes || first.effects->over_limit ||
        walk_is_exhausted(&first))
        return first.effects;
    second.effects->tree_cache = first.effects->tree_cache;
    walk_once(&second);
    second.effects->depends_on_host_shell |= first.effects->depends_on_host_shell;
    return second.effects;
}
