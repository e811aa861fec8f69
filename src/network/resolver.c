#include "network/resolver.h"

#include "base/clock.h"
#include "base/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

/* Clients give up on a query after 5 s. */
constexpr int QUERY_TIMEOUT_MS = 4000;
constexpr size_t ATTEMPT_COUNT = 2;

static struct strings split_fields(const char *line)
{
    return text_split(text_copy(line, strcspn(line, "#;")), " \t");
}

static void apply_resolver_setting(struct resolver_settings *settings, const char *keyword,
                                   const char *value)
{
    if (text_equal(keyword, "nameserver") && settings->server_count < NAME_SERVERS_MAX) {
        struct endpoint *server = &settings->servers[settings->server_count];
        server->port = DNS_PORT;
        settings->server_count += parse_address(value, &server->address);
    } else if (text_among(keyword, "search domain") &&
               settings->domain_count < SEARCH_DOMAINS_MAX) {
        settings->domain_count +=
            normalize_host_name(value, settings->domains[settings->domain_count]);
    } else if (text_equal(keyword, "options")) {
        settings->uses_tcp |= text_equal(value, "use-vc");
        if (text_starts(value, "ndots:"))
            settings->dot_threshold = strtoul(value + strlen("ndots:"), nullptr, 10);
    }
}

void read_resolver_settings(struct resolver_settings *settings)
{
    *settings = (struct resolver_settings){.dot_threshold = 1};
    struct lines lines = {.descriptor = open("/etc/resolv.conf", O_RDONLY | O_CLOEXEC)};
    while (lines.descriptor >= 0 && lines_next(&lines)) {
        struct strings fields = split_fields(lines.text);
        if (fields.count && text_among(fields.items[0], "search domain"))
            settings->domain_count = 0;
        for (size_t i = 1; i < fields.count; i++)
            apply_resolver_setting(settings, fields.items[0], fields.items[i]);
    }
    lines_close(&lines);
    close(lines.descriptor);
    if (!settings->server_count)
        apply_resolver_setting(settings, "nameserver", "127.0.0.1");
}

struct host_entries find_host_entries(const char *name, const struct in6_addr *address)
{
    struct host_entries entries = {};
    struct lines lines = {.descriptor = open("/etc/hosts", O_RDONLY | O_CLOEXEC)};
    while (lines.descriptor >= 0 && lines_next(&lines)) {
        struct strings fields = split_fields(lines.text);
        struct destination entry = {};
        if (!fields.count || !parse_address(fields.items[0], &entry.endpoint.address) ||
            (!name && !IN6_ARE_ADDR_EQUAL(&entry.endpoint.address, address)))
            continue;
        for (size_t i = 1; i < fields.count; i++)
            if (normalize_host_name(fields.items[i], entry.name) &&
                (!name || text_equal(entry.name, name)))
                LIST_ADD(&entries, entry);
    }
    lines_close(&lines);
    close(lines.descriptor);
    return entries;
}

bool send_framed_message(const struct worker_pool *pool, int socket,
                         const struct dns_message *message)
{
    uint16_t length = htons((uint16_t)message->length);
    uint8_t frame[sizeof(length) + sizeof(message->bytes)];
    memcpy(frame, &length, sizeof(length));
    memcpy(frame + sizeof(length), message->bytes, message->length);
    return send_all(pool, socket, frame, sizeof(length) + message->length);
}

bool receive_framed_message(const struct worker_pool *pool, int socket, int timeout_ms,
                            struct dns_message *message)
{
    uint16_t length;
    if (!receive_exactly(pool, socket, &length, sizeof(length), timeout_ms))
        return false;
    message->length = ntohs(length);
    return message->length <= sizeof(message->bytes) &&
           receive_exactly(pool, socket, message->bytes, message->length, timeout_ms);
}

/* Datagrams that do not answer `question` are skipped. */
static bool receive_datagram_answer(const struct worker_pool *pool, int socket,
                                    const struct dns_question *question, struct dns_answer *answer)
{
    int64_t deadline_ms = clock_ms(CLOCK_MONOTONIC) + QUERY_TIMEOUT_MS;
    for (int64_t remaining_ms; (remaining_ms = deadline_ms - clock_ms(CLOCK_MONOTONIC)) > 0 &&
                               wait_for_descriptor(pool, socket, POLLIN, (int)remaining_ms);) {
        struct dns_message response;
        ssize_t length = recv(socket, response.bytes, sizeof(response.bytes), 0);
        if (length < 0 && errno != EAGAIN)
            return false;
        response.length = length < 0 ? 0 : (size_t)length;
        if (parse_dns_response(&response, question, answer))
            return true;
    }
    return false;
}

static struct dns_answer query_server(const struct worker_pool *pool, const struct endpoint *server,
                                      struct dns_question question, bool uses_tcp)
{
    struct dns_answer answer, failure = {.status = DNS_SERVER_FAILURE};
    if (getrandom(&question.id, sizeof(question.id), 0) != sizeof(question.id))
        return failure;
    int socket =
        open_connection(pool, server, uses_tcp ? SOCK_STREAM : SOCK_DGRAM, QUERY_TIMEOUT_MS);
    if (socket < 0)
        return failure;
    struct dns_message message;
    build_dns_query(&question, &message);
    bool is_answered = uses_tcp
                           ? send_framed_message(pool, socket, &message) &&
                                 receive_framed_message(pool, socket, QUERY_TIMEOUT_MS, &message) &&
                                 parse_dns_response(&message, &question, &answer)
                           : send_all(pool, socket, message.bytes, message.length) &&
                                 receive_datagram_answer(pool, socket, &question, &answer);
    close(socket);
    if (is_answered && answer.is_truncated && !answer.address_count && !uses_tcp)
        return query_server(pool, server, question, true);
    return is_answered ? answer : failure;
}

static struct dns_answer query_servers(const struct worker_pool *pool,
                                       const struct resolver_settings *settings, const char *name,
                                       enum dns_type type)
{
    struct dns_question question = {.type = type};
    if (!normalize_host_name(name, question.name))
        return (struct dns_answer){.status = DNS_NAME_ERROR};
    struct dns_answer answer = {.status = DNS_SERVER_FAILURE};
    for (size_t i = 0;
         i < ATTEMPT_COUNT * settings->server_count && answer.status == DNS_SERVER_FAILURE; i++)
        answer = query_server(pool, &settings->servers[i % settings->server_count], question,
                              settings->uses_tcp);
    return answer;
}

struct dns_answer resolve_name(const struct worker_pool *pool,
                               const struct resolver_settings *settings, const char *name,
                               enum dns_type type)
{
    for (size_t i = 0; i < settings->domain_count && !strchr(name, '.'); i++) {
        struct dns_answer answer =
            query_servers(pool, settings, text_format("%s.%s", name, settings->domains[i]), type);
        if (answer.status == DNS_SUCCESS)
            return answer;
    }
    return query_servers(pool, settings, name, type);
}
