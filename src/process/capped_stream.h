#pragma once

/*
 * Relays a pipe with secret values masked. Of more than `cap` bytes, it relays the head as it
 * comes, then a marker and the tail once the command has ended.
 */

#include "process/output_terminal.h"
#include "secrets/masker.h"

#include <poll.h>

struct capped_stream {
    int source; /* -1 once it is closed */
    int destination;
    size_t head_left, tail_size;
    uint64_t after_head; /* bytes seen since */
    struct buffer unsent, tail;
    size_t sent_length;              /* of `unsent` */
    size_t write_size;               /* that cannot block once the destination polls as writable */
    struct masker masker;            /* its automaton is NULL if there is nothing to mask */
    struct buffer masked;            /* reused for each chunk */
    struct output_terminal terminal; /* if `source` is its master */
};

/* A `cap` of 0 is no limit. `masks` may be NULL. */
struct capped_stream capped_stream_open(int source, int destination, size_t cap,
                                        const struct mask_automaton *masks);
/* What to wait for before the next step, so that a stalled reader never blocks a timeout. */
struct pollfd capped_stream_wait(const struct capped_stream *stream);
void capped_stream_step(struct capped_stream *stream);

/* What becomes of the writes of processes that outlive the command. */
enum late_output : uint8_t {
    LATE_OUTPUT_REFUSED,
    LATE_OUTPUT_RELAYED,   /* by a detached process */
    LATE_OUTPUT_KEPT_OPEN, /* the caller goes on with capped_stream_step */
};

/* Takes what the pipe holds now, without waiting for those who still have it open. */
void capped_stream_finish(struct capped_stream *stream, enum late_output late_output);
[[nodiscard]] bool has_stream_writers(const struct capped_stream *stream);

static inline bool is_stream_finished(const struct capped_stream *stream)
{
    return stream->source < 0 && !stream->unsent.length && !stream->after_head &&
           !stream->masker.automaton;
}

/* Or a socket, which some callers use in its place. Its reader waits until each writer closes it.
 */
[[nodiscard]] bool is_pipe(int descriptor);

/* UTF-8 is cut only between characters. */
static inline bool utf8_continues(char byte)
{
    return (byte & 0xc0) == 0x80;
}
