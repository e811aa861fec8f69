#pragma once

/* IP addresses of both families in one type, and which of them are outside the Internet. */

#include <netinet/in.h>
#include <stdint.h>
#include <sys/socket.h>

/* An IPv4 address is mapped into IPv6. */
struct endpoint {
    struct in6_addr address;
    uint16_t port;
};

struct socket_address {
    struct sockaddr_storage storage;
    socklen_t length;
};

enum address_class : uint8_t {
    ADDRESS_PUBLIC,
    ADDRESS_LOOPBACK,   /* also the unspecified address, which connect treats alike */
    ADDRESS_LINK_LOCAL, /* also the metadata services of clouds that use another range */
    ADDRESS_PRIVATE,    /* also shared, multicast and reserved ranges */
};

constexpr size_t IPV4_OFFSET = 12;

[[nodiscard]] struct in6_addr map_ipv4_address(in_addr_t address);
/* Only the standard notations, so neither `0x7f.1` nor a zone. */
[[nodiscard]] bool parse_address(const char *text, struct in6_addr *address);
[[nodiscard]] const char *format_address(const struct in6_addr *address);
/* `prefix_length` counts bits of the IPv6 form. */
[[nodiscard]] bool has_address_prefix(const struct in6_addr *address, const struct in6_addr *prefix,
                                      unsigned prefix_length);
/* The IPv4 address inside a NAT64, 6to4 or IPv4-compatible one; otherwise `address` itself. */
[[nodiscard]] struct in6_addr unwrap_address(const struct in6_addr *address);
[[nodiscard]] bool is_unspecified_address(const struct in6_addr *address);
[[nodiscard]] enum address_class classify_address(const struct in6_addr *address);
[[nodiscard]] const char *get_address_class_name(enum address_class class);

/* False unless `address` is a complete IPv4 or IPv6 address. */
[[nodiscard]] bool parse_endpoint(const struct sockaddr_storage *address, socklen_t length,
                                  struct endpoint *endpoint);
[[nodiscard]] const char *format_endpoint(const struct endpoint *endpoint);
[[nodiscard]] bool is_same_endpoint(const struct endpoint *first, const struct endpoint *second);
[[nodiscard]] int get_endpoint_family(const struct endpoint *endpoint);
/* For a socket of `family`. */
[[nodiscard]] struct socket_address build_socket_address(const struct endpoint *endpoint,
                                                         int family);
[[nodiscard]] bool get_local_endpoint(int socket, struct endpoint *endpoint);
