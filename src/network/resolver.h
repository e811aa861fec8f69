#pragma once

/*
 * A stub resolver that follows /etc/resolv.conf and /etc/hosts. getaddrinfo would load the system's
 * NSS modules into a static binary, and could not be cancelled.
 */

#include "base/text.h"
#include "network/dns_message.h"
#include "network/workers.h"

constexpr size_t NAME_SERVERS_MAX = 3;
constexpr size_t SEARCH_DOMAINS_MAX = 8;

struct resolver_settings {
    size_t server_count, domain_count;
    struct endpoint servers[NAME_SERVERS_MAX];
    char domains[SEARCH_DOMAINS_MAX][HOST_NAME_SIZE];
    size_t dot_threshold; /* `ndots`: a name with fewer dots is tried in the domains first */
    bool uses_tcp;
};

/* Each has both a name and an address. */
struct host_entries {
    LIST_OF(struct destination);
};

void read_resolver_settings(struct resolver_settings *settings);
/* The entries of /etc/hosts for `name`, or for `address` if that is NULL. */
[[nodiscard]] struct host_entries find_host_entries(const char *name,
                                                    const struct in6_addr *address);

/* Asks the name servers. Only a name without a dot is tried in the search domains. */
[[nodiscard]] struct dns_answer resolve_name(const struct worker_pool *pool,
                                             const struct resolver_settings *settings,
                                             const char *name, enum dns_type type);

/* Over TCP, a message follows its length. */
[[nodiscard]] bool send_framed_message(const struct worker_pool *pool, int socket,
                                       const struct dns_message *message);
[[nodiscard]] bool receive_framed_message(const struct worker_pool *pool, int socket,
                                          int timeout_ms, struct dns_message *message);
