#include "network/rules.h"

#include <limits.h>
#include <stdlib.h>

constexpr unsigned ADDRESS_BITS = sizeof(struct in6_addr) * CHAR_BIT;
/* 10.0.0.0/8 and fc00::/7 are the widest ranges that one organization uses. */
constexpr unsigned ALLOWED_PREFIX_LENGTH_MIN = 7;

static unsigned get_prefix_offset(const struct in6_addr *prefix)
{
    return IN6_IS_ADDR_V4MAPPED(prefix) ? IPV4_OFFSET * CHAR_BIT : 0;
}

const char *parse_host_pattern(const char *text, struct host_pattern *pattern)
{
    *pattern = (struct host_pattern){.name = "", .is_wildcard = text_starts(text, "*.")};
    if (text_equal(text, "*"))
        return nullptr;
    struct url url;
    if (parse_url(text, &url))
        return text_format("expected a host, not a URL; write %s", format_host(&url.destination));
    text += pattern->is_wildcard ? strlen("*.") : 0;
    if (strchr(text, '*'))
        return "* stands only for the first labels of a name, as in *.example.com";
    if (*text == '.' && text[1])
        return "a name does not start with a dot; *.example.com matches the subdomains";
    const char *slash = strchr(text, '/');
    size_t digit_count = slash ? strspn(slash + 1, "0123456789") : 0;
    struct destination destination;
    const char *error_message = parse_destination(
        digit_count ? text_concat(text_copy(text, (size_t)(slash - text)), slash + 1 + digit_count)
                    : text,
        &destination);
    if (slash && (!digit_count || *destination.name))
        return "expected a host without a path, or an address range such as 10.1.0.0/16";
    if (error_message)
        return error_message;
    pattern->name = *destination.name ? text_concat(destination.name, "") : nullptr;
    pattern->prefix = destination.endpoint.address;
    pattern->port = destination.endpoint.port;
    if (!pattern->name && pattern->is_wildcard)
        return "expected a name after *., not an address";
    unsigned offset = get_prefix_offset(&pattern->prefix);
    unsigned long bit_count = slash ? strtoul(slash + 1, nullptr, 10) : ADDRESS_BITS - offset;
    pattern->prefix_length = (uint8_t)(offset + bit_count);
    return bit_count > ADDRESS_BITS - offset
               ? text_format("expected a prefix length of at most %u", ADDRESS_BITS - offset)
               : nullptr;
}

static bool is_localhost(const char *name)
{
    return text_equal(name, "localhost") || is_subdomain(name, "localhost");
}

const char *check_allow_pattern(const struct host_pattern *pattern)
{
    if (pattern->name && is_localhost(pattern->name))
        return "a loopback server is allowed by `ports` under [sandbox]";
    bool is_too_wide = pattern->name
                           ? !*pattern->name
                           : pattern->prefix_length <
                                 get_prefix_offset(&pattern->prefix) + ALLOWED_PREFIX_LENGTH_MIN;
    return is_too_wide ? "that would allow nearly every host; list those that are needed" : nullptr;
}

bool matches_host(const struct host_pattern *pattern, const struct destination *destination)
{
    if (pattern->name && !*pattern->name)
        return true;
    if (pattern->name)
        return pattern->is_wildcard ? is_subdomain(destination->name, pattern->name)
                                    : text_equal(destination->name, pattern->name);
    return !*destination->name && has_address_prefix(&destination->endpoint.address,
                                                     &pattern->prefix, pattern->prefix_length);
}

static bool is_web_port(uint16_t port)
{
    return port == HTTP_PORT || port == HTTPS_PORT;
}

enum host_access get_host_access(const struct network_rules *rules,
                                 const struct destination *destination)
{
    uint16_t port = destination->endpoint.port;
    struct destination unwrapped = *destination;
    unwrapped.endpoint.address = unwrap_address(&destination->endpoint.address);
    LIST_EACH (pattern, &rules->deny)
        if ((!pattern->port || pattern->port == port) &&
            (matches_host(pattern, destination) || matches_host(pattern, &unwrapped)))
            return HOST_DENIED;
    LIST_EACH (pattern, &rules->allow)
        if ((!port || (pattern->port ? pattern->port == port : is_web_port(port))) &&
            matches_host(pattern, destination))
            return HOST_ALLOWED;
    return rules->allows_all ? HOST_ALLOWED : HOST_UNLISTED;
}

const char *suggest_allow_pattern(const struct network_rules *rules,
                                  const struct destination *destination)
{
    enum address_class class =
        *destination->name ? ADDRESS_PUBLIC : classify_address(&destination->endpoint.address);
    if (get_host_access(rules, destination) != HOST_UNLISTED || !destination->endpoint.port ||
        class == ADDRESS_LINK_LOCAL || class == ADDRESS_LOOPBACK || is_localhost(destination->name))
        return nullptr;
    return is_web_port(destination->endpoint.port) ? format_host(destination)
                                                   : format_destination(destination);
}
