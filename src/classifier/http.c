#include "classifier/http.h"

#include "base/clock.h"

#include <curl/curl.h>
#include <poll.h>
#include <stdlib.h>

enum { ATTEMPTS_MAX = 3, BACKOFF_MS = 250, BODY_MAX = 1 << 20 };

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct buffer *body = context;
    buffer_add_bytes(body, bytes, size * count);
    return body->length <= BODY_MAX ? size * count : 0;
}

static const char *header_value(CURL *curl, const char *name)
{
    struct curl_header *header;
    return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) ? NULL : header->value;
}

static bool is_worth_retrying(CURL *curl, long status)
{
    const char *advice = header_value(curl, "x-should-retry");
    if (advice && text_among(advice, "true false"))
        return status != 200 && text_equal(advice, "true");
    return status == 408 || status == 409 || status == 429 || status >= 500;
}

static double retry_delay_ms(CURL *curl, int attempt)
{
    const char *milliseconds = header_value(curl, "retry-after-ms");
    double stated = milliseconds ? strtod(milliseconds, NULL) : 0;
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
    return stated > 0 ? stated : seconds > 0 ? (double)seconds * 1000 : BACKOFF_MS * attempt;
}

/* A timeout has used up the deadline, and a certificate error would recur. */
static bool is_connection_error(CURLcode code)
{
    return code == CURLE_COULDNT_CONNECT || code == CURLE_SSL_CONNECT_ERROR ||
           code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR || code == CURLE_GOT_NOTHING ||
           code == CURLE_PARTIAL_FILE || code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM;
}

static struct response send_once(CURL *curl, int64_t deadline)
{
    struct response response = {0};
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)deadline_left(deadline) + 1);
    CURLcode code = curl_easy_perform(curl);
    response.is_connection_error = is_connection_error(code);
    if (code != CURLE_OK)
        response.failure =
            code == CURLE_WRITE_ERROR ? "the reply is too long" : curl_easy_strerror(code);
    else
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
    return response;
}

static struct response send_with_retries(CURL *curl, int64_t deadline)
{
    for (int attempt = 1;; attempt++) {
        struct response response = send_once(curl, deadline);
        bool is_transient = response.failure ? response.is_connection_error
                                             : is_worth_retrying(curl, response.status);
        if (!is_transient || attempt == ATTEMPTS_MAX)
            return response;
        double delay_ms = retry_delay_ms(curl, attempt);
        if (delay_ms >= deadline_left(deadline))
            return response;
        poll(NULL, 0, (int)delay_ms);
    }
}

struct response http_post(const char *url, const struct strings *headers, const char *body,
                          int64_t deadline)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        return (struct response){.failure = "libcurl cannot start"};
    struct curl_slist *lines = curl_slist_append(NULL, "Expect:");
    LIST_EACH (header, headers)
        lines = curl_slist_append(lines, *header);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "gatedsh/" GATEDSH_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, lines);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    struct response response = send_with_retries(curl, deadline);
    curl_easy_cleanup(curl);
    curl_slist_free_all(lines);
    return response;
}
