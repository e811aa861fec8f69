#include "signing/client.h"

#include "base/file.h"
#include "base/path.h"
#include "signing/protocol.h"
#include "signing/transport_client.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct client {
    struct strings arguments; /* without argv[0] */
    struct message request;
    bool has_read_stdin;
    const char *signature_file; /* that ssh-keygen would write, or NULL */
};

static void read_field(const char *path, struct buffer *field)
{
    if (!file_read(path, FIELD_SIZE_MAX, field))
        fail("cannot read %s for git's signature: %s", path, strerror(errno));
}

static const char *get_option_value(const struct strings *arguments, const char *option)
{
    for (size_t i = 0; i + 1 < arguments->count; i++)
        if (text_equal(arguments->items[i], option))
            return arguments->items[i + 1];
    return NULL;
}

/* git runs `ssh-keygen -Y sign -n git -f KEY_FILE [-U] PAYLOAD_FILE`. */
static const char *prepare_ssh_request(struct client *client)
{
    const struct strings *arguments = &client->arguments;
    const char *key = get_option_value(arguments, "-f");
    if (strings_have(arguments, DEFAULT_KEY_OPTION))
        return "default-key";
    if (!key || !text_same(get_option_value(arguments, "-Y"), "sign") ||
        !text_same(get_option_value(arguments, "-n"), "git"))
        return "other";
    /* git writes a literal key to a file of this name. */
    if (text_starts(path_base(key), ".git_signing_key_tmp"))
        read_field(key, &client->request.fields[REQUEST_KEY]);
    else
        buffer_add(&client->request.fields[REQUEST_KEY], key);
    const char *payload_file = arguments->items[arguments->count - 1];
    read_field(payload_file, &client->request.fields[REQUEST_PAYLOAD]);
    client->signature_file = text_concat(payload_file, ".sig");
    return "sign";
}

/* git runs `gpg --status-fd=2 -bsau KEY` and `gpg ... --status-fd=1 --verify SIGNATURE_FILE -`. */
static const char *prepare_gpg_request(struct client *client)
{
    struct buffer *fields = client->request.fields;
    const char *key = get_option_value(&client->arguments, "-bsau");
    const char *signature_file = get_option_value(&client->arguments, "--verify");
    if (!key && !signature_file)
        return "other";
    if (key)
        buffer_add(&fields[REQUEST_KEY], key);
    else
        read_field(signature_file, &fields[REQUEST_SIGNATURE]);
    buffer_add(&fields[REQUEST_GNUPG_HOME], get_gnupg_home(getenv("GNUPGHOME"), getenv("HOME")));
    if (!file_read_descriptor(STDIN_FILENO, FIELD_SIZE_MAX, &fields[REQUEST_PAYLOAD]))
        fail("cannot read the payload for git's signature: %s", strerror(errno));
    client->has_read_stdin = true;
    return key ? "sign" : "verify";
}

[[noreturn]] static void exec_in_sandbox(const struct client *client, const char *program,
                                         char **argv)
{
    const struct buffer *payload = &client->request.fields[REQUEST_PAYLOAD];
    if (client->has_read_stdin) {
        int input = memfd_create("payload", MFD_CLOEXEC);
        if (input < 0 || !file_write_all(input, payload->data, payload->length) ||
            lseek(input, 0, SEEK_SET) != 0 || dup2(input, STDIN_FILENO) < 0)
            fail("cannot pass the payload to %s: %s", program, strerror(errno));
    }
    argv[0] = (char *)program;
    execvp(program, argv);
    fail("cannot start %s: %s", program, strerror(errno));
}

static void write_signature_file(const char *path, const struct buffer *signature)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (file < 0 || !file_write_all(file, signature->data, signature->length))
        fail("cannot write %s: %s", path, strerror(errno));
}

void run_if_signing_client(char **argv)
{
    if (text_starts(path_base(argv[0]), TRANSPORT_LINK_PREFIX))
        run_transport_client(argv);
    if (!text_starts(path_base(argv[0]), CLIENT_LINK_PREFIX))
        return;
    const char *format = path_base(argv[0]) + strlen(CLIENT_LINK_PREFIX);
    struct client client = {};
    for (char **argument = argv + 1; *argument; argument++)
        LIST_ADD(&client.arguments, *argument);
    buffer_add(&client.request.fields[REQUEST_FORMAT], format);
    buffer_add(&client.request.fields[REQUEST_OPERATION], text_equal(format, "ssh")
                                                              ? prepare_ssh_request(&client)
                                                              : prepare_gpg_request(&client));
    struct message reply = exchange_messages(path_parent(argv[0]), &client.request, false);
    struct buffer *fields = reply.fields;
    if (!fields[REPLY_STATUS].length)
        exec_in_sandbox(&client, fields[REPLY_PROGRAM].data, argv);
    if (client.signature_file && fields[REPLY_SIGNATURE].length)
        write_signature_file(client.signature_file, &fields[REPLY_SIGNATURE]);
    if (!file_write_all(STDOUT_FILENO, fields[REPLY_STDOUT].data, fields[REPLY_STDOUT].length) ||
        !file_write_all(STDERR_FILENO, fields[REPLY_STDERR].data, fields[REPLY_STDERR].length))
        fail("cannot pass the signer's output to git: %s", strerror(errno));
    exit((int)strtol(fields[REPLY_STATUS].data, NULL, 10));
}
