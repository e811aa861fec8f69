#pragma once

/* One request and one reply for each connection. A message is a fixed number of byte strings. */

#include "base/buffer.h"

#include <sys/un.h>

#define CLIENT_LINK_PREFIX "gatedsh-sign-"
#define TRANSPORT_LINK_PREFIX "gatedsh-git-"
#define SSH_LINK_NAME TRANSPORT_LINK_PREFIX "ssh"
#define CREDENTIAL_LINK_NAME TRANSPORT_LINK_PREFIX "credential"
#define DEFAULT_KEY_OPTION "--default-key"
#define SOCKET_NAME "socket"

constexpr size_t FIELD_SIZE_MAX = 8 << 20;
constexpr int STREAM_COUNT = 3;

enum request_field : uint8_t {
    REQUEST_FORMAT,    /* as in gpg.format */
    REQUEST_OPERATION, /* sign, verify, default-key or other */
    /* These two are only compared with the trusted values, to detect a request for another key. */
    REQUEST_KEY,
    REQUEST_GNUPG_HOME,
    REQUEST_PAYLOAD,
    REQUEST_SIGNATURE,
    /* In a transport request, REQUEST_FORMAT is the name of the link that git has started. */
    TRANSPORT_DESTINATION = REQUEST_KEY,
    TRANSPORT_PORT = REQUEST_GNUPG_HOME,
};

enum reply_field : uint8_t {
    REPLY_STATUS, /* in decimal; empty if the client is to run REPLY_PROGRAM inside the sandbox */
    REPLY_PROGRAM,
    REPLY_STDOUT,
    REPLY_STDERR,
    REPLY_SIGNATURE, /* of ssh-keygen, which writes it to a file */
};

struct message {
    struct buffer fields[REQUEST_SIGNATURE + 1];
};

[[nodiscard]] bool send_message(int socket, const struct message *message);
/* Every field ends in NUL. False if the peer closes early or a field exceeds FIELD_SIZE_MAX. */
[[nodiscard]] bool receive_message(int socket, struct message *message);

/*
 * Sends `request` to the service in `directory`, and returns the reply. With `passes_streams`, the
 * caller's stdin, stdout and stderr follow the request. Exits on an error.
 */
[[nodiscard]] struct message exchange_messages(const char *directory, const struct message *request,
                                               bool passes_streams);
/* The other end of `passes_streams`. */
[[nodiscard]] bool receive_streams(int socket, int streams[static STREAM_COUNT]);

/* The socket in the open `directory`, whose own path may be too long for an address. */
[[nodiscard]] struct sockaddr_un get_socket_address(const char *path, int directory);

/* The directory that gpg uses in this environment. */
[[nodiscard]] const char *get_gnupg_home(const char *gnupg_home, const char *home);
