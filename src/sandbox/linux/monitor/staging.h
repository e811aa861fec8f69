#pragma once

/*
 * Writes to protected files. The command never gets a descriptor of one. It writes to memory, and
 * the monitor replaces the file if policy/protected_content.h accepts what was written.
 */

#include "sandbox/linux/monitor/changes.h"

/* False if no content could be accepted, so that the open may as well fail at once. */
[[nodiscard]] bool can_stage_file(const struct call *call, const struct target *target,
                                  const struct path_rule *rule);
/* Returns a descriptor for the command to write to, or a negated errno. */
[[nodiscard]] long stage_file(struct call *call, const struct target *target,
                              const struct path_rule *rule, mode_t mode);
/* Commits the staged files that have changed. Runs before each call, which may depend on them. */
void commit_staged_files(struct monitor *monitor);
/* After the command has ended: reports each staged file whose content was not accepted. */
void release_staged_files(struct monitor *monitor);

/* Gives `target` the content of `source`. Returns 0, or -EPERM if the content is not accepted. */
[[nodiscard]] long commit_protected_content(struct call *call, int source,
                                            const struct target *target,
                                            const struct path_rule *rule);

/* A descriptor from which the command reads `bytes` in place of a file; or a negated errno. */
[[nodiscard]] long open_memory_file(const char *bytes, size_t length);

/* `git add -A` would stop at a file that it cannot read, so git is told to ignore hidden ones. */
[[nodiscard]] long open_extended_exclude_file(const struct monitor *monitor,
                                              const struct target *target);
