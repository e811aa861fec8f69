#pragma once

/* Runs a read-only git command for gatedsh itself, judged and confined like any other command. */

#include "git/repository.h"
#include "policy/evaluate.h"

#include <stdio.h>
#include <sys/types.h>

struct git_context {
    const struct policy *policy;
    const struct git_repository *repository;
    const char *directory;
    long timeout_ms;         /* for each process; 0 for none */
    bool may_run_unconfined; /* the user's command does, so the same repository is trusted */
    /* The sandbox of the user's command, if that can fetch what a partial clone lacks; or NULL. */
    const struct sandbox_spec *fetch_spec;
};

struct git_process {
    pid_t id;
    FILE *output;
    int errors;    /* an in-memory file that receives stderr */
    bool is_fatal; /* set by finish_git: git itself gave up, as on a missing object or revision */
};

/* `arguments` is shell text, and `input` becomes stdin. */
[[nodiscard]] struct git_process start_git(const struct git_context *context, const char *arguments,
                                           const char *input);

/* The same, but in a partial clone it runs under context->fetch_spec, if there is one. */
[[nodiscard]] struct git_process start_fetching_git(const struct git_context *context,
                                                    const char *arguments, const char *input);

/* Closes `output` and waits. Returns NULL if git succeeded, or else its first line of stderr. */
[[nodiscard]] const char *finish_git(struct git_process *process);

[[nodiscard]] bool is_partial_clone(const struct git_repository *repository);
/* Whether the user's command can fetch objects that start_fetching_git cannot, as under a hook. */
[[nodiscard]] bool may_command_fetch_more(const struct git_context *context);
