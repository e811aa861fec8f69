#include "sandbox/linux/monitor/call.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

int hold_descriptor(struct call *call, int descriptor)
{
    if (descriptor < 0)
        return -errno;
    if (call->descriptor_count == CALL_DESCRIPTORS_MAX)
        fail("internal error: system call %d holds more than CALL_DESCRIPTORS_MAX descriptors",
             call->notification.data.nr);
    return call->descriptors[call->descriptor_count++] = descriptor;
}

void release_descriptors(struct call *call)
{
    while (call->descriptor_count)
        close(call->descriptors[--call->descriptor_count]);
}

bool is_call_pending(const struct call *call)
{
    return ioctl(call->monitor->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->notification.id) ==
           0;
}

void send_reply(int listener, uint64_t id, long reply)
{
    struct seccomp_notif_resp response = {.id = id};
    if (reply == REPLY_CONTINUE)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (reply < 0)
        response.error = (int)reply;
    else
        response.val = reply;
    /* It fails only if the task has been killed. */
    while (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response) != 0 && errno == EINTR)
        continue;
}

static long add_descriptor(int listener, uint64_t id, int descriptor, bool closes_on_exec,
                           uint32_t flags)
{
    struct seccomp_notif_addfd request = {.id = id,
                                          .flags = flags,
                                          .srcfd = (uint32_t)descriptor,
                                          .newfd_flags = closes_on_exec ? O_CLOEXEC : 0};
    long number;
    do
        number = to_reply(ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request));
    while (number == -EINTR && !flags);
    close(descriptor);
    return number;
}

/* A writable copy that outlived the reply would make an immediate exec fail with ETXTBSY. */
long transfer_descriptor(int listener, uint64_t id, int descriptor, bool closes_on_exec)
{
    return add_descriptor(listener, id, descriptor, closes_on_exec, 0);
}

long send_descriptor(const struct call *call, int descriptor, bool closes_on_exec)
{
    long number = add_descriptor(call->monitor->listener, call->notification.id, descriptor,
                                 closes_on_exec, SECCOMP_ADDFD_FLAG_SEND);
    return number < 0 ? number : REPLY_SENT;
}

void *allocate_lasting(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        fail_out_of_memory();
    return memory;
}

char *copy_lasting(const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(allocate_lasting(size), text, size);
}
