#pragma once

/* Verdicts as text. Command text is always escaped. */

#include "base/buffer.h"
#include "policy/evaluate.h"

/* What a refused run prints. `finding` is the last word, and `request_id` may be NULL. */
void report_refusal(struct buffer *out, const struct verdict *verdict,
                    const struct finding *finding, const char *request_id);

/* What `check` prints: the text with the offending span marked, and each subcommand's effects. */
void report_explanation(struct buffer *out, const struct request *request,
                        const struct verdict *verdict, bool colour);
