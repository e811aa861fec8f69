#include "sandbox/linux/monitor/datagrams.h"

#include "network/name_server.h"
#include "sandbox/linux/monitor/outbound.h"

#include <linux/ipv6.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int HELPER_TIMEOUT_MS = 10'000;

struct socket_request {
    int family, type, protocol;
    struct endpoint name_server; /* the socket is bound to this, unless its port is 0 */
};

struct name_service {
    struct gateway *gateway;
    int socket;
};

static void add_loopback_address(int socket, const struct endpoint *endpoint)
{
    static unsigned alias_count;
    struct in6_ifreq ipv6 = {endpoint->address, sizeof(endpoint->address) * CHAR_BIT,
                             (int)if_nametoindex("lo")};
    struct ifreq ipv4 = {.ifr_name = {'l', 'o', ':', (char)('0' + alias_count++)}};
    struct socket_address address = build_socket_address(endpoint, AF_INET);
    memcpy(&ipv4.ifr_addr, &address.storage, sizeof(ipv4.ifr_addr));
    bool is_ipv4 = get_endpoint_family(endpoint) == AF_INET;
    ioctl(socket, SIOCSIFADDR, is_ipv4 ? (void *)&ipv4 : &ipv6);
    /* The default mask would make the address's whole class local. */
    memset(&((struct sockaddr_in *)&ipv4.ifr_netmask)->sin_addr, 0xff, sizeof(struct in_addr));
    if (is_ipv4)
        ioctl(socket, SIOCSIFNETMASK, &ipv4);
}

static int create_requested_socket(const struct socket_request *request)
{
    int descriptor = (int)to_reply(socket(request->family, request->type, request->protocol));
    if (descriptor < 0 || !request->name_server.port)
        return descriptor;
    if (classify_address(&request->name_server.address) != ADDRESS_LOOPBACK)
        add_loopback_address(descriptor, &request->name_server);
    /* A new IPv6 address is tentative for a moment. */
    setsockopt(descriptor, IPPROTO_IP, IP_FREEBIND, &(int){true}, sizeof(int));
    struct socket_address address = build_socket_address(&request->name_server, request->family);
    if (bind(descriptor, (struct sockaddr *)&address.storage, address.length) == 0)
        return descriptor;
    close(descriptor);
    return -EADDRNOTAVAIL;
}

/* It shares the monitor's descriptor table, so a new socket needs no transfer. */
[[noreturn]] static void serve_socket_requests(int channel, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool is_ready = control >= 0 && ioctl(control, SIOCSIFFLAGS, &loopback) == 0;
    close(control);
    struct socket_request request;
    while (getppid() == parent && read(channel, &request, sizeof(request)) == sizeof(request)) {
        int reply = is_ready ? create_requested_socket(&request) : -EACCES;
        if (write(channel, &reply, sizeof(reply)) != sizeof(reply))
            break;
    }
    _exit(0);
}

static void start_helper(struct datagram_helper *helper)
{
    helper->process = -1;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, helper->channel) != 0)
        return;
    pid_t parent = getpid();
    /* With no exit signal, the supervisor does not wait for it as for the command's processes. */
    helper->process = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWNET | CLONE_FILES, nullptr,
                                     nullptr, nullptr, nullptr);
    if (helper->process == 0)
        serve_socket_requests(helper->channel[1], parent);
    if (helper->process < 0) {
        close(helper->channel[0]);
        close(helper->channel[1]);
    }
}

static int request_socket(struct monitor *monitor, struct socket_request request)
{
    struct datagram_helper *helper = &monitor->datagram_helper;
    if (helper->process < 0)
        return -EACCES;
    struct pollfd readable = {.fd = helper->channel[0], .events = POLLIN};
    int reply;
    if (write(readable.fd, &request, sizeof(request)) == sizeof(request) &&
        poll(&readable, 1, HELPER_TIMEOUT_MS) == 1 &&
        read(readable.fd, &reply, sizeof(reply)) == sizeof(reply))
        return reply;
    stop_datagram_helper(monitor);
    return -EACCES;
}

static void run_name_service(void *data)
{
    const struct name_service *service = data;
    serve_dns_datagrams(service->gateway, service->socket);
    close(service->socket);
}

/* The gateway listens in the namespace at each address that resolv.conf names. */
static void start_name_service(struct monitor *monitor)
{
    struct gateway *gateway = get_gateway(monitor);
    for (size_t i = 0; i < gateway->resolver.server_count; i++) {
        const struct endpoint *server = &gateway->resolver.servers[i];
        struct name_service service = {
            gateway, request_socket(monitor, (struct socket_request){get_endpoint_family(server),
                                                                     SOCK_DGRAM | SOCK_CLOEXEC, 0,
                                                                     *server})};
        /* Ubuntu's AppArmor profile leaves the helper without capabilities. */
        if (service.socket == -EACCES)
            stop_datagram_helper(monitor);
        if (service.socket >= 0 &&
            !start_worker(&gateway->workers, run_name_service, &service, sizeof(service)))
            close(service.socket);
    }
}

int create_private_socket(struct monitor *monitor, int family, int type, int protocol)
{
    if (!monitor->datagram_helper.process) {
        start_helper(&monitor->datagram_helper);
        start_name_service(monitor);
    }
    return request_socket(monitor, (struct socket_request){family, type, .protocol = protocol});
}

void stop_datagram_helper(struct monitor *monitor)
{
    struct datagram_helper *helper = &monitor->datagram_helper;
    if (helper->process <= 0)
        return;
    kill(helper->process, SIGKILL);
    waitpid(helper->process, nullptr, __WCLONE);
    close(helper->channel[0]);
    close(helper->channel[1]);
    helper->process = -1;
}
