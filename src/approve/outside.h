#pragma once

/* Calling a program that the config names: one JSON object in, one JSON value out. */

#include "base/json.h"
#include "policy/evaluate.h"

struct reply {
    json_t *value;       /* NULL on failure */
    const char *failure; /* completes "the program ..."; NULL if it answered */
    bool is_silence;     /* the failure is only that it printed nothing */
};

/* Opens a message with `version` and `event`. The caller adds the other members. */
struct json_writer begin_program_message(const char *event);

/*
 * Closes `message` and sends it to `program`. Anything but status 0 and valid JSON within
 * `timeout_ms` is a failure.
 */
struct reply call_program(const struct policy *policy, const struct strings *program,
                          struct json_writer *message, long timeout_ms);
