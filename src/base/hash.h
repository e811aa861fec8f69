#pragma once

#include <stdint.h>

/* FNV-1a: for names and fingerprints, never where a collision would matter. */
static inline uint64_t hash_text(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}
