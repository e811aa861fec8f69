#include "sandbox/linux/monitor/emulated_udp.h"

#include "network/name_server.h"
#include "sandbox/linux/monitor/outbound.h"
#include "sandbox/linux/monitor/resolve.h"
#include "sandbox/linux/monitor/task.h"
#include "sandbox/linux/syscall_filter.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

constexpr int INSTALL_RETRY_MS = 5;
constexpr int INSTALL_ATTEMPTS_MAX = 1000;
constexpr uint16_t EMULATED_LOCAL_PORT = 49152;

/* Owned by the worker that serves it, and listed in the monitor meanwhile. */
struct emulated_socket {
    struct emulated_socket *next;
    struct monitor *monitor;
    struct seccomp_notif notification;
    int ends[2]; /* the gateway's and the command's */
    int family;
    bool closes_on_exec;
    ino_t inode;
    struct endpoint server; /* to which it last connected or sent; its port is 0 before that */
};

/* For the list, and for choosing a descriptor. */
static pthread_mutex_t sockets_lock = PTHREAD_MUTEX_INITIALIZER;

/* Returns the descriptor's number in the task, -EAGAIN if the range is full, or another errno. */
static long install_descriptor(const struct emulated_socket *emulated)
{
    for (uint32_t number = EMULATED_DESCRIPTOR_FIRST; number <= EMULATED_DESCRIPTOR_LAST;
         number++) {
        char path[sizeof("/proc/4294967295/fd/4294967295")];
        snprintf(path, sizeof(path), "/proc/%u/fd/%u", emulated->notification.pid, number);
        struct stat status;
        if (lstat(path, &status) == 0)
            continue;
        if (errno != ENOENT)
            return -EACCES;
        struct seccomp_notif_addfd request = {emulated->notification.id, SECCOMP_ADDFD_FLAG_SETFD,
                                              (uint32_t)emulated->ends[1], number,
                                              emulated->closes_on_exec ? O_CLOEXEC : 0};
        return ioctl(emulated->monitor->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request) < 0
                   ? -EMFILE
                   : (long)number;
    }
    return -EAGAIN;
}

static void serve_emulated_socket(void *data)
{
    struct emulated_socket *emulated = data;
    struct monitor *monitor = emulated->monitor;
    pthread_mutex_lock(&sockets_lock);
    emulated->next = monitor->emulated_sockets;
    monitor->emulated_sockets = emulated;
    long reply = install_descriptor(emulated);
    /* Other threads of the task are looking up names, and will close their sockets. */
    for (int attempt = 0; reply == -EAGAIN && attempt < INSTALL_ATTEMPTS_MAX; attempt++) {
        pthread_mutex_unlock(&sockets_lock);
        (void)wait_for_descriptor(&monitor->gateway->workers, -1, 0, INSTALL_RETRY_MS);
        pthread_mutex_lock(&sockets_lock);
        reply = install_descriptor(emulated);
    }
    pthread_mutex_unlock(&sockets_lock);
    close(emulated->ends[1]);
    send_reply(monitor->listener, emulated->notification.id, reply == -EAGAIN ? -EMFILE : reply);
    serve_dns_datagrams(monitor->gateway, emulated->ends[0]);
    pthread_mutex_lock(&sockets_lock);
    struct emulated_socket **link = &monitor->emulated_sockets;
    while (*link != emulated)
        link = &(*link)->next;
    *link = emulated->next;
    pthread_mutex_unlock(&sockets_lock);
    close(emulated->ends[0]);
}

long create_emulated_socket(struct call *call, int family, int type)
{
    struct emulated_socket emulated = {.monitor = call->monitor,
                                       .notification = call->notification,
                                       .family = family,
                                       .closes_on_exec = type & SOCK_CLOEXEC};
    /* Unlike a datagram socket, this type ignores the address in sendto. */
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | (type & SOCK_NONBLOCK), 0,
                   emulated.ends) != 0)
        return -errno;
    struct stat status;
    emulated.inode = fstat(emulated.ends[1], &status) == 0 ? status.st_ino : 0;
    if (start_worker(&get_gateway(call->monitor)->workers, serve_emulated_socket, &emulated,
                     sizeof(emulated)))
        return REPLY_SENT;
    close(emulated.ends[0]);
    close(emulated.ends[1]);
    return -ENOBUFS;
}

static long read_endpoint(const struct call *call, uint64_t address, uint64_t length,
                          struct endpoint *endpoint)
{
    struct sockaddr_storage storage = {};
    socklen_t size = (socklen_t)length;
    if (size > sizeof(storage))
        return -EINVAL;
    return read_task_memory(call, address, &storage, size)
               ?: parse_endpoint(&storage, size, endpoint) ? 0
                                                           : -EAFNOSUPPORT;
}

static long set_server(struct call *call, struct emulated_socket *emulated, uint64_t address,
                       uint64_t length)
{
    struct gateway *gateway = call->monitor->gateway;
    struct endpoint endpoint;
    long error = read_endpoint(call, address, length, &endpoint);
    if (error || is_name_server(gateway, &endpoint)) {
        emulated->server = error ? emulated->server : endpoint;
        return error;
    }
    /* getaddrinfo connects to each address of an answer, only to sort them. */
    bool is_probe = call->notification.data.nr == SYS_connect &&
                    is_answered_address(gateway, &endpoint.address);
    return is_probe ? -EACCES : block_access(call, BLOCKED_DATAGRAM, "UDP");
}

static long emulate_bind(struct call *call, uint64_t address, uint64_t length)
{
    struct endpoint endpoint;
    return read_endpoint(call, address, length, &endpoint)
               ?: !endpoint.port && is_unspecified_address(&endpoint.address)
                  ? 0
                  : block_access(call, BLOCKED_DATAGRAM, "UDP");
}

/* The kernel then leaves the address alone, since the other end has no name. */
static long write_sender(const struct call *call, const struct socket_address *server,
                         uint64_t address, socklen_t capacity)
{
    size_t size = capacity < server->length ? capacity : server->length;
    return (address ? write_task_memory(call, address, &server->storage, size) : 0)
               ?: REPLY_CONTINUE;
}

/* For the calls that send or receive, whose address may be in a msghdr. */
static long emulate_transfer(struct call *call, struct emulated_socket *emulated,
                             const struct socket_address *server)
{
    const __u64 *arguments = call->notification.data.args;
    int number = call->notification.data.nr;
    uint64_t address = arguments[4];
    socklen_t length = (socklen_t)arguments[5];
    long error = 0;
    if (number == SYS_recvfrom && address) {
        error = read_task_memory(call, arguments[5], &length, sizeof(length));
    } else if (number != SYS_recvfrom && number != SYS_sendto) {
        struct msghdr header = {};
        error = read_task_memory(call, arguments[1], &header, sizeof(header));
        address = (uint64_t)header.msg_name;
        length = header.msg_namelen;
    }
    if (number == SYS_recvfrom || number == SYS_recvmsg)
        return error ?: write_sender(call, server, address, length);
    if (!error && address)
        error = set_server(call, emulated, address, length);
    return error ?: emulated->server.port ? REPLY_CONTINUE : -EDESTADDRREQ;
}

/* Whatever the descriptor has become meanwhile, it is safe to continue all but bind and connect. */
static long emulate_call(struct call *call, struct emulated_socket *emulated)
{
    const __u64 *arguments = call->notification.data.args;
    struct socket_address server = build_socket_address(&emulated->server, emulated->family);
    struct socket_address local =
        build_socket_address(&(struct endpoint){.port = EMULATED_LOCAL_PORT}, emulated->family);
    switch (call->notification.data.nr) {
    case SYS_bind:
        return emulate_bind(call, arguments[1], arguments[2]);
    case SYS_connect:
        return set_server(call, emulated, arguments[1], arguments[2]);
    case SYS_listen:
        return -EOPNOTSUPP;
    case SYS_setsockopt:
        return (int)arguments[1] == SOL_SOCKET ? REPLY_CONTINUE : 0;
    case SYS_getsockname:
        return write_task_address(call, arguments[1], arguments[2], &local);
    case SYS_getpeername:
        return emulated->server.port ? write_task_address(call, arguments[1], arguments[2], &server)
                                     : -ENOTCONN;
    default:
        return emulate_transfer(call, emulated, &server);
    }
}

bool handle_emulated_call(struct call *call, long *reply)
{
    struct monitor *monitor = call->monitor;
    if (monitor->datagram_helper.process >= 0)
        return false;
    ino_t inode = get_socket_inode(call, (int)call->notification.data.args[0]);
    pthread_mutex_lock(&sockets_lock);
    struct emulated_socket *emulated = monitor->emulated_sockets;
    while (emulated && emulated->inode != inode)
        emulated = emulated->next;
    if (emulated)
        *reply = emulate_call(call, emulated);
    pthread_mutex_unlock(&sockets_lock);
    return emulated;
}
