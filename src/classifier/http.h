#pragma once

#include "base/buffer.h"

struct response {
    const char *failure;      /* why there is no response, or NULL */
    bool is_connection_error; /* `failure` is a refused or dropped connection */
    long status;
    struct buffer body;
};

/* Retries transient errors until `deadline`, which is from deadline_after. Follows no redirect. */
struct response http_post(const char *url, const struct strings *headers, const char *body,
                          int64_t deadline);
