#include "effects/model/value.h"

#include "base/buffer.h"

static bool same_content(const struct value *a, const struct value *b)
{
    if (a->kind != b->kind || !text_equal(value_start(a), value_start(b)))
        return false;
    if (value_has_shape(a))
        return text_equal(a->shape, b->shape);
    if (a->kind == VALUE_PIPE)
        return a->content == b->content;
    return a->kind != VALUE_FOUND || (a->found == b->found && a->nul_separated == b->nul_separated);
}

void assign_value_origin(struct value *value, const struct node *substitution)
{
    if (value_is_known(value))
        return;
    struct value_origin *origin = NEW(struct value_origin);
    origin->substitution = substitution;
    value->origin = origin;
}

bool value_equal(const struct value *a, const struct value *b)
{
    return a->several == b->several && a->may_be_empty == b->may_be_empty &&
           a->may_be_negative == b->may_be_negative && a->foreign == b->foreign &&
           a->nul_separated == b->nul_separated && a->is_git_name == b->is_git_name &&
           get_value_substitution(a) == get_value_substitution(b) && same_content(a, b);
}

struct value value_number(void)
{
    return (struct value){.kind = VALUE_NUMBER, .shape = VALUE_GAP};
}

bool value_is_integer(const struct value *value)
{
    if (value_is_known(value))
        return !*value->text || text_is_digits(value->text + (*value->text == '-'));
    return value->kind == VALUE_NUMBER && text_equal(value->shape, VALUE_GAP);
}

struct value value_join(const struct value *a, const struct value *b)
{
    struct value joined = {0};
    if (same_content(a, b)) {
        joined = *a;
    } else if (value_is_integer(a) && value_is_integer(b)) {
        joined = value_number();
        joined.may_be_negative = *value_start(a) == '-' || *value_start(b) == '-';
        joined.may_be_empty = value_is(a, "") || value_is(b, "");
    }
    joined.several |= a->several || b->several;
    joined.may_be_empty |= a->may_be_empty || b->may_be_empty;
    joined.may_be_negative |= a->may_be_negative || b->may_be_negative;
    joined.foreign = a->foreign || b->foreign;
    joined.is_git_name &= b->is_git_name;
    if (get_value_substitution(a) != get_value_substitution(b))
        joined.origin = NULL;
    return joined;
}

bool value_may_be_option(const struct value *value)
{
    if (value_is_known(value))
        return false;
    if (value->kind == VALUE_UNKNOWN && value->several)
        return true;
    if (*value_start(value))
        return *value->text == '-';
    return value->kind == VALUE_UNKNOWN || value->may_be_negative;
}

const char *value_fill(const struct value *value, const char *filler)
{
    struct buffer filled = {0};
    for (const char *c = value->shape; *c; c++) {
        if (*c == *VALUE_GAP)
            buffer_add(&filled, filler);
        else
            buffer_add_char(&filled, *c);
    }
    return buffer_text(&filled);
}

const char *value_sketch(const struct value *value)
{
    if (value_is_known(value))
        return value->text;
    return value->kind == VALUE_FOUND || value->kind == VALUE_PIPE ? NULL : value->shape;
}

const char *value_show(const struct value *value)
{
    if (!value_is_known(value) && value_sketch(value))
        return value_fill(value, "...");
    return value_is_known(value) ? value->text : text_concat(value_start(value), "...");
}

struct value value_after(const struct value *value, size_t count)
{
    struct value rest = *value;
    rest.text = value_start(value) + count;
    if (value_has_shape(value))
        rest.shape += count;
    else if (value_is_known(value))
        rest.all_of = NULL;
    else
        rest = (struct value){.text = rest.text,
                              .several = value->several,
                              .foreign = value->foreign,
                              .shape = value_sketch(value) && strlen(value->shape) >= count
                                           ? value->shape + count
                                           : NULL};
    return rest;
}

bool values_equal(const struct values *a, const struct values *b)
{
    if (!a || !b || a->count != b->count)
        return a == b;
    for (size_t i = 0; a != b && i < a->count; i++)
        if (!value_equal(&a->items[i], &b->items[i]))
            return false;
    return true;
}

bool values_all_known(const struct values *values)
{
    LIST_EACH (value, values)
        if (!value_is_known(value))
            return false;
    return true;
}

struct values values_from(const struct values *values, size_t first)
{
    if (first >= values->count)
        return (struct values){0};
    return (struct values){.items = values->items + first, .count = values->count - first};
}

struct value values_concatenate(const struct values *values)
{
    if (values->count == 1 && !values->items[0].several)
        return values->items[0];
    struct buffer text = {0};
    bool foreign = false;
    LIST_EACH (value, values) {
        if (value > values->items)
            buffer_add_char(&text, ' ');
        buffer_add(&text, value_start(value));
        foreign |= value->foreign;
    }
    struct value joined =
        values_all_known(values) ? value_known(buffer_text(&text)) : (struct value){0};
    joined.foreign = foreign;
    return joined;
}
