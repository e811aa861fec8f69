#pragma once

/* Standard output. A failed write ends the process, so that no lost verdict passes for an allow. */

#include "base/buffer.h"

void output_text(const char *text);
/* One line, in which the hidden characters of `untrusted` are made visible. */
void output_line(const char *lead, const char *untrusted);

/* Holds `bytes` back until there is enough for one large write, or until output_flush. */
void output_queue(const struct buffer *bytes);
void output_flush(void);

/* Standard output is a terminal that shows colour, and NO_COLOR is not set. */
bool output_has_colour(void);
