/* A simple command: its words, redirects and assignments, in the order that bash takes them. */

#include "effects/builtins/builtins.h"
#include "effects/commands/program.h"
#include "effects/expand/expand.h"
#include "effects/interpreter/nodes.h"
#include "effects/model/interpreter.h"
#include "effects/model/notes.h"
#include "effects/model/variables.h"

enum { ELEMENTS_MAX = 4096 };

static struct value appended(const struct value *old, const struct value *more)
{
    struct value joined = {0};
    if (value_is_known(old) && value_is_known(more))
        joined = value_known(text_concat(old->text, more->text));
    joined.foreign = old->foreign || more->foreign;
    return joined;
}

static void assign_array(struct context *context, const struct assignment *assignment,
                         const struct word *words)
{
    struct values added = expand_words(context, words), *elements = NEW(struct values);
    struct binding binding = variable_peek(context, assignment->name);
    if (assignment->appends && binding.elements)
        LIST_EACH (element, binding.elements)
            LIST_ADD(elements, *element);
    LIST_EACH (element, &added)
        LIST_ADD(elements, *element);
    walk_charge(context, elements->count * sizeof(struct value));
    bool is_known = (!assignment->appends || binding.elements || binding.is_unset) &&
                    elements->count <= ELEMENTS_MAX;
    binding.elements = is_known && !walk_is_exhausted(context->walk) ? elements : NULL;
    binding.value =
        (struct value){.foreign = binding.value.foreign || values_concatenate(&added).foreign};
    binding.is_array = true;
    binding.is_unset = false;
    variable_store(context, binding);
}

/* True if expanding the value may itself have assigned something, as in `v=${v=a}`. */
static bool assignment_apply(struct context *context, const struct assignment *assignment,
                             bool exports)
{
    const struct part *first = assignment->value->parts;
    if (first && first->kind == PART_ARRAY) {
        assign_array(context, assignment, first->words);
        return true;
    }
    const struct state *before = context->state;
    struct value value = expand_assigned(context, assignment->value);
    bool has_side_effect = context->state != before;
    struct binding old = variable_peek(context, assignment->name);
    if (assignment->appends) {
        walk_charge(context, strnlen(value_start(&old.value), TEXT_SIZE_MAX));
        value =
            appended(walk_is_exhausted(context->walk) ? &(struct value){0} : &old.value, &value);
    }
    if (assignment->to_element) {
        old.is_array = true;
        variable_store(context, old);
    }
    (exports ? variable_export : variable_set)(context, assignment->name, value);
    return has_side_effect;
}

struct flow walk_words(const struct context *context, const struct values *words)
{
    struct flow flow = flow_of(context->state);
    if (!value_is_known(&words->items[0]) || !builtin_run(context, words, &flow))
        flow.output = program_run(context, words);
    return flow;
}

/* Takes back the assignments in front of a command. `during` is the state that had them. */
static struct states without_prefix(const struct context *before, const struct state *during,
                                    const struct node *node, const struct states *states,
                                    bool may_persist)
{
    struct states restored = {0};
    for (size_t i = 0; i < states->count; i++) {
        const struct state *state = states->items[i];
        for (const struct assignment *prefix = node->assignments; prefix; prefix = prefix->next) {
            const struct binding *old = state_find(before->state, prefix->name);
            if (may_persist ||
                state_find(states->items[i], prefix->name) != state_find(during, prefix->name))
                state = state_bind(state, (struct binding){.name = prefix->name, .exported = true});
            else
                state = old ? state_bind(state, *old) : state_unbind(state, prefix->name);
        }
        states_add(&restored, state);
    }
    return restored;
}

static struct flow walk_call(const struct context *context, const struct node *node,
                             const struct values *words)
{
    struct context call = *context;
    bool has_side_effect = false;
    for (const struct assignment *prefix = node->assignments; prefix; prefix = prefix->next)
        has_side_effect |= assignment_apply(&call, prefix, true);
    struct flow flow;
    const struct value *name = &words->items[0];
    if (!value_is_known(name) || !function_call(&call, words, &flow))
        flow = walk_words(&call, words);
    if (node->assignments) {
        bool may_persist = has_side_effect || name_declares(value_start(name)) ||
                           (context->in_posix_shell && builtin_is_special(value_start(name)));
        flow.succeeded = without_prefix(context, call.state, node, &flow.succeeded, may_persist);
        flow.failed = without_prefix(context, call.state, node, &flow.failed, may_persist);
        struct states unwound = without_prefix(context, call.state, node, context->aborted, true);
        states_merge(context->aborted, &unwound);
    }
    return flow;
}

static bool has_substitution(const struct assignment *assignments)
{
    for (; assignments; assignments = assignments->next)
        for (const struct part *part = assignments->value->parts; part; part = part->next)
            if (part->kind != PART_TEXT)
                return true;
    return false;
}

static struct flow walk_assignments(struct context *context, const struct node *node)
{
    for (const struct assignment *each = node->assignments; each; each = each->next)
        assignment_apply(context, each, false);
    struct flow flow = flow_of(context->state);
    if (!node->words && !node->redirects && !has_substitution(node->assignments))
        flow.failed.count = 0;
    flow.output = value_known("");
    return flow;
}

struct flow walk_command(struct context *context, const struct node *node)
{
    struct flow flow;
    struct values words = declaration_is_named(node->words)
                              ? declaration_expand(context, node->words)
                              : expand_words(context, node->words);
    if (!words.count) {
        /* With no command, the assignments come first and last, even if a redirect fails. */
        struct context unassigned = *context;
        flow = walk_assignments(context, node);
        redirects_apply(context, node->redirects);
        if (node->assignments)
            redirects_apply(&unassigned, node->redirects);
        if (node->redirects) {
            struct flow other = flow_of(context->state);
            flow_merge(&flow, &other);
            states_add(&flow.failed, unassigned.state);
        }
        return flow;
    }
    const struct state *before = context->state;
    struct stream *outer_input = context->input;
    struct redirection redirection = redirects_apply(context, node->redirects);
    flow = walk_call(context, node, &words);
    /* A program's redirects are expanded in the child, where what they assign stays. */
    if (context->state != before) {
        struct flow unchanged = flow_of(before);
        flow_merge(&flow, &unchanged);
    }
    if (redirection.may_fail) {
        states_add(&flow.failed, before);
        flow.output.may_be_empty = true;
    }
    if (redirection.alters_output)
        flow.output = (struct value){.foreign = flow.output.foreign};
    if (value_is(&words.items[0], "exec") && context->input != outer_input)
        *outer_input = (struct stream){STREAM_PIPE, .was_replaced = true,
                                       .content = {.foreign = context->input->content.foreign}};
    return flow;
}
