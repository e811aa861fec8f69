#pragma once

/*
 * The command's socket is never connected to the user's proxy, which would take it to any host. It
 * is connected to a relay on loopback, which asks the proxy for what the rules allow.
 */

#include "network/gateway.h"

/*
 * Starts to serve `route` for the one connection that `command_socket` will make to
 * `listener_endpoint`. Returns 0 or a negated errno.
 */
[[nodiscard]] int start_relay(struct gateway *gateway, const struct route *route,
                              int command_socket, struct endpoint *listener_endpoint);
