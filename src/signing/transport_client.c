#include "signing/transport_client.h"

#include "base/file.h"
#include "base/path.h"
#include "signing/protocol.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* git and git-lfs run `ssh [-o OPTION] [-4|-6] [-p PORT] [--] DESTINATION COMMAND`. */
static void prepare_ssh_request(char **arguments, struct buffer *fields)
{
    for (; *arguments && **arguments == '-'; arguments++) {
        if (!text_among(*arguments, "-o -p") || !arguments[1])
            continue;
        if (text_equal(*arguments++, "-p"))
            buffer_add(&fields[TRANSPORT_PORT], *arguments);
    }
    struct strings command = {};
    buffer_add(&fields[TRANSPORT_DESTINATION], *arguments ? *arguments++ : "");
    for (; *arguments; arguments++)
        LIST_ADD(&command, *arguments);
    buffer_add(&fields[REQUEST_OPERATION], strings_join(&command, " "));
    buffer_add(&fields[REQUEST_PAYLOAD], getenv("GIT_PROTOCOL") ?: "");
}

static void prepare_credential_request(char **arguments, struct buffer *fields)
{
    buffer_add(&fields[REQUEST_OPERATION], *arguments ?: "");
    if (!file_read_descriptor(STDIN_FILENO, FIELD_SIZE_MAX, &fields[REQUEST_PAYLOAD]))
        fail("cannot read git's credential request: %s", strerror(errno));
}

void run_transport_client(char **argv)
{
    const char *program = path_base(argv[0]);
    struct message request = {};
    buffer_add(&request.fields[REQUEST_FORMAT], program);
    if (text_equal(program, SSH_LINK_NAME))
        prepare_ssh_request(argv + 1, request.fields);
    else
        prepare_credential_request(argv + 1, request.fields);
    struct message reply = exchange_messages(path_parent(argv[0]), &request, true);
    if (reply.fields[REPLY_STDERR].length)
        complain("%s", reply.fields[REPLY_STDERR].data);
    int status = (int)strtol(reply.fields[REPLY_STATUS].data, nullptr, 10);
    /* The git outside has prompted already, so this one must not prompt again. */
    if (status && text_same(argv[1], "get"))
        (void)file_write_all(STDOUT_FILENO, "quit=1\n", strlen("quit=1\n"));
    exit(status);
}
