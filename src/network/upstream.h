#pragma once

/* The connections that a relay makes for the command: direct, or through the user's proxy. */

#include "base/buffer.h"
#include "network/gateway.h"

/* Both return a socket, or -1 after they have recorded the cause as an event. */

/* To `proxy` itself, on the way to `destination`. */
[[nodiscard]] int connect_to_proxy(struct gateway *gateway, const struct proxy *proxy,
                                   const struct destination *destination);
/* To the allowed `destination`. `proxy` may be NULL. */
[[nodiscard]] int open_tunnel(struct gateway *gateway, const struct proxy *proxy,
                              const struct destination *destination);

/* The handshake with `proxy`. Returns NULL, or an error message with none of the proxy's text. */
[[nodiscard]] const char *request_tunnel(const struct worker_pool *pool, int socket,
                                         const struct proxy *proxy,
                                         const struct destination *destination);
/* Appends the bytes up to and with the first empty line, and reads no more than those. */
[[nodiscard]] bool receive_http_head(const struct worker_pool *pool, int socket, int timeout_ms,
                                     struct buffer *head);
