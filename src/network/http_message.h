#pragma once

/*
 * What a proxy reads of HTTP/1. The syntax is strict, since the user's proxy must not find another
 * request in the bytes that are passed on.
 */

#include "base/text.h"
#include "network/destination.h"

enum body_state : uint8_t {
    BODY_COMPLETE,
    BODY_UNLIMITED, /* a tunnel */
    BODY_CONTENT,
    BODY_CHUNK_START,
    BODY_CHUNK_SIZE,
    BODY_CHUNK_SIZE_LF,
    BODY_CHUNK_DATA,
    BODY_CHUNK_CR,
    BODY_CHUNK_LF,
};

struct body_framing {
    enum body_state state;
    bool is_last_chunk;
    uint64_t remaining_size;
};

struct http_request {
    const char *method, *version;
    const char *scheme;             /* NULL for CONNECT and for a target that is only a path */
    struct destination destination; /* with port 0 if the target is only a path */
    const char *path;
    struct strings
        headers; /* the lines to pass on: none for the host, the proxy or the connection */
    bool is_connect, is_upgrade;
    struct body_framing body;
};

/* `head` has `length` bytes up to and with the empty line, and then a NUL. */
[[nodiscard]] bool parse_http_request(const char *head, size_t length,
                                      struct http_request *request);
/* The head for a proxy, which is asked to close the connection afterwards. `user` may be NULL. */
[[nodiscard]] const char *format_proxy_request(const struct http_request *request, const char *user,
                                               const char *password);
/* The status code of a response, or 0. */
[[nodiscard]] int parse_http_status(const char *head);

/* How many of `bytes` belong to the body. A malformed chunk ends it. */
[[nodiscard]] size_t consume_body(struct body_framing *framing, const char *bytes, size_t length);
