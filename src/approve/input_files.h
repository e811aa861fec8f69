#pragma once

#include "policy/evaluate.h"

/*
 * A digest of the identity and change time of the files that the command names and would execute or
 * send, or NULL if there are none. Approval of `sh deploy.sh` must not cover a later deploy.sh.
 */
const char *digest_input_files(const struct verdict *verdict);
