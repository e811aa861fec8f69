#include "signing/protocol.h"

#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

static bool send_all(int socket, const char *bytes, size_t length)
{
    while (length) {
        ssize_t count = TEMP_FAILURE_RETRY(send(socket, bytes, length, MSG_NOSIGNAL));
        if (count < 0)
            return false;
        bytes += count;
        length -= (size_t)count;
    }
    return true;
}

static bool receive_all(int socket, char *bytes, size_t length)
{
    while (length) {
        ssize_t count = TEMP_FAILURE_RETRY(read(socket, bytes, length));
        if (count <= 0)
            return false;
        bytes += count;
        length -= (size_t)count;
    }
    return true;
}

bool send_message(int socket, const struct message *message)
{
    for (size_t i = 0; i < COUNT_OF(message->fields); i++) {
        const struct buffer *field = &message->fields[i];
        uint64_t length = field->length;
        if (!send_all(socket, (const char *)&length, sizeof(length)) ||
            !send_all(socket, field->data, field->length))
            return false;
    }
    return true;
}

bool receive_message(int socket, struct message *message)
{
    for (size_t i = 0; i < COUNT_OF(message->fields); i++) {
        uint64_t length;
        if (!receive_all(socket, (char *)&length, sizeof(length)) || length > FIELD_SIZE_MAX)
            return false;
        char *bytes = arena_alloc(length);
        if (!receive_all(socket, bytes, length))
            return false;
        buffer_add_bytes(&message->fields[i], bytes, length);
    }
    return true;
}

/* One byte carries the descriptors, in either direction. */
static bool transfer_streams(int socket, int streams[static STREAM_COUNT], bool sends)
{
    constexpr size_t SIZE = STREAM_COUNT * sizeof(int);
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(SIZE)];
    } control = {};
    char byte = 0;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    if (sends) {
        control.header = (struct cmsghdr){CMSG_LEN(SIZE), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(&control.header), streams, SIZE);
        return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) == 1;
    }
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) != 1 ||
        control.header.cmsg_type != SCM_RIGHTS || control.header.cmsg_len != CMSG_LEN(SIZE))
        return false;
    memcpy(streams, CMSG_DATA(&control.header), SIZE);
    return true;
}

bool receive_streams(int socket, int streams[static STREAM_COUNT])
{
    return transfer_streams(socket, streams, false);
}

struct message exchange_messages(const char *directory, const struct message *request,
                                 bool passes_streams)
{
    struct sockaddr_un address =
        get_socket_address(directory, open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC));
    int server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int streams[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    struct message reply = {};
    if (server < 0 || connect(server, (struct sockaddr *)&address, sizeof(address)) != 0)
        fail("cannot reach the signing service in %s: %s", directory, strerror(errno));
    if (!send_message(server, request) ||
        (passes_streams && !transfer_streams(server, streams, true)) ||
        !receive_message(server, &reply))
        fail("the signing service in %s closed the connection", directory);
    return reply;
}

struct sockaddr_un get_socket_address(const char *path, int directory)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    path = path_join(path, SOCKET_NAME);
    if (strlen(path) >= sizeof(address.sun_path))
        path = text_format("/proc/self/fd/%d/" SOCKET_NAME, directory);
    memcpy(address.sun_path, path, strlen(path));
    return address;
}

const char *get_gnupg_home(const char *gnupg_home, const char *home)
{
    return gnupg_home && *gnupg_home ? gnupg_home : path_join(home ?: "/", ".gnupg");
}
