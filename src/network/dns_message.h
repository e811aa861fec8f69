#pragma once

/*
 * The part of DNS that looks up addresses. No message is passed on: each is reduced to these
 * structs and built anew, so that a query carries nothing but an allowed name.
 */

#include "network/destination.h"

constexpr uint16_t DNS_PORT = 53;
constexpr size_t DNS_MESSAGE_SIZE_MAX = 4096;
/* With the longest name, this many AAAA records still fit the 512 bytes that every client reads. */
constexpr size_t DNS_ADDRESSES_MAX = 8;

enum dns_type : uint16_t { DNS_TYPE_NONE = 0, DNS_TYPE_A = 1, DNS_TYPE_AAAA = 28 };
enum dns_status : uint8_t { DNS_SUCCESS = 0, DNS_SERVER_FAILURE = 2, DNS_NAME_ERROR = 3 };

struct dns_message {
    size_t length;
    uint8_t bytes[DNS_MESSAGE_SIZE_MAX];
};

struct dns_question {
    uint16_t id;
    enum dns_type type;
    char name[HOST_NAME_SIZE]; /* normalized; "" if it is not a host name */
    size_t end_offset;         /* of the question in its message */
};

struct dns_answer {
    enum dns_status status;
    bool is_truncated;
    size_t address_count;
    struct in6_addr addresses[DNS_ADDRESSES_MAX];
};

[[nodiscard]] bool parse_dns_query(const struct dns_message *query, struct dns_question *question);
void build_dns_query(const struct dns_question *question, struct dns_message *query);

/* False unless `response` is a well-formed response to `question`. */
[[nodiscard]] bool parse_dns_response(const struct dns_message *response,
                                      const struct dns_question *question,
                                      struct dns_answer *answer);
/* Turns the query in `message`, which gave `question`, into its response. */
void build_dns_response(const struct dns_question *question, const struct dns_answer *answer,
                        struct dns_message *message);
