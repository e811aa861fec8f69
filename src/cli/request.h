#pragma once

/* What run, check and lint share in making a request and explaining its verdict. */

#include "policy/evaluate.h"

/* One word is the command text. Several are an argv, and are quoted into one. */
void request_from_words(struct request *request, const struct strings *words);

/* Reads to the end, or far enough for the judge to see that the text is over its limit. */
bool request_from_descriptor(struct request *request, int descriptor);

/* The same for a script. False if it cannot be read, which has then been said on stderr. */
bool request_from_script(struct request *request, int descriptor, const char *name);

/* Says on stderr what in the surroundings may be behind a verdict that is not allow. */
void request_note_surroundings(const struct policy *policy);

/* The exit status of check and lint. */
static inline int decision_status(enum decision decision)
{
    return decision == DECISION_ALLOW ? 0 : decision == DECISION_ASK ? 1 : 2;
}
