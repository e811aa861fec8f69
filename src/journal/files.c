#include "journal/files.h"

#include "base/directory.h"
#include "base/file.h"
#include "base/path.h"

#include <errno.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

constexpr size_t CHUNK_SIZE = 64 << 10;
constexpr uint64_t HASH_MULTIPLIER = 0x9e3779b97f4a7c15;

static int64_t to_nanoseconds(struct statx_timestamp time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1'000'000'000 + time.tv_nsec);
}

struct file_status get_file_status(struct file_location location)
{
    struct statx status;
    int flags = AT_EMPTY_PATH | (location.is_magic_link ? 0 : AT_SYMLINK_NOFOLLOW);
    if (statx(location.directory, location.name, flags, STATX_BASIC_STATS | STATX_BTIME, &status))
        return (struct file_status){};
    return (struct file_status){
        .device = (uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor,
        .inode = status.stx_ino,
        .size = status.stx_size,
        .birth_ns = status.stx_mask & STATX_BTIME ? to_nanoseconds(status.stx_btime) : 0,
        .mtime_ns = to_nanoseconds(status.stx_mtime),
        .ctime_ns = to_nanoseconds(status.stx_ctime),
        .mode = status.stx_mode,
        .link_count = status.stx_nlink,
        .owner = status.stx_uid,
        .group = status.stx_gid,
    };
}

void close_quietly(int descriptor)
{
    int error = errno;
    if (descriptor >= 0)
        close(descriptor);
    errno = error;
}

static int open_location(struct file_location location, int flags)
{
    return openat(location.directory, location.name,
                  flags | O_CLOEXEC | (location.is_magic_link ? 0 : O_NOFOLLOW));
}

int open_for_reading(struct file_location location)
{
    constexpr int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int descriptor = open_location(location, flags);
    if (descriptor >= 0 || errno != EACCES)
        return descriptor;
    int handle = open_location(location, O_PATH);
    const char *link = text_format("/proc/self/fd/%d", handle);
    struct stat status;
    if (handle >= 0 && fstat(handle, &status) == 0 && S_ISREG(status.st_mode) &&
        !(status.st_mode & S_IRUSR) && chmod(link, status.st_mode | S_IRUSR) == 0) {
        descriptor = open(link, flags);
        chmod(link, status.st_mode);
    }
    close_quietly(handle);
    errno = EACCES;
    return descriptor;
}

static bool copy_range(int source, int destination, off_t offset, off_t end)
{
    while (offset < end) {
        off_t source_offset = offset, destination_offset = offset;
        size_t size = (size_t)(end - offset);
        ssize_t count =
            copy_file_range(source, &source_offset, destination, &destination_offset, size, 0);
        /* It fails between file systems. Any other error recurs here. */
        if (count < 0) {
            char chunk[CHUNK_SIZE];
            count = pread(source, chunk, size < CHUNK_SIZE ? size : CHUNK_SIZE, offset);
            if (count > 0)
                count = pwrite(destination, chunk, (size_t)count, offset);
        }
        if (count <= 0)
            return count == 0;
        offset += count;
    }
    return true;
}

bool copy_file_content(int source, int destination, uint64_t size)
{
    off_t end = (off_t)size;
    if (size > CHUNK_SIZE && ioctl(destination, FICLONE, source) == 0)
        end = 0;
    for (off_t offset = 0; offset < end;) {
        off_t data = size > CHUNK_SIZE ? lseek(source, offset, SEEK_DATA) : offset;
        if (data < 0 && errno == ENXIO)
            break;
        off_t hole = size > CHUNK_SIZE && data >= 0 ? lseek(source, data, SEEK_HOLE) : end;
        hole = hole <= offset || hole > end ? end : hole;
        if (!copy_range(source, destination, data < 0 ? offset : data, hole))
            return false;
        offset = hole;
    }
    return size <= CHUNK_SIZE || ftruncate(destination, (off_t)size) == 0;
}

const char *read_symlink(struct file_location location)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(location.directory, location.name, target, sizeof(target));
    return length < 0 ? nullptr : text_copy(target, (size_t)length);
}

/* Each step is a bijection of the state, so a change within one word always changes the hash. */
static uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t size)
{
    for (size_t offset = 0; offset < size; offset += sizeof(hash)) {
        uint64_t word = 0;
        if (size - offset >= sizeof(word))
            memcpy(&word, bytes + offset, sizeof(word));
        else
            memcpy(&word, bytes + offset, size - offset);
        hash = (hash ^ word) * HASH_MULTIPLIER;
        hash ^= hash >> 29;
    }
    return hash;
}

uint64_t hash_file(struct file_location location, const struct file_status *status)
{
    uint64_t hash = hash_bytes(HASH_MULTIPLIER, (const char *)&status->size, sizeof(status->size));
    if (S_ISLNK(status->mode)) {
        const char *target = read_symlink(location);
        return target ? hash_bytes(hash, target, strlen(target)) : 0;
    }
    if (!S_ISREG(status->mode) || status->size > HASHED_SIZE_MAX)
        return 0;
    int descriptor = status->size ? open_for_reading(location) : -1;
    char chunk[CHUNK_SIZE];
    for (uint64_t offset = 0; hash && offset < status->size; offset += CHUNK_SIZE) {
        ssize_t count = read(descriptor, chunk, sizeof(chunk));
        hash = count < 0 ? 0 : hash_bytes(hash, chunk, (size_t)count);
    }
    close_quietly(descriptor);
    return hash;
}

/* The calls that take a directory descriptor need Linux 6.13. */
static const char *get_attribute_path(struct file_location location)
{
    return location.directory == AT_FDCWD
               ? location.name
               : text_format("/proc/self/fd/%d/%s", location.directory, location.name);
}

/* The other attributes grant privileges or belong to a security module. */
static struct strings list_attribute_names(const char *path, bool follows)
{
    char list[XATTR_LIST_MAX];
    ssize_t size = (follows ? listxattr : llistxattr)(path, list, sizeof(list));
    struct strings names = {};
    for (const char *name = list; size > 0 && name < list + size; name += strlen(name) + 1)
        if (text_among(name, "user.* system.posix_acl_*"))
            LIST_ADD(&names, text_copy(name, strlen(name)));
    strings_sort(&names);
    return names;
}

struct bytes read_attributes(struct file_location location)
{
    const char *path = get_attribute_path(location);
    struct strings names = list_attribute_names(path, location.is_magic_link);
    struct buffer attributes = {};
    LIST_EACH (name, &names) {
        char value[XATTR_SIZE_MAX];
        ssize_t size =
            (location.is_magic_link ? getxattr : lgetxattr)(path, *name, value, sizeof(value));
        if (size < 0)
            continue;
        buffer_add_bytes(&attributes, *name, strlen(*name) + 1);
        buffer_add_bytes(&attributes, (const char *)&(uint32_t){(uint32_t)size}, sizeof(uint32_t));
        buffer_add_bytes(&attributes, value, (size_t)size);
    }
    return (struct bytes){attributes.data, attributes.length};
}

bool replace_attributes(struct file_location location, struct bytes attributes)
{
    const char *path = get_attribute_path(location);
    struct strings names = list_attribute_names(path, false);
    bool succeeded = true;
    LIST_EACH (name, &names)
        succeeded &= lremovexattr(path, *name) == 0;
    for (size_t offset = 0; offset < attributes.size;) {
        const char *name = attributes.data + offset;
        uint32_t size = 0;
        offset += strnlen(name, attributes.size - offset) + 1 + sizeof(size);
        if (offset <= attributes.size)
            memcpy(&size, attributes.data + offset - sizeof(size), sizeof(size));
        if (offset + size <= attributes.size)
            succeeded &= lsetxattr(path, name, attributes.data + offset, size, 0) == 0;
        offset += size;
    }
    return succeeded;
}

static bool read_names(int descriptor, struct strings *names)
{
    alignas(struct dirent64) char buffer[8192];
    struct directory_reader reader = {descriptor, buffer, .buffer_size = sizeof(buffer)};
    for (struct directory_entry entry; read_directory_entry(&reader, &entry);)
        LIST_ADD(names, text_copy(entry.name, strlen(entry.name)));
    errno = reader.error;
    return !reader.error;
}

bool list_file_names(struct file_location location, struct strings *names)
{
    int descriptor = open_location(location, O_RDONLY | O_DIRECTORY);
    bool succeeded = descriptor >= 0 && read_names(descriptor, names);
    close_quietly(descriptor);
    return succeeded;
}

bool walk_tree(struct file_location location, const char *path, tree_visitor *visit, void *context)
{
    int descriptor = open_location(location, O_RDONLY | O_DIRECTORY);
    struct strings names = {};
    bool is_complete = descriptor >= 0 && read_names(descriptor, &names);
    LIST_EACH (name, &names) {
        struct file_location child = {descriptor, .name = *name};
        struct file_status status = get_file_status(child);
        const char *child_path = path_join(path, *name);
        if (!status.mode)
            is_complete &= errno == ENOENT;
        else if (visit(context, child, child_path, &status) && S_ISDIR(status.mode))
            is_complete &= walk_tree(child, child_path, visit, context);
    }
    close_quietly(descriptor);
    return is_complete;
}

const char *shorten_path(const char *workspace, const char *path)
{
    const char *relative_path = path_below(workspace, path);
    return !relative_path ? path : *relative_path ? relative_path : ".";
}
