#pragma once

/* The memory, descriptors and credentials of the thread whose call is being handled. */

#include "network/address.h"
#include "sandbox/linux/monitor/call.h"

/* Each returns 0 or a negated errno. */
[[nodiscard]] int read_task_memory(const struct call *call, uint64_t address, void *buffer,
                                   size_t size);
[[nodiscard]] int write_task_memory(const struct call *call, uint64_t address, const void *bytes,
                                    size_t size);
/* As getsockname does: `length_address` holds the capacity, and gets the full length. */
[[nodiscard]] int write_task_address(const struct call *call, uint64_t address,
                                     uint64_t length_address, const struct socket_address *value);
/* A string of fewer than PATH_MAX bytes, in the arena. */
[[nodiscard]] int read_task_string(const struct call *call, uint64_t address, const char **text);

/* The value of a line of /proc/PID/status, such as "Tgid"; "" if there is none. */
[[nodiscard]] const char *find_status_field(const char *status, const char *name);
[[nodiscard]] const char *read_process_status(pid_t id);
[[nodiscard]] pid_t get_process_id(struct call *call);
[[nodiscard]] bool is_task_git(struct call *call);

/* An O_PATH descriptor for the task's `descriptor`, which may be AT_FDCWD; or a negated errno. */
[[nodiscard]] int open_task_descriptor(const struct call *call, int descriptor);
/* Whether the task opened `descriptor` with O_PATH. */
[[nodiscard]] bool is_path_descriptor(const struct call *call, int descriptor);
/* The open file description itself, which sockets require; or a negated errno. */
[[nodiscard]] int copy_task_descriptor(struct call *call, int descriptor);

/* Sets the process's umask to the task's. */
void adopt_task_umask(struct call *call);
/* If root's command has switched user, this thread follows until restore_own_credentials. */
void adopt_task_credentials(struct call *call);
void restore_own_credentials(struct call *call);
/* After a switch of user, a task's files in /proc belong to root, but it may still use them. */
void allow_task_files(const struct call *call, bool is_allowed);

/* gatedsh's own threads and helper pass the kernel's checks on /proc, so these must be refused. */
[[nodiscard]] bool is_monitor_process(const struct monitor *monitor, pid_t id);
