#include "sandbox/linux/monitor/task.h"

#include "base/file.h"
#include "sandbox/linux/privileges.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

constexpr size_t STATUS_SIZE_MAX = 1 << 20;
constexpr size_t SMALLEST_PAGE_SIZE = 4096;
/* Most paths are shorter, and a read must not cross into a page that may be unmapped. */
constexpr size_t STRING_CHUNK_SIZE = 512;
constexpr unsigned PIDFD_OF_THREAD = O_EXCL;

static const char *get_task_path(const struct call *call, const char *name)
{
    struct buffer path = {};
    buffer_add(&path, "/proc/");
    buffer_add_number(&path, call->notification.pid);
    buffer_add(&path, name);
    return buffer_text(&path);
}

void allow_task_files(const struct call *call, bool is_allowed)
{
    if (call->has_task_credentials)
        set_permission_override(is_allowed);
}

static int open_task_file(const struct call *call, const char *name, int flags)
{
    allow_task_files(call, true);
    int descriptor = (int)to_reply(open(get_task_path(call, name), flags | O_CLOEXEC));
    allow_task_files(call, false);
    return descriptor;
}

int read_task_memory(const struct call *call, uint64_t address, void *buffer, size_t size)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    struct iovec local = {buffer, size}, remote = {(void *)address, size};
    ssize_t length = process_vm_readv(get_task_id(call), &local, 1, &remote, 1, 0);
    /* Codex's sandbox bars that call. */
    if (length < 0 && (errno == EPERM || errno == ENOSYS)) {
        int memory = open_task_file(call, "/mem", O_RDONLY);
        if (memory < 0)
            return -EACCES;
        length = pread(memory, buffer, size, (off_t)address);
        close(memory);
    }
    return length == (ssize_t)size ? 0 : -EFAULT;
}

int write_task_memory(const struct call *call, uint64_t address, const void *bytes, size_t size)
{
    if (!is_call_pending(call))
        return -EINTR;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    struct iovec local = {(void *)bytes, size}, remote = {(void *)address, size};
    return process_vm_writev(get_task_id(call), &local, 1, &remote, 1, 0) == (ssize_t)size
               ? 0
               : -EFAULT;
}

int write_task_address(const struct call *call, uint64_t address, uint64_t length_address,
                       const struct socket_address *value)
{
    socklen_t capacity;
    return read_task_memory(call, length_address, &capacity, sizeof(capacity))
               ?: write_task_memory(call, address, &value->storage,
                                    capacity < value->length ? capacity : value->length)
               ?: write_task_memory(call, length_address, &value->length, sizeof(value->length));
}

int read_task_string(const struct call *call, uint64_t address, const char **text)
{
    char buffer[PATH_MAX];
    for (size_t length = 0, size; length < sizeof(buffer); length += size) {
        size = SMALLEST_PAGE_SIZE - (address + length) % SMALLEST_PAGE_SIZE;
        size = size < STRING_CHUNK_SIZE ? size : STRING_CHUNK_SIZE;
        size = size < sizeof(buffer) - length ? size : sizeof(buffer) - length;
        int error = read_task_memory(call, address + length, buffer + length, size);
        if (error)
            return error;
        const char *end = memchr(buffer + length, '\0', size);
        if (end) {
            *text = text_copy(buffer, (size_t)(end - buffer));
            return 0;
        }
    }
    return -ENAMETOOLONG;
}

const char *read_process_status(pid_t id)
{
    struct buffer status = {};
    /* The first field then follows a newline like every other. The kernel escapes any in a name. */
    buffer_add_char(&status, '\n');
    return file_read(text_format("/proc/%d/status", id), STATUS_SIZE_MAX, &status) ? status.data
                                                                                   : "";
}

const char *find_status_field(const char *status, const char *name)
{
    const char *label = text_concat(text_concat("\n", name), ":\t"), *line = strstr(status, label);
    const char *value = line ? line + strlen(label) : "";
    return text_copy(value, strcspn(value, "\n"));
}

static const char *get_task_field(struct call *call, const char *name)
{
    if (!call->status)
        call->status = read_process_status(get_task_id(call));
    return find_status_field(call->status, name);
}

pid_t get_process_id(struct call *call)
{
    return (pid_t)strtol(get_task_field(call, "Tgid"), nullptr, 10);
}

bool is_task_git(struct call *call)
{
    return text_equal(get_task_field(call, "Name"), "git");
}

int open_task_descriptor(const struct call *call, int descriptor)
{
    if (descriptor == AT_FDCWD)
        return open_task_file(call, "/cwd", O_PATH);
    int opened = open_task_file(call, text_format("/fd/%d", descriptor), O_PATH);
    return opened == -ENOENT ? -EBADF : opened;
}

bool is_path_descriptor(const struct call *call, int descriptor)
{
    /* The link's mode shows read or write access, which rules out O_PATH in one call. */
    struct stat link;
    if (lstat(get_task_path(call, text_format("/fd/%d", descriptor)), &link) == 0 &&
        (link.st_mode & (S_IRUSR | S_IWUSR)))
        return false;
    struct buffer information = {};
    return file_read(get_task_path(call, text_format("/fdinfo/%d", descriptor)), STATUS_SIZE_MAX,
                     &information) &&
           (strtoul(find_status_field(buffer_text(&information), "flags"), nullptr, 8) & O_PATH);
}

int copy_task_descriptor(struct call *call, int descriptor)
{
    /* Before Linux 6.9 a pidfd can only refer to a whole process. */
    int process = (int)syscall(SYS_pidfd_open, get_task_id(call), PIDFD_OF_THREAD);
    if (process < 0)
        process = (int)syscall(SYS_pidfd_open, get_process_id(call), 0);
    if (process < 0)
        return -errno;
    int copy = (int)to_reply(syscall(SYS_pidfd_getfd, process, descriptor, 0));
    close(process);
    return copy;
}

void adopt_task_umask(struct call *call)
{
    const char *field = get_task_field(call, "Umask");
    mode_t mask = *field ? (mode_t)strtoul(field, nullptr, 8) : ACCESSPERMS;
    if (mask != call->monitor->umask)
        umask(call->monitor->umask = mask);
}

struct ids {
    LIST_OF(id_t);
};

static struct ids parse_ids(struct call *call, const char *field)
{
    struct ids ids = {};
    struct strings words = text_split(get_task_field(call, field), " \t");
    LIST_EACH (word, &words)
        LIST_ADD(&ids, (id_t)strtoul(*word, nullptr, 10));
    return ids;
}

void adopt_task_credentials(struct call *call)
{
    enum { EFFECTIVE_ID = 1, FILE_SYSTEM_ID = 3 };
    struct stat owner;
    if (!call->monitor->may_switch_user || stat(get_task_path(call, ""), &owner) != 0 ||
        (owner.st_uid == 0 && owner.st_gid == getgid() &&
         !lacks_file_capabilities(get_task_id(call))))
        return;
    struct ids users = parse_ids(call, "Uid"), groups = parse_ids(call, "Gid");
    struct ids supplementary = parse_ids(call, "Groups");
    /* The task has died, so none of its changes will be performed. */
    if (users.count <= FILE_SYSTEM_ID || groups.count <= FILE_SYSTEM_ID)
        return;
    struct thread_credentials credentials = {
        users.items[EFFECTIVE_ID],    users.items[FILE_SYSTEM_ID], groups.items[EFFECTIVE_ID],
        groups.items[FILE_SYSTEM_ID], supplementary.items,         supplementary.count};
    adopt_thread_credentials(&credentials, get_task_id(call));
    call->has_task_credentials = true;
}

void restore_own_credentials(struct call *call)
{
    if (call->has_task_credentials)
        restore_thread_credentials();
    call->has_task_credentials = false;
}

bool is_monitor_process(const struct monitor *monitor, pid_t id)
{
    return id == monitor->datagram_helper.process || syscall(SYS_tgkill, getpid(), id, 0) == 0;
}
