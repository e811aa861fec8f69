#include "effects/expand/fields.h"

#include "effects/files/file_set.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"

enum { WORD_WORK = 48, SKETCH_MAX = 512 };

static const char DEFAULT_IFS[] = " \t\n";

static void start(struct fields *fields)
{
    if (!fields->started)
        fields->value = value_known("");
    fields->started = true;
}

static bool holds_text(const struct fields *fields)
{
    enum value_kind kind = fields->value.kind;
    return kind == VALUE_KNOWN || kind == VALUE_NUMBER || kind == VALUE_FRESH;
}

/* Stops collecting text. What was known of the start is kept. */
static void blur(struct fields *fields, enum value_kind kind)
{
    if (holds_text(fields)) {
        const char *text = buffer_text(&fields->text);
        size_t known = strcspn(text, fields->has_glob ? VALUE_GAP "*?[" : VALUE_GAP);
        buffer_add_bytes(&fields->sketch, text, strnlen(text, SKETCH_MAX));
        fields->text.length = known < SKETCH_MAX ? known : SKETCH_MAX;
    }
    fields->value.kind = kind;
}

static void add_bytes(struct fields *fields, const char *text, size_t length, bool quoted)
{
    start(fields);
    fields->is_solid |= quoted || length;
    if (!length)
        return;
    fields->value.origin = NULL;
    bool is_special = false;
    for (size_t i = 0; fields->splits && i < length; i++)
        is_special |= text[i] == '*' || text[i] == '?' || text[i] == '[';
    fields->has_glob |= is_special && !quoted;

    /* If all before it may be empty, this is where the word starts. */
    if (fields->value.may_be_empty && !fields->text.length && *text == '-')
        blur(fields, VALUE_UNKNOWN);
    if (fields->value.kind == VALUE_FOUND || fields->value.kind == VALUE_PIPE ||
        (fields->value.several && fields->value.kind == VALUE_NAME && *text == '-'))
        blur(fields, VALUE_UNKNOWN);
    if (!holds_text(fields)) {
        buffer_add_bytes(&fields->sketch, text, length < SKETCH_MAX ? length : SKETCH_MAX);
        return;
    }
    fields->value.is_file = false;
    buffer_add_bytes(&fields->text, text, length);
    for (size_t i = 0; fields->splits && i < length; i++) {
        if (quoted && char_in(text[i], "*?[]\\!^-"))
            buffer_add_char(&fields->pattern, '\\');
        buffer_add_char(&fields->pattern, text[i]);
    }
}

void fields_add_text(struct fields *fields, const char *text, bool quoted)
{
    add_bytes(fields, text, strlen(text), quoted);
}

static void add_unknown(struct fields *fields, const struct value *value, bool is_split)
{
    start(fields);
    bool is_first = fields->value.kind == VALUE_KNOWN && !fields->text.length;
    bool has_shape = value_has_shape(value);
    fields->value.origin = NULL;
    fields->value.is_git_name =
        value->is_git_name && (fields->value.is_git_name || fields->value.kind == VALUE_KNOWN);
    if (is_first) {
        fields->value = *value;
        fields->value.several = false;
        if (!has_shape && !is_split)
            buffer_add(&fields->text, value_start(value));
    } else if (has_shape && holds_text(fields) && !value->may_be_empty) {
        if (fields->value.kind != VALUE_NUMBER)
            fields->value.kind = value->kind;
    } else if (value->kind == VALUE_NUMBER && holds_text(fields)) {
        fields->value.kind = VALUE_NUMBER;
    } else {
        bool is_plain = (has_shape || value->kind == VALUE_NAME) && !value->may_be_negative;
        blur(fields, is_plain && fields->value.kind != VALUE_UNKNOWN ? VALUE_NAME : VALUE_UNKNOWN);
    }
    if (has_shape && holds_text(fields))
        buffer_add(&fields->text, value->shape);
    else if (fields->sketch.length < SKETCH_MAX)
        buffer_add(&fields->sketch, value_sketch(value) ? value_sketch(value) : VALUE_GAP);
    fields->is_solid |= !is_split || (has_shape && !value->may_be_empty);
    fields->value.several |= value->several || (is_split && (!has_shape || value->may_be_empty));
}

static void add_split(struct fields *fields, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, DEFAULT_IFS);
        if (length)
            add_bytes(fields, text, length, false);
        else
            fields_end_word(fields);
        fields->gaps += !length;
        text += length ? length : strspn(text, DEFAULT_IFS);
    }
}

/* What is left of a value once it is split at IFS and its globs are live. */
static struct value as_split(const struct context *context, const struct value *value, bool *whole)
{
    struct value unknown = {
        .foreign = value->foreign, .found = value->found, .origin = value->origin};
    const struct binding *ifs = state_find(context->state, "IFS");
    if (ifs && !ifs->is_unset && !value_is(&ifs->value, DEFAULT_IFS)) {
        *whole = true;
        if (!value_is_known(&ifs->value) || !value_is_known(value) ||
            strpbrk(value->text, ifs->value.text))
            return unknown;
    }
    if (value->kind == VALUE_FOUND && !file_set_has_plain_names(context, value->found))
        return unknown;
    if (value_has_shape(value) && strpbrk(value->shape, " \t\n*?["))
        return unknown;
    if (value_is_known(value) && context->state->unusual_globs && strchr(value->text, '('))
        return unknown;
    /* A backslash in an expanded pattern is an escape in some versions of bash. */
    if (value_is_known(value) && strchr(value->text, '\\') && strpbrk(value->text, "*?["))
        return unknown;
    return value->kind == VALUE_NAME && *value_start(value) ? unknown : *value;
}

void fields_add_value(struct fields *fields, const struct value *value, bool quoted)
{
    bool is_split = fields->splits && !quoted, whole = false;
    struct value added = is_split ? as_split(fields->context, value, &whole) : *value;
    if (value_is_known(&added)) {
        size_t length = strlen(added.text);
        walk_charge(fields->context, length);
        if (added.may_be_empty || (walk_is_exhausted(fields->context->walk) && length > 256))
            added = (struct value){0};
    }
    if (value_has_shape(&added) && strlen(added.shape) > SKETCH_MAX)
        added = (struct value){0};
    if (!value_is_known(&added))
        add_unknown(fields, &added, is_split);
    else if (is_split && !whole)
        add_split(fields, added.text);
    else if (*added.text || !is_split)
        fields_add_text(fields, added.text, !is_split);
    fields->value.foreign |= value->foreign;
    fields->value.unordered |= value->unordered;
}

static bool add_matches(struct fields *fields)
{
    struct values matches = {0};
    if (!glob_expand(fields->context, fields->pattern.data, &matches))
        return false;
    if (!matches.count)
        LIST_ADD(&matches, value_known(fields->text.data));
    const char *all_of = glob_whole_directory(fields->pattern.data);
    LIST_EACH (match, &matches) {
        match->foreign = fields->value.foreign;
        match->all_of = all_of;
        match->unordered = matches.count > 1;
        LIST_ADD(&fields->done, *match);
    }
    return true;
}

static void finish(struct fields *fields)
{
    struct value *value = &fields->value;
    if (fields->has_glob && (value->kind != VALUE_KNOWN || glob_is_pattern(fields->pattern.data))) {
        if (value->kind == VALUE_KNOWN && add_matches(fields))
            return;
        bool may_split = value->kind == VALUE_UNKNOWN && value->several;
        blur(fields, VALUE_UNKNOWN);
        value->is_git_name = false;
        if (!may_split && fields->text.length && *fields->text.data != '-')
            value->kind = VALUE_NAME;
        value->several = true;
    }
    if (fields->has_empty_list && fields->splits && !fields->text.length) {
        value->kind = value->kind == VALUE_KNOWN ? VALUE_NAME : value->kind;
        value->several = true;
    }
    value->text = buffer_text(&fields->text);
    if (value->kind == VALUE_KNOWN) {
        value->all_of = NULL;
    } else if (holds_text(fields)) {
        value->shape = value->text;
        value->text = text_copy(value->shape, strcspn(value->shape, VALUE_GAP));
    } else if (value->kind != VALUE_PIPE) {
        value->is_git_name &= fields->sketch.length < SKETCH_MAX;
        fields->sketch.length =
            fields->sketch.length < SKETCH_MAX ? fields->sketch.length : SKETCH_MAX;
        value->shape = buffer_text(&fields->sketch);
    }
    value->several |= fields->splits && !fields->is_solid;
    LIST_ADD(&fields->done, *value);
}

void fields_end_word(struct fields *fields)
{
    if (fields->started) {
        walk_charge(fields->context, WORD_WORK);
        finish(fields);
    }
    *fields = (struct fields){fields->context, fields->splits, fields->done, fields->gaps,
                              .started = false};
}
