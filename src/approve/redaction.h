#pragma once

#include "policy/evaluate.h"
#include "secrets/redact.h"

/*
 * The command's text, redacted. The redactor only guesses at quoting, so no redaction may run on
 * into the next subcommand: `echo "token="a; rm x; echo "b"` would otherwise hide its `rm`.
 */
const char *redact_command(struct redactor *redactor, const struct request *request,
                           const struct effects *effects);
