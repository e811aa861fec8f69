#include "network/proxy_settings.h"

#include "base/buffer.h"
#include "network/rules.h"

#include <ctype.h>
#include <stdlib.h>

constexpr uint16_t SOCKS_PORT = 1080;

static const char *find_variable(const struct environment *environment, const char *name)
{
    const char *value =
        environment_find(&environment->kept, name) ?: environment_find(&environment->secret, name);
    return value && *value ? text_concat(value, "") : nullptr;
}

static const char *decode_percent_escapes(const char *text, size_t length)
{
    struct buffer decoded = {};
    for (size_t i = 0; i < length; i++) {
        bool is_escape = text[i] == '%' && i + 2 < length && isxdigit((unsigned char)text[i + 1]) &&
                         isxdigit((unsigned char)text[i + 2]);
        buffer_add_char(&decoded, is_escape ? (char)strtol(text_copy(text + i + 1, 2), nullptr, 16)
                                            : text[i]);
        i += is_escape ? 2 : 0;
    }
    return buffer_text(&decoded);
}

static const struct proxy *read_proxy(const struct environment *environment, const char *variable,
                                      struct strings *overrides)
{
    const char *value = find_variable(environment, variable);
    if (!value)
        return nullptr;
    struct proxy *proxy = NEW(struct proxy);
    struct url url = {};
    bool is_url = parse_url(strstr(value, "://") ? value : text_concat("http://", value), &url);
    *proxy = (struct proxy){variable, PROXY_UNSUPPORTED, .server = url.destination};
    /* After a `/` in a password that is not escaped, the user name would pass for the host. */
    if (is_url && !strchr(url.path, '@') && text_among(url.scheme, "http socks5 socks5h"))
        proxy->protocol = text_equal(url.scheme, "http") ? PROXY_HTTP : PROXY_SOCKS5;
    proxy->server.endpoint.port = proxy->server.endpoint.port ?: SOCKS_PORT;
    if (url.user_info) {
        size_t length = strcspn(url.user_info, ":");
        const char *password = url.user_info + length + (url.user_info[length] == ':');
        proxy->user = decode_percent_escapes(url.user_info, length);
        proxy->password = decode_percent_escapes(password, strlen(password));
    }
    if (proxy->protocol != PROXY_HTTP)
        LIST_ADD(overrides, text_concat(variable, "="));
    else if (proxy->user)
        LIST_ADD(overrides,
                 text_format("%s=http://%s", variable, format_destination(&proxy->server)));
    return proxy;
}

/* Both variables are read, since each needs its override. */
static const struct proxy *read_proxy_pair(const struct environment *environment,
                                           const char *lower_name, const char *upper_name,
                                           struct strings *overrides)
{
    const struct proxy *fallback = read_proxy(environment, upper_name, overrides);
    return read_proxy(environment, lower_name, overrides) ?: fallback;
}

struct proxy_settings read_proxy_settings(const struct environment *environment,
                                          struct strings *overrides)
{
    const struct proxy *all = read_proxy_pair(environment, "all_proxy", "ALL_PROXY", overrides);
    return (struct proxy_settings){
        read_proxy_pair(environment, "http_proxy", "HTTP_PROXY", overrides) ?: all,
        read_proxy_pair(environment, "https_proxy", "HTTPS_PROXY", overrides) ?: all,
        find_variable(environment, "no_proxy") ?: find_variable(environment, "NO_PROXY") ?: "",
    };
}

/* As curl and Go read it: a name covers its subdomains too. */
static bool matches_exception(const char *exception, const struct destination *destination)
{
    struct host_pattern pattern;
    if (parse_host_pattern(exception + (*exception == '.'), &pattern) ||
        (pattern.port && destination->endpoint.port && pattern.port != destination->endpoint.port))
        return false;
    return matches_host(&pattern, destination) ||
           (pattern.name && is_subdomain(destination->name, pattern.name));
}

const struct proxy *select_proxy(const struct proxy_settings *settings,
                                 const struct destination *destination)
{
    uint16_t port = destination->endpoint.port;
    const struct proxy *proxy = port == HTTP_PORT ? settings->http
                                : port            ? settings->https
                                                  : settings->https ?: settings->http;
    if (!proxy || (!*destination->name &&
                   classify_address(&destination->endpoint.address) == ADDRESS_LOOPBACK))
        return nullptr;
    struct strings exceptions = text_split(settings->exceptions, ", ");
    LIST_EACH (exception, &exceptions)
        if (matches_exception(*exception, destination))
            return nullptr;
    return proxy;
}

static bool is_proxy_server(const struct proxy *proxy, const struct destination *destination)
{
    const struct endpoint *endpoint = &destination->endpoint;
    return proxy && proxy->protocol == PROXY_HTTP &&
           (!endpoint->port || endpoint->port == proxy->server.endpoint.port) &&
           text_equal(format_host(&proxy->server), format_host(destination));
}

const struct proxy *find_proxy_server(const struct proxy_settings *settings,
                                      const struct destination *destination)
{
    return is_proxy_server(settings->https, destination)  ? settings->https
           : is_proxy_server(settings->http, destination) ? settings->http
                                                          : nullptr;
}
