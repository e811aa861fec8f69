#include "base/buffer.h"

#include <stdio.h>

char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    size_t needed = buffer->length + extra + 1;
    if (!buffer->data || needed > buffer->capacity) {
        size_t doubled = buffer->capacity ? 2 * buffer->capacity : 16;
        buffer->capacity = needed > doubled ? needed : doubled;
        buffer->data = arena_resize(buffer->data, buffer->length, buffer->capacity);
    }
    return buffer->data + buffer->length;
}

void buffer_drop_front(struct buffer *buffer, size_t count)
{
    buffer->length -= count;
    if (count)
        memmove(buffer->data, buffer->data + count, buffer->length + 1);
}

void buffer_add_bytes(struct buffer *buffer, const char *bytes, size_t length)
{
    char *end = buffer_extend(buffer, length);
    if (length)
        memcpy(end, bytes, length);
}

void buffer_add(struct buffer *buffer, const char *text)
{
    buffer_add_bytes(buffer, text, strlen(text));
}

void buffer_add_char(struct buffer *buffer, char c)
{
    *buffer_extend(buffer, 1) = c;
}

void buffer_add_number(struct buffer *buffer, uint64_t number)
{
    if (number >= 10)
        buffer_add_number(buffer, number / 10);
    buffer_add_char(buffer, (char)('0' + number % 10));
}

void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments)
{
    char usual[256];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(usual, sizeof(usual), format, arguments);
    if (length < 0)
        fail_out_of_memory();
    char *end = buffer_reserve(buffer, (size_t)length);
    if ((size_t)length < sizeof(usual))
        memcpy(end, usual, (size_t)length + 1);
    else
        vsnprintf(end, (size_t)length + 1, format, again);
    va_end(again);
    buffer->length += (size_t)length;
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(buffer, format, arguments);
    va_end(arguments);
}

char *buffer_text(struct buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}

bool is_hidden_character(uint32_t c)
{
    static const uint32_t ranges[][2] = {
        {0x00, 0x1f},     {0x7f, 0xa0},     {0xad, 0xad},       {0x34f, 0x34f},   {0x61c, 0x61c},
        {0x115f, 0x1160}, {0x1680, 0x1680}, {0x180b, 0x180f},   {0x2000, 0x200f}, {0x2028, 0x202f},
        {0x205f, 0x206f}, {0x3000, 0x3000}, {0x3164, 0x3164},   {0xfe00, 0xfe0e}, {0xfeff, 0xfeff},
        {0xffa0, 0xffa0}, {0xfff9, 0xfffb}, {0xe0000, 0xe0fff},
    };
    for (size_t i = 0; i < COUNT_OF(ranges) && ranges[i][0] <= c; i++)
        if (c <= ranges[i][1])
            return true;
    return false;
}

static void add_visible_escape(struct buffer *buffer, uint32_t c, bool malformed)
{
    if (malformed || c < 0x80)
        buffer_format(buffer, "\\x%02x", c);
    else if (c <= 0xffff)
        buffer_format(buffer, "\\u%04x", c);
    else
        buffer_format(buffer, "\\U%08x", c);
}

void buffer_add_visible(struct buffer *buffer, const char *text, size_t length)
{
    size_t copied = 0;
    for (size_t at = 0; at < length;) {
        uint32_t c = (unsigned char)text[at];
        if (c >= ' ' && c < 0x7f) {
            at++;
            continue;
        }
        size_t size = utf8_decode(text + at, length - at, &c);
        if (size && !is_hidden_character(c)) {
            at += size;
            continue;
        }
        buffer_add_bytes(buffer, text + copied, at - copied);
        if (c == '\n' || c == '\t' || c == '\r')
            buffer_add(buffer, c == '\n' ? "\\n" : c == '\t' ? "\\t" : "\\r");
        else
            add_visible_escape(buffer, c, !size);
        copied = at += size ? size : 1;
    }
    buffer_add_bytes(buffer, length ? text + copied : "", length - copied);
}

void buffer_add_shell_word(struct buffer *buffer, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%";
    static const char reserved[] =
        "if then elif else fi for select while until do done case in esac function time coproc";
    if (*word && !word[strspn(word, plain)] && !text_among(word, reserved)) {
        buffer_add(buffer, word);
        return;
    }
    buffer_add_char(buffer, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_add(buffer, "'\\''");
        else
            buffer_add_char(buffer, *word);
    }
    buffer_add_char(buffer, '\'');
}

const char *words_quoted(const struct strings *words)
{
    struct buffer line = {0};
    LIST_EACH (word, words) {
        if (line.length)
            buffer_add_char(&line, ' ');
        buffer_add_shell_word(&line, *word);
    }
    return buffer_text(&line);
}

bool text_is_visible(const char *text)
{
    struct buffer shown = {0};
    buffer_add_visible(&shown, text, strlen(text));
    return text_equal(buffer_text(&shown), text);
}
