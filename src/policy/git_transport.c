#include "policy/git_transport.h"

#include "base/file.h"
#include "base/path.h"
#include "policy/git_needs.h"
#include "policy/git_trust.h"
#include "policy/grants.h"
#include "policy/trusted_programs.h"

static const char SERVED_COMMANDS[] = "push pull fetch ls-remote remote clone";
static const char CREDENTIAL_KEYS[] = "credential.* core.askpass";
static const char SELECTING_KEYS[] = "credential.* core.askpass core.sshcommand url.*";
/* With these, git reads a key itself or starts another kind of program to connect. */
static const char UNSERVED_KEYS[] = "ssh.variant core.gitproxy remote.*.vcs remote.*.uploadpack "
                                    "remote.*.receivepack http.*sslkey http.*sslcert "
                                    "http.*cookiefile";
static const char CODE_VARIABLES[] = "PATH=* PYTHON* NODE_OPTIONS=* NODE_PATH=* RUBY* PERL* "
                                     "GIT_DIR=* GIT_WORK_TREE=* GIT_EXEC_PATH=* PWD=*";

struct remote_search {
    const struct policy *policy;
    const struct git_config *config;
    const struct invocation *git;
    struct git_transport *transport;
    const char *directory; /* from which relative paths start */
    bool pushes;
};

bool is_git_connection(const struct effect *effect)
{
    return (effect->kind == EFFECT_QUERY || effect->kind == EFFECT_NETWORK) && effect->by &&
           effect->by->record && text_equal(record_text(effect->by->record->name), "git");
}

static bool updates_work_tree(const struct git_repository *remote)
{
    const struct git_config *config = read_effective_git_config(remote);
    LIST_EACH (entry, &config->entries)
        if (text_equal(entry->key, "receive.denycurrentbranch") &&
            text_equal(text_lower(entry->value), "updateinstead"))
            return true;
    return false;
}

static void add_local_remote(const struct remote_search *search, const char *name)
{
    const char *path = interpolate_git_path(search->directory, name);
    const char *candidates[] = {path, path ? text_concat(path_without_last_slashes(path), ".git")
                                           : nullptr};
    for (size_t i = 0; path && i < COUNT_OF(candidates); i++) {
        const char *directory = path_resolve("/", candidates[i], PATH_FOLLOW, nullptr);
        struct git_repository remote = {};
        if (!directory ||
            (!git_repository_at(directory, &remote) && !git_repository_load(directory, &remote)))
            continue;
        if (remote.is_damaged || !path_within(directory, remote.common_dir) ||
            (search->pushes && updates_work_tree(&remote)))
            break;
        strings_add_once(&search->transport->local_directories, remote.common_dir);
        return;
    }
    /* Where nothing exists, git fails in the same way with or without a sandbox. */
    search->transport->is_incomplete |= !path || file_exists(path);
}

/* SCHEME://[USER@]HOST[:PORT]/PATH or [USER@]HOST:PATH. False for any rarer form. */
static bool parse_git_endpoint(const char *url, struct git_endpoint *endpoint)
{
    const char *separator = strstr(url, "://");
    const char *authority = separator ? separator + strlen("://") : url;
    const char *path = authority + strcspn(authority, separator ? "/" : ":");
    *endpoint = (struct git_endpoint){
        .scheme = separator ? text_copy(url, (size_t)(separator - url)) : "ssh"};
    char *host = text_copy(authority, (size_t)(path - authority)), *at = strrchr(host, '@');
    if (at) {
        endpoint->user = text_copy(host, (size_t)(at - host));
        host = at + 1;
    }
    endpoint->host = strsep(&host, ":");
    endpoint->port = host;
    path += !separator && *path;
    endpoint->path = path + strspn(path, "/");
    bool is_ssh = text_equal(endpoint->scheme, "ssh");
    return text_among(endpoint->scheme, "ssh https http git") && *endpoint->host &&
           *endpoint->host != '-' && *authority != '-' && !strchr(endpoint->host, '[') &&
           (!host || text_is_digits(host)) && !(is_ssh && strpbrk(url, "'!% \t\n"));
}

static void add_url(const struct remote_search *search, const char *url, bool is_push_url)
{
    const struct path_policy *paths = &search->policy->path_policy;
    const char *for_push = search->pushes && !is_push_url
                               ? rewrite_git_url(paths, search->config, "pushinsteadof", url)
                               : url;
    url = for_push != url ? for_push : rewrite_git_url(paths, search->config, "insteadof", url);
    struct git_transport *transport = search->transport;
    struct git_endpoint endpoint;
    if (get_url_path(url)) {
        add_local_remote(search, get_url_path(url));
    } else if (!strstr(url, "::") && parse_git_endpoint(url, &endpoint)) {
        LIST_ADD(&transport->endpoints, endpoint);
        transport->needs_network |= !text_equal(endpoint.scheme, "ssh");
    } else {
        transport->is_incomplete = true;
    }
}

/* Adds the URLs of the keys that match `key_globs`. Returns whether there was one. */
static bool add_configured_urls(const struct remote_search *search, const char *key_globs)
{
    bool is_found = false;
    LIST_EACH (entry, &search->config->entries) {
        if (!text_among(entry->key, key_globs))
            continue;
        add_url(search, entry->value, text_ends(entry->key, ".pushurl"));
        is_found = true;
    }
    return is_found;
}

/* An option's value cannot be told from the remote here, so each word that could be one counts. */
static void add_named_remotes(const struct remote_search *search)
{
    const struct values *words = &search->git->normalised;
    bool is_found = false, names_all = false;
    for (size_t i = search->git->command_count; i < words->count; i++) {
        const char *word = value_start(&words->items[i]);
        names_all |= text_among(word, "--all --multiple --repo=*");
        search->transport->is_incomplete |= text_starts(word, "--recurs");
        if (*word == '-' || !value_is_known(&words->items[i])) {
            search->transport->is_incomplete |= *word != '-' && !is_found;
        } else if (add_configured_urls(
                       search, text_format("remote.%s.url remote.%s.pushurl", word, word))) {
            is_found = true;
        } else if (!is_found && (strchr(word, ':') || char_in(*word, "./~") ||
                                 file_is_directory(path_join(search->directory, word)))) {
            add_url(search, word, false);
            is_found = true;
        }
    }
    if (!is_found || names_all)
        add_configured_urls(search, "remote.*.url remote.*.pushurl");
    /* A fetch also updates the submodules whose commits it needs. */
    if (!search->pushes)
        add_configured_urls(search, "submodule.*.url");
}

/* These programs start in `/`, so that no file of the work tree configures them. */
static bool names_writable_file(const struct remote_search *search, const char *command)
{
    struct strings words = text_split(command, " \t\"'=!");
    LIST_EACH (word, &words) {
        const char *path = path_clean_from(search->directory, *word);
        if (file_exists(path) && !file_is_directory(path) &&
            (**word != '/' || get_path_region(&search->policy->path_policy, path) >= REGION_TEMP))
            return true;
    }
    return false;
}

static const char *find_ssh_command(const struct remote_search *search)
{
    const struct policy *policy = search->policy;
    const char *command =
        environment_find(&policy->environment.kept, "GIT_SSH_COMMAND")
            ?: get_trusted_git_setting(&policy->path_policy, search->config, "core.sshcommand");
    struct buffer program = {};
    buffer_add_shell_word(&program,
                          environment_find(&policy->environment.kept, "GIT_SSH") ?: "ssh");
    return command ?: program.data;
}

static bool has_served_settings(const struct remote_search *search)
{
    const struct policy *policy = search->policy;
    LIST_EACH (entry, &search->config->entries) {
        if (text_among(entry->key, UNSERVED_KEYS) ||
            (text_among(entry->key, SELECTING_KEYS) &&
             (!is_trusted_git_source(&policy->path_policy, search->config, entry->source) ||
              (text_ends(entry->key, ".helper") && names_writable_file(search, entry->value)))))
            return false;
    }
    const char *ssh_command = search->transport->ssh_command;
    return !names_writable_file(search, ssh_command) && !strstr(ssh_command, "plink") &&
           !environment_find(&policy->environment.kept, "GIT_SSH_VARIANT");
}

static void add_invocation(const struct policy *policy, const struct subcommand *subcommand,
                           const struct invocation *git, struct git_transport *transport)
{
    const char *command = git->command_count > 1 ? value_start(&git->normalised.items[1]) : "";
    const struct git_repository *repository = nullptr;
    LIST_EACH (effect, &subcommand->effects)
        if ((*effect)->by == git && (*effect)->repository)
            repository = (*effect)->repository;
    const struct git_config *config = read_effective_git_config(repository);
    struct remote_search search = {policy,
                                   config,
                                   git,
                                   transport,
                                   repository ? repository->work_tree : git->cwd,
                                   text_equal(command, "push")};
    /* One set of helpers serves the run, and it cannot follow `-c` or another repository's. */
    const struct git_repository *earlier =
        transport->config ? transport->config->repository : repository;
    if (!text_among(command, SERVED_COMMANDS) || !search.directory || git->has_odd_prefix ||
        git->is_impostor || (!repository && !text_among(command, "clone ls-remote")) ||
        !text_same(earlier ? earlier->common_dir : nullptr,
                   repository ? repository->common_dir : nullptr)) {
        transport->is_incomplete = true;
        return;
    }
    transport->config = config;
    transport->variables = list_client_variables(policy, git);
    transport->pushes |= search.pushes;
    transport->ssh_command = find_ssh_command(&search);
    transport->is_incomplete |= !has_served_settings(&search);
    add_named_remotes(&search);
    transport->needs_network |= transport->endpoints.count && repository &&
                                file_is_directory(path_join(repository->common_dir, "lfs"));
}

struct git_transport find_git_transport(const struct policy *policy, const struct effects *effects)
{
    struct git_transport transport = {};
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (effect, &(*subcommand)->effects)
            if (is_git_connection(*effect))
                add_invocation(policy, *subcommand, (*effect)->by, &transport);
    /* git would read the password from there by itself, and its hooks could too. */
    struct buffer netrc = {};
    if (transport.needs_network &&
        file_read(path_join(policy->path_policy.home, ".netrc"), 1 << 20, &netrc))
        LIST_EACH (endpoint, &transport.endpoints)
            transport.is_incomplete |= strstr(buffer_text(&netrc), endpoint->host) != nullptr;
    return transport;
}

struct strings describe_git_transport(const struct git_transport *transport)
{
    struct strings lines = {};
    LIST_EACH (endpoint, &transport->endpoints)
        strings_add_once(&lines,
                         text_equal(endpoint->scheme, "ssh")
                             ? text_format("git over ssh to %s:%s", endpoint->host, endpoint->path)
                             : text_concat("git's credentials for ", endpoint->host));
    LIST_EACH (directory, &transport->local_directories)
        strings_add_once(&lines, text_concat("the repository ", *directory));
    return lines;
}

struct strings build_transport_environment(const struct policy *policy)
{
    struct strings variables = {}, directories = list_trusted_path_entries(policy);
    LIST_ADD(&variables, text_concat("PATH=", directories.count ? strings_join(&directories, ":")
                                                                : "/usr/bin:/bin"));
    LIST_EACH (variable, &policy->environment.kept)
        if (!text_among(*variable, CODE_VARIABLES) && !text_starts(*variable, "GIT_CONFIG"))
            LIST_ADD(&variables, *variable);
    return variables;
}

struct strings build_credential_environment(const struct policy *policy,
                                            const struct git_config *config)
{
    struct strings variables = build_transport_environment(policy);
    size_t count = 0;
    LIST_EACH (entry, &config->entries) {
        if (!text_among(entry->key, CREDENTIAL_KEYS) ||
            !is_git_source_active(config, entry->source) ||
            !is_trusted_git_source(&policy->path_policy, config, entry->source))
            continue;
        LIST_ADD(&variables, text_format("GIT_CONFIG_KEY_%zu=%s", count, entry->key));
        LIST_ADD(&variables, text_format("GIT_CONFIG_VALUE_%zu=%s", count++, entry->value));
    }
    LIST_ADD(&variables, text_format("GIT_CONFIG_COUNT=%zu", count));
    LIST_ADD(&variables, "GIT_CONFIG_SYSTEM=/dev/null");
    LIST_ADD(&variables, "GIT_CONFIG_GLOBAL=/dev/null");
    return variables;
}
