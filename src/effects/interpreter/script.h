#pragma once

/* Parses a text and interprets it abstractly. */

#include "effects/model/effects.h"

[[nodiscard]] struct effects *analyze_script(const struct effects_input *input);
