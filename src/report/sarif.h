#pragma once

/* A SARIF 2.1.0 log, written as the findings come and in bounded memory. */

#include "report/annotation.h"

struct sarif;

/* The log lives in the arena. The arena may be released between results. */
struct sarif *sarif_begin(struct buffer *out);
/* `line_fingerprint` is from get_line_fingerprint, and may be NULL. */
void sarif_add(struct sarif *log, struct buffer *out, const struct annotation *annotation,
               const char *line_fingerprint);
/* `complete`: all the input could be read. */
void sarif_end(struct sarif *log, struct buffer *out, bool complete);
