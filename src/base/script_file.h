#pragma once

/* Reading command text from a descriptor. */

#include "base/buffer.h"

/* Reads to the end, or until `text` exceeds the analysis limit. On an error it sets errno. */
[[nodiscard]] bool read_command_text(int descriptor, struct buffer *text);

/* The same for the script `name`. Errors, a byte order mark and CRLF are reported on stderr. */
[[nodiscard]] bool read_script_text(int descriptor, const char *name, struct buffer *text);
