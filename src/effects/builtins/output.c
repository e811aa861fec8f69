/* echo and printf: what they print, and the variables that printf can set. */

#include "base/buffer.h"
#include "effects/builtins/handlers.h"
#include "effects/model/variables.h"

static struct value unknown_like(const struct values *operands)
{
    return (struct value){.foreign = values_concatenate(operands).foreign};
}

/* Takes \n and \t, and for printf each %s. False at anything else that is not plain. */
static bool interpret(struct buffer *output, const char *text, struct values *arguments)
{
    for (; *text; text++) {
        if (*text == '\\' && char_in(text[1], "nt")) {
            buffer_add_char(output, *++text == 'n' ? '\n' : '\t');
        } else if (*text == '%' && arguments && text[1] == 's') {
            buffer_add(output, arguments->count ? arguments->items[0].text : "");
            *arguments = values_from(arguments, 1);
            text++;
        } else if (*text == '\\' || (*text == '%' && arguments)) {
            return false;
        } else {
            buffer_add_char(output, *text);
        }
    }
    return true;
}

struct flow builtin_echo(struct context *context, struct values operands)
{
    struct value unknown = unknown_like(&operands);
    bool omits_newline = operands.count && value_is(&operands.items[0], "-n");
    bool interprets = operands.count && value_is(&operands.items[0], "-e");
    operands = values_from(&operands, omits_newline || interprets);
    struct value text = values_concatenate(&operands);
    bool has_option =
        operands.count && (text_among(value_start(&operands.items[0]), "-n* -e* -E*") ||
                           value_may_be_option(&operands.items[0]));
    /* The echo of sh has no -e, and may or may not interpret backslashes. */
    if (has_option || (context->in_posix_shell && (interprets || strchr(value_start(&text), '\\'))))
        return builtin_printing(context, unknown);
    if (!value_is_known(&text))
        return builtin_printing(
            context, omits_newline || interprets || text.kind == VALUE_PIPE ? unknown : text);
    struct buffer output = {0};
    if (!interprets)
        buffer_add(&output, text.text);
    else if (!interpret(&output, text.text, NULL))
        return builtin_printing(context, unknown);
    buffer_add(&output, omits_newline ? "" : "\n");
    return builtin_printing(
        context, (struct value){VALUE_KNOWN, .foreign = text.foreign, .text = output.data});
}

/* %n stores into the variable that an argument names. */
static bool may_store(const struct value *format)
{
    if (!value_is_known(format))
        return true;
    for (const char *c = strchr(format->text, '%'); c; c = strchr(c + 1, '%')) {
        c += 1 + strspn(c + 1, "#'-+ 0123456789.*hjlLtz");
        if (*c == 'n' || !*c)
            return *c;
    }
    return false;
}

static struct value formatted(const struct values *operands)
{
    struct value result = unknown_like(operands);
    struct values arguments = values_from(operands, 1);
    struct buffer output = {0};
    if (!operands->count || !values_all_known(operands))
        return result;
    for (size_t before = SIZE_MAX;
         before > arguments.count && (arguments.count || before == SIZE_MAX);) {
        before = arguments.count;
        if (output.length > TEXT_SIZE_MAX ||
            !interpret(&output, operands->items[0].text, &arguments))
            return result;
    }
    result.kind = VALUE_KNOWN;
    result.text = buffer_text(&output);
    return result;
}

struct flow builtin_printf(struct context *context, struct values operands)
{
    const struct state *before = context->state;
    struct builtin_options options = builtin_options(&operands, "v:");
    if (operands.count && !value_is_known(&operands.items[0]) &&
        (!options.understood || operands.items[0].several))
        return builtin_not_followed(context, "`printf` may store into a variable named by data");
    for (size_t i = 1; i < operands.count && (i > 1 || may_store(&operands.items[0])); i++) {
        const struct value *name = &operands.items[i];
        if (!value_is_known(name) ||
            (*name->text && strchr("[", name->text[name_length(name->text)])))
            variable_set_named(context, name, (struct value){0});
    }
    if (options.given['v'])
        variable_set_named(context, options.given['v'], unknown_like(&operands));
    struct flow flow = flow_of(context->state);
    states_add(&flow.failed, before);
    if (options.understood && !options.given['v'])
        flow.output = formatted(&operands);
    return flow;
}
