#pragma once

/* Runs ssh and git's credential helpers outside the sandbox, for the approved remotes only. */

#include "policy/git_transport.h"
#include "signing/protocol.h"

/* `streams` are the client's stdin, stdout and stderr. Returns once the program has ended. */
[[nodiscard]] struct message handle_transport_request(const struct policy *policy,
                                                      const struct git_transport *transport,
                                                      const struct message *request,
                                                      const int streams[static STREAM_COUNT]);
