#include "sandbox/linux/monitor/resolve.h"

#include "base/buffer.h"
#include "base/directory.h"
#include "base/path.h"
#include "sandbox/linux/monitor/task.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

constexpr int LINKS_MAX = 40;
static const char DELETED_SUFFIX[] = " (deleted)";

struct traversal {
    struct call *call;
    int directory; /* owned; AT_FDCWD before an absolute path has been entered */
    int link_count;
    const char *known_path; /* of `directory`, where that needs no system call */
};

static const char *read_link_at(int directory, const char *name)
{
    char text[PATH_MAX];
    ssize_t length = readlinkat(directory, name, text, sizeof(text));
    return length < 0 ? nullptr : text_copy(text, (size_t)length);
}

static const char *read_descriptor_link(const struct monitor *monitor, int descriptor)
{
    return read_link_at(monitor->own_descriptors, text_format("%d", descriptor));
}

static const char *find_entry_name(int parent, int child)
{
    struct stat expected, status;
    struct directory_entries entries = {};
    if (fstat(child, &expected) != 0 ||
        !list_directory(text_format("/proc/self/fd/%d", parent), &entries))
        return nullptr;
    LIST_EACH (entry, &entries)
        if (fstatat(parent, entry->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_dev == expected.st_dev && status.st_ino == expected.st_ino)
            return entry->name;
    errno = ENOENT;
    return nullptr;
}

/* The kernel prints no path beyond PATH_MAX, so the last components are searched for. */
static const char *get_long_directory_path(const struct monitor *monitor, int directory)
{
    struct strings names = {};
    const char *ancestor = nullptr;
    int child = fcntl(directory, F_DUPFD_CLOEXEC, 0);
    do {
        int parent = openat(child, "..", O_PATH | O_CLOEXEC);
        const char *name = parent < 0 ? nullptr : find_entry_name(parent, child);
        close(child);
        child = parent;
        if (!name)
            break;
        LIST_ADD(&names, name);
    } while (!(ancestor = read_descriptor_link(monitor, child)) && errno == ENAMETOOLONG);
    close(child);
    errno = ENAMETOOLONG;
    if (!ancestor)
        return nullptr;
    struct buffer path = {};
    buffer_add(&path, ancestor);
    while (names.count)
        buffer_format(&path, "/%s", names.items[--names.count]);
    return buffer_text(&path);
}

static const char *get_descriptor_path(const struct monitor *monitor, int descriptor)
{
    return read_descriptor_link(monitor, descriptor)
               ?: errno == ENAMETOOLONG ? get_long_directory_path(monitor, descriptor)
                                        : nullptr;
}

static pid_t get_process_in_path(const char *path)
{
    const char *rest = path_below("/proc", path);
    return rest ? (pid_t)strtol(rest, nullptr, 10) : 0;
}

bool is_in_monitor_process(const struct monitor *monitor, const char *path)
{
    pid_t id = get_process_in_path(path);
    return id > 0 && is_monitor_process(monitor, id);
}

static bool is_task_descriptor_directory(struct call *call, int directory)
{
    const char *path = read_descriptor_link(call->monitor, directory);
    return path && get_process_in_path(path) == get_process_id(call) && text_ends(path, "/fd");
}

static int enter_directory(struct traversal *traversal, int descriptor)
{
    if (descriptor < 0)
        return -errno;
    if (traversal->directory != AT_FDCWD)
        close(traversal->directory);
    traversal->directory = descriptor;
    traversal->known_path = nullptr;
    struct call *call = traversal->call;
    if (call->has_task_credentials)
        allow_task_files(call, is_task_descriptor_directory(call, descriptor));
    return 0;
}

static int enter_root(struct traversal *traversal)
{
    const struct call *call = traversal->call;
    const char *root =
        call->monitor->has_changed_root ? text_format("/proc/%d/root", get_task_id(call)) : "/";
    return enter_directory(traversal, open(root, O_PATH | O_CLOEXEC));
}

/*
 * Reads the link `name` as the task would. A link of /proc/PID leads to an object rather than to a
 * path: `text` is then NULL, and the traversal stands on that object.
 */
static int follow_link(struct traversal *traversal, const char *name, const char **text)
{
    struct call *call = traversal->call;
    struct statfs file_system;
    struct stat status;
    *text = nullptr;
    if (++traversal->link_count > LINKS_MAX)
        return -ELOOP;
    if (fstatfs(traversal->directory, &file_system) != 0)
        return -errno;
    if (file_system.f_type == PROC_SUPER_MAGIC) {
        const char *path = get_descriptor_path(call->monitor, traversal->directory);
        if (!path || !path_within("/proc", path) || is_in_monitor_process(call->monitor, path))
            return -EACCES;
        if (get_process_in_path(path) > 0)
            return enter_directory(traversal,
                                   openat(traversal->directory, name, O_PATH | O_CLOEXEC));
        if (text_equal(name, "self"))
            *text = text_format("%d", get_process_id(call));
        else if (text_equal(name, "thread-self"))
            *text = text_format("%d/task/%d", get_process_id(call), get_task_id(call));
    } else if (fstatat(traversal->directory, name, &status, 0) != 0 && errno == EACCES) {
        /* The kernel applies fs.protected_symlinks only when it follows the link itself. */
        return -EACCES;
    }
    *text = *text ?: read_link_at(traversal->directory, name);
    return *text ? 0 : errno == EINVAL ? -EAGAIN : -errno;
}

/* Advances to the first link of `*path`, follows it, and leaves what remains to be resolved. */
static int step_over_link(struct traversal *traversal, const char **path)
{
    for (const char *rest = *path; *(rest += strspn(rest, "/"));) {
        const char *name = text_copy(rest, strcspn(rest, "/")), *text;
        rest += strlen(name);
        int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
        int error = enter_directory(traversal, openat(traversal->directory, name, flags));
        if (!error)
            continue;
        if (error != -ENOTDIR)
            return error;
        error = follow_link(traversal, name, &text);
        if (error)
            return error == -EAGAIN ? -ENOTDIR : error;
        *path = text_concat(text ?: ".", rest);
        return 0;
    }
    *path = "";
    return 0;
}

static int walk_directories(struct traversal *traversal, const char *path)
{
    static const struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                                        .resolve = RESOLVE_NO_SYMLINKS};
    for (int error = 0; *path;) {
        if (*path == '/' && traversal->call->monitor->has_changed_root) {
            error = enter_root(traversal);
            if (error)
                return error;
            path = text_concat(".", path);
        }
        error = enter_directory(
            traversal, (int)syscall(SYS_openat2, traversal->directory, path, &how, sizeof(how)));
        if (!error && *path == '/')
            traversal->known_path = path_clean(path);
        /* Single steps let enter_directory lift the denial for the task's own descriptors. */
        bool may_be_own_directory = error == -EACCES && traversal->call->has_task_credentials;
        /* The limit applies to the task's argument, not to what a link has expanded it to. */
        bool is_too_long = error == -ENAMETOOLONG && strlen(path) >= PATH_MAX;
        if (error != -ELOOP && !may_be_own_directory && !is_too_long)
            return error;
        error = (*path == '/' ? enter_root(traversal) : 0) ?: step_over_link(traversal, &path);
        if (error)
            return error;
    }
    return 0;
}

static int describe_object(struct call *call, int descriptor, struct target *target)
{
    const char *path = get_descriptor_path(call->monitor, descriptor);
    if (!path || fstatat(descriptor, "", &target->status, AT_EMPTY_PATH) != 0)
        return -errno;
    /* The last name of a deleted file still decides whether it is secret. */
    if (text_ends(path, DELETED_SUFFIX) && (!target->status.st_nlink || access(path, F_OK) != 0))
        path = text_copy(path, strlen(path) - strlen(DELETED_SUFFIX));
    target->directory = AT_FDCWD;
    target->name = text_format("/proc/self/fd/%d", descriptor);
    target->path = path;
    target->exists = target->is_object = true;
    return 0;
}

static int describe_entry(struct traversal *traversal, const char *name, struct target *target)
{
    const char *directory =
        traversal->known_path
            ?: get_descriptor_path(traversal->call->monitor, traversal->directory);
    if (!directory)
        return -errno;
    target->directory = traversal->directory;
    target->name = target->has_trailing_slash ? text_concat(name, "/") : name;
    target->path = path_join(directory, name);
    return 0;
}

static int walk_path(struct traversal *traversal, const char *path, enum lookup lookup,
                     struct target *target)
{
    for (int error;;) {
        const char *trimmed = path_without_last_slashes(path), *name = path_base(trimmed), *text;
        bool is_dot_entry = !*name || text_equal(name, ".") || text_equal(name, "..");
        target->has_trailing_slash |= strlen(trimmed) < strlen(path);
        if (lookup != LOOKUP_ENTRY && is_dot_entry)
            return walk_directories(traversal, trimmed)
                       ?: describe_object(traversal->call, traversal->directory, target);
        error = walk_directories(traversal, text_copy(trimmed, (size_t)(name - trimmed)));
        if (error)
            return error;
        if (is_dot_entry) {
            /* Like any other name, it requires search permission. */
            if (fstatat(traversal->directory, ".", &target->status, 0) != 0)
                return -errno;
            target->exists = target->is_dot_entry = true;
            return describe_entry(traversal, *name ? name : "/", target);
        }
        target->exists =
            fstatat(traversal->directory, name, &target->status, AT_SYMLINK_NOFOLLOW) == 0;
        target->has_long_name = !target->exists && errno == ENAMETOOLONG;
        if (lookup == LOOKUP_CREATE && target->has_trailing_slash &&
            (target->exists || errno == ENOENT || target->has_long_name))
            return -EISDIR;
        if (!target->exists && errno != ENOENT)
            return -errno;
        bool follows = lookup == LOOKUP_FOLLOW || lookup == LOOKUP_CREATE ||
                       (lookup == LOOKUP_NO_FOLLOW && target->has_trailing_slash);
        if (!target->exists || !S_ISLNK(target->status.st_mode) || !follows)
            return describe_entry(traversal, name, target);
        error = follow_link(traversal, name, &text);
        if (error && error != -EAGAIN)
            return error;
        if (!error && !text)
            return describe_object(traversal->call, traversal->directory, target);
        path = error ? name : text;
    }
}

int resolve_target(struct call *call, int base, const char *path, enum lookup lookup,
                   struct target *target)
{
    *target = (struct target){};
    if (!*path)
        return -ENOENT;
    struct traversal traversal = {call, .directory = AT_FDCWD};
    if (*path != '/') {
        traversal.directory = open_task_descriptor(call, base);
        if (traversal.directory < 0)
            return traversal.directory;
    }
    int error = walk_path(&traversal, path, lookup, target);
    allow_task_files(call, false);
    if (traversal.directory != AT_FDCWD)
        hold_descriptor(call, traversal.directory);
    if (!error && lookup != LOOKUP_ENTRY && target->exists && target->has_trailing_slash)
        return S_ISDIR(target->status.st_mode) ? pin_target(call, target) : -ENOTDIR;
    return error;
}

int resolve_descriptor(struct call *call, int descriptor, struct target *target)
{
    *target = (struct target){};
    int object = open_task_descriptor(call, descriptor);
    return object < 0 ? object : describe_object(call, hold_descriptor(call, object), target);
}

int resolve_argument(struct call *call, int base, uint64_t address, enum lookup lookup,
                     bool allows_empty, struct target *target)
{
    const char *path;
    int error = read_task_string(call, address, &path);
    if (error)
        return error;
    return allows_empty && !*path ? resolve_descriptor(call, base, target)
                                  : resolve_target(call, base, path, lookup, target);
}

ino_t get_socket_inode(struct call *call, int descriptor)
{
    struct target target;
    bool is_socket = descriptor >= 0 && !resolve_descriptor(call, descriptor, &target) &&
                     S_ISSOCK(target.status.st_mode);
    return is_socket ? target.status.st_ino : 0;
}

int pin_target(struct call *call, struct target *target)
{
    if (target->is_object)
        return 0;
    /* A trailing slash would make the kernel follow a link in spite of O_NOFOLLOW. */
    const char *name = path_without_last_slashes(target->name);
    int object =
        hold_descriptor(call, openat(target->directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (object < 0 || fstat(object, &target->status) != 0)
        return -errno;
    target->directory = AT_FDCWD;
    target->name = text_format("/proc/self/fd/%d", object);
    target->is_object = true;
    return 0;
}

bool is_anonymous(const struct target *target)
{
    return target->path[0] != '/' ||
           (target->is_object && !target->status.st_nlink && text_starts(target->path, "/memfd:"));
}
