#include "signing/transport_handler.h"

#include "base/file.h"
#include "base/path.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int STATUS_REFUSED = 255;

static struct message create_reply(int status, const char *error_message)
{
    struct message reply = {};
    buffer_add_number(&reply.fields[REPLY_STATUS], (uint64_t)status);
    buffer_add(&reply.fields[REPLY_STDERR], error_message);
    return reply;
}

/* Unlike run_subprocess, this keeps the terminal, on which ssh and helpers may prompt. */
static struct message run_shell_command(const char *command, const struct strings *arguments,
                                        const struct strings *environment, const int *streams)
{
    struct strings argv = {};
    const char *prefix[] = {"sh", "-c", text_concat(command, " \"$@\""), "sh"};
    for (size_t i = 0; i < COUNT_OF(prefix); i++)
        LIST_ADD(&argv, prefix[i]);
    LIST_EACH (argument, arguments)
        LIST_ADD(&argv, *argument);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        for (int stream = 0; stream < STREAM_COUNT; stream++)
            dup2(streams[stream], stream);
        closefrom(STREAM_COUNT);
        if (chdir("/") == 0)
            execve("/bin/sh", (char **)argv.items, (char **)environment->items);
        _exit(STATUS_REFUSED);
    }
    int status;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return create_reply(STATUS_REFUSED,
                            text_format("cannot run %s: %s", command, strerror(errno)));
    return create_reply(WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_REFUSED, "");
}

/* git quotes the path. git-lfs does not, and names the direction after it. */
static bool is_served_command(const char *command, const struct git_endpoint *endpoint, bool pushes)
{
    struct strings words = text_split(command, " ");
    if (words.count < 2)
        return false;
    const char *path = words.items[1];
    if (*path == '\'' && path[1] && text_ends(path, "'"))
        path = text_copy(path + 1, strlen(path) - 2);
    const char *program = words.items[0];
    bool is_known =
        words.count == 2
            ? text_among(program, pushes ? "git-upload-pack git-receive-pack" : "git-upload-pack")
            : words.count == 3 && text_among(program, "git-lfs-authenticate git-lfs-transfer") &&
                  text_among(words.items[2], pushes ? "download upload" : "download");
    return is_known && text_equal(path + strspn(path, "/"), endpoint->path);
}

static bool is_served_ssh_request(const struct git_transport *transport,
                                  const struct buffer *fields)
{
    LIST_EACH (endpoint, &transport->endpoints) {
        const char *destination =
            endpoint->user ? text_format("%s@%s", endpoint->user, endpoint->host) : endpoint->host;
        if (text_equal(endpoint->scheme, "ssh") &&
            text_equal(fields[TRANSPORT_DESTINATION].data, destination) &&
            text_equal(fields[TRANSPORT_PORT].data, endpoint->port ?: "") &&
            is_served_command(fields[REQUEST_OPERATION].data, endpoint, transport->pushes))
            return true;
    }
    return false;
}

static struct strings add_variables(struct strings environment, const struct strings *variables)
{
    LIST_EACH (variable, variables)
        LIST_ADD(&environment, *variable);
    return environment;
}

static struct message run_ssh(const struct policy *policy, const struct git_transport *transport,
                              const struct buffer *fields, const int *streams)
{
    if (!is_served_ssh_request(transport, fields))
        return create_reply(STATUS_REFUSED,
                            text_format("refused `ssh %s %s`: the approval covers only git's own "
                                        "connection to the remote",
                                        fields[TRANSPORT_DESTINATION].data,
                                        fields[REQUEST_OPERATION].data));
    struct strings arguments = {};
    struct strings environment =
        add_variables(build_transport_environment(policy), &transport->variables);
    /* As git does, this passes options only to a program that is known to be OpenSSH. */
    const char *program = text_copy(transport->ssh_command, strcspn(transport->ssh_command, " "));
    if (text_equal(fields[REQUEST_PAYLOAD].data, "version=2") &&
        text_equal(path_base(program), "ssh")) {
        LIST_ADD(&environment, "GIT_PROTOCOL=version=2");
        LIST_ADD(&arguments, "-oSendEnv=GIT_PROTOCOL");
    }
    if (*fields[TRANSPORT_PORT].data) {
        LIST_ADD(&arguments, "-p");
        LIST_ADD(&arguments, fields[TRANSPORT_PORT].data);
    }
    LIST_ADD(&arguments, fields[TRANSPORT_DESTINATION].data);
    LIST_ADD(&arguments, fields[REQUEST_OPERATION].data);
    return run_shell_command(transport->ssh_command, &arguments, &environment, streams);
}

/* git-lfs reaches the host of an ssh remote over https. */
static bool is_served_credential(const struct git_transport *transport, const char *description)
{
    struct strings lines = text_split(description, "\n"), protocols = {}, hosts = {};
    LIST_EACH (line, &lines) {
        /* `url` would replace the other attributes, and some helpers end a line at a CR. */
        if (text_starts(*line, "url=") || strchr(*line, '\r'))
            return false;
        if (text_among(*line, "protocol=* host=*"))
            LIST_ADD(**line == 'p' ? &protocols : &hosts, strchr(*line, '=') + 1);
    }
    if (protocols.count != 1 || hosts.count != 1 || *description == '\n' ||
        (strstr(description, "\n\n") && strstr(description, "\n\n")[2]))
        return false;
    LIST_EACH (endpoint, &transport->endpoints) {
        bool is_ssh = text_equal(endpoint->scheme, "ssh");
        const char *host = endpoint->port && !is_ssh
                               ? text_format("%s:%s", endpoint->host, endpoint->port)
                               : endpoint->host;
        if (transport->needs_network && text_equal(hosts.items[0], host) &&
            text_equal(protocols.items[0], is_ssh ? "https" : endpoint->scheme))
            return true;
    }
    return false;
}

static struct message run_credential_helpers(const struct policy *policy,
                                             const struct git_transport *transport,
                                             const struct buffer *fields, const int *streams)
{
    const char *operation = fields[REQUEST_OPERATION].data;
    const char *description = fields[REQUEST_PAYLOAD].data;
    if (!text_among(operation, "get store erase"))
        return create_reply(0, "");
    if (!is_served_credential(transport, description))
        return create_reply(STATUS_REFUSED, "refused a request for credentials: the approval "
                                            "covers only the host of git's remote");
    int input = memfd_create("credential", MFD_CLOEXEC);
    if (input < 0 || !file_write_all(input, description, strlen(description)) ||
        lseek(input, 0, SEEK_SET) != 0)
        return create_reply(STATUS_REFUSED,
                            text_concat("cannot pass on a credential request: ", strerror(errno)));
    struct strings arguments = {};
    LIST_ADD(&arguments, *operation == 'g' ? "fill" : *operation == 's' ? "approve" : "reject");
    struct strings environment = add_variables(
        build_credential_environment(policy, transport->config), &transport->variables);
    return run_shell_command("git credential", &arguments, &environment,
                             (int[]){input, streams[STDOUT_FILENO], streams[STDERR_FILENO]});
}

struct message handle_transport_request(const struct policy *policy,
                                        const struct git_transport *transport,
                                        const struct message *request,
                                        const int streams[static STREAM_COUNT])
{
    return text_equal(request->fields[REQUEST_FORMAT].data, SSH_LINK_NAME)
               ? run_ssh(policy, transport, request->fields, streams)
               : run_credential_helpers(policy, transport, request->fields, streams);
}
