#include "network/name_server.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct datagram_query {
    struct gateway *gateway;
    int socket;
    struct socket_address client;
    struct dns_message message;
};

/* Replaces the query in `message` by its response. */
static bool answer_message(struct gateway *gateway, struct dns_message *message)
{
    struct arena_mark mark = arena_mark();
    struct dns_question question;
    bool is_query = parse_dns_query(message, &question);
    if (is_query) {
        struct dns_answer answer = answer_question(gateway, &question);
        build_dns_response(&question, &answer, message);
    }
    arena_release(mark);
    return is_query;
}

static void answer_datagram(void *data)
{
    struct datagram_query *query = data;
    if (answer_message(query->gateway, &query->message))
        sendto(query->socket, query->message.bytes, query->message.length,
               MSG_NOSIGNAL | MSG_DONTWAIT, (struct sockaddr *)&query->client.storage,
               query->client.length);
    close(query->socket);
}

void serve_dns_datagrams(struct gateway *gateway, int socket)
{
    while (wait_for_descriptor(&gateway->workers, socket, POLLIN, NO_TIMEOUT)) {
        struct datagram_query query = {gateway, .client.length = sizeof(query.client.storage)};
        ssize_t length =
            recvfrom(socket, query.message.bytes, sizeof(query.message.bytes), MSG_DONTWAIT,
                     (struct sockaddr *)&query.client.storage, &query.client.length);
        if (length < 0 ? errno != EAGAIN : !length && !query.client.length)
            return;
        if (length <= 0)
            continue;
        query.message.length = (size_t)length;
        query.socket = fcntl(socket, F_DUPFD_CLOEXEC, 0);
        if (query.socket >= 0 &&
            !start_worker(&gateway->workers, answer_datagram, &query, sizeof(query)))
            close(query.socket);
    }
}

void serve_dns_stream(struct gateway *gateway, int socket)
{
    struct dns_message message;
    while (receive_framed_message(&gateway->workers, socket, NO_TIMEOUT, &message) &&
           answer_message(gateway, &message) &&
           send_framed_message(&gateway->workers, socket, &message))
        continue;
}
