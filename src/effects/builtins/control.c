/* Builtins that jump, or run other commands. */

#include "effects/builtins/handlers.h"
#include "effects/commands/program.h"
#include "effects/files/paths.h"
#include "effects/model/interpreter.h"
#include "effects/model/notes.h"

struct flow builtin_exit(struct context *context, struct values operands)
{
    context->walk->doubts.early_ends++;
    context->walk->exit_count++;
    /* `exit 1 2` is an error that only abandons the line. */
    if (operands.count > 1 || (operands.count && !value_is_integer(&operands.items[0])))
        return flow_of(context->state);
    return (struct flow){.output = value_known("")};
}

struct flow builtin_return(struct context *context, struct values operands)
{
    if (!context->frame)
        return flow_of(context->state);
    states_add(&context->frame->returned, context->state);
    return builtin_exit(context, operands);
}

static struct flow jump(struct context *context, struct values operands, bool breaks)
{
    bool is_plain = !operands.count || (operands.count == 1 && value_is(&operands.items[0], "1"));
    if (is_plain && context->loop) {
        states_add(breaks ? &context->loop->broken : &context->loop->continued, context->state);
        return (struct flow){0};
    }
    /* With a count, it may land at any of the loops around it. */
    for (struct loop *loop = context->loop; loop; loop = loop->outer) {
        states_add(&loop->broken, context->state);
        states_add(&loop->continued, context->state);
    }
    return flow_of(context->state);
}

struct flow builtin_break(struct context *context, struct values operands)
{
    return jump(context, operands, true);
}

struct flow builtin_continue(struct context *context, struct values operands)
{
    return jump(context, operands, false);
}

struct flow builtin_eval(struct context *context, struct values operands)
{
    if (operands.count && value_is(&operands.items[0], "--") && !context->in_posix_shell)
        operands = values_from(&operands, 1);
    struct flow flow = walk_joined_words(context, &operands);
    if (operands.count && *value_start(&operands.items[0]) == '-')
        states_add(&flow.failed, context->state);
    return flow;
}

struct flow builtin_source(struct context *context, struct values operands)
{
    bool is_understood = builtin_options(&operands, "").understood && operands.count;
    if (is_understood && operands.items[0].kind == VALUE_PIPE) {
        const struct value *text = operands.items[0].content;
        /* A sourced text has its own arguments and its own `return`, which we do not follow. */
        if (value_is_known(text))
            note_hazard(context, HAZARD_UNRESOLVED_COMMAND, "it sources text from a pipe");
        return walk_text(context, text);
    }
    if (!is_understood || !value_is_known(&operands.items[0]) ||
        text_among(operands.items[0].text, "/dev/* /proc/*")) {
        struct value from = {.foreign = values_concatenate(&operands).foreign ||
                                        context->input->content.foreign};
        note_unresolved_code(context, &from, "it sources a script that cannot be resolved");
        return flow_of(context->state);
    }
    path_note(context, (struct effect){.kind = EFFECT_READ, .is_sourced = true},
              &operands.items[0]);
    path_note_script(context, &operands.items[0]);
    note_kind(context, EFFECT_RUN, text_format("runs the script %s", operands.items[0].text));
    struct state *state = state_copy(context->state);
    state->unseen_variables = true;
    return flow_of(state);
}

static struct flow wrapped(struct context *context, const struct values *words, bool is_program)
{
    struct context inner = *context;
    if (!context_wrap(&inner, words))
        return flow_of(context->state);
    return is_program ? builtin_printing(context, program_run(&inner, words))
                      : walk_words(&inner, words);
}

struct flow builtin_command(struct context *context, struct values operands)
{
    struct builtin_options options = builtin_options(&operands, "pvV");
    if (options.given['v'] || options.given['V'])
        return flow_of(context->state);
    if (!options.understood && !(operands.count && !value_is_known(&operands.items[0])))
        return builtin_not_followed(context, "`command` has an option that we do not know");
    return wrapped(context, &operands, false);
}

struct flow builtin_builtin(struct context *context, struct values operands)
{
    builtin_options(&operands, "");
    if (context->in_posix_shell)
        return builtin_not_followed(context, "sh has no `builtin`");
    return wrapped(context, &operands, false);
}

struct flow builtin_exec(struct context *context, struct values operands)
{
    struct builtin_options options = builtin_options(&operands, "a:cl");
    /* Some programs act by the name that they are started under. */
    if (!options.understood || options.given['a'] || options.given['l'] || options.given['c'])
        note_hazard(context, HAZARD_UNRESOLVED_COMMAND, "`exec` changes how the program starts");
    return wrapped(context, &operands, true);
}

struct flow builtin_trap(struct context *context, struct values operands)
{
    struct builtin_options options = builtin_options(&operands, "lp");
    if (options.understood && (operands.count < 2 || options.given['l'] || options.given['p']) &&
        values_all_known(&operands))
        return flow_of(context->state);
    if (!operands.count || value_is(&operands.items[0], "-") || value_is(&operands.items[0], ""))
        return flow_of(context->state);
    bool comes_back = operands.count != 2 ||
                      !(value_is(&operands.items[1], "EXIT") || value_is(&operands.items[1], "0"));
    for (size_t i = 1; i < operands.count; i++)
        if (!value_is_known(&operands.items[i]) ||
            !text_among(operands.items[i].text, "EXIT 0 ERR INT TERM HUP SIGINT SIGTERM SIGHUP"))
            builtin_not_followed(context, "a trap runs code between other commands");
    walk_charge(context, context->walk->traps.count);
    if (walk_is_exhausted(context->walk))
        return walk_text(context, &operands.items[0]);
    LIST_EACH (earlier, &context->walk->traps)
        if (earlier->set_by == context->subcommand &&
            value_equal(&earlier->text, &operands.items[0]))
            return flow_of(context->state);
    LIST_ADD(&context->walk->traps,
             {operands.items[0], context->subcommand, context->in_posix_shell, comes_back});
    states_add(&context->walk->trap_states, context->state);
    return flow_of(context->state);
}
