#include "base/fail.h"

#include "base/buffer.h"
#include "base/file.h"

#include <stdio.h>
#include <unistd.h>

static int failure_status = STATUS_OWN_ERROR;

__attribute__((format(printf, 1, 0))) static void complain_with(const char *format,
                                                                va_list arguments)
{
    struct buffer message = {0};
    buffer_vformat(&message, format, arguments);
    struct buffer line = {0};
    buffer_add(&line, "gatedsh: ");
    buffer_add_visible(&line, message.data, message.length);
    buffer_add_char(&line, '\n');
    (void)file_write_all(STDERR_FILENO, line.data, line.length);
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain_with(format, arguments);
    va_end(arguments);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain_with(format, arguments);
    va_end(arguments);
    /* Not exit: after vfork, its handlers would run in the parent's memory. */
    fflush(stdout);
    _exit(failure_status);
}

void fail_out_of_memory(void)
{
    static const char message[] = "gatedsh: out of memory\n";
    (void)file_write_all(STDERR_FILENO, message, sizeof(message) - 1);
    _exit(failure_status);
}

void fail_with_status(int status)
{
    failure_status = status;
}
