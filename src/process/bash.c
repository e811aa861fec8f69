#include "process/bash.h"

#include "base/buffer.h"
#include "parse/bash_version.h"
#include "process/capped_stream.h"

#include <errno.h>
#include <unistd.h>

static struct strings pieces_of(const char *text, size_t length)
{
    struct strings pieces = {0};
    while (length) {
        size_t size = length < ARGUMENT_LENGTH_MAX ? length : ARGUMENT_LENGTH_MAX;
        for (int back = 0; back < 3 && utf8_continues(text[size]); back++)
            size--;
        LIST_ADD(&pieces, text_copy(text, size));
        text += size;
        length -= size;
    }
    return pieces;
}

/* A script that joins its first `count` arguments and runs them without those arguments. */
static const char *joining_script(size_t count)
{
    struct buffer script = {0};
    buffer_format(&script, "eval \"shift %zu;", count);
    for (size_t i = 1; i <= count; i++)
        buffer_format(&script, "${%zu}", i);
    buffer_add_char(&script, '"');
    return buffer_text(&script);
}

static struct strings bash_arguments(const struct request *request)
{
    struct strings argv = {0}, pieces = {0};
    LIST_ADD(&argv, "bash");
    /* Without it, `bash -c` reads ~/.bashrc when stdin is a socket or SSH_CLIENT is set. */
    LIST_ADD(&argv, "--norc");
    LIST_ADD(&argv, "--noprofile");
    LIST_EACH (option, &request->shell_options)
        LIST_ADD(&argv, *option);
    LIST_ADD(&argv, "-c");
    LIST_ADD(&argv, "--");
    if (request->length > ARGUMENT_LENGTH_MAX)
        pieces = pieces_of(request->text, request->length);
    LIST_ADD(&argv, pieces.count ? joining_script(pieces.count) : request->text);
    LIST_ADD(&argv, request->arguments.count ? request->arguments.items[0] : "bash");
    LIST_EACH (piece, &pieces)
        LIST_ADD(&argv, *piece);
    for (size_t i = 1; i < request->arguments.count; i++)
        LIST_ADD(&argv, request->arguments.items[i]);
    return argv;
}

void exec_bash(const struct request *request, const struct strings *variables)
{
    struct strings argv = bash_arguments(request);
    /* Never looked up in PATH, which may lead into the workspace. */
    execve(BASH_PROGRAM, (char *const *)argv.items, (char *const *)variables->items);
    fail("cannot start %s: %s", BASH_PROGRAM, strerror(errno));
}
