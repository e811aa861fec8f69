#pragma once

enum exit_status {
    STATUS_NEEDS_APPROVAL = 123,
    STATUS_TIMED_OUT = 124,
    STATUS_OWN_ERROR = 125,
    STATUS_DENIED = 126,
};

#define PRINTF_LIKE(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))

/* Prints "gatedsh: MESSAGE" to stderr with hidden characters made visible. */
PRINTF_LIKE(1) void complain(const char *format, ...);

/* Complains and exits with STATUS_OWN_ERROR, or with the status chosen below. */
PRINTF_LIKE(1) _Noreturn void fail(const char *format, ...);
_Noreturn void fail_out_of_memory(void);

/* Agents' hooks carry on after any status but 2. */
void fail_with_status(int status);
