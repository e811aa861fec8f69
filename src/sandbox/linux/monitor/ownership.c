#include "sandbox/linux/monitor/ownership.h"

#include "base/directory.h"
#include "base/path.h"
#include "sandbox/linux/monitor/peers.h"

#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Terminal numbers are reused at once, so each is identified by a descriptor of its inode. */
struct terminal {
    struct terminal *next;
    int slave;
};

static int compare_keys(const void *first, const void *second)
{
    return strcmp(first, second);
}

void record_owned_key(struct monitor *monitor, const char *key)
{
    if (!is_owned_key(monitor, key) &&
        !tsearch(copy_lasting(key), &monitor->owned_objects, compare_keys))
        fail_out_of_memory();
}

bool is_owned_key(const struct monitor *monitor, const char *key)
{
    return tfind(key, &monitor->owned_objects, compare_keys) != nullptr;
}

/* The birth time tells a file from a later one that reuses its inode number. */
static const char *get_file_key(int directory, const char *name, int flags)
{
    struct statx status = {};
    if (statx(directory, name, flags | AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status) != 0)
        return nullptr;
    return text_format("file %u:%u %llu %lld.%u", status.stx_dev_major, status.stx_dev_minor,
                       status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

void record_owned_file(struct monitor *monitor, int directory, const char *name)
{
    const char *key = get_file_key(directory, name, AT_SYMLINK_NOFOLLOW);
    if (key)
        record_owned_key(monitor, key);
}

bool is_owned_file(const struct monitor *monitor, int directory, const char *name)
{
    const char *key = get_file_key(directory, name, AT_SYMLINK_NOFOLLOW);
    return key && is_owned_key(monitor, key);
}

static const char *get_target_key(const struct target *target)
{
    return get_file_key(target->directory, path_without_last_slashes(target->name),
                        target->is_object ? 0 : AT_SYMLINK_NOFOLLOW);
}

bool is_owned_target(const struct monitor *monitor, const struct target *target)
{
    if (!target->exists || !monitor->owned_objects)
        return false;
    const char *key = get_target_key(target);
    return key && is_owned_key(monitor, key);
}

void publish_socket_file(const struct monitor *monitor, int directory, const char *name)
{
    const char *key = get_file_key(directory, name, AT_SYMLINK_NOFOLLOW);
    if (key)
        publish_key(monitor, key);
}

bool is_peer_socket_file(const struct monitor *monitor, const struct target *target)
{
    const char *key = get_target_key(target);
    return key && is_peer_key(monitor, key);
}

static void forget_terminals(struct monitor *monitor, bool keeps_open_ones)
{
    for (struct terminal **link = &monitor->terminals, *terminal; (terminal = *link);) {
        struct stat status;
        if (keeps_open_ones && fstat(terminal->slave, &status) == 0 && status.st_nlink) {
            link = &terminal->next;
        } else {
            *link = terminal->next;
            close(terminal->slave);
            free(terminal);
        }
    }
}

void record_owned_terminal(struct monitor *monitor, int master)
{
    forget_terminals(monitor, true);
    int slave = ioctl(master, TIOCGPTPEER, O_PATH | O_CLOEXEC);
    if (slave < 0)
        return;
    struct terminal *terminal = allocate_lasting(sizeof(*terminal));
    *terminal = (struct terminal){monitor->terminals, slave};
    monitor->terminals = terminal;
}

bool is_owned_terminal(const struct monitor *monitor, const struct stat *status)
{
    for (const struct terminal *terminal = monitor->terminals; terminal;
         terminal = terminal->next) {
        struct stat own;
        if (fstat(terminal->slave, &own) == 0 && own.st_nlink && own.st_dev == status->st_dev &&
            own.st_ino == status->st_ino)
            return true;
    }
    return false;
}

struct deleted_content {
    off_t size;
    bool has_program;
};

static void delete_tree(const char *path, struct deleted_content *content)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return;
    if (!S_ISDIR(status.st_mode)) {
        content->size += status.st_size;
        content->has_program |= S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR);
        unlink(path);
        return;
    }
    /* Go, for one, makes the directories of its caches read-only. */
    chmod(path, S_IRWXU);
    struct directory_entries entries = {};
    list_directory(path, &entries);
    LIST_EACH (entry, &entries)
        delete_tree(path_join(path, entry->name), content);
    rmdir(path);
}

/* An installer may have put a browser or a whole environment there, which later commands miss. */
static void discard_private_entry(struct monitor *monitor, const char *path)
{
    constexpr off_t SUBSTANTIAL_SIZE_MIN = 1 << 20;
    struct deleted_content content = {};
    delete_tree(path, &content);
    if (content.size && !text_starts(path, "/dev/"))
        record_discarded_directory(monitor, path,
                                   content.has_program || content.size >= SUBSTANTIAL_SIZE_MIN);
}

void release_owned_objects(struct monitor *monitor)
{
    LIST_EACH (area, &monitor->plan->entries) {
        struct directory_entries entries = {};
        if (area->access == ACCESS_PRIVATE && monitor->has_private_entries)
            list_directory(area->path, &entries);
        LIST_EACH (entry, &entries)
            if (is_owned_file(monitor, AT_FDCWD, path_join(area->path, entry->name)))
                discard_private_entry(monitor, path_join(area->path, entry->name));
    }
    forget_terminals(monitor, false);
    tdestroy(monitor->owned_objects, free);
    monitor->owned_objects = nullptr;
}
