#pragma once

/* What `gatedsh ps` and `gatedsh stop` share. */

#include "cli/options.h"
#include "process/jobs.h"

#define JOB_OPTIONS_HELP \
    "  --workspace DIR    in place of the enclosing git work tree\n" \
    "  --config FILE      in place of ~/.config/gatedsh/gatedsh.ini\n"

/* Takes --workspace or --config, and exits with `usage` on any other word. */
void parse_job_option(struct arguments *arguments, struct session_options *options,
                      const char *usage);
[[nodiscard]] struct jobs list_workspace_jobs(const struct path_policy *paths);
