/* bash evaluates a variable's value as an expression, and a subscript in it runs commands. */

#include "effects/expand/expand.h"
#include "effects/model/notes.h"
#include "effects/model/variables.h"

#include <ctype.h>

static struct value any_integer(void)
{
    struct value number = value_number();
    number.may_be_negative = true;
    return number;
}

static bool is_plain_assignment(const char *after_name)
{
    after_name += strspn(after_name, " \t");
    return after_name[0] == '=' && after_name[1] != '=';
}

static bool may_assign(const char *text, const char *name, size_t length)
{
    const char *after = name + length + strspn(name + length, " \t\n");
    while (name > text && isspace((unsigned char)name[-1]))
        name--;
    bool stepped = name - text >= 2 && char_in(name[-1], "+-") && name[-2] == name[-1];
    return stepped || (*after == '=' && after[1] != '=') ||
           text_among(text_copy(after, strnlen(after, 3)), "++* --* +=* -=* *=* <<= >>=");
}

/* `blocker` becomes the value that is not proved to be a number. */
static bool check_variable(struct context *context, const char *text, const char *at, size_t length,
                           struct value *blocker)
{
    const char *name = text_copy(at, length);
    struct binding old = variable_expand(context, name);
    /* Even one that is only assigned to: after an error, or in a branch not taken, it stays. */
    if (old.is_array || !value_is_integer(&old.value)) {
        *blocker = old.value;
        return false;
    }
    if (may_assign(text, at, length)) {
        bool is_overwritten = at == text + strspn(text, " \t") && is_plain_assignment(at + length);
        struct value number = any_integer();
        number.may_be_negative = strpbrk(text, "-~") || old.value.may_be_negative;
        number.may_be_empty =
            !is_overwritten && (old.value.may_be_empty || value_is(&old.value, ""));
        variable_set(context, name, number);
    }
    return true;
}

static bool check_expression(struct context *context, const char *text, struct value *blocker)
{
    for (const char *at = text; *at;) {
        size_t length = name_length(at);
        if (length &&
            (at[length] == *VALUE_GAP || !check_variable(context, text, at, length, blocker)))
            return false;
        if (!length && (isdigit((unsigned char)*at) || *at == *VALUE_GAP)) {
            length = strspn(at, "0123456789#" VALUE_GAP);
            /* A gap may be empty, which would turn the letters after it into a name. */
            if (name_length(at + length) && memchr(at, *VALUE_GAP, length))
                return false;
            length += name_length(at + length);
        }
        if (!length && !char_in(*at, " \t\n+-*/%<>=!&|^~?:,;()"))
            return false;
        at += length ? length : 1;
    }
    return true;
}

struct value arithmetic_evaluate(struct context *context, const struct value *expression)
{
    enum { LENGTH_MAX = 2048 };
    if (value_is_known(expression) && text_is_digits(expression->text) &&
        (*expression->text != '0' || !expression->text[1]))
        return value_number();
    const char *text = expression->kind == VALUE_NUMBER ? expression->shape
                       : value_is_known(expression)     ? expression->text
                                                        : NULL;
    note_possible_abort(context);
    const struct state *before = context->state;
    struct value blocker = *expression;
    if (!text || strlen(text) > LENGTH_MAX || !check_expression(context, text, &blocker))
        note_evaluated(context, &blocker, "does arithmetic on something not proved to be a number");
    if (context->state != before)
        note_possible_abort(context);
    return any_integer();
}
