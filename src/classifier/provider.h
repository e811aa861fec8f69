#pragma once

/* How one kind of API is asked for a verdict, and where its reply keeps it. */

#include "base/json.h"

struct provider {
    const char *name;
    const char *base_url, *key_variable; /* the maker's own */
    const char *endpoint;                /* below /v1 */
    const char *key_header;              /* up to the key */
    const char *version_header;          /* or NULL */
    json_t *(*request)(const char *model, const char *user_text, bool is_makers_server);
    /* Optional. Changes `request` as the body of an HTTP 400 response asks. False if it cannot. */
    bool (*adapt_request)(json_t *request, const char *error_body);
    /* The arguments of the one call of the verdict tool. Otherwise NULL, and `problem` says why. */
    json_t *(*arguments)(const json_t *reply, const char **problem);
};

/* NULL for an unknown name. */
const struct provider *provider_find(const char *name);
