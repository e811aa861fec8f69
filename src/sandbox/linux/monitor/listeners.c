#include "sandbox/linux/monitor/listeners.h"

#include "sandbox/linux/monitor/ownership.h"
#include "sandbox/linux/monitor/peers.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <unistd.h>

constexpr size_t REPLY_BUFFER_SIZE = 8192;

/* The kernel prefers a listener on the exact address to one on a wildcard. */
struct listener_search {
    const struct monitor *monitor;
    const struct endpoint *endpoint;
    enum listener_owner exact, wildcard;
};

bool convert_to_loopback(struct endpoint *endpoint)
{
    struct in6_addr *address = &endpoint->address;
    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(address);
    if (is_unspecified_address(address))
        *address = is_ipv4 ? map_ipv4_address(htonl(INADDR_LOOPBACK)) : in6addr_loopback;
    return is_ipv4 ? address->s6_addr[IPV4_OFFSET] == IN_LOOPBACKNET
                   : IN6_IS_ADDR_LOOPBACK(address);
}

const char *get_socket_key(uint64_t inode)
{
    return text_format("socket %u", (uint32_t)inode);
}

static void add_listener(struct listener_search *search, const struct inet_diag_msg *listener)
{
    struct in6_addr address = map_ipv4_address(listener->id.idiag_src[0]);
    if (listener->idiag_family == AF_INET6)
        memcpy(&address, listener->id.idiag_src, sizeof(address));
    bool is_exact = IN6_ARE_ADDR_EQUAL(&address, &search->endpoint->address);
    if (ntohs(listener->id.idiag_sport) != search->endpoint->port ||
        (!is_exact && !is_unspecified_address(&address)))
        return;
    enum listener_owner *best = is_exact ? &search->exact : &search->wildcard;
    const char *key = get_socket_key(listener->idiag_inode);
    enum listener_owner owner =
        is_owned_key(search->monitor, key) || is_peer_key(search->monitor, key) ? LISTENER_OWN
                                                                                : LISTENER_FOREIGN;
    *best = owner > *best ? owner : *best;
}

static bool list_listeners(struct listener_search *search, int diagnostics, uint8_t family)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {sizeof(request), SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
        {family, IPPROTO_TCP, .idiag_states = 1 << TCP_LISTEN,
         .id.idiag_sport = htons(search->endpoint->port)},
    };
    if (send(diagnostics, &request, sizeof(request), 0) < 0)
        return false;
    struct nlmsghdr *buffer = arena_alloc(REPLY_BUFFER_SIZE);
    for (ssize_t length; (length = recv(diagnostics, buffer, REPLY_BUFFER_SIZE, 0)) > 0;) {
        for (struct nlmsghdr *reply = buffer; NLMSG_OK(reply, length);
             reply = NLMSG_NEXT(reply, length)) {
            if (reply->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return reply->nlmsg_type == NLMSG_DONE && !*(const int *)NLMSG_DATA(reply);
            add_listener(search, NLMSG_DATA(reply));
        }
    }
    return false;
}

enum listener_owner find_listener_owner(const struct monitor *monitor,
                                        const struct endpoint *endpoint)
{
    struct listener_search search = {monitor, .endpoint = endpoint};
    int diagnostics = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (diagnostics < 0)
        return LISTENER_FOREIGN;
    bool is_known = list_listeners(&search, diagnostics, AF_INET6) &&
                    (!IN6_IS_ADDR_V4MAPPED(&endpoint->address) ||
                     list_listeners(&search, diagnostics, AF_INET));
    close(diagnostics);
    return !is_known ? LISTENER_FOREIGN : search.exact ?: search.wildcard;
}
