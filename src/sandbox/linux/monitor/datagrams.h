#pragma once

/*
 * A datagram's destination is in memory that the command can change, so no check of it would hold.
 * UDP sockets therefore come from a network namespace that has only a loopback interface.
 * The gateway answers DNS queries there.
 */

#include "sandbox/linux/monitor/call.h"

/* A descriptor or a negated errno, which is -EACCES where user namespaces are unavailable. */
[[nodiscard]] int create_private_socket(struct monitor *monitor, int family, int type,
                                        int protocol);
void stop_datagram_helper(struct monitor *monitor);
