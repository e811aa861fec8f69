#pragma once

/* TCP connections that leave the sandbox. network/gateway.h decides where they go. */

#include "network/gateway.h"
#include "process/launch.h"
#include "sandbox/linux/monitor/call.h"

/* Opens it on first use. */
[[nodiscard]] struct gateway *get_gateway(struct monitor *monitor);

/*
 * Carries out `route` for `socket`, up to the connect call itself. That goes to `address`, which
 * holds the task's argument and is replaced if a relay is needed. Returns 0 or a negated errno.
 */
[[nodiscard]] long prepare_connection(struct call *call, int socket, const struct route *route,
                                      struct socket_address *address);

void release_gateway(struct monitor *monitor);
/* Adds the events so far to `result`. Any thread may call it. */
void collect_network_events(struct monitor *monitor, struct run_result *result);
