#pragma once

/* The parts of settings files that hosts have in common. */

#include "hosts/adapters/host.h"

/* Appends the text of a settings or rule file. Returns an error message, or NULL. */
[[nodiscard]] const char *read_settings_file(const char *path, struct buffer *content);

/* Overwrites the comments in JSON `text` with spaces, so that offsets and line numbers hold. */
void blank_json_comments(char *text);

/* Overwrites each comma that precedes `]` or `}` in JSON `text`, which has no comments. */
void blank_trailing_commas(char *text);

/* An entry that groups handlers under a matcher, as Claude Code's does. `on_failure` may be NULL.
 */
[[nodiscard]] json_t *create_group_entry(const struct host_event *event, const char *command,
                                         int timeout, const char *on_failure);
/* The same with the host's fail-closed switch on. */
[[nodiscard]] json_t *create_blocking_group_entry(const struct host_event *event,
                                                  const char *command, int timeout_seconds);
