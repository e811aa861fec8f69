/* From the parts of a word to values. */

#include "effects/expand/expand.h"
#include "effects/expand/fields.h"
#include "effects/expand/parameters.h"
#include "effects/expand/placeholders.h"
#include "effects/files/file_set.h"
#include "effects/files/truncation.h"
#include "effects/model/interpreter.h"
#include "effects/model/notes.h"
#include "effects/model/variables.h"

enum tilde_places { TILDE_AT_START, TILDE_AFTER_COLONS };

static void add_parts(struct context *context, struct fields *fields, const struct word *word,
                      enum tilde_places tildes, bool is_operand);

static struct value tilde_value(const struct context *context, const char *name, size_t length)
{
    if (length > 1 || (length && *name != '+' && *name != '-')) {
        const char *user = text_copy(name, length);
        return (struct value){.shape =
                                  text_equal(user, "root") ? "/root" : text_concat("/home/", user)};
    }
    struct binding binding = variable_peek(context, !length        ? "HOME"
                                                    : *name == '+' ? "PWD"
                                                                   : "OLDPWD");
    if (binding.is_unset && !length && !state_find(context->state, "HOME"))
        return value_known(context->walk->path_policy->home);
    return binding.is_unset ? (struct value){0} : binding.value;
}

size_t assignment_head_length(const char *text)
{
    size_t length = name_length(text);
    length += length && text[length] == '+';
    return length && text[length] == '=' ? length + 1 : 0;
}

static void add_plain(struct fields *fields, const char *text, size_t length, bool is_operand)
{
    struct value piece = value_known(text[length] ? text_copy(text, length) : text);
    if (is_operand)
        fields_add_value(fields, &piece, false);
    else if (length)
        fields_add_text(fields, piece.text, false);
}

static void add_bare_text(struct fields *fields, const struct part *part, const char *tilde_at,
                          enum tilde_places tildes, bool is_operand)
{
    const char *text = part->text;
    for (const char *tilde = strchr(text, '~'); tilde; tilde = strchr(tilde + 1, '~')) {
        if (tilde != tilde_at &&
            !(tildes == TILDE_AFTER_COLONS && tilde > text && tilde[-1] == ':'))
            continue;
        size_t length = strcspn(tilde + 1, "/:");
        /* A name that runs into a quote is left alone; into an expansion, it names no user. */
        if (!tilde[1 + length] && part->next)
            continue;
        add_plain(fields, text, (size_t)(tilde - text), is_operand);
        struct value home = tilde_value(fields->context, tilde + 1, length);
        if (tilde[1 + length] == ':' && tildes != TILDE_AFTER_COLONS)
            home = (struct value){0};
        fields_add_value(fields, &home, value_is_known(&home) || !strpbrk(tilde, "*?["));
        text = tilde + 1 + length;
        tilde = text - 1;
    }
    add_plain(fields, text, strlen(text), is_operand);
}

/* `${ ...; }` and `${| ...; }` run in the shell itself. The second expands to $REPLY. */
static struct value continue_after_substitution(struct context *context, const struct part *part,
                                                const struct flow *flow)
{
    struct states after = flow_states(flow);
    if (after.count) {
        states_collapse(&after);
        context->state = after.items[0];
    }
    return *part->text == '|' ? variable_peek(context, "REPLY").value : flow->output;
}

static struct value substitute(struct context *context, const struct part *part)
{
    struct context child = context_forked(context, &(struct states){0});
    child.depth++;
    child.in_condition = true;
    /* bash runs all substitutions of a command before it matches any of its globs. */
    child.out_of_order = true;
    if (part->kind == PART_PROCESS) {
        context->walk->has_background = true;
        child.fork_depth++;
        /* What arrives on the stdin of >(...) is whatever the command has, or fetches. */
        if (*part->text == '>') {
            child.input = NEW(struct stream);
            *child.input = (struct stream){STREAM_PIPE,
                                           .content = {.foreign = context->input->content.foreign}};
        }
    }
    size_t first_access = context->walk->accesses.count;
    struct flow flow = walk_lines(&child, part->script);
    struct value output = char_in(*part->text, "{|")
                              ? continue_after_substitution(context, part, &flow)
                              : flow.output;
    assign_value_origin(&output, part->script);
    if (part->kind == PART_PROCESS) {
        mark_accesses_concurrent(context, first_access);
        struct value *content = NEW(struct value);
        if (*part->text == '<') {
            *content = output;
        } else {
            context->walk->doubts.side_prints++;
            context->walk->doubts.foreign_side_prints += output.foreign;
        }
        return (struct value){.kind = VALUE_PIPE, .foreign = output.foreign, .content = content};
    }
    if (value_is_known(&output)) {
        size_t length = strlen(output.text);
        while (length && output.text[length - 1] == '\n')
            length--;
        output.text = text_copy(output.text, length);
    }
    /* In quotes, plain names make one of them or, joined by newlines, the name of nothing. */
    if (output.kind == VALUE_FOUND &&
        (output.nul_separated ||
         (part->quoted && !file_set_has_plain_names(context, output.found))))
        output.kind = VALUE_UNKNOWN;
    return output;
}

static void add_list(struct fields *fields, const struct values *list, bool quoted,
                     bool is_whole_word)
{
    /* If an item turns out to be no word, the text around the list joins its neighbour instead. */
    LIST_EACH (item, list) {
        if (item->several && !is_whole_word) {
            fields_add_value(
                fields,
                &(struct value){.several = true, .foreign = values_concatenate(list).foreign},
                false);
            return;
        }
    }
    fields->has_empty_list |= !list->count;
    LIST_EACH (item, list) {
        if (item > list->items && fields->splits)
            fields_end_word(fields);
        else if (item > list->items)
            fields_add_text(fields, " ", true);
        fields_add_value(fields, item, quoted);
    }
}

static void add_parameter(struct context *context, struct fields *fields, const struct part *part,
                          bool is_whole_word)
{
    struct parameter_value result = expand_parameter(context, part);
    if (result.list) {
        add_list(fields, result.list, part->quoted, is_whole_word);
    } else if (result.instead) {
        if (part->quoted)
            fields_add_text(fields, "", true);
        add_parts(context, fields, result.instead, TILDE_AT_START, true);
    } else {
        fields_add_value(fields, &result.value, part->quoted);
    }
}

static void add_expansion(struct context *context, struct fields *fields, const struct part *part)
{
    struct value value = {0};
    if (part->kind == PART_COMMAND || part->kind == PART_PROCESS) {
        value = substitute(context, part);
        if (value.kind == VALUE_FOUND && !fields->splits)
            value.several = true;
    } else if (part->kind == PART_ARITHMETIC) {
        value = expand_string(context, part->words);
        value = arithmetic_evaluate(context, &value);
    } else if (part->kind == PART_ARRAY) {
        expand_words(context, part->words);
        note_hazard(context, HAZARD_CODE_FROM_DATA, "an array stands where we cannot follow it");
    }
    fields_add_value(fields, &value, part->quoted);
}

static void add_parts(struct context *context, struct fields *fields, const struct word *word,
                      enum tilde_places tildes, bool is_operand)
{
    if (context->walk->input->is_embedded)
        word = convert_placeholders(word);
    for (const struct part *part = word->parts; part; part = part->next) {
        if (part->kind == PART_PARAMETER) {
            add_parameter(context, fields, part, !is_operand && part == word->parts && !part->next);
        } else if (part->kind != PART_TEXT) {
            add_expansion(context, fields, part);
        } else if (part->quoted) {
            walk_charge(context, strlen(part->text));
            fields_add_text(fields, part->text, true);
        } else {
            bool is_first = part == word->parts;
            /* bash also expands a tilde in an argument that looks like an assignment: `dd of=~/x`.
             */
            size_t head = is_first && !context->in_posix_shell && fields->splits && !is_operand &&
                                  !word->from_braces
                              ? assignment_head_length(part->text)
                              : 0;
            tildes = head ? TILDE_AFTER_COLONS : tildes;
            walk_charge(context, strlen(part->text));
            add_bare_text(fields, part, is_first ? part->text + head : NULL, tildes, is_operand);
        }
    }
}

static bool has_late_bare_dollar(const struct word *word)
{
    for (const struct part *part = word->parts->next; part; part = part->next)
        if (part->kind == PART_TEXT && !part->quoted && strchr(part->text, '$'))
            return true;
    return false;
}

struct values expand_words(struct context *context, const struct word *words)
{
    struct fields fields = {.context = context, .splits = true};
    size_t count = 0;
    for (const struct word *word = words; word; word = word->next)
        count++;
    LIST_RESERVE(&fields.done, count);
    for (const struct word *word = words; word; word = word->next) {
        size_t gaps = fields.gaps;
        add_parts(context, &fields, word, TILDE_AT_START, false);
        fields_end_word(&fields);
        if (fields.gaps > gaps && has_late_bare_dollar(word))
            note_hazard(context, HAZARD_UNPARSED,
                        "bash may not split a word that ends in a bare `$`");
    }
    return fields.done;
}

static struct value expand_one(struct context *context, const struct word *word,
                               enum tilde_places tildes)
{
    struct fields fields = {.context = context};
    fields_add_text(&fields, "", true);
    add_parts(context, &fields, word, tildes, false);
    fields_end_word(&fields);
    struct value value = fields.done.items[0];
    /* A list of names keeps the mark, so that "$files" is not taken for one of them. */
    value.several &= value.kind == VALUE_FOUND;
    return value;
}

struct value expand_string(struct context *context, const struct word *word)
{
    return expand_one(context, word, TILDE_AT_START);
}

struct value expand_assigned(struct context *context, const struct word *word)
{
    return expand_one(context, word, TILDE_AFTER_COLONS);
}
