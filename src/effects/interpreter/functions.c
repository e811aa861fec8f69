/* Shell functions. A state binds "name()" to the place of the definition in walk->functions. */

#include "effects/interpreter/nodes.h"
#include "effects/model/interpreter.h"
#include "effects/model/notes.h"
#include "effects/model/variables.h"

#include <stdlib.h>

static const char *binding_name(const char *function)
{
    return text_concat(function, "()");
}

struct flow function_define(const struct context *context, const struct node *node)
{
    struct walk *walk = context->walk;
    struct subcommand *head = node->subcommand;
    if (!head->function_number) {
        head->function_number = walk->functions.count + 1;
        struct function *function = NEW(struct function);
        *function =
            (struct function){node, context->state, .in_posix_shell = context->in_posix_shell};
        LIST_ADD(&walk->functions, function);
    }
    if (text_equal(node->name, "command_not_found_handle"))
        note_hazard(context, HAZARD_CODE_FROM_DATA, "it defines what runs for an unknown command");
    /* bash refuses other names in some settings, and a special builtin beats a function in sh. */
    if (strpbrk(node->name, "$=/") ||
        (context->in_posix_shell && text_among(node->name, "eval exec exit export set trap unset")))
        note_hazard(context, HAZARD_UNPARSED, "a function has an unusual name");

    struct context defining = *context;
    variable_store(&defining, (struct binding){.name = binding_name(node->name),
                                               .value = value_known(
                                                   text_format("%zu", head->function_number - 1))});
    return (struct flow){.succeeded = states_of(defining.state), .output = value_known("")};
}

void function_forget(struct context *context, const char *name)
{
    if (state_find(context->state, binding_name(name)))
        variable_store(context, (struct binding){.name = binding_name(name)});
}

static struct states restore_caller(const struct states *states, const struct state *caller,
                                    const struct strings *locals)
{
    struct states restored = {0};
    for (size_t i = 0; i < states->count; i++) {
        struct state *state = state_copy(states->items[i]);
        state->arguments = caller->arguments;
        const struct state *result = state;
        /* `local` may not have been reached, so the name may hold either value. */
        LIST_EACH (name, locals) {
            const struct binding *outer = state_find(caller, *name),
                                 *inner = state_find(state, *name);
            result = state_bind(
                result, (struct binding){
                            .name = *name,
                            .exported = (outer && outer->exported) || (inner && inner->exported),
                            .frozen = outer && outer->frozen,
                        });
        }
        states_add(&restored, result);
    }
    return restored;
}

static struct flow walk_function(const struct context *context, struct function *function,
                                 const struct values *arguments)
{
    struct call_frame frame = {0};
    struct context call = *context;
    call.frame = &frame;
    call.loop = NULL;
    call.repeats = true;
    if (++call.depth > NESTING_MAX)
        context->walk->effects->over_limit =
            "its functions call each other more than 64 levels deep";
    struct state *entry = state_copy(context->state);
    entry->arguments = arguments;

    function->called = function->active = true;
    function->entry =
        (typeof(function->entry)){entry, call.branch_depth, call.fork_depth, call.walk->exit_count};
    function->first_forked_recursion = NULL;
    size_t exit_count = call.walk->exit_count;
    struct flow flow = walk_node(&call, function->node->children, states_of(entry));
    function->active = false;
    /* A `return` in this function does not skip the caller's later commands. */
    if (frame.returned.count)
        call.walk->exit_count = exit_count;
    states_merge(&flow.succeeded, &frame.returned);
    states_merge(&flow.failed, &frame.returned);
    flow.succeeded = restore_caller(&flow.succeeded, context->state, &frame.locals);
    flow.failed = restore_caller(&flow.failed, context->state, &frame.locals);
    /* An expansion error unwinds the call too. */
    struct states unwound = restore_caller(context->aborted, context->state, &frame.locals);
    states_merge(context->aborted, &unwound);
    if (frame.returned.count)
        flow.output = (struct value){.foreign = flow.output.foreign};
    return flow;
}

static bool repeats_entry_state(const struct context *context, const struct function *function,
                                const struct values *words)
{
    struct values arguments = values_from(words, 1);
    struct state *state = state_copy(context->state);
    state->arguments = function->entry.state->arguments;
    return state_equal(state, function->entry.state) &&
           (!arguments.count ||
            (values_all_known(&arguments) && values_equal(&arguments, state->arguments)));
}

/*
 * A recursive call in a new process is a fork bomb if no condition can end the recursion, or if it
 * multiplies with nothing changed for a condition to test. Other recursion may have a base case.
 */
static bool is_fork_bomb(const struct context *context, struct function *function,
                         const struct values *words)
{
    if (context->fork_depth == function->entry.fork_depth)
        return false;
    if (context->branch_depth == function->entry.branch_depth &&
        context->walk->exit_count == function->entry.exit_count)
        return true;
    if (!function->first_forked_recursion)
        function->first_forked_recursion = context->subcommand;
    return function->first_forked_recursion != context->subcommand &&
           repeats_entry_state(context, function, words);
}

bool function_call(const struct context *context, const struct values *words, struct flow *flow)
{
    if (!context->walk->functions.count)
        return false;
    const struct binding *binding = state_find(context->state, binding_name(words->items[0].text));
    if (!binding)
        return false;
    if (!value_is_known(&binding->value)) {
        note_hazard(context, HAZARD_UNRESOLVED_COMMAND, "it may be a function or a program");
        return false;
    }
    struct function *function =
        context->walk->functions.items[strtoul(binding->value.text, NULL, 10)];
    *flow = flow_of(context->state);
    if (function->active && is_fork_bomb(context, function, words)) {
        note_hazard(context, HAZARD_FORK_BOMB, NULL);
    } else if (function->active) {
        note_hazard(context, HAZARD_UNRESOLVED_COMMAND, "the function calls itself");
    } else if (!function->called || !walk_is_exhausted(context->walk)) {
        struct values *arguments = NEW(struct values);
        *arguments = values_from(words, 1);
        *flow = walk_function(context, function, arguments);
    }
    return true;
}

static void walk_trap(const struct context *context, struct trap trap)
{
    struct states states = context->walk->trap_states;
    for (size_t i = 0; i < states.count; i++) {
        struct context handler = context_forked(context, &(struct states){0});
        handler.state = states.items[i];
        handler.subcommand = trap.set_by;
        handler.in_posix_shell = trap.in_posix_shell;
        struct flow flow = walk_text(&handler, &trap.text);
        struct states after = flow_states(&flow);
        for (size_t j = 0; trap.comes_back && j < after.count; j++)
            if (!state_equal(after.items[j], handler.state))
                note_hazard(&handler, HAZARD_CODE_FROM_DATA,
                            "a trap changes the shell between other commands");
    }
}

void walk_deferred(const struct context *context)
{
    struct walk *walk = context->walk;
    struct context late = context_forked(context, &(struct states){0});
    late.out_of_order = true;
    for (size_t traps = 0, functions = 0; !walk->effects->over_limit;) {
        if (traps < walk->traps.count) {
            walk_trap(&late, walk->traps.items[traps++]);
            continue;
        }
        if (functions == walk->functions.count)
            return;
        struct function *function = walk->functions.items[functions++];
        if (function->called)
            continue;
        late.state = function->defined_in;
        late.in_posix_shell = function->in_posix_shell;
        late.subcommand = function->node->subcommand;
        late.state = function_define(&late, function->node).succeeded.items[0];
        walk_function(&late, function, NULL);
    }
}
