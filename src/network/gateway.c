#include "network/gateway.h"

#include <stdlib.h>
#include <unistd.h>

constexpr size_t ANSWERS_MAX = 1 << 14;
/* 240.1.0.0/16 is reserved, so no real answer collides with it. */
constexpr in_addr_t PLACEHOLDER_NETWORK = 0xf0010000;
constexpr unsigned PLACEHOLDER_PREFIX_LENGTH = 112;
/* Test suites expect these not to resolve. */
static const char NONEXISTENT_NAMES[] = "invalid *.invalid";

struct gateway *open_gateway(const struct network_rules *rules,
                             const struct proxy_settings *proxies, struct network_event_log *log)
{
    struct gateway *gateway = malloc(sizeof(*gateway));
    struct destination *answers = calloc(ANSWERS_MAX, sizeof(*answers));
    if (!gateway || !answers)
        fail_out_of_memory();
    *gateway = (struct gateway){rules,
                                proxies,
                                log,
                                .proxy_cache.lock = PTHREAD_MUTEX_INITIALIZER,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .answers = answers};
    read_resolver_settings(&gateway->resolver);
    init_worker_pool(&gateway->workers);
    /* A relayed connection takes two descriptors here for one of the command's. */
    struct rlimit *limit = &gateway->original_descriptor_limit;
    getrlimit(RLIMIT_NOFILE, limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit->rlim_max, limit->rlim_max});
    return gateway;
}

void close_gateway(struct gateway *gateway)
{
    stop_worker_pool(&gateway->workers);
    setrlimit(RLIMIT_NOFILE, &gateway->original_descriptor_limit);
    free(gateway->answers);
    free(gateway);
}

static struct in6_addr get_placeholder_address(size_t index)
{
    return map_ipv4_address(htonl(PLACEHOLDER_NETWORK + (in_addr_t)index + 1));
}

static bool is_placeholder_address(const struct in6_addr *address)
{
    struct in6_addr first = get_placeholder_address(0);
    return has_address_prefix(address, &first, PLACEHOLDER_PREFIX_LENGTH);
}

/* Adds `address`, or a placeholder if that is NULL, to `answer` and to the table. */
static void add_address(struct gateway *gateway, const char *name, const struct in6_addr *address,
                        struct dns_answer *answer)
{
    pthread_mutex_lock(&gateway->lock);
    struct destination *entry = gateway->answers, *end = entry + gateway->answer_count;
    while (entry < end && !(text_equal(entry->name, name) &&
                            (address ? IN6_ARE_ADDR_EQUAL(&entry->endpoint.address, address)
                                     : is_placeholder_address(&entry->endpoint.address))))
        entry++;
    if (entry == gateway->answers + ANSWERS_MAX) {
        answer->status = answer->address_count ? DNS_SUCCESS : DNS_SERVER_FAILURE;
    } else {
        if (entry == end) {
            memcpy(entry->name, name, strlen(name) + 1);
            entry->endpoint.address =
                address ? *address : get_placeholder_address(gateway->answer_count);
            gateway->answer_count++;
        }
        answer->addresses[answer->address_count++] = entry->endpoint.address;
    }
    pthread_mutex_unlock(&gateway->lock);
}

static bool is_known_name(const struct gateway *gateway, const struct destination *host)
{
    return get_host_access(gateway->rules, host) == HOST_ALLOWED ||
           find_proxy_server(gateway->proxies, host);
}

/* A placeholder for NAME.SEARCH-DOMAIN would keep the client from asking for NAME itself. */
static bool is_search_attempt(const struct gateway *gateway, const char *name)
{
    const struct resolver_settings *resolver = &gateway->resolver;
    for (size_t i = 0; i < resolver->domain_count; i++) {
        if (!is_subdomain(name, resolver->domains[i]))
            continue;
        struct destination host = {};
        memcpy(host.name, name, strlen(name) - strlen(resolver->domains[i]) - 1);
        size_t dot_count = text_split(host.name, ".").count - 1;
        if ((dot_count && dot_count < resolver->dot_threshold) || is_known_name(gateway, &host))
            return true;
    }
    return false;
}

/*
 * getaddrinfo sorts addresses by connecting a UDP socket to each, which fails in the sandbox. It
 * would then put IPv6 first on a machine that has only IPv4.
 */
static bool has_usable_route(const struct gateway *gateway, const struct in6_addr *address)
{
    struct endpoint source, target = {*address, DNS_PORT};
    int probe = open_connection(&gateway->workers, &target, SOCK_DGRAM, 0);
    if (probe < 0)
        return false;
    bool has_source = get_local_endpoint(probe, &source);
    close(probe);
    return has_source && (classify_address(address) != ADDRESS_PUBLIC ||
                          classify_address(&source.address) == ADDRESS_PUBLIC);
}

static struct dns_answer resolve_question(struct gateway *gateway,
                                          const struct dns_question *question)
{
    struct dns_answer resolved =
        resolve_name(&gateway->workers, &gateway->resolver, question->name, question->type);
    struct dns_answer answer = {.status = resolved.status};
    for (size_t i = 0; i < resolved.address_count; i++) {
        const struct in6_addr *address = &resolved.addresses[i];
        if (!is_placeholder_address(address) &&
            (question->type == DNS_TYPE_A || has_usable_route(gateway, address)))
            add_address(gateway, question->name, address, &answer);
    }
    return answer;
}

struct dns_answer answer_question(struct gateway *gateway, const struct dns_question *question)
{
    struct destination host = {};
    memcpy(host.name, question->name, sizeof(host.name));
    struct dns_answer answer = {};
    if (!*host.name || text_among(host.name, "*.in-addr.arpa *.ip6.arpa") ||
        (!is_known_name(gateway, &host) &&
         (text_among(host.name, NONEXISTENT_NAMES) || is_search_attempt(gateway, host.name))))
        return (struct dns_answer){.status = DNS_NAME_ERROR};
    bool is_resolved_here = get_host_access(gateway->rules, &host) == HOST_ALLOWED &&
                            !select_proxy(gateway->proxies, &host) &&
                            !find_proxy_server(gateway->proxies, &host);
    if (is_resolved_here && (question->type == DNS_TYPE_A || question->type == DNS_TYPE_AAAA))
        return resolve_question(gateway, question);
    /* RFC 6761 reserves these for loopback, where the command may have a server. */
    struct in6_addr loopback = map_ipv4_address(htonl(INADDR_LOOPBACK));
    if (question->type == DNS_TYPE_A)
        add_address(gateway, host.name,
                    text_among(host.name, "localhost *.localhost") ? &loopback : nullptr, &answer);
    return answer;
}

bool is_name_server(const struct gateway *gateway, const struct endpoint *endpoint)
{
    for (size_t i = 0; i < gateway->resolver.server_count; i++)
        if (is_same_endpoint(&gateway->resolver.servers[i], endpoint))
            return true;
    return false;
}

/* The names by which the command may have come to `endpoint`, the latest lookup first. */
static struct host_entries find_names(struct gateway *gateway, const struct endpoint *endpoint)
{
    struct host_entries names = {};
    pthread_mutex_lock(&gateway->lock);
    for (size_t i = gateway->answer_count; i--;)
        if (IN6_ARE_ADDR_EQUAL(&gateway->answers[i].endpoint.address, &endpoint->address))
            LIST_ADD(&names, gateway->answers[i]);
    pthread_mutex_unlock(&gateway->lock);
    struct host_entries listed = find_host_entries(nullptr, &endpoint->address);
    LIST_EACH (entry, &listed)
        LIST_ADD(&names, *entry);
    LIST_EACH (name, &names)
        name->endpoint.port = endpoint->port;
    return names;
}

bool is_answered_address(struct gateway *gateway, const struct in6_addr *address)
{
    return find_names(gateway, &(struct endpoint){.address = *address}).count;
}

const char *check_resolved_address(const struct gateway *gateway,
                                   const struct destination *resolved)
{
    const struct endpoint *endpoint = &resolved->endpoint;
    enum host_access access =
        get_host_access(gateway->rules, &(struct destination){.endpoint = *endpoint});
    enum address_class class = classify_address(&endpoint->address);
    if (access == HOST_ALLOWED || (access == HOST_UNLISTED && class == ADDRESS_PUBLIC))
        return nullptr;
    return text_format("%s (a %s address of %s)", format_endpoint(endpoint),
                       get_address_class_name(class), resolved->name);
}

static struct route block_route(const char *target)
{
    return (struct route){ROUTE_BLOCKED, .blocked_target = target};
}

static struct route route_allowed_name(const struct gateway *gateway,
                                       const struct destination *name)
{
    bool is_placeholder = is_placeholder_address(&name->endpoint.address);
    const char *target = is_placeholder ? nullptr : check_resolved_address(gateway, name);
    bool is_relayed = is_placeholder || select_proxy(gateway->proxies, name);
    return (struct route){target       ? ROUTE_BLOCKED
                          : is_relayed ? ROUTE_RELAY
                                       : ROUTE_DIRECT,
                          *name, target};
}

struct route choose_route(struct gateway *gateway, const struct endpoint *endpoint)
{
    struct destination literal = {.endpoint = *endpoint};
    if (is_name_server(gateway, endpoint))
        return (struct route){ROUTE_NAME_SERVER, .destination = literal};
    struct host_entries names = find_names(gateway, endpoint);
    if (endpoint->port && find_proxy_server(gateway->proxies, &literal))
        return (struct route){ROUTE_PROXY, .destination = literal};
    LIST_EACH (name, &names)
        if (endpoint->port && find_proxy_server(gateway->proxies, name))
            return (struct route){ROUTE_PROXY, .destination = *name};
    const struct destination *denied = nullptr;
    LIST_EACH (name, &names) {
        enum host_access access = get_host_access(gateway->rules, name);
        if (access == HOST_ALLOWED && endpoint->port)
            return route_allowed_name(gateway, name);
        denied = access == HOST_DENIED ? name : denied;
    }
    if (denied || !endpoint->port || is_placeholder_address(&endpoint->address) ||
        get_host_access(gateway->rules, &literal) != HOST_ALLOWED)
        return block_route(format_destination(denied ?: names.count ? names.items : &literal));
    return (struct route){select_proxy(gateway->proxies, &literal) ? ROUTE_RELAY : ROUTE_DIRECT,
                          .destination = literal};
}
