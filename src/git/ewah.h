#pragma once

/* The compressed bitmaps of a split index. See git's Documentation/technical/bitmap-format. */

#include <stddef.h>
#include <stdint.h>

static inline uint32_t big_endian(const unsigned char *bytes)
{
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

/*
 * Decodes the bitmap at `*input` into the zeroed `bits`, and advances `*input`. False if it is
 * malformed, extends past `end`, or sets a bit at or above `bit_count`.
 */
[[nodiscard]] bool decode_ewah(const unsigned char **input, const unsigned char *end, bool *bits,
                               size_t bit_count);
