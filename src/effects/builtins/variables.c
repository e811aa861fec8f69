/* Builtins that set variables, arguments or shell options. */

#include "effects/model/variables.h"
#include "effects/builtins/builtins.h"
#include "effects/builtins/handlers.h"
#include "effects/expand/expand.h"
#include "effects/files/file_set.h"
#include "effects/model/interpreter.h"
#include "effects/model/notes.h"

#include <stdlib.h>

bool declaration_is_named(const struct word *words)
{
    const char *name = words ? word_bare_text(words) : NULL;
    return name && name_declares(name);
}

static struct value expand_assignment(struct context *context, const struct word *word, size_t head)
{
    const char *name = text_copy(word->parts->text, head);
    struct part rest = *word->parts;
    rest.text += head;
    if (!*rest.text && rest.next && rest.next->kind == PART_ARRAY) {
        struct values elements = expand_words(context, rest.next->words);
        return (struct value){
            .text = name, .is_array = true, .foreign = values_concatenate(&elements).foreign};
    }
    struct value value =
        expand_assigned(context, &(struct word){.parts = *rest.text ? &rest : rest.next});
    if (value_has_shape(&value))
        value.shape = text_concat(name, value.shape);
    else if (!value_is_known(&value))
        value = (struct value){.text = value.text, .foreign = value.foreign};
    value.text = text_concat(name, value_start(&value));
    return value;
}

struct values declaration_expand(struct context *context, const struct word *words)
{
    struct values expanded = {0};
    for (const struct word *word = words; word; word = word->next) {
        const struct part *first = word->parts;
        size_t head = first && first->kind == PART_TEXT && !first->quoted && !word->from_braces
                          ? assignment_head_length(first->text)
                          : 0;
        if (head) {
            LIST_ADD(&expanded, expand_assignment(context, word, head));
            continue;
        }
        struct values fields = expand_words(context, &(struct word){.parts = word->parts});
        LIST_EACH (field, &fields)
            LIST_ADD(&expanded, *field);
    }
    return expanded;
}

struct attributes {
    bool exported, frozen, is_array, is_local;
};

static void declare_one(struct context *context, const struct value *word,
                        struct attributes attributes)
{
    const char *text = value_start(word);
    size_t head = assignment_head_length(text), length = name_length(text);
    if (word->several || (!head && (!value_is_known(word) || !length || text[length]))) {
        variable_set_named(context, &(struct value){0}, *word);
        return;
    }
    const char *name = text_copy(text, length);
    struct binding binding = variable_peek(context, name);
    binding.is_array |= attributes.is_array || word->is_array;
    binding.exported |= attributes.exported;
    if (head) {
        struct value value = value_after(word, head);
        /* For an array, bash reads a value in parentheses as a list and expands it again. */
        if (binding.is_array && !word->is_array && (!value_is_known(&value) || *value.text == '('))
            note_hazard(context, HAZARD_CODE_FROM_DATA, "it declares an array from text");
        bool is_plain = !binding.is_array && text[length] != '+';
        binding.value = is_plain ? value : (struct value){.foreign = value.foreign};
    } else if (attributes.is_local || attributes.is_array) {
        binding.value = (struct value){0};
    }
    if (head || attributes.is_local || attributes.is_array) {
        binding.is_unset = false;
        binding.elements = NULL;
    }
    /* `export PATH` changes nothing, so it meets no guard either. */
    if (head || attributes.is_local || state_find(context->state, name) ||
        !variable_peek(context, name).exported)
        variable_store(context, binding);
    if (attributes.is_local && state_find(context->state, name))
        strings_add_once(&context->frame->locals, name);
    if (attributes.frozen && state_find(context->state, name))
        binding = *state_find(context->state, name);
    binding.frozen = true;
    if (attributes.frozen)
        context->state = state_bind(context->state, binding);
}

static struct flow declare(struct context *context, struct values operands, const char *letters,
                           struct attributes attributes)
{
    struct builtin_options options = builtin_options(&operands, letters);
    if (!options.understood || (operands.count && *value_start(&operands.items[0]) == '+'))
        return builtin_not_followed(context, "it gives a variable an attribute that can run code");
    if (!operands.count || options.given['p']) {
        note_kind(context, EFFECT_ENVIRONMENT, NULL);
        /* Only `declare -p` leaves its operands alone. */
        if (!operands.count || strchr(letters, 'g'))
            return flow_of(context->state);
    }
    attributes.exported |= options.given['x'] != NULL;
    attributes.frozen |= options.given['r'] != NULL;
    attributes.is_array |= options.given['a'] != NULL;
    if (options.given['g'] && context->frame)
        return builtin_not_followed(context, "it sets a global that a local may hide");
    LIST_EACH (operand, &operands)
        declare_one(context, operand, attributes);
    struct flow flow = flow_of(context->state);
    flow.output = value_known("");
    return flow;
}

struct flow builtin_declare(struct context *context, struct values operands)
{
    if (context->in_posix_shell)
        return builtin_not_followed(context, "sh has no `declare`");
    return declare(context, operands, "axrgp", (struct attributes){.is_local = context->frame});
}

struct flow builtin_local(struct context *context, struct values operands)
{
    if (!context->frame)
        return flow_of(context->state);
    return declare(context, operands, "axr", (struct attributes){.is_local = true});
}

struct flow builtin_export(struct context *context, struct values operands)
{
    return declare(context, operands, "p", (struct attributes){.exported = true});
}

struct flow builtin_readonly(struct context *context, struct values operands)
{
    return declare(context, operands, "p", (struct attributes){.frozen = true});
}

struct flow builtin_unset(struct context *context, struct values operands)
{
    struct builtin_options options = builtin_options(&operands, "fv");
    LIST_EACH (name, &operands) {
        if (!options.understood || !value_is_known(name) || name->text[name_length(name->text)] ||
            (options.given['f'] && options.given['v']))
            return builtin_not_followed(context, "it unsets something other than a plain name");
        if (!options.given['v'])
            function_forget(context, name->text);
        /* In a function, unsetting a local may uncover the caller's value. */
        if (!options.given['f'] && context->frame && state_find(context->state, name->text))
            variable_set(context, name->text, (struct value){0});
        else if (!options.given['f'])
            variable_store(
                context,
                (struct binding){.name = name->text, .value = value_known(""), .is_unset = true});
    }
    return flow_of(context->state);
}

static void set_array(struct context *context, const struct value *name, bool foreign)
{
    variable_set_named(context, name, (struct value){.foreign = foreign});
    if (!value_is_known(name) || !state_find(context->state, name->text))
        return;
    struct binding binding = *state_find(context->state, name->text);
    binding.is_array = true;
    context->state = state_bind(context->state, binding);
}

/* One whole name from a list of files, or one number. */
static struct value line_of_input(const struct context *context,
                                  const struct builtin_options *options)
{
    struct value line = context->input->content;
    const struct binding *ifs = state_find(context->state, "IFS");
    bool is_whole = !options->given['n'] && !options->given['N'] && !options->given['u'] &&
                    !options->given['t'] &&
                    (!ifs || value_is(&ifs->value, "") || value_is(&ifs->value, "\n"));
    bool ends_right = line.nul_separated ? options->given['d'] && value_is(options->given['d'], "")
                                         : !options->given['d'];
    if (is_whole && ends_right &&
        (value_is_integer(&line)
             ? !value_is_known(&line)
             : line.kind == VALUE_FOUND && file_set_has_plain_names(context, line.found))) {
        line.several = line.nul_separated = false;
        line.may_be_empty = true;
        return line;
    }
    stream_disturb(context->input);
    return context->input->content;
}

struct flow builtin_read(struct context *context, struct values operands)
{
    struct builtin_options options = builtin_options(&operands, "rsa:d:n:N:p:t:u:");
    if (!options.understood)
        return builtin_not_followed(context, "`read` has an option that we do not follow");
    struct value line = line_of_input(context, &options), unknown = {.foreign = line.foreign};
    const struct state *before = context->state;
    if (options.given['a'])
        set_array(context, options.given['a'], line.foreign);
    else if (!operands.count)
        variable_set(context, "REPLY", line);
    LIST_EACH (name, &operands)
        variable_set_named(context, name,
                           operands.count == 1 && !options.given['a'] ? line : unknown);
    struct flow flow = flow_of(context->state);
    states_add(&flow.failed, before);
    return flow;
}

struct flow builtin_mapfile(struct context *context, struct values operands)
{
    if (!builtin_options(&operands, "td:n:s:").understood)
        return builtin_not_followed(context, "`mapfile` has an option that can run code");
    struct value name = operands.count ? operands.items[0] : value_known("MAPFILE");
    set_array(context, &name, context->input->content.foreign);
    stream_disturb(context->input);
    return flow_of(context->state);
}

struct flow builtin_getopts(struct context *context, struct values operands)
{
    if (operands.count < 2 || operands.items[0].several || value_is(&operands.items[0], "--"))
        return builtin_not_followed(context, "`getopts` has no plain name");
    variable_set_named(context, &operands.items[1], (struct value){0});
    variable_set(context, "OPTARG", (struct value){0});
    return flow_of(context->state);
}

static bool apply_option(struct state *state, const char *name, bool on)
{
    if (text_among(name, "e errexit"))
        state->exits_on_error = on;
    state->unusual_globs |= text_among(name, "f noglob");
    if (text_among(name, "a allexport"))
        state->exports_all = on;
    return text_among(name, "o a allexport e errexit u nounset x xtrace v verbose C noclobber f "
                            "noglob E errtrace pipefail");
}

struct flow builtin_set(struct context *context, struct values operands)
{
    struct state *state = state_copy(context->state);
    size_t at = 0;
    bool understood = true, ends_options = false;
    if (!operands.count)
        note_kind(context, EFFECT_ENVIRONMENT, NULL);
    for (; understood && !ends_options && at < operands.count; at++) {
        const struct value *word = &operands.items[at];
        if (!char_in(*value_start(word), "-+") && (value_is_known(word) || *value_start(word)))
            break;
        ends_options = value_is(word, "--");
        understood = value_is_known(word) && word->text[1];
        for (const char *c = value_start(word) + 1; understood && !ends_options && *c; c++) {
            bool is_named =
                *c == 'o' && at + 1 < operands.count && value_is_known(&operands.items[at + 1]);
            understood = (*c != 'o' || is_named || at + 1 == operands.count) &&
                         apply_option(state, is_named ? operands.items[++at].text : text_copy(c, 1),
                                      *word->text == '-');
        }
    }
    if (!understood)
        return builtin_not_followed(context, "`set` changes how bash reads what follows");
    if (ends_options || at < operands.count) {
        struct values *arguments = NEW(struct values);
        *arguments = values_from(&operands, at);
        state->arguments = arguments;
    }
    return (struct flow){.succeeded = states_of(state)};
}

struct flow builtin_shift(struct context *context, struct values operands)
{
    const struct values *old = get_positional_parameters(context);
    struct value count = operands.count ? operands.items[0] : value_known("1");
    struct state *state = state_copy(context->state);
    state->arguments = NULL;
    if (operands.count > 1 || count.several)
        note_possible_abort(context);
    if (old && operands.count <= 1 && value_is_known(&count) && text_is_digits(count.text) &&
        values_all_known(old)) {
        if (strtoul(count.text, NULL, 10) > old->count)
            return flow_of(context->state);
        struct values *rest = NEW(struct values);
        *rest = values_from(old, strtoul(count.text, NULL, 10));
        state->arguments = rest;
    }
    return flow_of(state);
}

struct flow builtin_shopt(struct context *context, struct values operands)
{
    struct builtin_options options = builtin_options(&operands, "suqp");
    struct state *state = state_copy(context->state);
    bool understood = options.understood;
    LIST_EACH (name, &operands) {
        if (!options.given['s'] && !options.given['u'])
            break;
        understood &= value_is_known(name) &&
                      text_among(name->text, "nullglob dotglob extglob globstar nocaseglob");
        state->unusual_globs = true;
    }
    return understood
               ? flow_of(state)
               : builtin_not_followed(context, "`shopt` changes how bash reads what follows");
}
