#pragma once

/* A sandbox for each command of an execution plan, where no single one fits the whole text. */

#include "policy/execution_plan.h"
#include "policy/proof.h"

/*
 * `part` is a verdict about one command, and trial->effects are that command's. Sets
 * part->sandbox_spec and returns true if the command may run. With `prefers_workspace`, the
 * workspace sandbox comes before narrower ones.
 */
typedef bool sandbox_selector(struct trial *trial, struct verdict *part, bool prefers_workspace);

/*
 * Sets `spec`, with its `commands`. False, with `spec` unchanged, if the text has no execution
 * plan, if `select` fails, or if unknown code could feed or disturb a command with more access.
 */
[[nodiscard]] bool assign_command_sandboxes(const struct trial *trial,
                                            const struct verdict *verdict, sandbox_selector *select,
                                            struct sandbox_spec *spec);

/* The part of `effects` that belongs to one command of their plan. */
[[nodiscard]] const struct effects *select_command_effects(const struct effects *effects,
                                                           const struct planned_command *command);

/* It can reach what the workspace sandbox cannot, such as a client's token or any host. */
static inline bool exceeds_workspace_sandbox(const struct sandbox_spec *spec)
{
    return spec->profile == SANDBOX_QUERY || spec->profile == SANDBOX_NONE || spec->network ||
           spec->serves_git || spec->hosts.count ||
           (spec->profile == SANDBOX_WORKSPACE && (spec->readable.count || spec->variables.count));
}
