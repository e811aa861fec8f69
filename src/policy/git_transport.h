#pragma once

/*
 * The remotes that approved git commands contact. ssh and the credential helpers run outside the
 * sandbox for these alone, so git and its hooks need no key, agent or credential store.
 */

#include "git/effective_config.h"
#include "policy/evaluate.h"

struct git_endpoint {
    const char *scheme; /* ssh, https, http or git */
    const char *user;   /* may be NULL */
    const char *host;
    const char *port; /* may be NULL */
    const char *path; /* without leading slashes */
};

struct git_transport {
    struct {
        LIST_OF(struct git_endpoint);
    } endpoints;
    struct strings local_directories; /* the git directories of remotes on this machine */
    const struct git_config *config;
    const char *ssh_command;  /* the user's, as shell text */
    struct strings variables; /* NAME=VALUE: git's own secret ones, such as SSH_AUTH_SOCK */
    bool pushes;
    bool needs_network; /* git or git-lfs connects by itself */
    bool is_incomplete; /* a remote or a setting is one that cannot be served */
};

/* `effect` is one of git that uses the network. */
[[nodiscard]] bool is_git_connection(const struct effect *effect);

/* For every git command in `effects` that uses the network. */
[[nodiscard]] struct git_transport find_git_transport(const struct policy *policy,
                                                      const struct effects *effects);

/* One line for each remote, for the user. */
[[nodiscard]] struct strings describe_git_transport(const struct git_transport *transport);

/* For ssh and credential helpers: the caller's, without what loads code from a writable path. */
[[nodiscard]] struct strings build_transport_environment(const struct policy *policy);

/* The same, with the settings on credentials as they were judged in place of any config file. */
[[nodiscard]] struct strings build_credential_environment(const struct policy *policy,
                                                          const struct git_config *config);
