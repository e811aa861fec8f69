#include "base/text.h"

#include "base/buffer.h"

#include <stdlib.h>

bool text_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && text_equal(text + length - suffix_length, suffix);
}

bool text_is_digits(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

bool text_is_ascii(const char *text)
{
    while (*text && !(*text & 0x80))
        text++;
    return !*text;
}

char *text_copy(const char *text, size_t length)
{
    char *copy = arena_alloc(length + 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *text_lower(const char *text)
{
    char *lower = text_copy(text, strlen(text));
    for (char *c = lower; *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c += 'a' - 'A';
    return lower;
}

char *text_concat(const char *first, const char *second)
{
    size_t first_length = strlen(first), second_length = strlen(second);
    char *joined = arena_alloc(first_length + second_length + 1);
    memcpy(mempcpy(joined, first, first_length), second, second_length + 1);
    return joined;
}

char *text_format(const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    return buffer_text(&text);
}

static bool glob_matches(const char *glob, const char *glob_end, const char *text)
{
    const char *after_star = NULL, *retry = NULL;
    while (*text) {
        if (glob < glob_end && *glob == '*') {
            after_star = ++glob;
            retry = text;
            if (glob == glob_end)
                return true;
        } else if (glob < glob_end && *glob == *text) {
            glob++;
            text++;
        } else if (after_star) {
            glob = after_star;
            text = retry = strchrnul(retry + 1, *glob);
        } else {
            return false;
        }
    }
    while (glob < glob_end && *glob == '*')
        glob++;
    return glob == glob_end;
}

bool text_glob(const char *glob, const char *text)
{
    return (*glob == *text || *glob == '*') && glob_matches(glob, glob + strlen(glob), text);
}

bool text_among(const char *text, const char *globs)
{
    for (const char *glob = globs, *end;; glob = end + 1) {
        end = strchrnul(glob, ' ');
        /* Most globs are passed over by their first byte. */
        if (glob < end && (*glob == *text || *glob == '*') && glob_matches(glob, end, text))
            return true;
        if (!*end)
            return false;
    }
}

struct strings text_split(const char *text, const char *separators)
{
    struct strings pieces = {0};
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        LIST_ADD(&pieces, text_copy(text, length));
        text += length;
    }
    return pieces;
}

char *strings_join(const struct strings *strings, const char *separator)
{
    struct buffer joined = {0};
    for (size_t i = 0; i < strings->count; i++) {
        if (i)
            buffer_add(&joined, separator);
        buffer_add(&joined, strings->items[i]);
    }
    return buffer_text(&joined);
}

bool strings_have(const struct strings *strings, const char *text)
{
    LIST_EACH (item, strings)
        if (text_equal(*item, text))
            return true;
    return false;
}

struct strings copy_strings(const struct strings *strings)
{
    struct strings copy = {};
    LIST_EACH (text, strings)
        LIST_ADD(&copy, *text);
    return copy;
}

void strings_add_once(struct strings *strings, const char *text)
{
    if (!strings_have(strings, text))
        LIST_ADD(strings, text);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(struct strings *strings)
{
    if (strings->count)
        qsort(strings->items, strings->count, sizeof(*strings->items), compare_texts);
}

size_t utf8_decode(const char *text, size_t length, uint32_t *code_point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code_point = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > length)
        return 0;
    uint32_t value = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code_point = value;
    return size;
}

bool utf8_is_valid(const char *text, size_t length)
{
    uint32_t ignored;
    for (size_t at = 0, size; at < length; at += size) {
        size = text[at] & 0x80 ? utf8_decode(text + at, length - at, &ignored) : 1;
        if (!size)
            return false;
    }
    return true;
}
