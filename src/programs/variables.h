#pragma once

/* The variables that affect what the shell, the dynamic loader or git executes. */

#include <stdint.h>

enum variable_trait : uint8_t {
    VARIABLE_UNSAFE_TO_INHERIT = 1, /* dropped from the caller's environment */
    VARIABLE_UNSAFE_TO_SET = 2,     /* an assignment changes what later words run */
    VARIABLE_CONFIGURES_GIT = 4,    /* once exported, it can make git start a program */
    VARIABLE_SELECTS_LOCALE = 8,
    VARIABLE_SELECTS_ENCODING = 16,
};

/* A bit set of enum variable_trait. */
[[nodiscard]] unsigned get_variable_traits(const char *name);

enum locale_safety : uint8_t {
    LOCALE_SAFE,
    LOCALE_UNKNOWN,
    /* A character's second byte can be `\`, `|` or a backtick, which bash then skips. */
    LOCALE_DOUBLE_BYTE,
};

[[nodiscard]] enum locale_safety classify_locale(const char *locale);
