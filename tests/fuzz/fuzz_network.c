/* Everything that is parsed from a socket: DNS, HTTP and SOCKS, and the hosts that they name. */

#include "fuzz.h"

#include "network/http_message.h"
#include "network/upstream.h"

#include <unistd.h>

constexpr size_t CLASSIC_DNS_SIZE_MAX = 512;

static void check_destination(const struct destination *destination)
{
    struct destination parsed;
    const char *text = format_host(destination);
    fuzz_require(!parse_destination(text, &parsed) && text_equal(format_host(&parsed), text),
                 "a host reads back as it is printed");
}

static void check_dns_message(const char *bytes, size_t length)
{
    struct dns_message message = {.length = length}, rebuilt;
    struct dns_question question, parsed;
    struct dns_answer answer = {.address_count = DNS_ADDRESSES_MAX};
    if (length < 3 || length > sizeof(message.bytes))
        return;
    memcpy(message.bytes, bytes, length);
    /* With only the response bit changed, the input is both a query and its response. */
    message.bytes[2] &= 0x7f;
    if (!parse_dns_query(&message, &question))
        return;
    if (*question.name) {
        build_dns_query(&question, &rebuilt);
        fuzz_require(parse_dns_query(&rebuilt, &parsed) && text_equal(parsed.name, question.name) &&
                         rebuilt.length == question.end_offset &&
                         parsed.end_offset == rebuilt.length,
                     "the name server is asked for exactly the name that was checked");
    }
    rebuilt = message;
    build_dns_response(&question, &answer, &rebuilt);
    fuzz_require(rebuilt.length <= CLASSIC_DNS_SIZE_MAX &&
                     parse_dns_response(&rebuilt, &question, &answer),
                 "a response fits 512 bytes and answers its question");
    message.bytes[2] |= 0x80;
    if (parse_dns_response(&message, &question, &answer))
        for (size_t i = 0; i < answer.address_count; i++)
            check_destination(&(struct destination){.endpoint.address = answer.addresses[i]});
}

static void check_body(struct body_framing framing, const char *bytes, size_t length)
{
    struct body_framing bytewise = framing;
    size_t total_count = 0;
    for (size_t i = 0; i < length; i++)
        total_count += consume_body(&bytewise, bytes + i, 1);
    fuzz_require(consume_body(&framing, bytes, length) == total_count,
                 "a body ends at the same byte however it is split");
}

static void check_http_request(const struct buffer *head, const char *body, size_t body_length)
{
    struct http_request request, forwarded;
    if (!parse_http_request(head->data, head->length, &request))
        return;
    check_body(request.body, body, body_length);
    if (!request.destination.endpoint.port)
        return;
    check_destination(&request.destination);
    const char *text = format_proxy_request(&request, "user", "placeholder");
    fuzz_require(strstr(text, "\r\n\r\n") == text + strlen(text) - strlen("\r\n\r\n") &&
                     parse_http_request(text, strlen(text), &forwarded) &&
                     text_equal(format_destination(&forwarded.destination),
                                format_destination(&request.destination)),
                 "the proxy gets one request, for the destination that was checked");
}

/* `ends[0]` yields `bytes` and then the end of the stream. */
static void open_stream(int ends[2], const char *bytes, size_t length)
{
    fuzz_require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair works");
    send(ends[1], bytes, length, MSG_DONTWAIT);
    shutdown(ends[1], SHUT_WR);
}

enum stream_use : uint8_t { USE_REQUEST, USE_HTTP_TUNNEL, USE_SOCKS_TUNNEL, USE_DNS, USE_COUNT };

static void check_stream(enum stream_use use, const char *bytes, size_t length)
{
    const struct worker_pool pool = {.stop = -1};
    struct proxy proxy = {.protocol = use == USE_HTTP_TUNNEL ? PROXY_HTTP : PROXY_SOCKS5,
                          .user = "user",
                          .password = "placeholder"};
    struct buffer head = {};
    struct dns_message message;
    int ends[2];
    open_stream(ends, bytes, length);
    if (use == USE_REQUEST && receive_http_head(&pool, ends[0], 0, &head))
        check_http_request(&head, bytes + head.length, length - head.length);
    else if (use == USE_DNS && receive_framed_message(&pool, ends[0], 0, &message))
        check_dns_message((const char *)message.bytes, message.length);
    else if (use == USE_HTTP_TUNNEL || use == USE_SOCKS_TUNNEL)
        (void)request_tunnel(&pool, ends[0], &proxy,
                             &(struct destination){"example.com", {.port = HTTPS_PORT}});
    close(ends[0]);
    close(ends[1]);
}

void fuzz_one(const char *text, size_t length)
{
    check_dns_message(text, length);
    for (enum stream_use use = 0; use < USE_COUNT; use++)
        check_stream(use, text, length);
    struct url url;
    if (parse_url(text, &url))
        check_destination(&url.destination);
    struct host_pattern pattern;
    if (!parse_host_pattern(text, &pattern) && !pattern.name)
        fuzz_require(
            matches_host(&pattern, &(struct destination){.endpoint.address = pattern.prefix}),
            "an address range matches its own prefix");
}
