#include "network/relay.h"

#include "network/http_message.h"
#include "network/name_server.h"
#include "network/upstream.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <unistd.h>

constexpr int ACCEPT_TIMEOUT_MS = 10'000;
constexpr size_t RELAY_BUFFER_SIZE = 256 << 10;

struct relay {
    struct gateway *gateway;
    struct route route;
    int listener;
    int command_socket; /* a copy, until the connection is accepted */
};

/* One direction of a connection. */
struct stream {
    int source, sink;
    struct body_framing framing;
    char *buffer;
    size_t start, end; /* of the bytes in `buffer` that are not sent yet */
    bool is_closed;
};

/* False if the connection has failed. */
static bool advance_stream(struct stream *stream)
{
    if (stream->start == stream->end) {
        ssize_t count = recv(stream->source, stream->buffer, RELAY_BUFFER_SIZE, MSG_DONTWAIT);
        if (count < 0)
            return errno == EAGAIN;
        stream->is_closed = !count;
        if (stream->is_closed)
            shutdown(stream->sink, SHUT_WR);
        stream->start = 0;
        stream->end = consume_body(&stream->framing, stream->buffer, (size_t)count);
    }
    if (stream->start == stream->end)
        return true;
    ssize_t count = send(stream->sink, stream->buffer + stream->start, stream->end - stream->start,
                         MSG_DONTWAIT | MSG_NOSIGNAL);
    stream->start += count > 0 ? (size_t)count : 0;
    return count >= 0 || errno == EAGAIN;
}

static struct pollfd get_stream_wait(const struct stream *stream)
{
    bool is_empty = stream->start == stream->end;
    return (struct pollfd){.fd = stream->is_closed ? -1
                                 : is_empty        ? stream->source
                                                   : stream->sink,
                           .events = is_empty ? POLLIN : POLLOUT};
}

/* Passes on what `request_body` admits of the client's bytes, and all of the server's. */
static bool copy_streams(const struct gateway *gateway, int client, int server,
                         struct body_framing request_body)
{
    struct stream request = {client, server, request_body,
                             .buffer = arena_alloc(RELAY_BUFFER_SIZE)};
    struct stream response = {
        server, client, {.state = BODY_UNLIMITED}, .buffer = arena_alloc(RELAY_BUFFER_SIZE)};
    setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){true}, sizeof(int));
    setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){true}, sizeof(int));
    bool is_intact = true;
    while (is_intact && !(request.is_closed && response.is_closed)) {
        struct pollfd waits[] = {get_stream_wait(&request),
                                 get_stream_wait(&response),
                                 {.fd = gateway->workers.stop, .events = POLLIN}};
        is_intact = TEMP_FAILURE_RETRY(poll(waits, COUNT_OF(waits), NO_TIMEOUT)) > 0;
        /* A server that refuses an upload may already have sent its response. */
        if (waits[0].revents && !advance_stream(&request)) {
            request.is_closed = true;
            is_intact = request.start != request.end;
        }
        /* What the command sent just before it ended is still delivered. */
        if ((waits[1].revents && !advance_stream(&response)) ||
            (waits[2].revents && !waits[0].revents))
            is_intact = false;
    }
    close(server);
    return is_intact;
}

static bool send_text(const struct gateway *gateway, int socket, const char *text)
{
    return send_all(&gateway->workers, socket, text, strlen(text));
}

/* Clients print the reason phrase. */
static bool send_error(const struct gateway *gateway, int client, const char *status)
{
    return send_text(
        gateway, client,
        text_format("HTTP/1.1 %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", status));
}

/* `prefix` is sent to `server`, which may be -1, before the client's bytes. */
static bool forward_connection(const struct gateway *gateway, int client, int server,
                               const char *prefix, struct body_framing request_body)
{
    if (server < 0)
        return false;
    if (send_text(gateway, server, prefix))
        return copy_streams(gateway, client, server, request_body);
    close(server);
    return false;
}

/* Proxies commonly refuse CONNECT to port 80, so plain HTTP goes to them as a request. */
static bool forward_request(struct gateway *gateway, int client, const struct proxy *proxy,
                            const struct http_request *request)
{
    int server = connect_to_proxy(gateway, proxy, &request->destination);
    return server < 0
               ? send_error(gateway, client, "502 The proxy is unreachable")
               : forward_connection(gateway, client, server,
                                    format_proxy_request(request, proxy->user, proxy->password),
                                    request->body);
}

static bool serve_proxy_client(const struct relay *relay, int client)
{
    struct gateway *gateway = relay->gateway;
    struct buffer head = {};
    struct http_request request;
    if (!receive_http_head(&gateway->workers, client, NO_TIMEOUT, &head) ||
        !parse_http_request(head.data, head.length, &request) || !request.destination.endpoint.port)
        return send_error(gateway, client, "400 gatedsh does not forward this request");
    const char *target = format_destination(&request.destination);
    bool is_allowed = get_host_access(gateway->rules, &request.destination) == HOST_ALLOWED;
    record_network_event(gateway->log, is_allowed ? NETWORK_CONNECTED : NETWORK_BLOCKED, target);
    if (!is_allowed)
        return send_error(gateway, client, text_concat("403 gatedsh does not allow ", target));
    const struct proxy *proxy = find_proxy_server(gateway->proxies, &relay->route.destination);
    if (!request.is_connect)
        return forward_request(gateway, client, proxy, &request);
    int server = open_tunnel(gateway, proxy, &request.destination);
    if (server < 0)
        return send_error(gateway, client, "502 The proxy opened no tunnel");
    (void)send_text(gateway, client, "HTTP/1.1 200 Connection established\r\n\r\n");
    return copy_streams(gateway, client, server, (struct body_framing){.state = BODY_UNLIMITED});
}

static bool serve_direct_client(const struct relay *relay, int client)
{
    struct gateway *gateway = relay->gateway;
    const struct destination *destination = &relay->route.destination;
    const struct proxy *proxy = select_proxy(gateway->proxies, destination);
    uint16_t port = destination->endpoint.port;
    struct buffer head = {};
    if (port == HTTP_PORT && proxy && proxy->protocol == PROXY_HTTP) {
        struct http_request request;
        if (!receive_http_head(&gateway->workers, client, NO_TIMEOUT, &head) ||
            !parse_http_request(head.data, head.length, &request) ||
            request.destination.endpoint.port)
            return send_error(gateway, client, "400 gatedsh does not forward this request");
        request.destination = *destination;
        if (!request.is_upgrade)
            return forward_request(gateway, client, proxy, &request);
    }
    int server = open_tunnel(gateway, proxy, destination);
    /* Outside the sandbox, a client such as ssh would not have gone to the proxy at all. */
    if (server < 0 && proxy && port != HTTP_PORT && port != HTTPS_PORT)
        server = open_tunnel(gateway, nullptr, destination);
    return forward_connection(gateway, client, server, buffer_text(&head),
                              (struct body_framing){.state = BODY_UNLIMITED});
}

/* Any process on this machine can connect to the listener, and must not get the proxy's login. */
static int accept_command(const struct relay *relay)
{
    while (
        wait_for_descriptor(&relay->gateway->workers, relay->listener, POLLIN, ACCEPT_TIMEOUT_MS)) {
        struct socket_address address = {.length = sizeof(address.storage)};
        struct endpoint peer, expected;
        int client = accept4(relay->listener, (struct sockaddr *)&address.storage, &address.length,
                             SOCK_CLOEXEC);
        if (client < 0 || (parse_endpoint(&address.storage, address.length, &peer) &&
                           get_local_endpoint(relay->command_socket, &expected) &&
                           is_same_endpoint(&peer, &expected)))
            return client;
        close(client);
    }
    return -1;
}

static void run_relay(void *data)
{
    const struct relay *relay = data;
    int client = accept_command(relay);
    close(relay->listener);
    close(relay->command_socket);
    if (client < 0)
        return;
    if (relay->route.kind == ROUTE_NAME_SERVER)
        serve_dns_stream(relay->gateway, client);
    /* A reset, unlike the end of the stream, cannot pass for a complete response. */
    else if (!(relay->route.kind == ROUTE_PROXY ? serve_proxy_client : serve_direct_client)(relay,
                                                                                            client))
        setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = true},
                   sizeof(struct linger));
    close(client);
}

int start_relay(struct gateway *gateway, const struct route *route, int command_socket,
                struct endpoint *listener_endpoint)
{
    int family = get_endpoint_family(&route->destination.endpoint);
    struct endpoint loopback = {
        .address = family == AF_INET ? map_ipv4_address(htonl(INADDR_LOOPBACK)) : in6addr_loopback};
    struct socket_address address = build_socket_address(&loopback, family);
    struct relay relay = {gateway, *route,
                          socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                          fcntl(command_socket, F_DUPFD_CLOEXEC, 0)};
    if (relay.listener >= 0 && relay.command_socket >= 0 &&
        bind(relay.listener, (struct sockaddr *)&address.storage, address.length) == 0 &&
        listen(relay.listener, SOMAXCONN) == 0 &&
        get_local_endpoint(relay.listener, listener_endpoint) &&
        start_worker(&gateway->workers, run_relay, &relay, sizeof(relay)))
        return 0;
    int error = errno ?: EAGAIN;
    close(relay.listener);
    close(relay.command_socket);
    return -error;
}
