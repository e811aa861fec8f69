#include "git/ewah.h"

#include <string.h>

constexpr size_t HEADER_SIZE = 8;
constexpr size_t TRAILER_SIZE = 4;
constexpr size_t WORD_SIZE = 8;
constexpr size_t WORD_BITS = 64;

bool decode_ewah(const unsigned char **input, const unsigned char *end, bool *bits,
                 size_t bit_count)
{
    size_t size = (size_t)(end - *input);
    if (size < HEADER_SIZE + TRAILER_SIZE ||
        big_endian(*input + 4) > (size - HEADER_SIZE - TRAILER_SIZE) / WORD_SIZE)
        return false;
    const unsigned char *at = *input + HEADER_SIZE;
    const unsigned char *words_end = at + big_endian(*input + 4) * WORD_SIZE;
    *input = words_end + TRAILER_SIZE;
    for (uint64_t position = 0, literal_count = 0; at < words_end; at += WORD_SIZE) {
        uint64_t word = (uint64_t)big_endian(at) << 32 | big_endian(at + 4);
        if (literal_count) {
            literal_count--;
            for (size_t bit = 0; bit < WORD_BITS; bit++, position++) {
                if (!(word >> bit & 1))
                    continue;
                if (position >= bit_count)
                    return false;
                bits[position] = true;
            }
            continue;
        }
        /* A marker: the bit of a run, the run's length in words, then a count of literal words. */
        uint64_t run_length = (word >> 1 & UINT32_MAX) * WORD_BITS;
        if (position + run_length > bit_count + (word & 1 ? 0 : WORD_BITS))
            return false;
        if (word & 1)
            memset(bits + position, true, run_length);
        position += run_length;
        literal_count = word >> 33;
    }
    return true;
}
