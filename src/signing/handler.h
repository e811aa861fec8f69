#pragma once

#include "policy/signer.h"
#include "signing/protocol.h"

/*
 * Runs the trusted signer for an untrusted request. `directory` is out of the sandbox's reach and
 * holds the signer's files meanwhile.
 */
[[nodiscard]] struct message handle_signing_request(const struct policy *policy,
                                                    const struct git_config *config,
                                                    const char *directory,
                                                    const struct message *request);
