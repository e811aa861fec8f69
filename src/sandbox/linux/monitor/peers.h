#pragma once

/*
 * What the running commands of one workspace share: their servers and their processes. A monitor
 * publishes a key by locking one byte of a file in the state directory, which no sandbox can open.
 * The kernel releases the lock when the monitor ends, however it ends.
 */

#include "sandbox/linux/monitor/call.h"

/* Before the monitor confines itself. Sets `peers`, and publishes the command if it may serve. */
void join_workspace_peers(struct monitor *monitor, bool is_published);

/* The command must not be able to choose `key`, since the keys are hashed. */
void publish_key(const struct monitor *monitor, const char *key);
[[nodiscard]] bool is_peer_key(const struct monitor *monitor, const char *key);
/* The process is in the sandbox of another command of this workspace. */
[[nodiscard]] bool is_peer_process(const struct monitor *monitor, pid_t id);
