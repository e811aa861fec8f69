#include "lint/extractors/source.h"

#include <stdlib.h>

constexpr size_t CHECKPOINT_INTERVAL = 256;
static const char WHITESPACE[] = " \t\r\n";

static struct position advance_position(const char *text, size_t start, size_t end,
                                        struct position position)
{
    for (size_t i = start; i < end; i++) {
        if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n'))
            position = (struct position){position.line + 1, 1};
        else
            position.column += (text[i] & 0xc0) != 0x80;
    }
    return position;
}

struct source *create_source(const char *text, size_t length)
{
    size_t checkpoint_count = length / CHECKPOINT_INTERVAL + 1;
    struct source *source = NEW(struct source);
    *source = (struct source){
        .text = text,
        .length = length,
        .checkpoints = arena_alloc(checkpoint_count * sizeof(struct position)),
        .may_have_suppressions = strcasestr(text, "gatedsh:"),
        .reported_findings = arena_alloc((length + 1) * sizeof(uint16_t)),
    };
    source->checkpoints[0] = (struct position){1, 1};
    for (size_t i = 1; i < checkpoint_count; i++)
        source->checkpoints[i] =
            advance_position(text, (i - 1) * CHECKPOINT_INTERVAL, i * CHECKPOINT_INTERVAL,
                             source->checkpoints[i - 1]);
    return source;
}

struct position locate_offset(const struct source *source, size_t offset)
{
    size_t index = offset / CHECKPOINT_INTERVAL;
    return advance_position(source->text, index * CHECKPOINT_INTERVAL, offset,
                            source->checkpoints[index]);
}

/* The sets have a few bytes, for which a loop is faster than a call of strchr. */
static bool is_in_set(char byte, const char *set)
{
    while (*set && *set != byte)
        set++;
    return *set;
}

size_t skip_bytes(struct slice slice, size_t index, const char *set)
{
    while (index < slice.end && is_in_set(slice.text->data[index], set))
        index++;
    return index < slice.end ? index : slice.end;
}

size_t find_bytes(struct slice slice, size_t index, const char *set)
{
    while (index < slice.end && !is_in_set(slice.text->data[index], set))
        index++;
    return index < slice.end ? index : slice.end;
}

bool has_prefix_at(struct slice slice, size_t index, const char *prefix)
{
    while (*prefix && get_byte(slice, index++) == *prefix)
        prefix++;
    return !*prefix;
}

struct slice trim_slice(struct slice slice)
{
    slice.start = skip_bytes(slice, slice.start, WHITESPACE);
    while (slice.end > slice.start && is_in_set(slice.text->data[slice.end - 1], WHITESPACE))
        slice.end--;
    return slice;
}

char *copy_slice(struct slice slice)
{
    return text_copy(slice.start < slice.end ? slice.text->data + slice.start : "",
                     slice.end - slice.start);
}

struct slice take_line(struct slice *rest)
{
    struct slice line = slice_range(*rest, rest->start, find_bytes(*rest, rest->start, "\n"));
    rest->start = line.end + (line.end < rest->end);
    line.end -= line.end > line.start && get_byte(line, line.end - 1) == '\r';
    return line;
}

struct slice take_word(struct slice *rest)
{
    size_t start = skip_bytes(*rest, rest->start, WHITESPACE);
    size_t end = find_bytes(*rest, start, WHITESPACE);
    rest->start = skip_bytes(*rest, end, WHITESPACE);
    return slice_range(*rest, start, end);
}

struct span get_origin(struct slice slice)
{
    const struct span *origins = slice.text->origins;
    if (!origins)
        return (struct span){(uint32_t)slice.start, (uint32_t)slice.end};
    size_t last = slice.text->length - 1;
    struct span first = origins[slice.start < last ? slice.start : last];
    /* A slice can start in a macro's definition and end at an earlier offset. */
    uint32_t end = slice.end > slice.start ? origins[slice.end - 1].end : first.start;
    return (struct span){first.start, end < first.start ? first.end : end};
}

/* Appends the bytes, and returns their origins for the caller to fill. `length` is not 0. */
static struct span *extend_text(struct mapped_text *output, const char *bytes, size_t length)
{
    if (output->length + length >= output->capacity) {
        size_t capacity = 2 * (output->length + length) + 16;
        output->data = arena_resize(output->data, output->capacity, capacity);
        output->origins = arena_resize(output->origins, output->capacity * sizeof(struct span),
                                       capacity * sizeof(struct span));
        output->capacity = capacity;
    }
    *(char *)mempcpy(output->data + output->length, bytes, length) = '\0';
    output->length += length;
    return output->origins + output->length - length;
}

static void append_bytes(struct mapped_text *output, const char *bytes, size_t length,
                         struct span origin)
{
    struct span *origins = length ? extend_text(output, bytes, length) : NULL;
    for (size_t i = 0; i < length; i++)
        origins[i] = origin;
}

void append_slice(struct mapped_text *output, struct slice slice)
{
    if (slice.start >= slice.end)
        return;
    struct span *origins =
        extend_text(output, slice.text->data + slice.start, slice.end - slice.start);
    for (uint32_t i = (uint32_t)slice.start; i < slice.end; i++)
        *origins++ = slice.text->origins ? slice.text->origins[i] : (struct span){i, i + 1};
}

void append_generated(struct mapped_text *output, const char *text, struct span origin)
{
    append_bytes(output, text, strlen(text), origin);
}

void append_separator(struct mapped_text *output, const char *text)
{
    uint32_t end = output->length ? output->origins[output->length - 1].end : 0;
    append_generated(output, text, (struct span){end, end});
}

/* A placeholder is an identifier, so it parses wherever a word, a name or a number can stand. */
void append_placeholder(struct mapped_text *output, struct span origin)
{
    append_generated(output, text_format(TEMPLATE_PLACEHOLDER "%u_%u_", origin.start, origin.end),
                     origin);
}

/* The index after `closing`, which does not count inside an expression's 'string'; or 0. */
static size_t find_template_end(struct slice slice, size_t index, const char *closing)
{
    for (bool is_quoted = false; index < slice.end; index++) {
        is_quoted ^= get_byte(slice, index) == '\'';
        if (!is_quoted && has_prefix_at(slice, index, closing))
            return index + strlen(closing);
    }
    return 0;
}

struct mapped_text *replace_templates(struct slice slice, const char *opening, const char *closing)
{
    struct mapped_text *output = NEW(struct mapped_text);
    for (size_t i = slice.start; i < slice.end; i++) {
        if (!has_prefix_at(slice, i, opening))
            continue;
        size_t end = find_template_end(slice, i + strlen(opening), closing);
        if (!end)
            break;
        append_slice(output, slice_range(slice, slice.start, i));
        append_placeholder(output, get_origin(slice_range(slice, i, end)));
        slice.start = end;
        i = end - 1;
    }
    append_slice(output, slice);
    return output;
}

const char *restore_templates(const struct source *source, const char *text)
{
    constexpr size_t MAX_SHOWN_LENGTH = 200;
    struct buffer output = {0};
    for (const char *found; text && (found = strstr(text, TEMPLATE_PLACEHOLDER));) {
        char *rest;
        size_t start = strtoul(found + strlen(TEMPLATE_PLACEHOLDER), &rest, 10);
        size_t end = *rest == '_' ? strtoul(rest + 1, &rest, 10) : 0;
        buffer_add_bytes(&output, text, (size_t)(found - text));
        if (*rest == '_' && start < end && end <= source->length && end - start <= MAX_SHOWN_LENGTH)
            buffer_add_bytes(&output, source->text + start, end - start);
        else
            buffer_add(&output, "...");
        text = rest + (*rest == '_');
    }
    return output.length ? text_concat(output.data, text) : text;
}

struct escape {
    size_t length;
    bool is_whitespace;
};

/* The escape sequence of a double-quoted string whose backslash is at `index`. */
static struct escape measure_escape(struct slice encoded, size_t index)
{
    char kind = get_byte(encoded, index + 1);
    size_t digit_count = kind == 'x' ? 2 : kind == 'u' ? 4 : kind == 'U' ? 8 : 0;
    if (!digit_count)
        return (struct escape){2, char_in(kind, "ntr \t\r\n")};
    char digits[9] = {0};
    for (size_t i = 0; i < digit_count; i++)
        digits[i] = get_byte(encoded, index + 2 + i);
    unsigned long code = strtoul(digits, NULL, 16);
    bool is_surrogate_pair = code >= 0xd800 && code < 0xdc00;
    return (struct escape){(2 + digit_count) * (is_surrogate_pair ? 2 : 1),
                           code <= ' ' && char_in((int)code, WHITESPACE)};
}

static size_t skip_encoded_whitespace(struct slice encoded, size_t index, char quote)
{
    /* libyaml converts U+0085 to a line feed. */
    static const char next_line[] = "\xc2\x85";
    for (;;) {
        index = skip_bytes(encoded, index, WHITESPACE);
        if (has_prefix_at(encoded, index, next_line))
            index += strlen(next_line);
        else if (quote == '"' && get_byte(encoded, index) == '\\' &&
                 measure_escape(encoded, index).is_whitespace)
            index += measure_escape(encoded, index).length;
        else
            return index;
    }
}

/* Folding and indentation change only whitespace, so the other characters correspond in order. */
struct mapped_text *map_decoded_text(struct slice encoded, char quote, const char *decoded)
{
    struct mapped_text *output = NEW(struct mapped_text);
    size_t index = encoded.start, length = strlen(decoded);
    struct span *origins = length ? extend_text(output, decoded, length) : NULL;
    for (size_t i = 0; i < length;) {
        if (is_in_set(decoded[i], WHITESPACE)) {
            origins[i++] = get_origin(slice_range(encoded, index, index));
            continue;
        }
        size_t start = skip_encoded_whitespace(encoded, index, quote), width = 1;
        while ((decoded[i + width] & 0xc0) == 0x80)
            width++;
        if (quote == '"' && get_byte(encoded, start) == '\\')
            index = start + measure_escape(encoded, start).length;
        else
            index = start + (quote == '\'' && decoded[i] == '\'' ? 2 : width);
        index = index < encoded.end ? index : encoded.end;
        for (; width; width--)
            origins[i++] = get_origin(slice_range(encoded, start, index));
    }
    return output;
}
