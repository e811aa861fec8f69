#pragma once

/* The files, sockets and terminals that the command itself has created, where that matters. */

#include "sandbox/linux/monitor/resolve.h"

/* `name` is relative to `directory`; "" means `directory` itself. */
void record_owned_file(struct monitor *monitor, int directory, const char *name);
[[nodiscard]] bool is_owned_file(const struct monitor *monitor, int directory, const char *name);
[[nodiscard]] bool is_owned_target(const struct monitor *monitor, const struct target *target);

/* Lets the workspace's other commands connect to an owned socket file. */
void publish_socket_file(const struct monitor *monitor, int directory, const char *name);
[[nodiscard]] bool is_peer_socket_file(const struct monitor *monitor, const struct target *target);

/* For what has no file: a TCP socket by its inode, an abstract socket by its name. */
void record_owned_key(struct monitor *monitor, const char *key);
[[nodiscard]] bool is_owned_key(const struct monitor *monitor, const char *key);

void record_owned_terminal(struct monitor *monitor, int master);
[[nodiscard]] bool is_owned_terminal(const struct monitor *monitor, const struct stat *status);

/* Deletes what the command created in the ACCESS_PRIVATE entries, and frees all records. */
void release_owned_objects(struct monitor *monitor);
