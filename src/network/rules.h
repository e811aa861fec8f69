#pragma once

/* The `allow` and `deny` lines of [network]. */

#include "base/text.h"
#include "network/destination.h"

struct host_pattern {
    const char *name; /* NULL for addresses; "" for every host */
    bool is_wildcard; /* for the subdomains of `name`, and not `name` itself */
    struct in6_addr prefix;
    uint8_t prefix_length;
    uint16_t port; /* 0 if none is named */
};

struct host_patterns {
    LIST_OF(struct host_pattern);
};

struct network_rules {
    struct host_patterns allow, deny;
    bool allows_all; /* set for one run that was granted the whole network */
};

enum host_access : uint8_t { HOST_UNLISTED, HOST_ALLOWED, HOST_DENIED };

/* `*`, or NAME, *.NAME, ADDRESS or ADDRESS/BITS with an optional :PORT. Returns an error or NULL.
 */
[[nodiscard]] const char *parse_host_pattern(const char *text, struct host_pattern *pattern);
/* Why `pattern` cannot stand in an `allow` line, or NULL. */
[[nodiscard]] const char *check_allow_pattern(const struct host_pattern *pattern);
/* Ignores the ports. */
[[nodiscard]] bool matches_host(const struct host_pattern *pattern,
                                const struct destination *destination);

static inline bool allows_any_host(const struct network_rules *rules)
{
    return rules->allow.count || rules->allows_all;
}

/* With port 0, whether any port is allowed and not all are denied. */
[[nodiscard]] enum host_access get_host_access(const struct network_rules *rules,
                                               const struct destination *destination);
/* The narrowest `allow` value for `destination`; NULL if none would work or should be offered. */
[[nodiscard]] const char *suggest_allow_pattern(const struct network_rules *rules,
                                                const struct destination *destination);
