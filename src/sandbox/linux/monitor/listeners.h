#pragma once

/* Which TCP server on this machine a connection would reach. */

#include "network/address.h"
#include "sandbox/linux/monitor/call.h"

/* LISTENER_OWN includes the servers of the workspace's other commands. */
enum listener_owner : uint8_t { LISTENER_NONE, LISTENER_OWN, LISTENER_FOREIGN };

/* Replaces an unspecified address by the loopback address, as connect does. */
[[nodiscard]] bool convert_to_loopback(struct endpoint *endpoint);

/* The key under which ownership.h knows a TCP socket. */
[[nodiscard]] const char *get_socket_key(uint64_t inode);
/* LISTENER_FOREIGN also if the kernel does not answer. */
[[nodiscard]] enum listener_owner find_listener_owner(const struct monitor *monitor,
                                                      const struct endpoint *endpoint);
