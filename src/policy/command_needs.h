#pragma once

/* What a command needs from its sandbox, according to its programs' records and its effects. */

#include "policy/git_needs.h"

struct command_needs {
    bool rows[NEED_TOOLCHAINS + 1]; /* indexed by enum path_need */
    bool temp;
    bool writes_unknown_path;
    bool reads_tree;
    bool waits_for_files;       /* it can open a file long after its start */
    bool runs_unknown_programs; /* it may start any program on PATH */
    bool chromium_home;         /* Chromium cannot start without a writable config directory */
    bool uses_signatures;       /* an argument of git asks to sign or to verify */
    struct strings read_paths, changed_paths; /* resolved */
    struct strings programs;                  /* the files of the proved programs */
    struct strings named_programs;            /* those, and the files of the unknown ones */
    struct strings lfs_directories;           /* which git-lfs writes to, even in a read */
    struct git_needs git;
    const struct git_config *git_config; /* the workspace's, if runs_unknown_programs */
    struct {
        LIST_OF(const struct git_repository *);
    } repositories;
};

[[nodiscard]] struct command_needs collect_command_needs(const struct policy *policy,
                                                         const struct request *request,
                                                         const struct effects *effects,
                                                         enum sandbox_profile profile);
