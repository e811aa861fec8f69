#pragma once

/* What editors put at the start of a text file. */

#include <stdbool.h>
#include <stddef.h>

/* The length of a UTF-8 byte order mark at `text`, or 0. */
size_t saved_text_mark_length(const char *text, size_t length);

/* Why a file that starts like this cannot be read as UTF-8, or NULL. */
const char *saved_text_problem(const char *text, size_t length);
