/* $name, $1, $@ and the operations of ${...}. */

#include "effects/expand/parameters.h"
#include "effects/expand/expand.h"
#include "effects/model/notes.h"
#include "effects/model/variables.h"

#include <fnmatch.h>
#include <stdlib.h>

enum { TRIMMED_LENGTH_MAX = 512 };

static struct binding unset_binding(void)
{
    return (struct binding){.value = value_known(""), .is_unset = true};
}

static struct binding element_of(const struct values *list, size_t index)
{
    for (size_t i = 0; list && i <= index; i++) {
        if (i == list->count)
            return unset_binding();
        if (list->items[i].several || (i == index && list->items[i].unordered))
            break;
        if (i == index)
            return (struct binding){.value = list->items[i]};
    }
    return (struct binding){0};
}

static bool is_all(const char *text)
{
    return text && (text_equal(text, "@") || text_equal(text, "*"));
}

static struct binding look_up(struct context *context, const struct part *part, const char **all)
{
    const char *name = part->text;
    if (is_all(name)) {
        *all = name;
        return (struct binding){.elements = get_positional_parameters(context), .is_array = true};
    }
    if (text_is_digits(name))
        return atol(name)
                   ? element_of(get_positional_parameters(context), strtoul(name, NULL, 10) - 1)
                   : (struct binding){0};
    if (!name_length(name)) {
        struct value number = value_number();
        number.may_be_empty = *name == '!';
        return (struct binding){.value = char_in(*name, "?$#!") ? number : (struct value){0}};
    }
    struct binding binding = variable_expand(context, name);
    struct value index = value_known("0");
    if (part->parameter->subscript) {
        index = expand_string(context, part->parameter->subscript);
        *all = value_is_known(&index) && is_all(index.text) ? index.text : NULL;
        if (!*all)
            arithmetic_evaluate(context, &index);
    }
    if (*all || (!binding.is_array && value_is(&index, "0")))
        return binding;
    if (binding.elements && value_is_known(&index) && text_is_digits(index.text) &&
        (*index.text != '0' || !index.text[1]))
        return element_of(binding.elements, strtoul(index.text, NULL, 10));
    struct value element = {.foreign = binding.value.foreign};
    return (struct binding){.value = text_equal(name, "PIPESTATUS") ? binding.value : element};
}

static struct value trim(const char *text, const char *operation, const char *pattern)
{
    size_t length = strlen(text);
    bool from_start = *operation == '#', longest = operation[1];
    for (size_t step = 0; step <= length; step++) {
        size_t cut = longest ? length - step : step;
        const char *removed = from_start ? text_copy(text, cut) : text + length - cut;
        if (fnmatch(pattern, removed, 0) == 0)
            return value_known(from_start ? text + cut : text_copy(text, length - cut));
    }
    return value_known(text);
}

static struct value substring(const char *text, const char *range)
{
    struct strings numbers = text_split(range, ":");
    if (!numbers.count || numbers.count > 2 || !text_equal(strings_join(&numbers, ":"), range))
        return (struct value){0};
    LIST_EACH (number, &numbers)
        if (!text_is_digits(*number) || (**number == '0' && (*number)[1]) || strlen(*number) > 9)
            return (struct value){0};
    text += strnlen(text, strtoul(numbers.items[0], NULL, 10));
    size_t length = numbers.count == 2 ? strtoul(numbers.items[1], NULL, 10) : SIZE_MAX;
    return value_known(text_copy(text, strnlen(text, length)));
}

/* The operand as a pattern, where that needs no rule of quoting. */
static const char *plain_pattern(const struct parameter *parameter)
{
    const struct part *part = parameter->operand->parts;
    if (!part || part->next || part->kind != PART_TEXT || parameter->inexact ||
        strpbrk(part->text, "\\[~") || !text_is_ascii(part->text))
        return NULL;
    return part->text;
}

/* An operand that bash may or may not expand. */
static struct value expand_perhaps(struct context *context, const struct word *operand,
                                   bool is_arithmetic)
{
    struct states both = states_of(context->state);
    struct value value = expand_string(context, operand);
    if (is_arithmetic)
        arithmetic_evaluate(context, &value);
    states_add(&both, context->state);
    states_collapse(&both);
    context->state = both.items[0];
    return value;
}

static struct value transform(struct context *context, const struct part *part,
                              const struct value *value)
{
    const struct parameter *parameter = part->parameter;
    const char *operation = parameter->operation;
    struct value operand = expand_perhaps(context, parameter->operand, text_equal(operation, ":"));
    struct value result = {0};
    if (*operation == '@' && !(value_is_known(&operand) && text_among(operand.text, "Q U u L")))
        note_hazard(context, HAZARD_CODE_FROM_DATA, "`${...@}` can expand a value as code");
    /* Not every shell has these, and none takes them on every parameter. */
    if (!char_in(*operation, "#%") && (*operation == '@' || context->in_posix_shell))
        note_possible_abort(context);

    if (value_is_known(value) && strlen(value->text) <= TRIMMED_LENGTH_MAX &&
        text_is_ascii(value->text)) {
        const char *pattern = plain_pattern(parameter);
        if (pattern && parameter->operand->parts->quoted != part->quoted && strpbrk(pattern, "*?"))
            pattern = NULL;
        walk_charge(context, strlen(value->text) * strlen(value->text));
        if (char_in(*operation, "#%") && pattern && !walk_is_exhausted(context->walk))
            result = trim(value->text, operation, pattern);
        else if (*operation == ':' && value_is_known(&operand))
            result = substring(value->text, operand.text);
    }
    result.foreign = value->foreign || operand.foreign;
    return result;
}

/* ${v:-word} and its kin. */
static struct parameter_value choose(struct context *context, const struct part *part,
                                     const struct binding *binding)
{
    const struct parameter *parameter = part->parameter;
    bool tests_empty = *parameter->operation == ':';
    char operation = parameter->operation[tests_empty];
    bool is_certain = value_is_known(&binding->value) && !binding->value.may_be_empty;
    bool is_missing = binding->is_unset || (tests_empty && value_is(&binding->value, ""));
    bool uses_operand = (operation == '+') != is_missing;
    if (is_certain && uses_operand && char_in(operation, "-+") && !parameter->inexact)
        return (struct parameter_value){.instead = parameter->operand};

    struct value operand = expand_perhaps(context, parameter->operand, false);
    if (is_certain && !uses_operand)
        return (struct parameter_value){.value =
                                            operation == '+' ? value_known("") : binding->value};
    struct value unknown = {.foreign = operand.foreign || binding->value.foreign};
    if (operation == '=' && name_length(part->text))
        variable_set(context, part->text, unknown);
    if (char_in(operation, "=?"))
        note_possible_abort(context);
    /* The operand may hold "$@". */
    for (const struct part *inner = parameter->operand->parts; inner; inner = inner->next)
        unknown.several |= inner->kind == PART_PARAMETER;
    return (struct parameter_value){.value = unknown};
}

static struct parameter_value whole_list(const struct context *context, const struct part *part,
                                         const struct binding *binding, const char *all)
{
    const struct values *list = binding->elements;
    struct value unknown = {.several = *all == '@', .foreign = binding->value.foreign};
    if (binding->is_unset)
        list = NEW(struct values);
    if (!list || state_find(context->state, "IFS"))
        return (struct parameter_value){.value = unknown};
    if (*all == '*' && part->quoted)
        return (struct parameter_value){.value = values_concatenate(list)};
    return (struct parameter_value){.list = list};
}

struct parameter_value expand_parameter(struct context *context, const struct part *part)
{
    const struct parameter *parameter = part->parameter;
    const char *all = NULL, *operation = parameter->operation;
    struct binding binding = look_up(context, part, &all);
    if (!all && (binding.is_unset || binding.value.kind == VALUE_UNKNOWN) &&
        !text_among(operation, "- = + :- := :+"))
        context->walk->doubts.early_ends++;
    /* ${!a[@]} lists the indices. */
    if (parameter->prefix == '!' && all && parameter->subscript && !*operation) {
        struct value indices = value_number();
        indices.several = indices.may_be_empty = true;
        return (struct parameter_value){.value = indices};
    }
    if (parameter->prefix == '!')
        note_hazard(context, HAZARD_CODE_FROM_DATA,
                    "`${!...}` takes a name, and its subscript, from data");
    if (all && !*operation && !parameter->prefix)
        return whole_list(context, part, &binding, all);
    if (all || parameter->prefix)
        binding = (struct binding){.value.foreign = binding.value.foreign};
    if (binding.value.kind == VALUE_FOUND && binding.value.several && part->quoted)
        binding.value = (struct value){0};

    struct parameter_value result = {.value = binding.value};
    if (text_among(operation, "- = ? + :- := :? :+"))
        result = choose(context, part, &binding);
    else if (*operation)
        result.value = transform(context, part, &binding.value);
    if (parameter->prefix && *operation)
        note_possible_abort(context);
    if (parameter->prefix == '#')
        return (struct parameter_value){.value = value_number()};
    result.value.several |= all != NULL;
    return result;
}
