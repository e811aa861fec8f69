#pragma once

#include "parse/script.h"

/*
 * Turns each TEMPLATE_PLACEHOLDER in the word's literal text into a variable of unknown value.
 * Templates are substituted before the shell parses, so this applies inside single quotes too.
 */
[[nodiscard]] const struct word *convert_placeholders(const struct word *word);
