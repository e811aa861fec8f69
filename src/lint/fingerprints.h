#pragma once

/*
 * SARIF's primaryLocationLineHash, by which GitHub tracks an alert across commits. The upload-sarif
 * action computes it too and warns about any other value; an upload through the API relies on ours.
 */

#include "base/text.h"

struct line_fingerprint {
    uint64_t hash;
    uint32_t occurrence; /* among the file's lines with the same hash, from 1 */
};

struct line_fingerprints {
    LIST_OF(struct line_fingerprint);
};

/*
 * Reads the file and rewinds `descriptor`. The result is empty unless it is a regular file of valid
 * UTF-8 and at most 8 MiB.
 */
struct line_fingerprints read_line_fingerprints(int descriptor);

/* NULL if there is none. `line` counts from 1. */
const char *get_line_fingerprint(const struct line_fingerprints *fingerprints, size_t line);
