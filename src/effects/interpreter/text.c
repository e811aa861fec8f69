/* Scripts that arrive as text: eval, `bash -c`, a trap. */

#include "effects/interpreter/nodes.h"
#include "effects/model/interpreter.h"
#include "effects/model/notes.h"

void note_script_problem(const struct context *context, const struct script *script)
{
    if (script->too_deep)
        context->walk->effects->over_limit = "it is nested more than 64 levels deep";
    else if (script->problem)
        note_hazard(context, HAZARD_UNPARSED, script->problem);
    else if (script->needs_bash && context->in_posix_shell)
        note_hazard(context, HAZARD_UNPARSED, "it uses syntax of bash that sh may read otherwise");
}

static struct script *parse_once(const struct context *context, const char *text)
{
    struct subcommand *caller = context->subcommand;
    if (caller->nested && text_equal(caller->nested_text, text))
        return caller->nested;
    struct script_source source = {text, strlen(text), context->depth, &caller->span};
    caller->nested = NEW(struct script);
    caller->nested_text = text;
    *caller->nested = script_parse(&source, &context->walk->budget);
    return caller->nested;
}

struct flow walk_text(const struct context *context, const struct value *text)
{
    enum { WORK_PER_BYTE = 8, EXHAUSTED_LENGTH_MAX = 4096 };
    if (!value_is_known(text) || text->foreign) {
        struct value word = *text;
        return walk_generated_text(context, &(struct values){.items = &word, .count = 1});
    }
    size_t length = strlen(text->text);
    if (walk_is_exhausted(context->walk) && (length > EXHAUSTED_LENGTH_MAX || context->depth > 2)) {
        context->walk->effects->over_limit =
            "it passes more text to nested shells than can be checked";
        return flow_of(context->state);
    }
    walk_charge(context, WORK_PER_BYTE * length);

    struct context nested = *context;
    nested.depth++;
    nested.wrapper = context->by ? context->by : context->wrapper;
    struct script *script = parse_once(&nested, text->text);
    script->too_deep |= nested.depth > NESTING_MAX;
    note_script_problem(context, script);
    /* sh stops at some syntax that bash accepts, such as `! !`. */
    context->walk->doubts.early_ends += context->in_posix_shell;
    return walk_lines(&nested, script->root);
}

struct flow walk_joined_words(const struct context *context, const struct values *words)
{
    struct value text = values_concatenate(words);
    return value_is_known(&text) ? walk_text(context, &text) : walk_generated_text(context, words);
}

static const struct state *state_of_child(const struct context *context)
{
    const struct state *parent = context->state;
    struct state *child = state_copy(parent);
    child->bindings = arena_alloc(parent->binding_count * sizeof(*child->bindings));
    child->binding_count = 0;
    child->exports_all = child->exits_on_error = child->unusual_globs = false;
    for (size_t i = 0; i < parent->binding_count; i++) {
        const struct binding *binding = parent->bindings[i];
        /* A new shell resets IFS, and arrays do not pass through the environment. */
        if (text_equal(binding->name, "IFS") || !(binding->exported || binding->is_unset))
            continue;
        struct binding *passed = NEW(struct binding);
        *passed = (struct binding){.name = binding->name, .exported = binding->exported};
        if (!binding->is_array && !text_among(binding->name, "PWD OLDPWD")) {
            passed->value = binding->value;
            passed->is_unset = binding->is_unset;
        } else if (text_equal(binding->name, "PWD") && parent->logical_cwd &&
                   value_is(&binding->value, parent->logical_cwd)) {
            passed->value = binding->value;
        } else if (text_equal(binding->name, "PWD")) {
            child->logical_cwd = NULL;
        }
        child->bindings[child->binding_count++] = passed;
    }
    return child;
}

struct value walk_in_new_shell(const struct context *context, const struct value *text,
                               const struct values *arguments, bool is_posix)
{
    struct context shell = context_forked(context, &(struct states){0});
    struct state *state = state_copy(state_of_child(context));
    state->arguments = arguments;
    shell.state = state;
    shell.shell = shell.by = context->by;
    shell.frame = NULL;
    shell.in_condition = false;
    shell.in_posix_shell = is_posix;
    return walk_text(&shell, text).output;
}
