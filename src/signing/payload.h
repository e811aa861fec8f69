#pragma once

#include <stddef.h>

/* Whether `payload`, which has a NUL at `length`, is the text of an unsigned commit or tag. */
[[nodiscard]] bool is_signable_payload(const char *payload, size_t length);
