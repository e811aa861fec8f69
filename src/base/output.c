#include "base/output.h"

#include "base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { QUEUE_SIZE = 64 * 1024 };

/* Outside the arena, which callers release between records. */
static char *queue;
static size_t queued;

static void write_out(const char *bytes, size_t length)
{
    if (!file_write_all(STDOUT_FILENO, bytes, length))
        fail("cannot write the output: %s", strerror(errno));
}

void output_flush(void)
{
    write_out(queue, queued);
    queued = 0;
}

void output_text(const char *text)
{
    output_flush();
    write_out(text, strlen(text));
}

void output_line(const char *lead, const char *untrusted)
{
    struct buffer line = {0};
    buffer_add(&line, lead);
    buffer_add_visible(&line, untrusted, strlen(untrusted));
    buffer_add_char(&line, '\n');
    output_text(line.data);
}

void output_queue(const struct buffer *bytes)
{
    if (!queue && !(queue = malloc(QUEUE_SIZE)))
        fail_out_of_memory();
    if (queued + bytes->length > QUEUE_SIZE)
        output_flush();
    if (bytes->length > QUEUE_SIZE) {
        write_out(bytes->data, bytes->length);
    } else if (bytes->length) {
        memcpy(queue + queued, bytes->data, bytes->length);
        queued += bytes->length;
    }
}

bool output_has_colour(void)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(no_colour && *no_colour) && !(terminal && text_equal(terminal, "dumb")) &&
           isatty(STDOUT_FILENO);
}
