#pragma once

/* A host, by name or by address, and a port; and how URLs spell them. */

#include "network/address.h"

constexpr size_t HOST_NAME_SIZE = 254;
constexpr uint16_t HTTP_PORT = 80;
constexpr uint16_t HTTPS_PORT = 443;

struct destination {
    char name[HOST_NAME_SIZE]; /* as normalize_host_name leaves it; "" for an address */
    struct endpoint endpoint;  /* its address counts only if `name` is "" */
};

struct url {
    const char *scheme;             /* in lower case */
    const char *user_info;          /* as written, or NULL */
    struct destination destination; /* with the scheme's port, if that is known; otherwise 0 */
    const char *path;               /* all that follows the authority */
};

/*
 * Copies `text` in lower case, without a final dot. False unless it is a DNS name of letters,
 * digits, `-` and `_` that no resolver would read as an address.
 */
[[nodiscard]] bool normalize_host_name(const char *text, char name[HOST_NAME_SIZE]);
/* `name` ends in a dot and `domain`. */
[[nodiscard]] bool is_subdomain(const char *name, const char *domain);

/* HOST, HOST:PORT or [IPV6]:PORT; a missing port is 0. Returns an error message or NULL. */
[[nodiscard]] const char *parse_destination(const char *text, struct destination *destination);
[[nodiscard]] bool parse_url(const char *text, struct url *url);

/* Without the port. An IPv6 address is in brackets. */
[[nodiscard]] const char *format_host(const struct destination *destination);
[[nodiscard]] const char *format_destination(const struct destination *destination);
