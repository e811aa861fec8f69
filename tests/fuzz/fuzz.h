#pragma once

/* Each fuzz_NAME.c defines fuzz_one. run.py starts it in a scratch project; none runs a command. */

#include "base/buffer.h"

/* `text` has a NUL at `length`. Whatever it takes from the arena is released afterwards. */
void fuzz_one(const char *text, size_t length);

/* Both abort, which makes libFuzzer keep the input. */
void fuzz_require(bool holds, const char *property);
void fuzz_require_json(const char *text);
