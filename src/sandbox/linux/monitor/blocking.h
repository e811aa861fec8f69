#pragma once

/*
 * Calls that wait for another process: opening a FIFO, and connecting. Each runs in a thread of its
 * own, which inherits the monitor's Landlock domain and credentials, and sends the reply.
 */

#include "sandbox/linux/monitor/call.h"

#include <sys/socket.h>

/* `object` is a link in /proc/self/fd. Both return REPLY_SENT or a negated errno. */
[[nodiscard]] long start_blocking_open(struct call *call, const char *object, int flags);
/* With an `object`, `address` is ignored and the socket connects to that file. */
[[nodiscard]] long start_blocking_connect(struct call *call, int socket, const char *object,
                                          const struct sockaddr_storage *address, socklen_t length);

/* Reaps finished calls, and interrupts those whose task has died or has a signal pending. */
void poll_blocking_calls(struct monitor *monitor);
/* Interrupts all of them, and waits until their threads have ended. */
void release_blocking_calls(struct monitor *monitor);
