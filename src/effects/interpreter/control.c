/* Sequences, chains, pipelines and branches. */

#include "effects/builtins/builtins.h"
#include "effects/expand/expand.h"
#include "effects/files/truncation.h"
#include "effects/interpreter/nodes.h"
#include "effects/model/interpreter.h"
#include "effects/model/notes.h"

/* The shell may have ended before it got to print this. */
static void doubt_printing(struct value *output)
{
    output->may_be_empty |= !value_is(output, "");
}

/* What two commands print one after the other. */
static struct value output_then(const struct value *first, const struct value *second)
{
    if (value_is(first, ""))
        return *second;
    bool adds_number =
        value_is_known(second) && !second->text[strspn(second->text, "0123456789\n")];
    if (value_is(second, "") || (first->kind == VALUE_NUMBER && first->may_be_empty && adds_number))
        return *first;
    return (struct value){.foreign = first->foreign || second->foreign};
}

static struct flow walk_background(const struct context *context, struct node *node,
                                   struct states states)
{
    struct context job = context_forked(context, &(struct states){0});
    job.out_of_order = context->walk->has_background = true;
    job.fork_depth++;
    struct flow flow = walk_node(&job, node, states);
    context->walk->effects->starts_job = context->walk->effects->leaves_job = true;
    return (struct flow){.succeeded = states, .output.foreign = flow.output.foreign};
}

/* `exec <FILE` or `exec >FILE`. Under another descriptor, a file is often written and read back. */
static bool replaces_standard_stream(const struct node *node)
{
    if (node->kind != NODE_COMMAND || node->background || !node->redirects || !node->words ||
        node->words->next || !text_same(word_bare_text(node->words), "exec"))
        return false;
    bool replaces_stream = false;
    for (const struct redirect *redirect = node->redirects; redirect; redirect = redirect->next) {
        if (redirect->descriptor > 1 && redirect->kind != REDIRECT_DUPLICATE)
            return false;
        replaces_stream |= redirect->descriptor <= 1;
    }
    return replaces_stream;
}

static struct flow walk_sequence(const struct context *context, const struct node *node,
                                 struct states states, bool by_lines)
{
    struct context sequence = *context;
    struct flow flow = {.succeeded = states, .output = value_known("")};
    size_t early_ends = context->walk->doubts.early_ends;
    bool may_have_ended = false;
    for (struct node *child = node->children; child; child = child->next) {
        /* The caller's own -e ends it at any failure, unknown to us. */
        may_have_ended |= flow.failed.count || context->walk->doubts.early_ends > early_ends;
        states = flow_states(&flow);
        if (by_lines && child->starts_line && context->aborted->count) {
            states_merge(&states, context->aborted);
            context->aborted->count = 0;
        }
        struct value earlier = flow.output;
        size_t first_access = context->walk->accesses.count;
        flow = (child->background ? walk_background : walk_node)(&sequence, child, states);
        if (replaces_standard_stream(child)) {
            sequence.concurrent = context->concurrent;
            mark_accesses_concurrent(&sequence, first_access);
        }
        if (may_have_ended)
            doubt_printing(&flow.output);
        flow.output = output_then(&earlier, &flow.output);
        if (context->aborted->count)
            flow.output.may_be_empty = true;
    }
    return flow;
}

struct flow walk_lines(const struct context *context, struct node *root)
{
    struct context lines = *context;
    lines.aborted = NEW(struct states);
    struct flow flow = walk_sequence(&lines, root, states_of(context->state), true);
    states_merge(&flow.failed, lines.aborted);
    states_merge(context->aborted, lines.aborted);
    return flow;
}

static struct flow walk_condition(const struct context *context, struct node *node,
                                  struct states states)
{
    struct context condition = *context;
    condition.in_condition = true;
    return walk_node(&condition, node, states);
}

bool is_constant_true(const struct node *node)
{
    if (node->kind == NODE_SEQUENCE && !node->negated && node->children && !node->children->next)
        node = node->children;
    const char *name =
        node->kind == NODE_COMMAND && node->words ? word_bare_text(node->words) : NULL;
    if (!name || node->negated)
        return false;
    const struct word *operand = node->words->next;
    bool tests_literal = text_equal(name, "[") && operand && word_bare_text(operand) &&
                         operand->next && !operand->next->next;
    return tests_literal || text_among(name, "true : sleep");
}

static struct flow walk_chain(const struct context *context, const struct node *node,
                              struct states states)
{
    struct flow flow = {.succeeded = states, .output = value_known("")};
    size_t early_ends = context->walk->doubts.early_ends;
    struct succeeded_commands succeeded = {.first = node->children};
    struct context operand = *context;
    operand.succeeded = &succeeded;
    for (struct node *child = node->children; child; child = child->next) {
        succeeded.end = child;
        /* In `a || b && c`, c may run although b did not. */
        if (child->after_or)
            succeeded.first = NULL;
        operand.branch_depth += child->after_or;
        struct states *taken = child->after_or ? &flow.failed : &flow.succeeded;
        bool is_certain = !(child->after_or ? flow.succeeded : flow.failed).count;
        struct flow step = (child->next ? walk_condition : walk_node)(&operand, child, *taken);
        succeeded.first = succeeded.first ?: child->next;
        operand.branch_depth += !is_constant_true(child);
        taken->count = 0;
        states_merge(&flow.succeeded, &step.succeeded);
        states_merge(&flow.failed, &step.failed);
        if (!is_certain && !value_is(&step.output, "") && flow.output.kind != VALUE_NUMBER)
            step.output = (struct value){.foreign = step.output.foreign};
        if (context->walk->doubts.early_ends > early_ends)
            doubt_printing(&step.output);
        flow.output = output_then(&flow.output, &step.output);
    }
    return flow;
}

static struct flow walk_pipeline(const struct context *context, const struct node *node,
                                 struct states states)
{
    struct stream pipe = {0};
    struct context pipeline = *context;
    pipeline.out_of_order = true;
    pipeline.fork_depth++;
    for (struct node *child = node->children; child; child = child->next) {
        struct flow flow = {0};
        size_t first_access = context->walk->accesses.count;
        /* Each state gets the pipe whole, however much of it another has read. */
        for (size_t i = 0; i < states.count; i++) {
            struct stream own = pipe;
            struct context stage = context_forked(&pipeline, &(struct states){0});
            stage.input = child == node->children ? context->input : &own;
            struct flow step = walk_node(&stage, child, states_of(states.items[i]));
            flow_merge(&flow, &step);
        }
        if (child->next)
            mark_accesses_concurrent(&pipeline, first_access);
        pipe = (struct stream){STREAM_PIPE, flow.output, .is_certain = true};
    }
    return (struct flow){states, states, pipe.content};
}

static struct flow walk_subshell(const struct context *context, const struct node *node,
                                 struct states states)
{
    struct context subshell = context_forked(context, &(struct states){0});
    return (struct flow){states, states, walk_node(&subshell, node->children, states).output};
}

static struct flow walk_if(const struct context *context, const struct node *node,
                           struct states states)
{
    struct flow flow = {0};
    bool foreign = false;
    struct context branch = *context;
    for (struct node *child = node->children; child; child = child->next) {
        struct flow condition = {.succeeded = states};
        if (child->next) {
            condition = walk_condition(&branch, child, states);
            branch.branch_depth += !is_constant_true(child);
            child = child->next;
        }
        struct flow body = walk_node(&branch, child, condition.succeeded);
        flow_merge(&flow, &body);
        foreign |= condition.output.foreign || body.output.foreign;
        states = condition.failed;
    }
    states_merge(&flow.succeeded, &states);
    flow.output = (struct value){.foreign = foreign};
    return flow;
}

static struct flow walk_case(struct context *context, const struct node *node)
{
    expand_string(context, node->words);
    struct flow flow = {0};
    struct states entering = states_of(context->state);
    context->branch_depth++;
    for (const struct node *item = node->children; item; item = item->next) {
        struct states tested = entering;
        for (size_t i = 0; i < tested.count; i++) {
            context->state = tested.items[i];
            for (const struct word *pattern = item->words; pattern; pattern = pattern->next)
                expand_string(context, pattern);
            states_add(&entering, context->state);
        }
        struct flow body = walk_node(context, item->children, entering);
        flow_merge(&flow, &body);
        if (item->falls_through) {
            states_merge(&entering, &body.succeeded);
            states_merge(&entering, &body.failed);
        }
    }
    states_merge(&flow.succeeded, &entering);
    flow.output = (struct value){.foreign = flow.output.foreign};
    return flow;
}

/* For nodes whose own words are expanded, which takes one state at a time. */
static struct flow walk_bare_in_state(struct context *context, struct node *node)
{
    switch (node->kind) {
    case NODE_FOR:
        return walk_for(context, node);
    case NODE_CASE:
        return walk_case(context, node);
    case NODE_FUNCTION:
        return function_define(context, node);
    case NODE_TEST:
        condition_walk_brackets(context, node->words);
        return flow_of(context->state);
    default: {
        struct value expression = expand_string(context, node->words);
        const struct state *before = context->state;
        arithmetic_evaluate(context, &expression);
        struct flow flow = flow_of(context->state);
        states_add(&flow.failed, before);
        return flow;
    }
    }
}

static bool has_own_words(const struct node *node)
{
    return node->kind == NODE_COMMAND || node->kind == NODE_TEST || node->kind == NODE_ARITHMETIC ||
           node->kind == NODE_FOR || node->kind == NODE_CASE || node->kind == NODE_FUNCTION;
}

static struct flow walk_structure(const struct context *context, struct node *node,
                                  struct states states)
{
    switch (node->kind) {
    case NODE_CHAIN:
        return walk_chain(context, node, states);
    case NODE_PIPELINE:
        return walk_pipeline(context, node, states);
    case NODE_SUBSHELL:
        return walk_subshell(context, node, states);
    case NODE_IF:
        return walk_if(context, node, states);
    case NODE_WHILE:
        return walk_while(context, node, states);
    default:
        return walk_sequence(context, node, states, false);
    }
}

static struct flow walk_in_state(struct context context, struct node *node)
{
    enum { COMMAND_WORK = 600 };
    const struct state *before = context.walk->latest = context.state;
    context.subcommand = note_subcommand(context.walk, node);
    context.subcommand->is_structure = node->kind > NODE_ARITHMETIC;
    context.by = NULL;
    context.serial = 0;
    walk_charge(&context, COMMAND_WORK);
    if (context.walk->traps.count)
        states_add(&context.walk->trap_states, before);
    if (node->kind == NODE_COMMAND)
        return walk_command(&context, node);

    struct redirection redirection = redirects_apply(&context, node->redirects);
    struct flow flow = has_own_words(node)
                           ? walk_bare_in_state(&context, node)
                           : walk_structure(&context, node, states_of(context.state));
    if (redirection.may_fail)
        states_add(&flow.failed, before);
    /* A subshell expands its redirects itself, so what they assign stays there. */
    if (node->kind == NODE_SUBSHELL)
        flow.succeeded = flow.failed = states_of(before);
    if (node->redirects)
        flow.output = (struct value){.foreign = flow.output.foreign};
    return flow;
}

static struct flow walk_and_watch(const struct context *context, struct node *node)
{
    struct walk *walk = context->walk;
    struct output_doubts before = walk->doubts;
    struct flow flow = walk_in_state(*context, node);
    if (walk->doubts.side_prints > before.side_prints)
        flow.output =
            (struct value){.foreign = flow.output.foreign || walk->doubts.foreign_side_prints >
                                                                 before.foreign_side_prints};
    if (walk->doubts.early_ends > before.early_ends)
        doubt_printing(&flow.output);
    /* A subshell runs its EXIT trap in a state that no later command sees. */
    if (walk->traps.count) {
        struct states after = flow_states(&flow);
        states_merge(&after, context->aborted);
        states_merge(&walk->trap_states, &after);
    }
    return flow;
}

struct flow walk_node(const struct context *context, struct node *node, struct states states)
{
    /* Each text keeps to the limit, but functions and eval can stack one on another. */
    enum { FRAMES_MAX = 8 * NESTING_MAX };
    if (context->frames > FRAMES_MAX)
        context->walk->effects->over_limit = "it is nested more than 64 levels deep";
    if (!states.count) {
        struct context unreached = context_forked(context, &(struct states){0});
        if (!context->walk->effects->over_limit)
            walk_node(&unreached, node, states_of(context->walk->latest));
        return (struct flow){0};
    }
    if (context->walk->effects->over_limit)
        return (struct flow){0};
    if (walk_is_exhausted(context->walk))
        states.count = 1;

    struct context inner = *context;
    inner.frames++;
    inner.in_condition |= node->negated;
    struct flow flow = {0};
    if (has_own_words(node) || node->redirects) {
        for (size_t i = 0; i < states.count; i++) {
            inner.state = states.items[i];
            struct flow step = walk_and_watch(&inner, node);
            flow_merge(&flow, &step);
        }
    } else {
        flow = walk_structure(&inner, node, states);
    }
    return node->negated ? (struct flow){flow.failed, flow.succeeded, flow.output} : flow;
}
