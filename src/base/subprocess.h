#pragma once

/* Running a program to completion with given input, captured output and a timeout. */

#include "base/buffer.h"

struct subprocess_options {
    const char *path;           /* of the executable; PATH is not searched */
    struct strings arguments;   /* argv, with argv[0] */
    struct strings environment; /* all of it, as NAME=VALUE */
    const char *cwd;            /* NULL inherits the caller's */
    const char *input;          /* written to stdin, which is then closed */
    size_t input_length;
    bool captures_stderr;   /* otherwise stderr is inherited */
    long timeout_ms;        /* 0 for none */
    size_t max_output_size; /* for each captured stream */
};

enum subprocess_outcome : uint8_t {
    SUBPROCESS_EXITED,       /* `code` is the exit status */
    SUBPROCESS_SIGNALED,     /* `code` is the signal number */
    SUBPROCESS_SPAWN_FAILED, /* `code` is the errno */
    SUBPROCESS_TIMED_OUT,
    SUBPROCESS_OUTPUT_TOO_LARGE,
};

struct subprocess_result {
    enum subprocess_outcome outcome;
    int code;
    struct buffer stdout_data, stderr_data;
};

/*
 * The program starts in a new session, so it has no controlling terminal. The call returns when it
 * exits, even if a descendant still holds a pipe. Its process group is killed on a timeout, on too
 * much output, and when the caller receives SIGINT, SIGTERM or SIGHUP, which is then raised again.
 */
[[nodiscard]] struct subprocess_result run_subprocess(const struct subprocess_options *options);
