#include "signing/service.h"

#include "base/file.h"
#include "base/path.h"
#include "signing/handler.h"
#include "signing/transport_handler.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr time_t CLIENT_TIMEOUT_SECONDS = 60;

static const char *get_client_link(const char *directory, enum signature_format format)
{
    return text_format("%s/" CLIENT_LINK_PREFIX "%s", directory, get_signature_format_name(format));
}

static bool create_endpoints(struct signing_service *service, const char *binary)
{
    for (enum signature_format format = FORMAT_OPENPGP; format < FORMAT_COUNT; format++)
        if (symlink(binary, get_client_link(service->directory, format)) != 0)
            return false;
    if (service->transport &&
        (symlink(binary, path_join(service->directory, SSH_LINK_NAME)) != 0 ||
         symlink(binary, path_join(service->directory, CREDENTIAL_LINK_NAME)) != 0))
        return false;
    int directory = open(service->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct sockaddr_un address = get_socket_address(service->directory, directory);
    service->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_listening =
        service->listener >= 0 &&
        bind(service->listener, (struct sockaddr *)&address, sizeof(address)) == 0 &&
        listen(service->listener, SOMAXCONN) == 0;
    close(directory);
    return is_listening;
}

static void add_git_setting(struct sandbox_plan *plan, size_t index, const char *key,
                            const char *value)
{
    LIST_ADD(&plan->variables, text_format("GIT_CONFIG_KEY_%zu=%s", index, key));
    LIST_ADD(&plan->variables, text_format("GIT_CONFIG_VALUE_%zu=%s", index, value));
}

/* `count` is that of the GIT_CONFIG_* pairs so far. Returns the new one. */
static size_t add_signer_settings(const struct signing_service *service, struct sandbox_plan *plan,
                                  size_t count)
{
    for (enum signature_format format = FORMAT_OPENPGP; format < FORMAT_COUNT; format++)
        add_git_setting(plan, count++,
                        text_format("gpg.%s.program", get_signature_format_name(format)),
                        get_client_link(service->directory, format));
    bool has_key_command = false;
    LIST_EACH (entry, &service->config->entries)
        has_key_command |= text_equal(entry->key, "gpg.ssh.defaultkeycommand");
    if (has_key_command) {
        struct buffer command = {};
        buffer_add_shell_word(&command, get_client_link(service->directory, FORMAT_SSH));
        buffer_add(&command, " " DEFAULT_KEY_OPTION);
        add_git_setting(plan, count++, "gpg.ssh.defaultKeyCommand", command.data);
    }
    return count;
}

static size_t add_transport_settings(const struct signing_service *service,
                                     struct sandbox_plan *plan, size_t count)
{
    struct buffer ssh = {}, helper = {};
    buffer_add_shell_word(&ssh, path_join(service->directory, SSH_LINK_NAME));
    buffer_add_shell_word(&helper, path_join(service->directory, CREDENTIAL_LINK_NAME));
    LIST_ADD(&plan->variables, text_concat("GIT_SSH_COMMAND=", ssh.data));
    LIST_ADD(&plan->variables, "GIT_SSH_VARIANT=ssh");
    /* The empty value clears the list of helpers. */
    add_git_setting(plan, count++, "credential.helper", "");
    add_git_setting(plan, count++, "credential.helper", text_concat("!", helper.data));
    return count;
}

static void add_client_settings(const struct signing_service *service, struct sandbox_plan *plan)
{
    const char *inherited =
        environment_find(&service->policy->environment.kept, "GIT_CONFIG_COUNT");
    size_t count = strtoul(inherited ?: "0", NULL, 10);
    if (service->config)
        count = add_signer_settings(service, plan, count);
    if (service->transport)
        count = add_transport_settings(service, plan, count);
    LIST_ADD(&plan->variables, text_format("GIT_CONFIG_COUNT=%zu", count));
}

struct signing_service *start_signing_service(const struct policy *policy,
                                              struct sandbox_plan *plan)
{
    const struct path_policy *paths = &policy->path_policy;
    if ((!plan->signing_config && !plan->git_transport) || !paths->binary)
        return NULL;
    /* Not in temp, where another command could replace the socket by a link to an agent's. */
    const char *parent = path_join(paths->state, "signing");
    char *directory = text_concat(parent, "/XXXXXX");
    if (!file_make_directories(parent, 0700) || !mkdtemp(directory))
        return NULL;
    struct signing_service *service = NEW(struct signing_service);
    *service = (struct signing_service){
        -1, 0, directory, policy, plan->signing_config, plan->git_transport};
    if (!create_endpoints(service, paths->binary)) {
        stop_signing_service(service);
        return NULL;
    }
    LIST_ADD(&plan->entries, {.path = path_join(directory, SOCKET_NAME), .access = ACCESS_CONNECT});
    add_client_settings(service, plan);
    return service;
}

/* gpg may start an agent, which outlives the command and must not hold the caller's pipes. */
static void detach_from_supervisor(int listener)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGTERM, SIG_DFL);
    sigset_t no_signals;
    sigemptyset(&no_signals);
    sigprocmask(SIG_SETMASK, &no_signals, NULL);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(listener, stream);
    closefrom(STDERR_FILENO + 1);
}

/* A connection lasts as long as the push, during which git-lfs may open another. */
static void start_transport_process(const struct signing_service *service, int client,
                                    const struct message *request)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    if (fork() != 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    int streams[STREAM_COUNT];
    if (receive_streams(client, streams)) {
        struct message reply =
            handle_transport_request(service->policy, service->transport, request, streams);
        (void)send_message(client, &reply);
    }
    _exit(EXIT_SUCCESS);
}

static void serve_client(const struct signing_service *service, int client)
{
    struct timeval timeout = {.tv_sec = CLIENT_TIMEOUT_SECONDS};
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
    struct arena_mark mark = arena_mark();
    struct message request = {};
    bool is_received = receive_message(client, &request);
    if (is_received && text_starts(request.fields[REQUEST_FORMAT].data, TRANSPORT_LINK_PREFIX)) {
        if (service->transport)
            start_transport_process(service, client, &request);
    } else if (is_received && service->config) {
        struct message reply =
            handle_signing_request(service->policy, service->config, service->directory, &request);
        (void)send_message(client, &reply);
    }
    arena_release(mark);
    close(client);
}

void start_signing_server(struct signing_service *service)
{
    pid_t server = fork();
    if (server == 0) {
        detach_from_supervisor(service->listener);
        for (int client; (client = accept4(STDIN_FILENO, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
            serve_client(service, client);
        _exit(EXIT_FAILURE);
    }
    service->server = server > 0 ? server : 0;
    close(service->listener);
    service->listener = -1;
}

void stop_signing_service(const struct signing_service *service)
{
    if (!service)
        return;
    if (service->listener >= 0)
        close(service->listener);
    /* The supervisor has reaped a server that ended early, and its id may be in use again. */
    if (service->server && waitpid(service->server, NULL, WNOHANG) == 0) {
        kill(service->server, SIGTERM);
        TEMP_FAILURE_RETRY(waitpid(service->server, NULL, 0));
    }
    struct directory_entries entries = {};
    list_directory(service->directory, &entries);
    LIST_EACH (entry, &entries)
        unlink(path_join(service->directory, entry->name));
    rmdir(service->directory);
}
