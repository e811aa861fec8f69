/* System V IPC has no paths for Landlock to cover. A command may use only what it has created. */

#include "sandbox/linux/monitor/handlers.h"

#include <stdlib.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

struct ipc_object {
    struct ipc_object *next;
    enum ipc_kind kind;
    int id;
};

static bool is_own_object(const struct monitor *monitor, enum ipc_kind kind, int id)
{
    for (const struct ipc_object *object = monitor->ipc_objects; object; object = object->next)
        if (object->kind == kind && object->id == id)
            return true;
    return false;
}

static long get_object(enum ipc_kind kind, key_t key, size_t size, int flags)
{
    return to_reply(kind == IPC_KIND_MEMORY      ? shmget(key, size, flags)
                    : kind == IPC_KIND_SEMAPHORE ? semget(key, (int)size, flags)
                                                 : msgget(key, flags));
}

long handle_ipc_get(struct call *call, enum ipc_kind kind, key_t key, size_t size, int flags)
{
    struct monitor *monitor = call->monitor;
    bool creates = key == IPC_PRIVATE || (flags & IPC_CREAT);
    long id = creates ? get_object(kind, key, size, flags | IPC_EXCL) : -EEXIST;
    if (id >= 0) {
        struct ipc_object *object = allocate_lasting(sizeof(*object));
        *object = (struct ipc_object){monitor->ipc_objects, kind, (int)id};
        monitor->ipc_objects = object;
    }
    if (id != -EEXIST)
        return id;
    id = get_object(kind, key, size, flags & IPC_EXCL ? flags : flags & ~IPC_CREAT);
    return id < 0 || is_own_object(monitor, kind, (int)id) ? id : -EACCES;
}

long handle_ipc_use(const struct call *call, enum ipc_kind kind, int id)
{
    return is_own_object(call->monitor, kind, id) ? REPLY_CONTINUE : -EINVAL;
}

/* PostgreSQL asks for the status of a segment to learn whether an earlier server is still alive. */
long handle_ipc_control(const struct call *call, enum ipc_kind kind, int id, int command)
{
    return command == IPC_STAT || command == IPC_INFO ? REPLY_CONTINUE
                                                      : handle_ipc_use(call, kind, id);
}

void release_ipc_objects(struct monitor *monitor)
{
    for (struct ipc_object *object; (object = monitor->ipc_objects);) {
        if (object->kind == IPC_KIND_MEMORY)
            shmctl(object->id, IPC_RMID, nullptr);
        else if (object->kind == IPC_KIND_SEMAPHORE)
            semctl(object->id, 0, IPC_RMID);
        else
            msgctl(object->id, IPC_RMID, nullptr);
        monitor->ipc_objects = object->next;
        free(object);
    }
}
