#pragma once

/* The gateway as the command's name server. These run in a worker, and leave `socket` open. */

#include "network/gateway.h"

/* Returns when the peer of a connected socket has closed it, or the gateway stops. */
void serve_dns_datagrams(struct gateway *gateway, int socket);
void serve_dns_stream(struct gateway *gateway, int socket);
