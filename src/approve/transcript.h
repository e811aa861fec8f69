#pragma once

#include "base/json.h"
#include "secrets/redact.h"

/*
 * The last user messages and tool calls in a host's JSON-lines transcript, oldest first. The
 * assistant's prose and the tools' output are left out: either could talk the classifier round.
 * An empty array if `path` is NULL, unreadable or in no known format.
 */
json_t *transcript_recent(const char *path, struct redactor *redactor);
