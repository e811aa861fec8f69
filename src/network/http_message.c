#include "network/http_message.h"

#include "base/buffer.h"

#include <ctype.h>
#include <stdlib.h>

constexpr uint64_t BODY_SIZE_MAX = 1ULL << 48;
static const char TOKEN_CHARACTERS[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~";
/* With Max-Forwards, a proxy answers by itself and may echo its credentials. */
static const char DROPPED_HEADERS[] = "host connection keep-alive upgrade max-forwards proxy-*";

static bool has_only_text_lines(const char *head, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (head[i] == '\r' && head[i + 1] == '\n')
            i++;
        else if (iscntrl((unsigned char)head[i]) && head[i] != '\t')
            return false;
    }
    return true;
}

static bool parse_target(const char *target, struct http_request *request)
{
    if (request->is_connect)
        return !parse_destination(target, &request->destination) &&
               request->destination.endpoint.port;
    request->path = target;
    if (*target == '/')
        return true;
    struct url url;
    if (!parse_url(target, &url) || url.user_info || !text_among(url.scheme, "http https"))
        return false;
    request->scheme = url.scheme;
    request->destination = url.destination;
    request->path = *url.path == '/' ? url.path : text_concat("/", url.path);
    return true;
}

static bool parse_request_line(const char *line, struct http_request *request)
{
    struct strings words = text_split(line, " \t");
    if (words.count != 3)
        return false;
    request->method = words.items[0];
    request->version = words.items[2];
    request->is_connect = text_equal(request->method, "CONNECT");
    /* A response to TRACE holds the request, and so the proxy's credentials. */
    return !request->method[strspn(request->method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-")] &&
           !text_equal(request->method, "TRACE") &&
           text_among(request->version, "HTTP/1.0 HTTP/1.1") &&
           parse_target(words.items[1], request);
}

static bool parse_framing(const char *name, const char *value, struct http_request *request)
{
    struct strings words = text_split(text_lower(value), " \t");
    if (words.count != 1 || request->body.state != BODY_COMPLETE)
        return false;
    if (text_equal(name, "transfer-encoding")) {
        request->body.state = BODY_CHUNK_START;
        return text_equal(words.items[0], "chunked") && text_equal(request->version, "HTTP/1.1");
    }
    request->body.state = BODY_CONTENT;
    request->body.remaining_size = strtoull(words.items[0], nullptr, 10);
    return text_is_digits(words.items[0]) && request->body.remaining_size <= BODY_SIZE_MAX;
}

static bool parse_header(const char *line, struct http_request *request)
{
    size_t length = strspn(line, TOKEN_CHARACTERS);
    if (!length || line[length] != ':')
        return false;
    const char *name = text_lower(text_copy(line, length));
    request->is_upgrade |= text_equal(name, "upgrade");
    if (!text_among(name, DROPPED_HEADERS))
        LIST_ADD(&request->headers, line);
    return !text_among(name, "content-length transfer-encoding") ||
           parse_framing(name, line + length + 1, request);
}

bool parse_http_request(const char *head, size_t length, struct http_request *request)
{
    *request = (struct http_request){};
    struct strings lines = text_split(head, "\r\n");
    if (!has_only_text_lines(head, length) || !lines.count ||
        !parse_request_line(lines.items[0], request))
        return false;
    for (size_t i = 1; i < lines.count; i++)
        if (!parse_header(lines.items[i], request))
            return false;
    return true;
}

static void append_base64(struct buffer *output, const char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t offset = 0, length = strlen(text); offset < length; offset += 3) {
        uint8_t bytes[3] = {};
        size_t count = length - offset < sizeof(bytes) ? length - offset : sizeof(bytes);
        memcpy(bytes, text + offset, count);
        unsigned group = (unsigned)(bytes[0] << 16 | bytes[1] << 8 | bytes[2]);
        for (size_t i = 0; i < 4; i++)
            buffer_add_char(output, i <= count ? digits[group >> (18 - 6 * i) & 0x3f] : '=');
    }
}

const char *format_proxy_request(const struct http_request *request, const char *user,
                                 const char *password)
{
    const struct destination *destination = &request->destination;
    const char *authority = format_destination(destination);
    struct buffer head = {};
    if (request->is_connect) {
        buffer_format(&head, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", authority, authority);
    } else {
        const char *scheme = request->scheme ?: "http";
        if (destination->endpoint.port == (text_equal(scheme, "http") ? HTTP_PORT : HTTPS_PORT))
            authority = format_host(destination);
        buffer_format(&head, "%s %s://%s%s %s\r\nHost: %s\r\nConnection: close\r\n",
                      request->method, scheme, authority, request->path, request->version,
                      authority);
        LIST_EACH (header, &request->headers)
            buffer_format(&head, "%s\r\n", *header);
    }
    if (user) {
        buffer_add(&head, "Proxy-Authorization: Basic ");
        append_base64(&head, text_format("%s:%s", user, password));
        buffer_add(&head, "\r\n");
    }
    buffer_add(&head, "\r\n");
    return buffer_text(&head);
}

int parse_http_status(const char *head)
{
    struct strings words = text_split(text_copy(head, strcspn(head, "\r\n")), " ");
    bool is_valid = words.count > 1 && text_starts(head, "HTTP/1.") &&
                    text_is_digits(words.items[1]) && strlen(words.items[1]) == 3;
    return is_valid ? (int)strtol(words.items[1], nullptr, 10) : 0;
}

/* False if `byte` is not the expected part of a chunk's size line or ending. */
static bool consume_chunk_syntax(struct body_framing *framing, char byte)
{
    switch (framing->state) {
    case BODY_CHUNK_SIZE:
        if (byte == '\r') {
            framing->state = BODY_CHUNK_SIZE_LF;
            return true;
        }
        [[fallthrough]];
    case BODY_CHUNK_START:
        framing->state = BODY_CHUNK_SIZE;
        framing->remaining_size =
            framing->remaining_size << 4 | strtoul((char[]){byte, '\0'}, nullptr, 16);
        return isxdigit((unsigned char)byte) && framing->remaining_size <= BODY_SIZE_MAX;
    case BODY_CHUNK_SIZE_LF:
        framing->is_last_chunk = !framing->remaining_size;
        framing->state = BODY_CHUNK_DATA;
        return byte == '\n';
    case BODY_CHUNK_CR:
        framing->state = BODY_CHUNK_LF;
        return byte == '\r';
    default:
        framing->state = framing->is_last_chunk ? BODY_COMPLETE : BODY_CHUNK_START;
        return byte == '\n';
    }
}

size_t consume_body(struct body_framing *framing, const char *bytes, size_t length)
{
    size_t offset = framing->state == BODY_UNLIMITED ? length : 0;
    while (offset < length && framing->state != BODY_COMPLETE) {
        if (framing->state == BODY_CONTENT || framing->state == BODY_CHUNK_DATA) {
            size_t count = length - offset;
            count = count < framing->remaining_size ? count : framing->remaining_size;
            offset += count;
            framing->remaining_size -= count;
            if (!framing->remaining_size)
                framing->state = framing->state == BODY_CONTENT ? BODY_COMPLETE : BODY_CHUNK_CR;
        } else if (consume_chunk_syntax(framing, bytes[offset])) {
            offset++;
        } else {
            framing->state = BODY_COMPLETE;
        }
    }
    return offset;
}
