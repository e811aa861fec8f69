#include "network/destination.h"

#include "base/text.h"

#include <stdlib.h>

constexpr size_t LABEL_LENGTH_MAX = 63;
static const char LABEL_CHARACTERS[] = "abcdefghijklmnopqrstuvwxyz0123456789-_";
static const char SCHEME_CHARACTERS[] = "abcdefghijklmnopqrstuvwxyz0123456789+";

static const struct {
    char scheme[8];
    uint16_t port;
} DEFAULT_PORTS[] = {{"http", HTTP_PORT}, {"https", HTTPS_PORT}, {"ssh", 22}, {"git", 9418}};

/* inet_aton also reads `127.1` and `0x7f000001`. */
static bool is_numeric_label(const char *label)
{
    return text_is_digits(label) ||
           (text_starts(label, "0x") && !label[2 + strspn(label + 2, "0123456789abcdef")]);
}

bool normalize_host_name(const char *text, char name[HOST_NAME_SIZE])
{
    size_t length = strlen(text) - text_ends(text, ".");
    if (length >= HOST_NAME_SIZE)
        return false;
    const char *lower = text_lower(text_copy(text, length));
    memcpy(name, lower, length + 1);
    for (const char *label = lower;; label += length + 1) {
        length = strspn(label, LABEL_CHARACTERS);
        if (!length || length > LABEL_LENGTH_MAX)
            return false;
        if (label[length] != '.')
            return !label[length] && !is_numeric_label(label);
    }
}

bool is_subdomain(const char *name, const char *domain)
{
    size_t length = strlen(name), domain_length = strlen(domain);
    return length > domain_length && name[length - domain_length - 1] == '.' &&
           text_ends(name, domain);
}

static bool parse_port(const char *text, uint16_t *port)
{
    unsigned long number = text_is_digits(text) ? strtoul(text, nullptr, 10) : 0;
    *port = (uint16_t)number;
    return number && number <= UINT16_MAX;
}

const char *parse_destination(const char *text, struct destination *destination)
{
    *destination = (struct destination){};
    struct endpoint *endpoint = &destination->endpoint;
    if (parse_address(text, &endpoint->address))
        return nullptr;
    bool is_bracketed = *text == '[';
    size_t length = strcspn(text, is_bracketed ? "]" : ":");
    const char *host = text_copy(text + is_bracketed, length - is_bracketed);
    const char *rest = text + length + (text[length] == ']');
    bool is_address = parse_address(host, &endpoint->address);
    if (is_bracketed && (!is_address || !text[length] || !strchr(host, ':')))
        return "expected an IPv6 address between [ and ]";
    if (!is_address && !normalize_host_name(host, destination->name))
        return text_is_ascii(host) ? "expected a host name or an IP address"
                                   : "expected an ASCII host name; write its xn-- form";
    if (*rest && (*rest != ':' || !parse_port(rest + 1, &endpoint->port)))
        return "expected a port from 1 to 65535 after the host";
    return nullptr;
}

bool parse_url(const char *text, struct url *url)
{
    const char *separator = strstr(text, "://");
    if (!separator)
        return false;
    const char *authority = separator + strlen("://");
    size_t length = strcspn(authority, "/?#");
    const char *at_sign = memrchr(authority, '@', length);
    const char *host = at_sign ? at_sign + 1 : authority;
    *url = (struct url){
        .scheme = text_lower(text_copy(text, (size_t)(separator - text))),
        .user_info = at_sign ? text_copy(authority, (size_t)(at_sign - authority)) : nullptr,
        .path = authority + length,
    };
    if (!*url->scheme || url->scheme[strspn(url->scheme, SCHEME_CHARACTERS)] ||
        parse_destination(text_copy(host, (size_t)(url->path - host)), &url->destination))
        return false;
    /* As in git+ssh and sparse+https. */
    const char *plus = strrchr(url->scheme, '+'), *transport = plus ? plus + 1 : url->scheme;
    for (size_t i = 0; i < COUNT_OF(DEFAULT_PORTS) && !url->destination.endpoint.port; i++)
        if (text_equal(transport, DEFAULT_PORTS[i].scheme))
            url->destination.endpoint.port = DEFAULT_PORTS[i].port;
    return true;
}

const char *format_host(const struct destination *destination)
{
    const struct endpoint *endpoint = &destination->endpoint;
    if (*destination->name)
        return text_concat(destination->name, "");
    return text_format(get_endpoint_family(endpoint) == AF_INET ? "%s" : "[%s]",
                       format_address(&endpoint->address));
}

const char *format_destination(const struct destination *destination)
{
    return text_format("%s:%u", format_host(destination), destination->endpoint.port);
}
