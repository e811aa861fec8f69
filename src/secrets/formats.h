#pragma once

/* Values that are secret under any name. */

#include "base/text.h"

constexpr size_t TOKEN_LENGTH_MIN = 20;

static inline bool is_alphanumeric(char c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c >= '0' && c <= '9');
}

static inline bool is_word_char(char c)
{
    return is_alphanumeric(c) || c == '_' || c == '-';
}

/* Whether the word of `length` bytes has the prefix and the length of a known kind of token. */
[[nodiscard]] bool may_be_token(const char *word, size_t length);

/* Whether `value` holds a known token, a URL with a password, an HTTP credential or a key. */
[[nodiscard]] bool has_secret_format(const char *value);
