#pragma once

/* A growing string in the arena. Zero is empty. */

#include "base/text.h"

#include <stdarg.h>

struct buffer {
    char *data;
    size_t length, capacity;
};

/* Makes room for `extra` more bytes and a NUL. Returns the end of the contents. */
char *buffer_reserve(struct buffer *buffer, size_t extra);

/* Adds `length` bytes and a NUL, and returns those bytes for the caller to fill. */
static inline char *buffer_extend(struct buffer *buffer, size_t length)
{
    bool has_room = buffer->length + length < buffer->capacity;
    char *end = has_room ? buffer->data + buffer->length : buffer_reserve(buffer, length);
    end[length] = '\0';
    buffer->length += length;
    return end;
}

void buffer_add_bytes(struct buffer *buffer, const char *bytes, size_t length);
void buffer_add(struct buffer *buffer, const char *text);
void buffer_drop_front(struct buffer *buffer, size_t count);
void buffer_add_char(struct buffer *buffer, char c);
void buffer_add_number(struct buffer *buffer, uint64_t number);
PRINTF_LIKE(2) void buffer_format(struct buffer *buffer, const char *format, ...);
__attribute__((format(printf, 2, 0))) void buffer_vformat(struct buffer *buffer, const char *format,
                                                          va_list arguments);
/* The contents, ending in NUL; never NULL. */
__attribute__((returns_nonnull)) char *buffer_text(struct buffer *buffer);

/* It moves the cursor, reorders text, looks like a space or does not show at all. */
bool is_hidden_character(uint32_t c);
/* For people: control, bidi and invisible characters and bad UTF-8 become \n, \x1b, \u202e. */
void buffer_add_visible(struct buffer *buffer, const char *text, size_t length);
/* One word that bash reads back as `word`, even as a command's first. */
void buffer_add_shell_word(struct buffer *buffer, const char *word);

/* As they would be typed at a shell. */
const char *words_quoted(const struct strings *words);
/* buffer_add_visible would leave it as it is. */
bool text_is_visible(const char *text);
