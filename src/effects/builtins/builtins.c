/* The table of builtins, their options, and those that need no file of their own. */

#include "effects/builtins/builtins.h"
#include "effects/builtins/handlers.h"
#include "effects/commands/program.h"
#include "effects/expand/expand.h"
#include "effects/model/notes.h"

bool builtin_is_special(const char *name)
{
    return text_among(name, ": . break continue eval exec exit export local readonly return set "
                            "shift times trap unset");
}

struct builtin_options builtin_options(struct values *operands, const char *letters)
{
    struct builtin_options options = {.understood = true};
    size_t at = 0;
    while (options.understood && at < operands->count) {
        const struct value *word = &operands->items[at];
        options.understood = !value_may_be_option(word);
        if (!value_is_known(word) || *word->text != '-' || !word->text[1])
            break;
        at++;
        if (value_is(word, "--"))
            break;
        for (const char *c = word->text + 1; options.understood && *c; c++) {
            const char *known = *c == ':' ? NULL : strchr(letters, *c);
            bool takes_next = known && known[1] == ':' && !c[1];
            options.understood =
                known && (!takes_next || (at < operands->count && !operands->items[at].several));
            if (!options.understood)
                break;
            options.given[(int)*c] = takes_next ? &operands->items[at++] : word;
            if (known[1] == ':' && !takes_next) {
                struct value *attached = NEW(struct value);
                *attached = value_known(c + 1);
                options.given[(int)*c] = attached;
                break;
            }
        }
    }
    *operands = values_from(operands, at);
    return options;
}

struct flow builtin_not_followed(const struct context *context, const char *detail)
{
    note_hazard(context, HAZARD_CODE_FROM_DATA, detail);
    return flow_of(context->state);
}

struct flow builtin_printing(const struct context *context, struct value output)
{
    struct flow flow = flow_of(context->state);
    flow.output = output;
    return flow;
}

static struct flow silent(struct context *context, struct values operands)
{
    (void)operands;
    return builtin_printing(context, value_known(""));
}

static struct flow informative(struct context *context, struct values operands)
{
    (void)operands;
    return flow_of(context->state);
}

static struct flow test(struct context *context, struct values operands)
{
    condition_walk_test(context, &operands);
    return builtin_printing(context, value_known(""));
}

static struct flow let(struct context *context, struct values operands)
{
    LIST_EACH (expression, &operands)
        arithmetic_evaluate(context, expression);
    struct flow flow = flow_of(context->state);
    states_merge(&flow.failed, context->aborted);
    return flow;
}

static struct flow wait_for_jobs(struct context *context, struct values operands)
{
    context->walk->effects->leaves_job = false;
    if (!builtin_options(&operands, "fn").understood)
        return builtin_not_followed(context, "`wait` may store into a variable named by data");
    return flow_of(context->state);
}

static struct flow send_signal(struct context *context, struct values operands)
{
    bool is_own_job = operands.count > 0;
    LIST_EACH (word, &operands)
        is_own_job &= value_is_known(word) &&
                      (*word->text == '%' || (word == operands.items && *word->text == '-'));
    if (!is_own_job)
        record_signal(context, &operands);
    return flow_of(context->state);
}

static struct flow remember_programs(struct context *context, struct values operands)
{
    if (!builtin_options(&operands, "dlrt").understood)
        return builtin_not_followed(context, "`hash -p` changes what a name runs");
    return flow_of(context->state);
}

/* Harmless with no operand and these options. */
static struct flow listing(struct context *context, struct values operands)
{
    if (!builtin_options(&operands, "lnprsv").understood || operands.count)
        return builtin_not_followed(context, "it changes what later words mean to bash");
    return flow_of(context->state);
}

static struct flow unfollowed(struct context *context, struct values operands)
{
    (void)operands;
    return builtin_not_followed(context, "it is a builtin that can run code from data");
}

static const struct {
    char name[16];
    builtin *run;
} BUILTINS[] = {
    {"cd", builtin_cd},
    {"echo", builtin_echo},
    {"printf", builtin_printf},
    {"pwd", builtin_pwd},
    {":", silent},
    {"true", silent},
    {"false", silent},
    {"test", test},
    {"[", test},
    {"type", informative},
    {"times", informative},
    {"help", informative},
    {"caller", informative},
    {"umask", informative},
    {"ulimit", informative},
    {"disown", informative},
    {"unalias", informative},
    {"pushd", builtin_pushd},
    {"popd", builtin_popd},
    {"declare", builtin_declare},
    {"typeset", builtin_declare},
    {"local", builtin_local},
    {"export", builtin_export},
    {"readonly", builtin_readonly},
    {"unset", builtin_unset},
    {"read", builtin_read},
    {"mapfile", builtin_mapfile},
    {"readarray", builtin_mapfile},
    {"getopts", builtin_getopts},
    {"set", builtin_set},
    {"shift", builtin_shift},
    {"shopt", builtin_shopt},
    {"let", let},
    {"exit", builtin_exit},
    {"return", builtin_return},
    {"break", builtin_break},
    {"continue", builtin_continue},
    {"eval", builtin_eval},
    {"source", builtin_source},
    {".", builtin_source},
    {"command", builtin_command},
    {"builtin", builtin_builtin},
    {"exec", builtin_exec},
    {"trap", builtin_trap},
    {"wait", wait_for_jobs},
    {"kill", send_signal},
    {"alias", listing},
    {"dirs", listing},
    {"jobs", listing},
    {"hash", remember_programs},
    {"bg", unfollowed},
    {"bind", unfollowed},
    {"compgen", unfollowed},
    {"complete", unfollowed},
    {"compopt", unfollowed},
    {"enable", unfollowed},
    {"fc", unfollowed},
    {"fg", unfollowed},
    {"history", unfollowed},
    {"logout", unfollowed},
    {"suspend", unfollowed},
};

static builtin *find_builtin(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(BUILTINS); i++)
        if (*BUILTINS[i].name == *name && text_equal(BUILTINS[i].name, name))
            return BUILTINS[i].run;
    return NULL;
}

bool builtin_run(const struct context *context, const struct values *words, struct flow *flow)
{
    const char *name = words->items[0].text;
    /* dash has a second name for cd. */
    builtin *run =
        context->in_posix_shell && text_equal(name, "chdir") ? builtin_cd : find_builtin(name);
    if (!run)
        return false;
    struct context call = *context;
    call.by = note_invocation(context, words);
    call.by->is_builtin = true;
    call.by->command_count = 1;
    *flow = run(&call, values_from(words, 1));
    return true;
}
