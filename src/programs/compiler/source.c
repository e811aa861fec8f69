#include "programs/compiler/source.h"

#include "base/file.h"

#include <errno.h>
#include <stdio.h>

#define BLANKS " \t\r"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { FILE_SIZE_MAX = 16 << 20 };

static bool found_mistakes;

void mistake(const struct line *line, const char *format, ...)
{
    struct buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%u: %s\n", line->file, line->number, buffer_text(&message));
    found_mistakes = true;
}

bool mistakes_were_found(void)
{
    return found_mistakes;
}

/* Returns the next line without the blanks around it. */
static const char *take_line(const char **cursor)
{
    const char *start = *cursor + strspn(*cursor, BLANKS);
    size_t length = strcspn(start, "\n");
    *cursor = start + length + (start[length] == '\n');
    while (length > 0 && char_in(start[length - 1], BLANKS))
        length--;
    return text_copy(start, length);
}

struct lines source_read(const char *file)
{
    struct buffer content = {0};
    if (!file_read(file, FILE_SIZE_MAX, &content))
        fail("%s: %s", file, strerror(errno));
    const char *cursor = buffer_text(&content);
    if (strlen(cursor) != content.length)
        fail("%s: holds a NUL byte; save it as UTF-8", file);
    if (text_starts(cursor, BYTE_ORDER_MARK))
        cursor += strlen(BYTE_ORDER_MARK);

    struct lines lines = {0};
    for (unsigned number = 1; *cursor; number++) {
        struct line line = {.file = file, .number = number, .text = take_line(&cursor)};
        if (line.text[0] == '#')
            continue;
        for (; text_ends(line.text, " \\"); number++)
            line.text =
                text_concat(text_copy(line.text, strlen(line.text) - 1), take_line(&cursor));
        line.words = text_split(line.text, BLANKS);
        if (line.words.count > 0)
            LIST_ADD(&lines, line);
    }
    return lines;
}

const char *line_rest(const struct line *line, size_t index)
{
    const char *rest = line->text;
    while (index-- > 0) {
        rest += strcspn(rest, BLANKS);
        rest += strspn(rest, BLANKS);
    }
    return rest;
}
