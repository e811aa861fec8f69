#pragma once

/* The one JSON serializer of a verdict. */

#include "base/json.h"
#include "policy/evaluate.h"
#include "secrets/redact.h"

enum verdict_audience : uint8_t {
    AUDIENCE_REPORT,       /* `check --json`, lint and MCP; see gatedsh(1) */
    AUDIENCE_USER_PROGRAM, /* hooks, verifier and approver; see gatedsh-approve(1) */
    AUDIENCE_CLASSIFIER,   /* no findings, and redacted; see gatedsh-classify(1) */
};

/* Zero is the format of `check --json`. */
struct verdict_format {
    enum verdict_audience audience;
    struct redactor *redactor; /* only for AUDIENCE_CLASSIFIER */
    const char *command;       /* the unredacted command text; only for AUDIENCE_CLASSIFIER */
};

/* Writes the members of `verdict` into the object that is open. */
void write_verdict_members(struct json_writer *writer, const struct verdict *verdict,
                           const struct verdict_format *format);

/* Appends the object of `check --json`, without a newline. */
void append_verdict_json(struct buffer *output, const struct verdict *verdict);
