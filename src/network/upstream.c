#include "network/upstream.h"

#include "base/clock.h"
#include "network/http_message.h"

#include <errno.h>
#include <unistd.h>

constexpr int CONNECT_TIMEOUT_MS = 15'000;
constexpr int PROXY_TIMEOUT_MS = 120'000;
constexpr int64_t PROXY_ADDRESS_TTL_MS = 30'000;
constexpr size_t HEAD_SIZE_MAX = 64 << 10;
constexpr size_t HEAD_CHUNK_SIZE = 1024;

/* RFC 1928 and RFC 1929 */
enum socks_code : uint8_t {
    SOCKS_VERSION = 5,
    SOCKS_NO_AUTHENTICATION = 0,
    SOCKS_PASSWORD = 2,
    SOCKS_PASSWORD_VERSION = 1,
    SOCKS_CONNECT = 1,
    SOCKS_IPV4 = 1,
    SOCKS_NAME = 3,
    SOCKS_IPV6 = 4,
};

bool receive_http_head(const struct worker_pool *pool, int socket, int timeout_ms,
                       struct buffer *head)
{
    static const char ending[] = "\r\n\r\n";
    while (head->length < HEAD_SIZE_MAX && wait_for_descriptor(pool, socket, POLLIN, timeout_ms)) {
        char *chunk = buffer_reserve(head, HEAD_CHUNK_SIZE);
        ssize_t count = recv(socket, chunk, HEAD_CHUNK_SIZE, MSG_PEEK | MSG_DONTWAIT);
        if (count <= 0)
            return false;
        const char *end = memmem(head->data, head->length + (size_t)count, ending, strlen(ending));
        size_t size = end ? (size_t)(end + strlen(ending) - chunk) : (size_t)count;
        if (!receive_exactly(pool, socket, buffer_extend(head, size), size, timeout_ms))
            return false;
        if (end)
            return true;
    }
    return false;
}

static struct host_entries find_addresses(struct gateway *gateway, const struct destination *host)
{
    struct host_entries entries = {};
    if (*host->name)
        entries = find_host_entries(host->name, nullptr);
    else
        LIST_ADD(&entries, *host);
    static const enum dns_type types[] = {DNS_TYPE_A, DNS_TYPE_AAAA};
    for (size_t i = 0; i < COUNT_OF(types) && !entries.count; i++) {
        struct dns_answer answer =
            resolve_name(&gateway->workers, &gateway->resolver, host->name, types[i]);
        for (size_t j = 0; j < answer.address_count; j++) {
            LIST_ADD(&entries, *host);
            entries.items[j].endpoint.address = answer.addresses[j];
        }
    }
    LIST_EACH (entry, &entries)
        entry->endpoint.port = host->endpoint.port;
    return entries;
}

static struct host_entries find_proxy_addresses(struct gateway *gateway, const struct proxy *proxy)
{
    typeof(gateway->proxy_cache) *cache = &gateway->proxy_cache;
    struct host_entries entries = {};
    pthread_mutex_lock(&cache->lock);
    if (cache->proxy == proxy && clock_ms(CLOCK_MONOTONIC) < cache->expiry_ms) {
        for (size_t i = 0; i < cache->entry_count; i++)
            LIST_ADD(&entries, cache->entries[i]);
    } else {
        entries = find_addresses(gateway, &proxy->server);
        cache->proxy = proxy;
        cache->expiry_ms = entries.count ? clock_ms(CLOCK_MONOTONIC) + PROXY_ADDRESS_TTL_MS : 0;
        cache->entry_count = 0;
        LIST_EACH (entry, &entries)
            if (cache->entry_count < COUNT_OF(cache->entries))
                cache->entries[cache->entry_count++] = *entry;
    }
    pthread_mutex_unlock(&cache->lock);
    return entries;
}

/* Returns -1 with `error_message` set. The proxy's addresses need no check. */
static int connect_to_host(struct gateway *gateway, struct host_entries entries,
                           bool checks_address, const char **error_message)
{
    *error_message = "the name was not found";
    LIST_EACH (entry, &entries) {
        const char *target = checks_address ? check_resolved_address(gateway, entry) : nullptr;
        if (target) {
            record_network_event(gateway->log, NETWORK_BLOCKED, target);
            *error_message = nullptr;
            continue;
        }
        int socket =
            open_connection(&gateway->workers, &entry->endpoint, SOCK_STREAM, CONNECT_TIMEOUT_MS);
        if (socket >= 0)
            return socket;
        *error_message = errno == ECANCELED ? nullptr : strerror(errno);
    }
    return -1;
}

static void record_failure(struct gateway *gateway, const struct destination *destination,
                           const struct proxy *proxy, const char *error_message)
{
    if (error_message)
        record_network_event(gateway->log, NETWORK_FAILED,
                             text_format("%s%s%s: %s", format_destination(destination),
                                         proxy ? " through the proxy in " : "",
                                         proxy ? proxy->variable : "", error_message));
}

int connect_to_proxy(struct gateway *gateway, const struct proxy *proxy,
                     const struct destination *destination)
{
    const char *error_message = "expected an http://, socks5:// or socks5h:// URL";
    int socket =
        proxy->protocol == PROXY_UNSUPPORTED
            ? -1
            : connect_to_host(gateway, find_proxy_addresses(gateway, proxy), false, &error_message);
    if (socket < 0)
        record_failure(gateway, destination, proxy, error_message);
    return socket;
}

static const char *request_http_tunnel(const struct worker_pool *pool, int socket,
                                       const struct proxy *proxy,
                                       const struct destination *destination)
{
    const char *request = format_proxy_request(
        &(struct http_request){.is_connect = true, .destination = *destination}, proxy->user,
        proxy->password);
    struct buffer response = {};
    if (!send_all(pool, socket, request, strlen(request)) ||
        !receive_http_head(pool, socket, PROXY_TIMEOUT_MS, &response))
        return "no response";
    int status = parse_http_status(response.data);
    return status / 100 == 2 ? nullptr : text_format("HTTP status %d", status);
}

static void append_socks_string(struct buffer *message, const char *text)
{
    size_t length = strnlen(text, UINT8_MAX);
    buffer_add_char(message, (char)length);
    buffer_add_bytes(message, text, length);
}

/* Returns the second byte of the reply, which is the chosen method or the status; or -1. */
static int exchange_socks_message(const struct worker_pool *pool, int socket, const void *message,
                                  size_t length)
{
    uint8_t reply[2];
    return send_all(pool, socket, message, length) &&
                   receive_exactly(pool, socket, reply, sizeof(reply), PROXY_TIMEOUT_MS)
               ? reply[1]
               : -1;
}

static bool authenticate_to_socks(const struct worker_pool *pool, int socket,
                                  const struct proxy *proxy)
{
    const uint8_t greeting[] = {SOCKS_VERSION, 2, SOCKS_NO_AUTHENTICATION, SOCKS_PASSWORD};
    int method = exchange_socks_message(pool, socket, greeting, sizeof(greeting));
    if (method != SOCKS_PASSWORD || !proxy->user)
        return method == SOCKS_NO_AUTHENTICATION;
    struct buffer login = {};
    buffer_add_char(&login, SOCKS_PASSWORD_VERSION);
    append_socks_string(&login, proxy->user);
    append_socks_string(&login, proxy->password);
    return exchange_socks_message(pool, socket, login.data, login.length) == 0;
}

static const char *request_socks_tunnel(const struct worker_pool *pool, int socket,
                                        const struct proxy *proxy,
                                        const struct destination *destination)
{
    if (!authenticate_to_socks(pool, socket, proxy))
        return "SOCKS authentication failed";
    const struct endpoint *endpoint = &destination->endpoint;
    struct buffer request = {};
    buffer_add_bytes(&request, (const char[]){SOCKS_VERSION, SOCKS_CONNECT, 0, SOCKS_NAME}, 4);
    append_socks_string(&request, *destination->name ? destination->name
                                                     : format_address(&endpoint->address));
    buffer_add_bytes(&request, (const char *)&(uint16_t){htons(endpoint->port)}, sizeof(uint16_t));
    int status = exchange_socks_message(pool, socket, request.data, request.length);
    /* A reserved byte, the type of the bound address, and that address's first byte or length. */
    uint8_t start[3], rest[UINT8_MAX + sizeof(uint16_t)];
    if (status || !receive_exactly(pool, socket, start, sizeof(start), PROXY_TIMEOUT_MS))
        return status > 0 ? text_format("SOCKS status %d", status) : "no response";
    size_t size = start[1] == SOCKS_IPV4   ? sizeof(struct in_addr) - 1
                  : start[1] == SOCKS_IPV6 ? sizeof(struct in6_addr) - 1
                                           : start[2];
    return receive_exactly(pool, socket, rest, size + sizeof(uint16_t), PROXY_TIMEOUT_MS)
               ? nullptr
               : "no response";
}

const char *request_tunnel(const struct worker_pool *pool, int socket, const struct proxy *proxy,
                           const struct destination *destination)
{
    return proxy->protocol == PROXY_HTTP ? request_http_tunnel(pool, socket, proxy, destination)
                                         : request_socks_tunnel(pool, socket, proxy, destination);
}

int open_tunnel(struct gateway *gateway, const struct proxy *proxy,
                const struct destination *destination)
{
    const char *error_message;
    if (!proxy) {
        int socket =
            connect_to_host(gateway, find_addresses(gateway, destination), true, &error_message);
        if (socket < 0)
            record_failure(gateway, destination, nullptr, error_message);
        return socket;
    }
    int socket = connect_to_proxy(gateway, proxy, destination);
    if (socket < 0)
        return -1;
    error_message = request_tunnel(&gateway->workers, socket, proxy, destination);
    if (!error_message)
        return socket;
    close(socket);
    record_failure(gateway, destination, proxy, error_message);
    return -1;
}
