#include "sandbox/linux/monitor/outbound.h"

#include "network/relay.h"
#include "sandbox/linux/monitor/handlers.h"
#include "sandbox/linux/monitor/resolve.h"
#include "sandbox/linux/monitor/task.h"

#include <netinet/tcp.h>
#include <stdlib.h>

constexpr size_t RELAYED_PEERS_MAX = 4096;

/* The addresses that getpeername reports in place of a relay's. The oldest is overwritten. */
struct relayed_peers {
    size_t total_count;
    struct {
        ino_t inode;
        int family;
        struct endpoint endpoint;
    } items[RELAYED_PEERS_MAX];
};

struct gateway *get_gateway(struct monitor *monitor)
{
    if (!monitor->gateway)
        monitor->gateway = open_gateway(&monitor->plan->network_rules, &monitor->plan->proxies,
                                        &monitor->network_log);
    return monitor->gateway;
}

static void record_relayed_peer(struct monitor *monitor, int socket, int family,
                                const struct endpoint *endpoint)
{
    struct relayed_peers *peers = monitor->relayed_peers ?: allocate_lasting(sizeof(*peers));
    monitor->relayed_peers = peers;
    struct stat status;
    if (fstat(socket, &status) == 0)
        peers->items[peers->total_count++ % RELAYED_PEERS_MAX] =
            (typeof(*peers->items)){status.st_ino, family, *endpoint};
}

long handle_getpeername(struct call *call, int descriptor, uint64_t address, uint64_t length)
{
    const struct relayed_peers *peers = call->monitor->relayed_peers;
    ino_t inode = peers ? get_socket_inode(call, descriptor) : 0;
    for (size_t i = 0; inode && i < peers->total_count && i < RELAYED_PEERS_MAX; i++) {
        if (peers->items[i].inode != inode)
            continue;
        struct socket_address peer =
            build_socket_address(&peers->items[i].endpoint, peers->items[i].family);
        return write_task_address(call, address, length, &peer);
    }
    return REPLY_CONTINUE;
}

static bool is_unconnected(int socket)
{
    struct tcp_info information = {};
    getsockopt(socket, IPPROTO_TCP, TCP_INFO, &information, &(socklen_t){sizeof(information)});
    return information.tcpi_state == TCP_CLOSE;
}

long prepare_connection(struct call *call, int socket, const struct route *route,
                        struct socket_address *address)
{
    struct monitor *monitor = call->monitor;
    if (route->kind == ROUTE_BLOCKED)
        return block_access(call, BLOCKED_HOST, route->blocked_target);
    if (route->kind == ROUTE_DIRECT || route->kind == ROUTE_RELAY)
        record_network_event(&monitor->network_log, NETWORK_CONNECTED,
                             format_destination(&route->destination));
    if (route->kind == ROUTE_DIRECT)
        return 0;
    int family = address->storage.ss_family;
    /* A client may call connect again to learn the result. Port 0 then leads nowhere. */
    struct endpoint relay = {.address = map_ipv4_address(htonl(INADDR_LOOPBACK))};
    if (is_unconnected(socket)) {
        int error = start_relay(monitor->gateway, route, socket, &relay);
        if (error)
            return error;
        record_relayed_peer(monitor, socket, family, &route->destination.endpoint);
    }
    *address = build_socket_address(&relay, family);
    return 0;
}

void release_gateway(struct monitor *monitor)
{
    if (monitor->gateway)
        close_gateway(monitor->gateway);
    free(monitor->relayed_peers);
}

void collect_network_events(struct monitor *monitor, struct run_result *result)
{
    struct network_events events = take_network_events(&monitor->network_log);
    LIST_EACH (event, &events) {
        if (event->kind == NETWORK_CONNECTED)
            strings_add_once(&result->connected_hosts, event->text);
        else
            LIST_ADD(&result->blocked,
                     {event->kind == NETWORK_BLOCKED ? BLOCKED_HOST : BLOCKED_RELAY,
                      .target = event->text});
    }
}
