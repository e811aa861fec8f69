/* Shell text that is known only at run time, as in `eval "$(pyenv init -)"`. */

#include "base/buffer.h"
#include "effects/files/paths.h"
#include "effects/interpreter/nodes.h"
#include "effects/model/interpreter.h"
#include "effects/model/notes.h"

/* What the commands of a substitution base their output on. */
struct output_sources {
    bool has_local_source;   /* unknown code, or a file that this command text does not write */
    bool has_other_source;   /* anything that may carry text from the command line */
    struct values arguments; /* of each echo and printf, as one text for each call */
};

static bool is_written_earlier(const struct context *context, const struct value *name)
{
    const char *path = path_of(context, name, PATH_FOLLOW).path;
    return !path || changes_write(context, path);
}

static void inspect_invocation(const struct context *context, const struct invocation *invocation,
                               struct output_sources *sources)
{
    const char *name = path_base(value_start(&invocation->words.items[0]));
    struct values arguments = values_from(&invocation->words, 1);
    if (text_among(name, "echo printf yes")) {
        sources->has_other_source = true;
        LIST_ADD(&sources->arguments, values_concatenate(&arguments));
        return;
    }
    sources->has_local_source |= invocation->runs_unknown || text_equal(name, "dircolors");
    LIST_EACH (argument, &arguments)
        sources->has_other_source |= !value_is_known(argument) ||
                                     strpbrk(argument->text, " \t\n'\"\\$`;&|<>()") ||
                                     is_written_earlier(context, argument);
}

static void inspect_script(const struct context *context, const struct node *node,
                           struct output_sources *sources)
{
    for (const struct redirect *redirect = node->redirects; redirect; redirect = redirect->next)
        sources->has_other_source |= redirect->kind >= REDIRECT_HEREDOC;
    for (const struct node *child = node->children; child; child = child->next)
        inspect_script(context, child, sources);
    if (node->kind != NODE_COMMAND || !node->subcommand)
        return;
    /* A call of a shell function has no invocation. */
    sources->has_other_source |= !node->subcommand->invocations.count;
    LIST_EACH (invocation, &node->subcommand->invocations)
        inspect_invocation(context, *invocation, sources);
    LIST_EACH (effect, &node->subcommand->effects) {
        if ((*effect)->kind != EFFECT_READ)
            continue;
        bool is_file = (*effect)->path && (*effect)->class.region != REGION_STREAM &&
                       !changes_write(context, (*effect)->path);
        *(is_file ? &sources->has_local_source : &sources->has_other_source) = true;
    }
}

/* Shows the guards what is known of the text. `$_` is never known, so it replaces each gap. */
static void walk_known_parts(const struct context *context, const struct values *words)
{
    struct buffer text = {0};
    bool has_known_part = false;
    LIST_EACH (word, words) {
        const char *sketch = value_sketch(word) ?: VALUE_GAP;
        has_known_part |= sketch[strspn(sketch, VALUE_GAP)] != '\0';
        buffer_add(&text, value_fill(&(struct value){.shape = sketch}, "${_}"));
        buffer_add_char(&text, ' ');
    }
    if (!has_known_part || walk_is_exhausted(context->walk))
        return;
    struct context subshell = context_forked(context, &(struct states){0});
    struct value script = value_known(buffer_text(&text));
    walk_text(&subshell, &script);
}

struct flow walk_generated_text(const struct context *context, const struct values *words)
{
    struct value text = values_concatenate(words);
    const struct node *script = words->count == 1 ? get_value_substitution(words->items) : NULL;
    struct output_sources sources = {.has_other_source = context->input->kind != STREAM_INHERITED};
    if (script && !walk_is_exhausted(context->walk))
        inspect_script(context, script, &sources);
    if (sources.has_local_source && !sources.has_other_source && !text.foreign) {
        note_kind(context, EFFECT_RUN, "runs the output of a local program as a script");
        struct state *state = state_copy(context->state);
        state->unseen_variables = true;
        return flow_of(state);
    }
    note_unresolved_code(context, &text, "it runs shell text that cannot be resolved");
    if (text.foreign)
        return flow_of(context->state);
    walk_known_parts(context, words);
    LIST_EACH (argument, &sources.arguments)
        walk_known_parts(context, &(struct values){.items = argument, .count = 1});
    return flow_of(context->state);
}
