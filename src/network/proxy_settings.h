#pragma once

/* The user's own proxy, as the usual variables name it. */

#include "base/environment.h"
#include "network/destination.h"

enum proxy_protocol : uint8_t { PROXY_HTTP, PROXY_SOCKS5, PROXY_UNSUPPORTED };

struct proxy {
    const char *variable; /* the name of the one that set it */
    enum proxy_protocol protocol;
    struct destination server;
    const char *user, *password; /* decoded; NULL without credentials */
};

struct proxy_settings {
    const struct proxy *http, *https; /* either may be NULL */
    const char *exceptions;           /* no_proxy */
};

/*
 * Adds to `overrides` the NAME=VALUE pairs that keep the credentials from the command. A proxy that
 * does not speak HTTP is hidden from it altogether.
 */
[[nodiscard]] struct proxy_settings read_proxy_settings(const struct environment *environment,
                                                        struct strings *overrides);

/* NULL for a direct connection. */
[[nodiscard]] const struct proxy *select_proxy(const struct proxy_settings *settings,
                                               const struct destination *destination);
/* The HTTP proxy that listens at `destination`, on any port if that is 0; or NULL. */
[[nodiscard]] const struct proxy *find_proxy_server(const struct proxy_settings *settings,
                                                    const struct destination *destination);
