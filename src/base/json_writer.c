/* jansson's own encoder is not used: it is several times slower and prints bidi controls raw. */

#include "base/json.h"

static void append_char(struct buffer *output, char c)
{
    *buffer_extend(output, 1) = c;
}

static void append_quoted(struct buffer *output, const char *bytes, size_t length)
{
    char *end = buffer_extend(output, length + 2);
    *end = '"';
    *(char *)mempcpy(end + 1, bytes, length) = '"';
}

/* The length of the prefix that is printable ASCII other than `"` and `\`. */
static size_t count_plain_bytes(const char *bytes, size_t length)
{
    static const bool IS_PLAIN[256] = {
        [' ' ... '!'] = true, ['#' ... '['] = true, [']' ... '~'] = true};
    size_t count = 0;
    while (count < length && IS_PLAIN[(unsigned char)bytes[count]])
        count++;
    return count;
}

/* Appends the first character of `bytes`, which is not plain. Returns its size in `bytes`. */
static size_t append_special_character(struct buffer *output, const char *bytes, size_t length)
{
    static const char SHORT_ESCAPES[128] = {
        ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    uint32_t c;
    size_t size = utf8_decode(bytes, length, &c);
    if (!size)
        buffer_add(output, "\\ufffd");
    else if (c < sizeof(SHORT_ESCAPES) && SHORT_ESCAPES[c])
        buffer_add_bytes(output, (char[]){'\\', SHORT_ESCAPES[c]}, 2);
    else if (!is_hidden_character(c))
        buffer_add_bytes(output, bytes, size);
    else if (c <= 0xffff)
        buffer_format(output, "\\u%04x", c);
    else
        buffer_format(output, "\\u%04x\\u%04x", 0xd7c0 + (c >> 10), 0xdc00 + (c & 0x3ff));
    return size ? size : 1;
}

static void append_string(struct buffer *output, const char *bytes, size_t length)
{
    size_t offset = count_plain_bytes(bytes, length);
    if (offset == length) {
        append_quoted(output, length ? bytes : "", length);
        return;
    }
    append_char(output, '"');
    buffer_add_bytes(output, bytes, offset);
    while (offset < length) {
        offset += append_special_character(output, bytes + offset, length - offset);
        size_t plain_length = count_plain_bytes(bytes + offset, length - offset);
        buffer_add_bytes(output, bytes + offset, plain_length);
        offset += plain_length;
    }
    append_char(output, '"');
}

static void begin_line(const struct json_writer *writer)
{
    buffer_add(writer->output, writer->line_prefix);
    for (size_t level = 0; level < writer->depth; level++)
        buffer_add(writer->output, writer->indentation);
}

static void append_colon(const struct json_writer *writer)
{
    append_char(writer->output, ':');
    if (writer->line_prefix)
        append_char(writer->output, ' ');
}

static void begin_element(struct json_writer *writer, const char *key)
{
    if (writer->needs_comma)
        append_char(writer->output, ',');
    writer->needs_comma = true;
    if (writer->line_prefix && writer->depth)
        begin_line(writer);
    if (key) {
        append_quoted(writer->output, key, strlen(key));
        append_colon(writer);
    }
}

static void open_container(struct json_writer *writer, char bracket)
{
    append_char(writer->output, bracket);
    writer->depth++;
    writer->needs_comma = false;
}

static void close_container(struct json_writer *writer, char bracket)
{
    writer->depth--;
    if (writer->line_prefix && writer->needs_comma)
        begin_line(writer);
    append_char(writer->output, bracket);
    writer->needs_comma = true;
}

void begin_json_object(struct json_writer *writer, const char *key)
{
    begin_element(writer, key);
    open_container(writer, '{');
}

void end_json_object(struct json_writer *writer)
{
    close_container(writer, '}');
}

void begin_json_array(struct json_writer *writer, const char *key)
{
    begin_element(writer, key);
    open_container(writer, '[');
}

void end_json_array(struct json_writer *writer)
{
    close_container(writer, ']');
}

void write_serialized_json(struct json_writer *writer, const char *key, const char *json)
{
    begin_element(writer, key);
    buffer_add(writer->output, json);
}

void write_json_bytes(struct json_writer *writer, const char *key, const char *bytes, size_t length)
{
    begin_element(writer, key);
    append_string(writer->output, bytes, length);
}

void write_json_string(struct json_writer *writer, const char *key, const char *text)
{
    if (text)
        write_json_bytes(writer, key, text, strlen(text));
    else
        write_serialized_json(writer, key, "null");
}

void write_json_strings(struct json_writer *writer, const char *key, const struct strings *strings)
{
    begin_json_array(writer, key);
    LIST_EACH (text, strings)
        write_json_string(writer, NULL, *text);
    end_json_array(writer);
}

static void append_integer(struct buffer *output, int64_t number)
{
    if (number < 0)
        append_char(output, '-');
    buffer_add_number(output, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

void write_json_integer(struct json_writer *writer, const char *key, int64_t number)
{
    begin_element(writer, key);
    append_integer(writer->output, number);
}

void write_json_boolean(struct json_writer *writer, const char *key, bool value)
{
    write_serialized_json(writer, key, value ? "true" : "false");
}

static void append_value(struct json_writer *writer, const json_t *value)
{
    if (json_is_object(value)) {
        open_container(writer, '{');
        write_json_members(writer, value);
        close_container(writer, '}');
    } else if (json_is_array(value)) {
        open_container(writer, '[');
        for (size_t i = 0; i < json_array_size(value); i++)
            write_json_value(writer, NULL, json_array_get(value, i));
        close_container(writer, ']');
    } else if (json_is_string(value)) {
        append_string(writer->output, json_string_value(value), json_string_length(value));
    } else if (json_is_integer(value)) {
        append_integer(writer->output, json_integer_value(value));
    } else if (json_is_real(value)) {
        buffer_add(writer->output, json_dumps(value, JSON_ENCODE_ANY));
    } else {
        buffer_add(writer->output, json_is_true(value)    ? "true"
                                   : json_is_false(value) ? "false"
                                                          : "null");
    }
}

void write_json_value(struct json_writer *writer, const char *key, const json_t *value)
{
    begin_element(writer, key);
    append_value(writer, value);
}

void write_json_members(struct json_writer *writer, const json_t *object)
{
    const char *key;
    const json_t *value;
    json_object_foreach((json_t *)object, key, value)
    {
        write_json_string(writer, NULL, key);
        append_colon(writer);
        append_value(writer, value);
    }
}

void end_json_line(struct json_writer *writer)
{
    append_char(writer->output, '\n');
    writer->needs_comma = false;
}

const char *format_json(const json_t *value)
{
    struct buffer output = {0};
    write_json_value(&(struct json_writer){.output = &output}, NULL, value);
    return output.data;
}

const char *format_json_line(const json_t *value)
{
    struct buffer output = {0};
    struct json_writer writer = {.output = &output};
    write_json_value(&writer, NULL, value);
    end_json_line(&writer);
    return output.data;
}
