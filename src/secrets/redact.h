#pragma once

/* Takes credentials out of text that is stored or sent away. It knows them by their setting. */

#include "base/environment.h"

#define REDACTED "[REDACTED]"

/* Zero is ready for use. */
struct redactor {
    struct strings variables; /* values of the caller's secret variables */
    struct strings found;     /* what has been taken out so far */
    bool lost_count;          /* more was taken out than `found` holds */
};

/* For one command text, which may spell out or expand a secret variable's value. */
struct redactor redactor_for(const struct environment *environment, const char *command);

/* For text as its author wrote it. NUL becomes `\x00`. */
const char *redact_source(struct redactor *redactor, const char *text, size_t length);

/*
 * For reasons and paths, where a secret from the source can turn up without its setting. Source is
 * not treated so, or `TOKEN='rm x'; rm x` would hide its second command. NULL gives NULL.
 */
const char *redact_derived(struct redactor *redactor, const char *text);
