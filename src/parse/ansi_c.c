/* $'...' */

#include "parse/reader.h"

#include <ctype.h>

/* Up to `most` digits; `*count` says how many there were. */
static uint32_t read_digits(const char **text, int base, int most, int *count)
{
    static const char digits[] = "0123456789abcdef";
    uint32_t value = 0;
    for (*count = 0; *count < most; ++*count, ++*text) {
        const char *digit = memchr(digits, tolower((unsigned char)**text), (size_t)base);
        if (!digit)
            break;
        value = value * (uint32_t)base + (uint32_t)(digit - digits);
    }
    return value;
}

enum { NOT_AN_ESCAPE = -1, DEPENDS_ON_LOCALE = -2 };

/* The byte that the escape after a backslash stands for. */
static int decode_escape(const char **text)
{
    static const char letters[] = "abeEfnrtv\\'\"?", bytes[] = "\a\b\033\033\f\n\r\t\v\\'\"?";
    char kind = **text;
    int count;
    if (char_in(kind, letters))
        return bytes[strchr(letters, *(*text)++) - letters];
    if (char_in(kind, "01234567"))
        return (int)(read_digits(text, 8, 3, &count) & 0xff);
    if (!char_in(kind, "xuU"))
        return NOT_AN_ESCAPE;
    const char *digits = *text + 1;
    uint32_t value = read_digits(&digits, 16, kind == 'x' ? 2 : kind == 'u' ? 4 : 8, &count);
    if (!count)
        return NOT_AN_ESCAPE;
    *text = digits;
    return kind != 'x' && value >= 0x80 ? DEPENDS_ON_LOCALE : (int)value;
}

void ansi_c_read(struct reader *reader, struct word_builder *builder)
{
    size_t start = reader->at;
    while (reader->at < reader->end && reader->text[reader->at] != '\'')
        reader->at += reader->text[reader->at] == '\\' && reader->at + 1 < reader->end ? 2 : 1;
    const char *text = text_copy(reader->text + start, reader->at - start);
    if (!reader_take(reader, "'"))
        reader_doubt(reader, "a single quote is not closed");

    word_add_text(builder, "", 0, true);
    while (*text) {
        int byte = (unsigned char)*text++;
        if (byte == '\\' && (*text == 'c' || text_starts(text, "x{") || *text == '\n'))
            reader_doubt(reader, "`$'` holds an escape that we do not decode");
        if (byte == '\\')
            byte = decode_escape(&text);
        if (byte == 0)
            return;
        if (byte == DEPENDS_ON_LOCALE || byte == 0x01 || byte == 0x7f)
            word_add_part(builder, PART_OPAQUE, true);
        else
            word_add_text(builder, &(char){(char)(byte == NOT_AN_ESCAPE ? '\\' : byte)}, 1, true);
    }
}
