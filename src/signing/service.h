#pragma once

/*
 * Signs git's commits and tags outside the sandbox, so that no sandboxed process reaches a key or
 * an agent. git's signing programs are replaced by a client, through GIT_CONFIG_* variables. For
 * an approved connection, so are ssh and the credential helpers; see policy/git_transport.h.
 */

#include "policy/sandbox_plan.h"

#include <sys/types.h>

struct signing_service {
    int listener; /* readable when a client is waiting */
    pid_t server; /* 0 until the first client connects */
    const char *directory;
    const struct policy *policy;
    const struct git_config *config;       /* NULL if nothing is to be signed */
    const struct git_transport *transport; /* may be NULL */
};

/*
 * Adds the socket and the variables to `plan`. NULL if the plan needs neither service, or if the
 * state directory is read-only; git's own signer then fails in the sandbox.
 */
[[nodiscard]] struct signing_service *start_signing_service(const struct policy *policy,
                                                            struct sandbox_plan *plan);

/*
 * Forks the process that serves this client and all later ones, and closes the caller's listener.
 * The caller must not take that process or its descendants for the command's.
 */
void start_signing_server(struct signing_service *service);

/* `service` may be NULL. */
void stop_signing_service(const struct signing_service *service);
