#include "network/address.h"

#include "base/text.h"

#include <arpa/inet.h>
#include <limits.h>

constexpr unsigned IPV4_PREFIX_LENGTH = IPV4_OFFSET * CHAR_BIT;

#define IPV4_RANGE(a, b, c, d, length) {[10] = 0xff, 0xff, a, b, c, d}, IPV4_PREFIX_LENGTH + length

/* The first match decides. */
static const struct address_range {
    uint8_t prefix[sizeof(struct in6_addr)], prefix_length;
    enum address_class class;
} ADDRESS_RANGES[] = {
    {IPV4_RANGE(0, 0, 0, 0, 8), ADDRESS_LOOPBACK},
    {IPV4_RANGE(127, 0, 0, 0, 8), ADDRESS_LOOPBACK},
    {IPV4_RANGE(169, 254, 0, 0, 16), ADDRESS_LINK_LOCAL},
    {IPV4_RANGE(100, 100, 100, 200, 32), ADDRESS_LINK_LOCAL}, /* Alibaba Cloud */
    {IPV4_RANGE(168, 63, 129, 16, 32), ADDRESS_LINK_LOCAL},   /* Azure */
    {IPV4_RANGE(192, 0, 0, 0, 24), ADDRESS_LINK_LOCAL},       /* Oracle Cloud */
    {IPV4_RANGE(10, 0, 0, 0, 8), ADDRESS_PRIVATE},
    {IPV4_RANGE(100, 64, 0, 0, 10), ADDRESS_PRIVATE},
    {IPV4_RANGE(172, 16, 0, 0, 12), ADDRESS_PRIVATE},
    {IPV4_RANGE(192, 168, 0, 0, 16), ADDRESS_PRIVATE},
    {IPV4_RANGE(198, 18, 0, 0, 15), ADDRESS_PRIVATE},
    {IPV4_RANGE(224, 0, 0, 0, 3), ADDRESS_PRIVATE},
    {IPV4_RANGE(0, 0, 0, 0, 0), ADDRESS_PUBLIC},
    {{0xfe, 0x80}, 10, ADDRESS_LINK_LOCAL},
    {{0xfd, 0x00, 0x0e, 0xc2}, 32, ADDRESS_LINK_LOCAL}, /* AWS */
    {{0xfd, 0x20, 0x00, 0xce}, 32, ADDRESS_LINK_LOCAL}, /* Google Cloud */
    {{0x20, 0x01, 0x00, 0x00}, 32, ADDRESS_PRIVATE},    /* Teredo, a tunnel to any IPv4 address */
    {{0x20}, 3, ADDRESS_PUBLIC},
};

struct in6_addr map_ipv4_address(in_addr_t address)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), address}};
}

bool parse_address(const char *text, struct in6_addr *address)
{
    in_addr_t ipv4;
    if (inet_pton(AF_INET, text, &ipv4) != 1)
        return inet_pton(AF_INET6, text, address) == 1;
    *address = map_ipv4_address(ipv4);
    return true;
}

const char *format_address(const struct in6_addr *address)
{
    char *text = arena_alloc(INET6_ADDRSTRLEN);
    return IN6_IS_ADDR_V4MAPPED(address)
               ? inet_ntop(AF_INET, &address->s6_addr[IPV4_OFFSET], text, INET6_ADDRSTRLEN)
               : inet_ntop(AF_INET6, address, text, INET6_ADDRSTRLEN);
}

bool has_address_prefix(const struct in6_addr *address, const struct in6_addr *prefix,
                        unsigned prefix_length)
{
    size_t byte_count = prefix_length / CHAR_BIT;
    unsigned bit_count = prefix_length % CHAR_BIT;
    return memcmp(address, prefix, byte_count) == 0 &&
           (!bit_count || !((address->s6_addr[byte_count] ^ prefix->s6_addr[byte_count]) >>
                            (CHAR_BIT - bit_count)));
}

struct in6_addr unwrap_address(const struct in6_addr *address)
{
    static const struct in6_addr nat64 = {.s6_addr = {0x00, 0x64, 0xff, 0x9b}};
    static const struct in6_addr six_to_four = {.s6_addr = {0x20, 0x02}};
    if (IN6_IS_ADDR_V4COMPAT(address) || has_address_prefix(address, &nat64, IPV4_PREFIX_LENGTH))
        return map_ipv4_address(address->s6_addr32[3]);
    in_addr_t ipv4;
    memcpy(&ipv4, &address->s6_addr[2], sizeof(ipv4));
    return has_address_prefix(address, &six_to_four, 2 * CHAR_BIT) ? map_ipv4_address(ipv4)
                                                                   : *address;
}

bool is_unspecified_address(const struct in6_addr *address)
{
    return IN6_IS_ADDR_UNSPECIFIED(address) ||
           (IN6_IS_ADDR_V4MAPPED(address) && !address->s6_addr32[3]);
}

enum address_class classify_address(const struct in6_addr *address)
{
    if (IN6_IS_ADDR_LOOPBACK(address) || IN6_IS_ADDR_UNSPECIFIED(address))
        return ADDRESS_LOOPBACK;
    struct in6_addr unwrapped = unwrap_address(address), prefix;
    for (size_t i = 0; i < COUNT_OF(ADDRESS_RANGES); i++) {
        memcpy(&prefix, ADDRESS_RANGES[i].prefix, sizeof(prefix));
        if (has_address_prefix(&unwrapped, &prefix, ADDRESS_RANGES[i].prefix_length))
            return ADDRESS_RANGES[i].class;
    }
    return ADDRESS_PRIVATE;
}

const char *get_address_class_name(enum address_class class)
{
    static const char names[][11] = {"public", "loopback", "link-local", "private"};
    return names[class];
}

bool parse_endpoint(const struct sockaddr_storage *address, socklen_t length,
                    struct endpoint *endpoint)
{
    const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)address;
    const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;
    if (address->ss_family == AF_INET && length >= sizeof(*ipv4))
        *endpoint =
            (struct endpoint){map_ipv4_address(ipv4->sin_addr.s_addr), ntohs(ipv4->sin_port)};
    else if (address->ss_family == AF_INET6 &&
             length >= offsetof(struct sockaddr_in6, sin6_scope_id))
        *endpoint = (struct endpoint){ipv6->sin6_addr, ntohs(ipv6->sin6_port)};
    else
        return false;
    return true;
}

const char *format_endpoint(const struct endpoint *endpoint)
{
    return text_format(get_endpoint_family(endpoint) == AF_INET ? "%s:%u" : "[%s]:%u",
                       format_address(&endpoint->address), endpoint->port);
}

bool is_same_endpoint(const struct endpoint *first, const struct endpoint *second)
{
    return first->port == second->port && IN6_ARE_ADDR_EQUAL(&first->address, &second->address);
}

int get_endpoint_family(const struct endpoint *endpoint)
{
    return IN6_IS_ADDR_V4MAPPED(&endpoint->address) ? AF_INET : AF_INET6;
}

struct socket_address build_socket_address(const struct endpoint *endpoint, int family)
{
    struct sockaddr_in ipv4 = {AF_INET, htons(endpoint->port),
                               .sin_addr = {endpoint->address.s6_addr32[3]}};
    struct sockaddr_in6 ipv6 = {AF_INET6, htons(endpoint->port), .sin6_addr = endpoint->address};
    struct socket_address address = {.length = family == AF_INET ? sizeof(ipv4) : sizeof(ipv6)};
    memcpy(&address.storage, family == AF_INET ? (void *)&ipv4 : &ipv6, address.length);
    return address;
}

bool get_local_endpoint(int socket, struct endpoint *endpoint)
{
    struct socket_address address = {.length = sizeof(address.storage)};
    return getsockname(socket, (struct sockaddr *)&address.storage, &address.length) == 0 &&
           parse_endpoint(&address.storage, address.length, endpoint);
}
