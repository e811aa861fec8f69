#pragma once

/* Compares what gatedsh said of a text with what bash did. */

#include "effects/model/effects.h"
#include "scratch.h"

/* Why gatedsh could not follow the text, or NULL. */
const char *account_gap(const struct effects *effects);
bool account_knows_every_word(const struct effects *effects);
/* The first thing that bash did and the effects do not cover, or NULL. */
const char *account_omission(const struct effects *effects, const struct observation *seen);
