#pragma once

/* A pseudoterminal in place of the pipe through which masked output reaches a terminal. */

#include <termios.h>

struct output_terminal {
    int master; /* -1 if the output is a pipe */
    int destination;
    struct termios modes; /* of the pseudoterminal, when they were last copied */
};

/*
 * Like pipe2 with O_CLOEXEC: ends[1] is a write-only terminal that resembles `destination`.
 * Returns false if `destination` is no terminal, or none can be allocated.
 */
[[nodiscard]] bool open_output_terminal(struct output_terminal *terminal, int destination,
                                        int ends[static 2]);

void copy_window_size(const struct output_terminal *terminal);

/* Applies to the destination the modes that a program such as an editor has set through stdout. */
void forward_terminal_modes(struct output_terminal *terminal);
