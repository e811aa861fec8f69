#pragma once

/*
 * The network as one sandboxed command sees it. The gateway answers the command's DNS queries and
 * remembers the answers, so that it knows the name behind the address in a later connect call.
 *
 * Only an allowed name is resolved. Any other gets a placeholder address that leads nowhere, and is
 * reported, with its port, when the command connects to that. A name that the user's proxy resolves
 * gets a placeholder too.
 */

#include "network/event_log.h"
#include "network/proxy_settings.h"
#include "network/resolver.h"
#include "network/rules.h"

#include <sys/resource.h>

/* Its memory is from malloc, since several threads use it. */
struct gateway {
    const struct network_rules *rules;
    const struct proxy_settings *proxies;
    struct network_event_log *log;
    struct resolver_settings resolver;
    struct worker_pool workers;
    struct rlimit original_descriptor_limit;

    struct {
        pthread_mutex_t lock; /* held during the lookup, so that concurrent relays share one */
        const struct proxy *proxy;
        int64_t expiry_ms;
        size_t entry_count;
        struct destination entries[DNS_ADDRESSES_MAX];
    } proxy_cache;

    pthread_mutex_t lock;        /* for the rest */
    struct destination *answers; /* each name with an address that the command was given for it */
    size_t answer_count;
};

enum route_kind : uint8_t {
    ROUTE_BLOCKED,
    ROUTE_DIRECT,      /* the command's own socket connects to the address */
    ROUTE_RELAY,       /* to `destination`, for a client that knows of no proxy */
    ROUTE_PROXY,       /* the client is about to talk to the user's proxy */
    ROUTE_NAME_SERVER, /* DNS over TCP */
};

struct route {
    enum route_kind kind;
    struct destination destination;
    /* HOST:PORT, which may be followed by a space and a remark. In the arena. */
    const char *blocked_target;
};

[[nodiscard]] struct gateway *open_gateway(const struct network_rules *rules,
                                           const struct proxy_settings *proxies,
                                           struct network_event_log *log);
/* Ends all lookups and relays. */
void close_gateway(struct gateway *gateway);

/* May wait for a name server. */
[[nodiscard]] struct dns_answer answer_question(struct gateway *gateway,
                                                const struct dns_question *question);

[[nodiscard]] bool is_answered_address(struct gateway *gateway, const struct in6_addr *address);
[[nodiscard]] bool is_name_server(const struct gateway *gateway, const struct endpoint *endpoint);
[[nodiscard]] struct route choose_route(struct gateway *gateway, const struct endpoint *endpoint);
/* For an allowed name and one of its addresses: a route's `blocked_target`, or NULL. */
[[nodiscard]] const char *check_resolved_address(const struct gateway *gateway,
                                                 const struct destination *resolved);
