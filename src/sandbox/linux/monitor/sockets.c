/* A command reaches its workspace's servers and those in the plan, and serves only this machine. */

#include "base/file.h"
#include "base/path.h"
#include "sandbox/linux/monitor/blocking.h"
#include "sandbox/linux/monitor/changes.h"
#include "sandbox/linux/monitor/datagrams.h"
#include "sandbox/linux/monitor/emulated_udp.h"
#include "sandbox/linux/monitor/handlers.h"
#include "sandbox/linux/monitor/listeners.h"
#include "sandbox/linux/monitor/outbound.h"
#include "sandbox/linux/monitor/ownership.h"
#include "sandbox/linux/monitor/peers.h"
#include "sandbox/linux/monitor/task.h"

#include <fcntl.h>
#include <net/if.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

constexpr int SOCKET_TYPE_MASK = 0xf;
constexpr size_t RETAINED_SOCKETS_MAX = 256;
constexpr socklen_t PATH_OFFSET = offsetof(struct sockaddr_un, sun_path);

/*
 * Docker's default filter bars pidfd_getfd. The monitor then creates the sockets, and retains each
 * until it is in use: after that its copy would keep a closed socket alive. A stream socket that is
 * only bound may still connect, so it is retained until its address is needed.
 */
struct retained_socket {
    struct retained_socket *next;
    int descriptor;
    ino_t inode;
    bool is_bound;
};

struct socket_call {
    struct call *call;
    int socket;
    int family, protocol;
    struct sockaddr_storage address;
    socklen_t length;
};

static void forget_socket(struct retained_socket **link)
{
    struct retained_socket *retained = *link;
    *link = retained->next;
    close(retained->descriptor);
    free(retained);
}

static void retain_socket(struct monitor *monitor, int descriptor, ino_t inode)
{
    struct retained_socket *retained = allocate_lasting(sizeof(*retained));
    *retained = (struct retained_socket){monitor->retained_sockets,
                                         fcntl(descriptor, F_DUPFD_CLOEXEC, 0), inode, false};
    monitor->retained_sockets = retained;
    for (size_t count = 1; retained->next; retained = retained->next)
        if (++count > RETAINED_SOCKETS_MAX) {
            forget_socket(&retained->next);
            break;
        }
}

static struct retained_socket **find_retained_socket(struct monitor *monitor, ino_t inode)
{
    struct retained_socket **link = &monitor->retained_sockets;
    while (*link && (*link)->inode != inode)
        link = &(*link)->next;
    return link;
}

/* Returns whether there were any. */
static bool forget_bound_sockets(struct monitor *monitor)
{
    bool has_forgotten = false;
    for (struct retained_socket **link = &monitor->retained_sockets; *link;) {
        has_forgotten |= (*link)->is_bound;
        if ((*link)->is_bound)
            forget_socket(link);
        else
            link = &(*link)->next;
    }
    return has_forgotten;
}

void release_sockets(struct monitor *monitor)
{
    while (monitor->retained_sockets)
        forget_socket(&monitor->retained_sockets);
    stop_datagram_helper(monitor);
    release_gateway(monitor);
}

/* Without CAP_NET_RAW, the command cannot undo SO_BINDTODEVICE. */
static bool restrict_to_loopback(int socket)
{
    char device[IFNAMSIZ] = "";
    getsockopt(socket, SOL_SOCKET, SO_BINDTODEVICE, device, &(socklen_t){sizeof(device)});
    return text_equal(device, "lo") ||
           setsockopt(socket, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof("lo")) == 0;
}

/* A socket that may connect to another host is restricted only when it starts to listen. */
static int create_tcp_socket(const struct sandbox_plan *plan, int family, int type)
{
    int descriptor = (int)to_reply(socket(family, type, IPPROTO_TCP));
    if (descriptor < 0 || allows_any_host(&plan->network_rules) || restrict_to_loopback(descriptor))
        return descriptor;
    close(descriptor);
    return -EACCES;
}

static int create_socket(struct call *call, int family, int type, int protocol)
{
    if ((family != AF_INET && family != AF_INET6) || call->monitor->plan->has_network)
        return (int)to_reply(socket(family, type, protocol));
    /* SCTP and Multipath TCP can connect by other means than connect. */
    if ((type & SOCKET_TYPE_MASK) == SOCK_STREAM)
        return !protocol || protocol == IPPROTO_TCP
                   ? create_tcp_socket(call->monitor->plan, family, type)
                   : -EPROTONOSUPPORT;
    return create_private_socket(call->monitor, family, type, protocol);
}

long handle_socket(struct call *call, int family, int type, int protocol)
{
    struct monitor *monitor = call->monitor;
    /* The helper has every capability in its namespace, which a raw socket would put to use. */
    if ((family == AF_INET || family == AF_INET6) && (type & SOCKET_TYPE_MASK) > SOCK_DGRAM)
        return -EPERM;
    int descriptor = create_socket(call, family, type | SOCK_CLOEXEC, protocol);
    if (descriptor == -EACCES && monitor->datagram_helper.process < 0 &&
        (type & SOCKET_TYPE_MASK) == SOCK_DGRAM && (!protocol || protocol == IPPROTO_UDP))
        return create_emulated_socket(call, family, type);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return descriptor;
    if ((type & SOCKET_TYPE_MASK) == SOCK_STREAM && family != AF_UNIX)
        record_owned_key(monitor, get_socket_key(status.st_ino));
    if (!monitor->can_copy_descriptors)
        retain_socket(monitor, descriptor, status.st_ino);
    return transfer_descriptor(monitor->listener, call->notification.id, descriptor,
                               type & SOCK_CLOEXEC);
}

static int get_task_socket(struct call *call, int descriptor)
{
    if (call->monitor->can_copy_descriptors)
        return copy_task_descriptor(call, descriptor);
    struct target target;
    int error = descriptor < 0 ? -EBADF : resolve_descriptor(call, descriptor, &target);
    if (error || !S_ISSOCK(target.status.st_mode))
        return error ?: -ENOTSOCK;
    const struct retained_socket *retained =
        *find_retained_socket(call->monitor, target.status.st_ino);
    if (!retained)
        return (int)block_access(call, BLOCKED_SOCKET,
                                 "a socket that was bound or connected before");
    return (int)to_reply(fcntl(retained->descriptor, F_DUPFD_CLOEXEC, 0));
}

static long read_socket_call(struct socket_call *request, int descriptor, uint64_t address,
                             int length)
{
    request->socket = get_task_socket(request->call, descriptor);
    if (request->socket < 0)
        return request->socket;
    hold_descriptor(request->call, request->socket);
    socklen_t size = sizeof(int);
    if (getsockopt(request->socket, SOL_SOCKET, SO_DOMAIN, &request->family, &size) != 0 ||
        getsockopt(request->socket, SOL_SOCKET, SO_PROTOCOL, &request->protocol, &size) != 0)
        return -errno;
    if (length < 0 || (size_t)length > sizeof(request->address))
        return -EINVAL;
    request->length = (socklen_t)length;
    return read_task_memory(request->call, address, &request->address, request->length)
               ?: is_call_pending(request->call) ? 0
                                                 : -EINTR;
}

static long finish_socket_call(const struct socket_call *request, long reply, bool may_connect)
{
    struct monitor *monitor = request->call->monitor;
    struct stat status;
    bool is_in_use = !reply || reply == -EINPROGRESS || reply == REPLY_SENT;
    if (!monitor->can_copy_descriptors && is_in_use && fstat(request->socket, &status) == 0) {
        struct retained_socket **link = find_retained_socket(monitor, status.st_ino);
        if (*link && may_connect)
            (*link)->is_bound = true;
        else if (*link)
            forget_socket(link);
    }
    return reply;
}

/* For a listen call that needs no decision. */
static long end_retention(struct call *call, int descriptor)
{
    struct target target;
    if (descriptor >= 0 && !resolve_descriptor(call, descriptor, &target)) {
        struct retained_socket **link = find_retained_socket(call->monitor, target.status.st_ino);
        if (*link && (*link)->is_bound)
            forget_socket(link);
    }
    return REPLY_CONTINUE;
}

static bool is_restricted_tcp(const struct socket_call *request)
{
    return (request->family == AF_INET || request->family == AF_INET6) &&
           request->protocol != IPPROTO_UDP && !request->call->monitor->plan->has_network;
}

static bool is_named_local(const struct socket_call *request)
{
    return request->family == AF_UNIX && request->address.ss_family == AF_UNIX &&
           request->length > PATH_OFFSET && request->length <= sizeof(struct sockaddr_un);
}

/* "" for an abstract name. */
static const char *get_local_path(const struct socket_call *request)
{
    const char *path = (const char *)&request->address + PATH_OFFSET;
    return text_copy(path, strnlen(path, request->length - PATH_OFFSET));
}

static const char *format_abstract_name(const struct sockaddr_storage *address, socklen_t length)
{
    struct buffer name = {};
    buffer_add_char(&name, '@');
    for (socklen_t i = PATH_OFFSET + 1; i < length; i++) {
        unsigned char byte = ((const unsigned char *)address)[i];
        buffer_format(&name, byte > ' ' && byte <= '~' && byte != '%' ? "%c" : "%%%02x", byte);
    }
    return buffer_text(&name);
}

static int bind_as_given(const struct socket_call *request)
{
    return bind(request->socket, (const struct sockaddr *)&request->address, request->length);
}

/* getsockname returns the path as it was bound, and programs pass that on. */
static int bind_to_target(const struct socket_call *request, const char *path,
                          const struct target *target)
{
    struct call *call = request->call;
    int own_cwd = hold_descriptor(call, open(".", O_PATH | O_CLOEXEC));
    int task_cwd = open_task_descriptor(call, AT_FDCWD);
    struct stat checked, named;
    bool is_same_directory = task_cwd >= 0 && fchdir(hold_descriptor(call, task_cwd)) == 0 &&
                             fstat(target->directory, &checked) == 0 &&
                             stat(path_parent(path), &named) == 0 &&
                             checked.st_dev == named.st_dev && checked.st_ino == named.st_ino;
    struct socket_call direct = *request;
    if (!is_same_directory && fchdir(target->directory) == 0) {
        direct.length = PATH_OFFSET + (socklen_t)strlen(target->name);
        memcpy((char *)&direct.address + PATH_OFFSET, target->name, strlen(target->name));
    }
    int result = bind_as_given(&direct), error = errno;
    if (own_cwd >= 0 && fchdir(own_cwd) != 0)
        fail("cannot return to the working directory: %s", strerror(errno));
    errno = error;
    return result;
}

static long bind_to_path(const struct socket_call *request, const char *path)
{
    struct call *call = request->call;
    struct target target;
    struct path_rule rule;
    long error = resolve_target(call, AT_FDCWD, path, LOOKUP_ENTRY, &target)
                     ?: target.exists ? -EADDRINUSE
                                      : authorize_change(call, &target, OPERATION_MAKE_FILE, &rule);
    if (error)
        return error;
    adopt_task_umask(call);
    struct file_change change = {CHANGE_CREATE, &target, .rule = &rule};
    if (!announce_change(call, &change))
        return -EINTR;
    long reply = confirm_change(call, &change, bind_to_target(request, path, &target));
    if (!reply) {
        record_owned_file(call->monitor, target.directory, target.name);
        publish_socket_file(call->monitor, target.directory, target.name);
    }
    return reply;
}

static long bind_socket(const struct socket_call *request)
{
    struct monitor *monitor = request->call->monitor;
    if (is_named_local(request) && *get_local_path(request))
        return bind_to_path(request, get_local_path(request));
    /* With SO_REUSEPORT the command could otherwise share the connections of another server. */
    struct endpoint endpoint;
    if (is_restricted_tcp(request) &&
        parse_endpoint(&request->address, request->length, &endpoint) && endpoint.port &&
        find_listener_owner(monitor, &endpoint) == LISTENER_FOREIGN)
        return -EADDRINUSE;
    long reply = to_reply(bind_as_given(request));
    if (reply == -EADDRINUSE && forget_bound_sockets(monitor))
        reply = to_reply(bind_as_given(request));
    struct sockaddr_storage bound;
    socklen_t length = sizeof(bound);
    if (!reply && request->family == AF_UNIX &&
        getsockname(request->socket, (struct sockaddr *)&bound, &length) == 0)
        record_owned_key(monitor, format_abstract_name(&bound, length));
    struct stat status;
    if (!reply && request->protocol == IPPROTO_TCP && fstat(request->socket, &status) == 0 &&
        is_owned_key(monitor, get_socket_key(status.st_ino)))
        publish_key(monitor, get_socket_key(status.st_ino));
    return reply;
}

static bool is_connection_oriented(int socket)
{
    int type;
    return getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof(type)}) == 0 &&
           (type == SOCK_STREAM || type == SOCK_SEQPACKET);
}

long handle_bind(struct call *call, int descriptor, uint64_t address, int length)
{
    struct socket_call request = {.call = call};
    return read_socket_call(&request, descriptor, address, length)
               ?: finish_socket_call(&request, bind_socket(&request),
                                     is_connection_oriented(request.socket));
}

/* If it has to restrict TCP sockets, the monitor makes the call for every family, since the
 * descriptor can change meanwhile. */
long handle_listen(struct call *call, int descriptor, int backlog)
{
    struct monitor *monitor = call->monitor;
    if (!monitor->plan->has_network && !allows_any_host(&monitor->plan->network_rules))
        return end_retention(call, descriptor);
    const char *key =
        monitor->can_copy_descriptors
            ? nullptr
            : text_format("listening %ju", (uintmax_t)get_socket_inode(call, descriptor));
    /* Worker processes repeat the call on an inherited socket, which is no longer retained. */
    if (key && is_owned_key(monitor, key))
        return 0;
    struct socket_call request = {.call = call};
    long reply = read_socket_call(&request, descriptor, 0, 0);
    if (reply || ((request.family == AF_INET || request.family == AF_INET6) &&
                  !restrict_to_loopback(request.socket)))
        return reply ?: -EACCES;
    reply = to_reply(listen(request.socket, backlog));
    if (key && !reply)
        record_owned_key(monitor, key);
    return finish_socket_call(&request, reply, false);
}

/* `object` is a link in /proc/self/fd to connect to in place of the given address, or NULL. */
static long perform_connect(const struct socket_call *request, const char *object)
{
    if (!(fcntl(request->socket, F_GETFL) & O_NONBLOCK))
        return start_blocking_connect(request->call, request->socket, object, &request->address,
                                      request->length);
    struct socket_call direct = *request;
    if (object) {
        direct.length = PATH_OFFSET + (socklen_t)strlen(object);
        memcpy((char *)&direct.address + PATH_OFFSET, object, strlen(object));
    }
    return to_reply(
        connect(direct.socket, (const struct sockaddr *)&direct.address, direct.length));
}

static bool is_granted_socket(const struct sandbox_plan *plan, const char *path)
{
    LIST_EACH (entry, &plan->entries)
        if (entry->access == ACCESS_CONNECT &&
            path_within(path_resolve("/", entry->path, PATH_FOLLOW, nullptr) ?: entry->path, path))
            return true;
    return false;
}

/*
 * Programs replace the socket of an earlier run only after ECONNREFUSED. Connecting a datagram
 * socket reaches no server: the kernel only reports whether one is bound to the file.
 */
static bool is_stale_socket(struct call *call, const char *object)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, object, strlen(object));
    int probe = hold_descriptor(call, socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    return probe >= 0 && connect(probe, (const struct sockaddr *)&address, sizeof(address)) != 0 &&
           errno == ECONNREFUSED;
}

static long connect_locally(const struct socket_call *request)
{
    struct call *call = request->call;
    const char *path = get_local_path(request);
    if (!*path) {
        const char *name = format_abstract_name(&request->address, request->length);
        if (is_owned_key(call->monitor, name))
            return perform_connect(request, nullptr);
        block_access(call, BLOCKED_SOCKET, name);
        return -ECONNREFUSED;
    }
    struct target target;
    long error = resolve_target(call, AT_FDCWD, path, LOOKUP_FOLLOW, &target)
                     ?: target.exists ? pin_target(call, &target)
                                      : -ENOENT;
    if (!error && faccessat(AT_FDCWD, target.name, W_OK, AT_EACCESS) != 0 && errno == EACCES)
        return -EACCES;
    if (error || !S_ISSOCK(target.status.st_mode))
        return error ?: -ECONNREFUSED;
    if (is_owned_target(call->monitor, &target) || is_peer_socket_file(call->monitor, &target) ||
        is_granted_socket(call->monitor->plan, target.path))
        return perform_connect(request, target.name);
    return is_stale_socket(call, target.name) ? -ECONNREFUSED
                                              : block_access(call, BLOCKED_SOCKET, target.path);
}

static bool is_listed_port(const struct config *config, uint16_t port)
{
    LIST_EACH (listed, &config->sandbox.ports)
        if (*listed == port)
            return true;
    return false;
}

static long connect_by_route(const struct socket_call *request, const struct route *route)
{
    if (request->address.ss_family != request->family)
        return -EAFNOSUPPORT;
    struct socket_address address = {request->address, request->length};
    long error = prepare_connection(request->call, request->socket, route, &address);
    struct socket_call routed = *request;
    routed.address = address.storage;
    routed.length = address.length;
    return error ?: perform_connect(&routed, nullptr);
}

static long connect_by_tcp(const struct socket_call *request)
{
    struct call *call = request->call;
    struct endpoint endpoint;
    if (!parse_endpoint(&request->address, request->length, &endpoint))
        return request->address.ss_family == AF_UNSPEC         ? perform_connect(request, nullptr)
               : request->address.ss_family == request->family ? -EINVAL
                                                               : -EAFNOSUPPORT;
    bool is_loopback = convert_to_loopback(&endpoint);
    if (is_loopback && is_listed_port(&call->monitor->policy->config, endpoint.port))
        return perform_connect(request, nullptr);
    enum listener_owner owner = is_loopback && endpoint.port
                                    ? find_listener_owner(call->monitor, &endpoint)
                                    : LISTENER_NONE;
    if (owner == LISTENER_OWN)
        return perform_connect(request, nullptr);
    struct route route = choose_route(get_gateway(call->monitor), &endpoint);
    if (!is_loopback || route.kind != ROUTE_BLOCKED)
        return connect_by_route(request, &route);
    /* A port without a listener may still be forwarded elsewhere, so it is not even tried. */
    return owner == LISTENER_FOREIGN
               ? block_access(call, BLOCKED_PORT, text_format("%u", endpoint.port))
               : -ECONNREFUSED;
}

long handle_connect(struct call *call, int descriptor, uint64_t address, int length)
{
    struct socket_call request = {.call = call};
    return read_socket_call(&request, descriptor, address, length)
               ?: finish_socket_call(&request,
                                     is_named_local(&request) ? connect_locally(&request)
                                     : is_restricted_tcp(&request)
                                         ? connect_by_tcp(&request)
                                         : perform_connect(&request, nullptr),
                                     false);
}
