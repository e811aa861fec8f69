#include "unit.h"

#include "config/config.h"
#include "network/dns_message.h"
#include "network/gateway.h"
#include "network/http_message.h"

#define BYTES(literal) literal, sizeof(literal) - 1

static struct destination create_destination(const char *text)
{
    struct destination destination;
    ck_assert_pstr_eq(parse_destination(text, &destination), nullptr);
    return destination;
}

static struct network_rules load_rules(const char *lines)
{
    struct config config = {};
    struct config_sources sources = {.home = "/home/user"};
    ck_assert_uint_eq(
        apply_config_text(&config, &sources, "test", text_concat("[network]\n", lines)).count, 0);
    return config.network;
}

static const struct {
    enum address_class class;
    const char *addresses;
} ADDRESS_CASES[] = {
    {ADDRESS_PUBLIC,
     "203.0.113.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 "
     "169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.167.0.1 192.169.0.1 "
     "223.255.255.255 2001:db8::1 64:ff9b::203.0.113.1 2002:cb00:7101::1"},
    {ADDRESS_LOOPBACK, "127.0.0.1 127.255.255.254 0.0.0.0 0.1.2.3 ::1 :: ::ffff:127.0.0.1 "
                       "::127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::"},
    {ADDRESS_LINK_LOCAL, "169.254.169.254 169.254.0.0 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe "
                         "2002:a9fe:a9fe:: fe80::1 febf::1 fd00:ec2::254 100.100.100.200 "
                         "168.63.129.16 192.0.0.192"},
    {ADDRESS_PRIVATE, "10.0.0.0 10.255.255.255 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.0 "
                      "198.19.255.255 224.0.0.1 255.255.255.255 fc00::1 fdff::1 fec0::1 ff02::1 "
                      "::ffff:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:c0a8:101:: 2001::1"},
};

START_TEST(test_addresses_are_classified)
{
    struct strings addresses = text_split(ADDRESS_CASES[_i].addresses, " ");
    LIST_EACH (text, &addresses) {
        struct in6_addr address;
        ck_assert_msg(parse_address(*text, &address) &&
                          classify_address(&address) == ADDRESS_CASES[_i].class,
                      "%s", *text);
    }
}
END_TEST

START_TEST(test_private_answer_needs_its_address_allowed)
{
    struct network_rules rules =
        load_rules("allow = a.example.com 10.1.0.0/16\ndeny = 10.1.2.3 203.0.113.9");
    const char *cases[][2] = {
        {"203.0.113.1:443", nullptr},
        {"10.1.0.1:443", nullptr},
        {"10.1.0.1:22", "10.1.0.1:22 (a private address of a.example.com)"},
        {"10.1.2.3:443", "10.1.2.3:443 (a private address of a.example.com)"},
        {"10.2.0.1:443", "10.2.0.1:443 (a private address of a.example.com)"},
        {"169.254.169.254:80", "169.254.169.254:80 (a link-local address of a.example.com)"},
        {"[2002:cb00:7109::]:80", "[2002:cb00:7109::]:80 (a public address of a.example.com)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct destination resolved = {"a.example.com", create_destination(cases[i][0]).endpoint};
        ck_assert_pstr_eq(check_resolved_address(&(struct gateway){.rules = &rules}, &resolved),
                          cases[i][1]);
    }
}
END_TEST

START_TEST(test_rules_match_names_ports_and_ranges)
{
    struct network_rules rules = load_rules("allow = example.com *.example.org:8443\n"
                                            "allow = [2001:db8::]/32:22, 203.0.113.0/25\n"
                                            "deny = up.example.org example.com:80");
    const struct {
        enum host_access expected;
        const char *destinations;
    } cases[] = {
        {HOST_ALLOWED, "example.com:443 EXAMPLE.com.:443 a.b.example.org:8443 [2001:db8:1::1]:22 "
                       "203.0.113.127:80 [::ffff:203.0.113.1]:443"},
        {HOST_UNLISTED, "example.com:22 a.example.com:443 notexample.com:443 example.org:8443 "
                        "aexample.org:8443 a.example.org:443 203.0.113.128:80 [2001:db9::1]:22"},
        {HOST_DENIED, "example.com:80 up.example.org:8443 up.example.org:1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct strings texts = text_split(cases[i].destinations, " ");
        LIST_EACH (text, &texts) {
            struct destination destination = create_destination(*text);
            ck_assert_msg(get_host_access(&rules, &destination) == cases[i].expected, "%s", *text);
        }
    }
}
END_TEST

START_TEST(test_only_safe_patterns_are_suggested)
{
    struct network_rules rules = load_rules("deny = *.example.org");
    const char *cases[][2] = {
        {"example.com:443", "example.com"}, {"example.com:22", "example.com:22"},
        {"10.0.0.5:80", "10.0.0.5"},        {"a.example.org:443", nullptr},
        {"169.254.169.254:80", nullptr},    {"localhost:80", nullptr},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct destination destination = create_destination(cases[i][0]);
        ck_assert_pstr_eq(suggest_allow_pattern(&rules, &destination), cases[i][1]);
    }
}
END_TEST

static const char *const BAD_PATTERNS[][2] = {
    {"", "expected a host"},
    {"*", "nearly every host"},
    {"0.0.0.0/0", "nearly every host"},
    {"::/0", "nearly every host"},
    {"https://example.com/simple", "not a URL; write example.com"},
    {"example.com/simple", "without a path"},
    {"example.com/24", "without a path"},
    {"a.*.example.com", "first labels"},
    {"*example.com", "first labels"},
    {".example.com", "*.example.com matches"},
    {"*.10.0.0.1", "not an address"},
    {"example..com", "expected a host name"},
    {"user@example.com", "expected a host name"},
    {"0x7f.1", "expected a host name"},
    {"10.0.0.256", "expected a host name"},
    {"b\xc3\xbc"
     "cher.example",
     "xn--"},
    {"example.com:0", "port from 1 to 65535"},
    {"example.com:65536", "port from 1 to 65535"},
    {"example.com:https", "port from 1 to 65535"},
    {"[example.com]", "IPv6"},
    {"10.0.0.0/33", "at most 32"},
    {"localhost:3000", "`ports` under [sandbox]"},
};

START_TEST(test_bad_pattern_has_a_clear_error)
{
    const char *text = text_concat("[network]\nallow = ", BAD_PATTERNS[_i][0]);
    struct strings errors = config_check("test.ini", text, strlen(text));
    ck_assert_uint_eq(errors.count, 1);
    ck_assert_msg(strstr(errors.items[0], BAD_PATTERNS[_i][1]), "%s", errors.items[0]);
}
END_TEST

static struct dns_message create_message(const char *bytes, size_t length)
{
    struct dns_message message = {.length = length};
    memcpy(message.bytes, bytes, length);
    return message;
}

START_TEST(test_dns_response_is_read_through_a_cname)
{
    struct dns_message message =
        create_message(BYTES("\0\7\201\200\0\1\0\2\0\0\0\0\1a\7example\0\0\1\0\1\300\14\0\5\0\1\0\0"
                             "\0\1\0\4\1b\300\16\300\47\0\1\0\1\0\0\0\1\0\4\313\0\161\1"));
    struct dns_question question = {7, DNS_TYPE_A, .name = "a.example"};
    struct dns_answer answer;
    ck_assert(parse_dns_response(&message, &question, &answer));
    ck_assert_uint_eq(answer.address_count, 1);
    ck_assert_str_eq(format_address(answer.addresses), "203.0.113.1");
    question.id++;
    ck_assert(!parse_dns_response(&message, &question, &answer));
    question.id--;
    while (message.length--)
        ck_assert(!parse_dns_response(&message, &question, &answer));
}
END_TEST

START_TEST(test_request_is_rebuilt_for_the_proxy)
{
    struct http_request request;
    ck_assert(
        parse_http_request(BYTES("PUT http://Example.com:80?q HTTP/1.1\r\nHost: "
                                 "other\r\nMax-Forwards: 0\r\nTransfer-Encoding: chunked\r\n\r\n"),
                           &request));
    ck_assert_str_eq(format_proxy_request(&request, "user", "placeholder"),
                     "PUT http://example.com/?q HTTP/1.1\r\nHost: example.com\r\n"
                     "Connection: close\r\nTransfer-Encoding: chunked\r\n"
                     "Proxy-Authorization: Basic dXNlcjpwbGFjZWhvbGRlcg==\r\n\r\n");
    ck_assert_uint_eq(consume_body(&request.body, BYTES("1\r\na\r\n0\r\n\r\nGET")), 11);
    ck_assert(!parse_http_request(BYTES("GET / HTTP/1.1\r\nA: b\nC: d\r\n\r\n"), &request));
    ck_assert(!parse_http_request(BYTES("GET / HTTP/1.1\r\nA: b\r\n c\r\n\r\n"), &request));
    ck_assert(!parse_http_request(BYTES("PUT / HTTP/1.1\r\nContent-Length: +1\r\n\r\n"), &request));
    ck_assert(!parse_http_request(BYTES("CONNECT [2001:db8::1] HTTP/1.1\r\n\r\n"), &request));
    ck_assert_int_eq(parse_http_status("HTTP/1.1 200 OK\r\n\r\n"), 200);
}
END_TEST

START_TEST(test_no_proxy_is_followed)
{
    struct environment environment = {
        .kept = text_split("https_proxy=proxy.example.net:3128 "
                           "NO_PROXY=example.com,.example.org,10.0.0.0/8,example.net:8443",
                           " ")};
    struct proxy_settings settings = read_proxy_settings(&environment, &(struct strings){});
    const char *cases[] = {"example.com:443 a.example.com:443 example.org:443 10.1.1.1:443 "
                           "example.net:8443 127.0.0.1:443 example.edu:80",
                           "notexample.com:443 example.net:443 203.0.113.1:443"};
    for (size_t is_proxied = 0; is_proxied < COUNT_OF(cases); is_proxied++) {
        struct strings texts = text_split(cases[is_proxied], " ");
        LIST_EACH (text, &texts) {
            struct destination destination = create_destination(*text);
            ck_assert_msg(!select_proxy(&settings, &destination) == !is_proxied, "%s", *text);
        }
    }
}
END_TEST

UNIT_SUITE(network)
{
    tcase_add_loop_test(tests, test_addresses_are_classified, 0, COUNT_OF(ADDRESS_CASES));
    tcase_add_test(tests, test_private_answer_needs_its_address_allowed);
    tcase_add_test(tests, test_rules_match_names_ports_and_ranges);
    tcase_add_test(tests, test_only_safe_patterns_are_suggested);
    tcase_add_loop_test(tests, test_bad_pattern_has_a_clear_error, 0, COUNT_OF(BAD_PATTERNS));
    tcase_add_test(tests, test_dns_response_is_read_through_a_cname);
    tcase_add_test(tests, test_request_is_rebuilt_for_the_proxy);
    tcase_add_test(tests, test_no_proxy_is_followed);
}
