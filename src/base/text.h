#pragma once

/* Strings. Whatever is returned lives in the arena. */

#include "base/arena.h"
#include "base/fail.h"

#include <stdint.h>
#include <string.h>

/* Once it holds anything, `items` ends in NULL. */
struct strings {
    LIST_OF(const char *);
};

/* Byte offsets into a text; `end` is one past the last byte. */
struct span {
    uint32_t start, end;
};

static inline bool text_equal(const char *a, const char *b)
{
    return *a == *b && strcmp(a, b) == 0;
}

/* Either may be NULL. */
static inline bool text_same(const char *a, const char *b)
{
    return a == b || (a && b && text_equal(a, b));
}

static inline bool text_starts(const char *text, const char *prefix)
{
    return !*prefix || (*text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0);
}

/* Unlike strchr, false for NUL. */
static inline bool char_in(int c, const char *set)
{
    return c > 0 && strchr(set, c);
}

bool text_ends(const char *text, const char *suffix);
bool text_is_digits(const char *text);
bool text_is_ascii(const char *text);
char *text_copy(const char *text, size_t length);
char *text_lower(const char *text); /* of ASCII letters only */
char *text_concat(const char *first, const char *second);
PRINTF_LIKE(1) char *text_format(const char *format, ...);

/* `text` matches one of `globs`, which single spaces separate. Only `*` is special. */
bool text_among(const char *text, const char *globs);
/* `*` matches any run of bytes; nothing else is special. */
bool text_glob(const char *glob, const char *text);

/* The pieces between any of the `separators`, without empty ones. */
struct strings text_split(const char *text, const char *separators);
char *strings_join(const struct strings *strings, const char *separator);
bool strings_have(const struct strings *strings, const char *text);
void strings_add_once(struct strings *strings, const char *text);
[[nodiscard]] struct strings copy_strings(const struct strings *strings);
void strings_sort(struct strings *strings);

/* The length of the UTF-8 character at `text`, or 0 if it is malformed. */
size_t utf8_decode(const char *text, size_t length, uint32_t *code_point);
bool utf8_is_valid(const char *text, size_t length);
