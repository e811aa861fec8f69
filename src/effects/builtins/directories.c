/* cd and its kin. A cd that may fail leaves two states. */

#include "base/file.h"
#include "effects/builtins/handlers.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"
#include "effects/model/variables.h"

#include <unistd.h>

/* Only the top of pushd's stack is followed. */
static const char PUSHED[] = "pushd stack";

static struct value directory_value(const char *path)
{
    return path ? value_known(path) : (struct value){0};
}

static const struct state *arrive(const struct context *context, const char *cwd,
                                  const char *logical)
{
    struct context moved = *context;
    struct state *state = state_copy(context->state);
    state->cwd = cwd;
    state->logical_cwd = logical;
    moved.state = state;
    variable_set(&moved, "OLDPWD", variable_peek(context, "PWD").value);
    variable_set(&moved, "PWD", directory_value(logical));
    return moved.state;
}

static bool cannot_fail(const struct context *context, const char *path)
{
    return !context->walk->ran_unknown_code && !walk_is_exhausted(context->walk) &&
           file_is_directory(path) && access(path, X_OK) == 0 && !changes_delete(context, path);
}

static struct flow change_directory(const struct context *context, const struct value *target,
                                    bool is_physical)
{
    struct flow flow = {.output = value_known("")};
    const char *logical = NULL;
    if (value_is_known(target) && (*target->text == '/' || context->state->logical_cwd))
        logical = path_clean(path_join(context->state->logical_cwd, target->text));
    struct resolved physical = path_of(context, target, PATH_FOLLOW), by_name = physical;
    /* bash takes `..` off the name as written, and only if that fails asks the kernel. */
    if (!is_physical && strstr(value_start(target), "..")) {
        struct value name = directory_value(logical);
        by_name = path_of(context, &name, PATH_FOLLOW);
    }
    const char *cwd = by_name.doubtful ? NULL : by_name.path;
    states_add(&flow.succeeded, arrive(context, cwd, is_physical ? cwd : cwd ? logical : NULL));
    if (!text_same(physical.path, by_name.path))
        states_add(&flow.succeeded, arrive(context, physical.path, physical.path));

    bool is_fatal = context->state->exits_on_error && !context->in_condition;
    /* Whether the directory exists on another machine is unknown, and it is assumed to. */
    if (!is_fatal && !context->walk->path_policy->is_disposable &&
        !(cwd && cannot_fail(context, cwd) && value_is_known(target) &&
          file_is_directory(
              path_join(context->state->cwd ? context->state->cwd : "/", target->text)))) {
        struct state *stayed = state_copy(context->state);
        stayed->after_failed_cd = true;
        states_add(&flow.failed, stayed);
    }
    context->walk->doubts.early_ends += is_fatal;
    return flow;
}

struct flow builtin_cd(struct context *context, struct values operands)
{
    struct builtin_options options = builtin_options(&operands, "LPe");
    bool goes_back = operands.count == 1 && value_is(&operands.items[0], "-");
    struct value target = {0};
    if (!options.understood || operands.count > 1 || (options.given['L'] && options.given['P']))
        return change_directory(context, &target, false);
    if (operands.count && !goes_back) {
        target = operands.items[0];
    } else {
        struct binding binding = variable_peek(context, goes_back ? "OLDPWD" : "HOME");
        if (binding.is_unset)
            return (struct flow){.failed = states_of(context->state)};
        target = binding.value;
    }
    if (value_is(&target, ""))
        target.text = ".";
    struct flow flow = change_directory(context, &target, options.given['P']);
    if (goes_back)
        flow.output = (struct value){0};
    return flow;
}

static struct flow with_stack_top(struct flow flow, struct value top)
{
    for (size_t i = 0; i < flow.succeeded.count; i++)
        flow.succeeded.items[i] =
            state_bind(flow.succeeded.items[i], (struct binding){.name = PUSHED, .value = top});
    flow.output = (struct value){0};
    return flow;
}

struct flow builtin_pushd(struct context *context, struct values operands)
{
    if (operands.count != 1 || char_in(*value_start(&operands.items[0]), "+-") ||
        context->in_posix_shell)
        return with_stack_top(change_directory(context, &(struct value){0}, false),
                              (struct value){0});
    return with_stack_top(change_directory(context, &operands.items[0], false),
                          directory_value(context->state->logical_cwd));
}

struct flow builtin_popd(struct context *context, struct values operands)
{
    const struct binding *top = state_find(context->state, PUSHED);
    struct value target = top && !operands.count ? top->value : (struct value){0};
    return with_stack_top(change_directory(context, &target, false), (struct value){0});
}

struct flow builtin_pwd(struct context *context, struct values operands)
{
    struct builtin_options options = builtin_options(&operands, "LP");
    const char *cwd = options.given['P'] ? context->state->cwd : context->state->logical_cwd;
    struct flow flow = flow_of(context->state);
    if (cwd && options.understood && !(options.given['L'] && options.given['P']))
        flow.output = value_known(text_concat(cwd, "\n"));
    return flow;
}
