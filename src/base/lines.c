#include "base/lines.h"

#include "base/fail.h"
#include "base/saved_text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* A command of 1 MiB, the judge's limit, can take six times that as JSON. */
enum { LINE_SIZE_MAX = 8 << 20, CHUNK_SIZE = 64 << 10 };

/* Pages that no long line has touched cost nothing. */
static void open_buffer(struct lines *lines)
{
    lines->buffer = malloc(LINE_SIZE_MAX + CHUNK_SIZE + 1);
    if (!lines->buffer)
        fail_out_of_memory();
}

/* Reads on behind the unfinished line. Returns where the new bytes start. */
static size_t refill(struct lines *lines)
{
    lines->end -= lines->start;
    if (lines->start)
        memmove(lines->buffer, lines->buffer + lines->start, lines->end);
    lines->start = 0;
    if (lines->end > LINE_SIZE_MAX) {
        lines->end = LINE_SIZE_MAX;
        lines->is_cut = true;
    }
    if (lines->before_read)
        lines->before_read(lines->context);
    size_t fresh = lines->end;
    ssize_t count = TEMP_FAILURE_RETRY(read(lines->descriptor, lines->buffer + fresh, CHUNK_SIZE));
    if (count < 0)
        lines->problem = strerror(errno);
    else
        lines->end += (size_t)count;
    if (count > 0 && !lines->number)
        lines->problem = saved_text_problem(lines->buffer, lines->end);
    lines->at_end = count <= 0;
    return fresh;
}

bool lines_next(struct lines *lines)
{
    if (!lines->buffer)
        open_buffer(lines);
    lines->is_cut = false;
    char *stop;
    size_t from = lines->start;
    while (!(stop = memchr(lines->buffer + from, '\n', lines->end - from)) && !lines->at_end &&
           !lines->problem)
        from = refill(lines);
    if (lines->problem || lines->start == lines->end)
        return false;
    const char *text = lines->buffer + lines->start;
    lines->start = stop ? (size_t)(stop + 1 - lines->buffer) : lines->end;
    if (!stop)
        stop = lines->buffer + lines->end;
    while (stop > text && stop[-1] == '\r')
        stop--;
    *stop = '\0';
    lines->text = text + saved_text_mark_length(text, (size_t)(stop - text));
    lines->length = (size_t)(stop - lines->text);
    lines->number++;
    return true;
}

void lines_close(struct lines *lines)
{
    free(lines->buffer);
    lines->buffer = NULL;
}

bool lines_read_yes(void)
{
    struct lines lines = {.descriptor = STDIN_FILENO};
    bool is_yes =
        lines_next(&lines) && (!strcasecmp(lines.text, "y") || !strcasecmp(lines.text, "yes"));
    lines_close(&lines);
    return is_yes;
}

bool lines_is_blank(const struct lines *lines)
{
    return !lines->is_cut && strspn(lines->text, " \t") == lines->length;
}

bool lines_is_comment(const struct lines *lines)
{
    return lines->text[strspn(lines->text, " \t")] == '#' && !lines_command_problem(lines);
}

const char *lines_command_problem(const struct lines *lines)
{
    if (memchr(lines->text, '\r', lines->length))
        return "a carriage return stands inside the line; save the text with LF or CRLF line ends";
    return NULL;
}
