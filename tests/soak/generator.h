#pragma once

/* Random command texts that can name only stand-ins, wrappers and files in the scratch folder. */

#include "base/text.h"

/* The same two numbers always give the same text. */
const char *generate_command(uint64_t seed, uint64_t number);

/* It holds no `/`, `~` or `.`, no escape for one, and no name of a variable that holds a path. */
bool command_is_contained(const char *text);
