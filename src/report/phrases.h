#pragma once

/* The pieces of text that refusals, explanations and lint's findings share. All are escaped. */

#include "base/buffer.h"
#include "policy/evaluate.h"

/* `text`, with its middle left out if it is long. */
void phrase_clipped(struct buffer *out, const char *text, size_t limit);

/* `text` in the colour of `decision`, if `colour`. */
void phrase_coloured(struct buffer *out, const char *text, enum decision decision, bool colour);

/* "SUBCOMMAND: reason [rule]". `subcommand` may be NULL. */
void phrase_finding(struct buffer *out, const struct subcommand *subcommand,
                    const struct finding *finding);

/* Indented lines on how to get past `finding`. `request_id` may be NULL. */
void phrase_ways_forward(struct buffer *out, const struct verdict *verdict,
                         const struct finding *finding, const char *request_id);

/* The start of the UTF-8 character that holds the byte at `offset`. */
size_t phrase_character_start(const char *text, size_t offset);
