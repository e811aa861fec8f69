#include "base/script_file.h"

#include "base/file.h"
#include "base/saved_text.h"

#include <errno.h>

/* Above the analysis limit, so that text which is truncated here is denied there. */
constexpr size_t MAX_READ_SIZE = 2 << 20;

bool read_command_text(int descriptor, struct buffer *text)
{
    return file_read_descriptor(descriptor, MAX_READ_SIZE, text) || errno == EFBIG;
}

bool read_script_text(int descriptor, const char *name, struct buffer *text)
{
    const char *error_message = read_command_text(descriptor, text)
                                    ? saved_text_problem(text->data, text->length)
                                    : strerror(errno);
    if (error_message) {
        complain("%s: %s", name, error_message);
        return false;
    }
    /* Removing these would make the analyzed script differ from the one that bash runs. */
    if (saved_text_mark_length(text->data, text->length))
        complain("%s: starts with a byte order mark, which bash takes for part of a command", name);
    const char *line_end = strchrnul(text->data, '\n');
    if (memchr(text->data, '\r', (size_t)(line_end - text->data)))
        complain("%s: has CRLF or CR line ends, and bash takes each CR for part of a word", name);
    return true;
}
