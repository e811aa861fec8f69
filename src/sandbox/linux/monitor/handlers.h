#pragma once

/* One handler for each family of calls, in its most general form. Pointers are the task's. */

#include "sandbox/linux/monitor/call.h"

#include <sys/ipc.h>

/* open.c */
long handle_open(struct call *call, int base, uint64_t path, int flags, mode_t mode);

/* entries.c */
long handle_mkdir(struct call *call, int base, uint64_t path, mode_t mode);
long handle_mknod(struct call *call, int base, uint64_t path, mode_t mode);
long handle_symlink(struct call *call, uint64_t text, int base, uint64_t path);
long handle_link(struct call *call, int source_base, uint64_t source_path, int base, uint64_t path,
                 int flags);
long handle_unlink(struct call *call, int base, uint64_t path, int flags);

/* rename.c */
long handle_rename(struct call *call, int source_base, uint64_t source_path, int base,
                   uint64_t path, unsigned flags);

/* metadata.c */

struct file_reference {
    int base;
    uint64_t path;
    int flags;          /* AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH */
    bool is_descriptor; /* `base` is the file, and there is no path */
};

enum time_format : uint8_t { TIME_SECONDS, TIME_MICROSECONDS, TIME_NANOSECONDS };

long handle_chmod(struct call *call, struct file_reference file, mode_t mode);
long handle_chown(struct call *call, struct file_reference file, uid_t user, gid_t group);
long handle_utimes(struct call *call, struct file_reference file, uint64_t address,
                   enum time_format format);
long handle_setxattr(struct call *call, struct file_reference file, uint64_t name, uint64_t value,
                     size_t size, int flags);
long handle_removexattr(struct call *call, struct file_reference file, uint64_t name);
long handle_truncate(struct call *call, uint64_t path, off_t length);

/* sockets.c */
long handle_socket(struct call *call, int family, int type, int protocol);
long handle_bind(struct call *call, int descriptor, uint64_t address, int length);
long handle_connect(struct call *call, int descriptor, uint64_t address, int length);
long handle_listen(struct call *call, int descriptor, int backlog);
void release_sockets(struct monitor *monitor);

/* outbound.c */
long handle_getpeername(struct call *call, int descriptor, uint64_t address, uint64_t length);

/* processes.c */
long handle_kill(struct call *call, pid_t id, int signal);
/* Any other call that acts on the process or thread `id`. */
long handle_process_change(struct call *call, pid_t id);

/* ipc.c: System V shared memory, semaphores and message queues */

enum ipc_kind : uint8_t { IPC_KIND_MEMORY, IPC_KIND_SEMAPHORE, IPC_KIND_QUEUE };

long handle_ipc_get(struct call *call, enum ipc_kind kind, key_t key, size_t size, int flags);
long handle_ipc_use(const struct call *call, enum ipc_kind kind, int id);
long handle_ipc_control(const struct call *call, enum ipc_kind kind, int id, int command);
void release_ipc_objects(struct monitor *monitor);
