#pragma once

/* Gathers what the judge needs: places, config layers and the environment. */

#include "policy/evaluate.h"

/* The options that every verb shares. Zero leaves each to the config. */
struct session_options {
    const char *mode, *config, *workspace, *cwd;
    bool mode_is_standing; /* `mode` is set for all projects, so a workspace may tighten it */
    /* A hook has evaluated and logged the command. The host's shell may differ in XDG_CONFIG_HOME.
     */
    bool is_from_hook;
    struct strings added_directories; /* absolute; each counts as a `[paths] write` line */
    bool prompt;
    long timeout_ms;
    size_t max_output;
    bool no_timeout, no_max_output; /* given as 0, which lifts the config's limit */
};

/* Exits with a message on a bad option or config. */
struct policy *session_open(const struct session_options *options);

/* The places that depend on no config: home, cwd, workspace, temp and state. */
struct path_policy create_path_policy(const struct session_options *options);

/* Whether `directory` can be one of session_options.added_directories. */
[[nodiscard]] bool is_addable_directory(const char *directory);

/* The resolved path of this program; NULL if it cannot be found. */
const char *session_binary(void);
