#pragma once

/*
 * Without user namespaces no real UDP socket can be confined. The command gets one end of a Unix
 * socket pair in its place, which carries DNS to the gateway and nothing else. The descriptor is
 * from a fixed range, in which the filter also intercepts the calls that would reveal the family.
 */

#include "sandbox/linux/monitor/call.h"

/* Returns REPLY_SENT or a negated errno. */
[[nodiscard]] long create_emulated_socket(struct call *call, int family, int type);

/* For any call whose first argument may be such a socket. False if it is not one. */
[[nodiscard]] bool handle_emulated_call(struct call *call, long *reply);
