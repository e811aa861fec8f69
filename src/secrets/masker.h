#pragma once

/* Replaces known secret values in a byte stream, however the stream is split into chunks. */

#include "base/buffer.h"
#include "secrets/values.h"

/* An Aho-Corasick automaton. Any number of maskers can share one. */
struct mask_automaton;

[[nodiscard]] const struct mask_automaton *
compile_mask_automaton(const struct secret_values *values);

/* Set `automaton` and leave the rest zero. */
struct masker {
    const struct mask_automaton *automaton;
    bool has_masked;
    uint32_t state;
    uint8_t escape_state;
    struct buffer held, marks; /* marks has one enum byte_mark for each held byte */
};

/*
 * Appends `bytes` to `output`, with REDACTED in place of each value or group of overlapping values.
 * A suffix that could start a value is held until the next call. Color escape sequences, which
 * grep puts inside a match, do not interrupt a value and are always copied.
 */
void mask_bytes(struct masker *masker, const char *bytes, size_t length, struct buffer *output);

/* Appends the held bytes, at the end of the stream. */
void flush_masker(struct masker *masker, struct buffer *output);
