#include "hosts/file_tools/path_spellings.h"

#include "base/buffer.h"
#include "base/path.h"

#include <ctype.h>
#include <stdlib.h>

constexpr size_t SPELLINGS_MAX = 64;

/* What JavaScript's trim removes, and U+0085, which Rust's does. */
static bool is_white_space(uint32_t c)
{
    return (c >= '\t' && c <= '\r') || c == ' ' || c == 0x85 || c == 0xa0 || c == 0x1680 ||
           (c >= 0x2000 && c <= 0x200a) || c == 0x2028 || c == 0x2029 || c == 0x202f ||
           c == 0x205f || c == 0x3000 || c == 0xfeff;
}

static const char *trim_white_space(const char *text)
{
    size_t length = strlen(text), start = length, end = length;
    for (size_t offset = 0; offset < length;) {
        uint32_t code_point = 0;
        size_t next = offset + (utf8_decode(text + offset, length - offset, &code_point) ?: 1);
        if (!is_white_space(code_point)) {
            start = start < offset ? start : offset;
            end = next;
        }
        offset = next;
    }
    return text_copy(text + start, end - start);
}

static const char *decode_percent_signs(const char *text)
{
    struct buffer decoded = {};
    for (const char *at = text; *at; at++) {
        if (*at != '%' || !isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2])) {
            buffer_add_char(&decoded, *at);
            continue;
        }
        char byte = (char)strtoul((char[]){at[1], at[2], '\0'}, nullptr, 16);
        if (byte)
            buffer_add_char(&decoded, byte);
        at += 2;
    }
    return buffer_text(&decoded);
}

/* Qwen Code removes a backslash before a shell metacharacter. */
static const char *remove_escapes(const char *text)
{
    struct buffer unescaped = {};
    for (const char *at = text; *at; at++) {
        at += *at == '\\' && char_in(at[1], " \t()[]{};|*?$`'\"#&<>!~,");
        buffer_add_char(&unescaped, *at);
    }
    return buffer_text(&unescaped);
}

static void add_variants(struct strings *spellings, const char *text, const char *home)
{
    strings_add_once(spellings, trim_white_space(text));
    if (text_among(text, "~ ~/*"))
        strings_add_once(spellings, text_concat(home, text + 1));
    if (*text == '@') {
        strings_add_once(spellings, text + 1);
        strings_add_once(spellings, text + 1 + strspn(text + 1, "/\\"));
    }
    if (text_glob("file://*/*", text))
        strings_add_once(spellings, strchr(text + strlen("file://"), '/'));
    if (strchr(text, '%'))
        strings_add_once(spellings, decode_percent_signs(text));
    if (strchr(text, '\\'))
        strings_add_once(spellings, remove_escapes(text));
}

struct strings list_path_spellings(const char *argument, const char *directory, const char *home)
{
    struct strings spellings = {}, paths = {};
    LIST_ADD(&spellings, argument);
    for (size_t i = 0; i < spellings.count; i++) {
        const char *text = spellings.items[i];
        if (spellings.count > SPELLINGS_MAX || strlen(text) >= PATH_MAX)
            return (struct strings){};
        add_variants(&spellings, text, home);
        const char *path = path_join(directory, text);
        strings_add_once(&paths, path_clean(path));
        /* A host may decode the path after joining it, so that %2F is not the root. */
        if (strchr(text, '%'))
            strings_add_once(&spellings, path);
        if (strstr(path, "/.."))
            strings_add_once(&paths, path);
    }
    return paths;
}
