#include "base/path.h"

#include "base/buffer.h"
#include "base/file_cache.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINKS_MAX = 40 };

const char *path_join(const char *directory, const char *name)
{
    if (name[0] == '/')
        return name;
    size_t directory_length = text_equal(directory, "/") ? 0 : strlen(directory);
    size_t name_length = strlen(name);
    char *joined = arena_alloc(directory_length + name_length + 2);
    char *end = mempcpy(joined, directory, directory_length);
    *end = '/';
    memcpy(end + 1, name, name_length + 1);
    return joined;
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : text_copy(path, (size_t)(slash - path));
}

const char *path_without_last_slashes(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return text_copy(path, length);
}

const char *path_below(const char *directory, const char *path)
{
    size_t length = directory[1] ? strlen(directory) : 0;
    if (strncmp(directory, path, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path[length] ? path + length + 1 : path + length;
}

bool path_within_any(const struct strings *directories, const char *path)
{
    LIST_EACH (directory, directories)
        if (path_within(*directory, path))
            return true;
    return false;
}

static void drop_last_name(struct buffer *path)
{
    while (path->length && path->data[--path->length] != '/')
        continue;
    buffer_text(path);
}

/* Applies the first name of `*rest` to `path`. True if that added a name. */
static bool step(struct buffer *path, const char **rest)
{
    const char *name = *rest + strspn(*rest, "/");
    size_t length = strcspn(name, "/");
    *rest = name + length;
    if (length == 2 && name[0] == '.' && name[1] == '.') {
        drop_last_name(path);
        return false;
    }
    if (length == 0 || (length == 1 && name[0] == '.'))
        return false;
    buffer_add_char(path, '/');
    buffer_add_bytes(path, name, length);
    return true;
}

const char *path_clean_from(const char *directory, const char *path)
{
    const char *start = path[0] != '/' && directory[1] ? directory : "";
    size_t room = strlen(start) + strlen(path) + sizeof("/");
    struct buffer clean = {.data = arena_alloc(room), .capacity = room};
    buffer_add(&clean, start);
    while (*path)
        step(&clean, &path);
    return clean.length ? clean.data : "/";
}

const char *path_clean(const char *path)
{
    return path_clean_from("/", path);
}

/* These names lead somewhere else for each process, so the judge's own view proves nothing. */
static bool is_per_process(const char *path)
{
    return (path[1] == 'd' || path[1] == 'p') &&
           text_among(path, "/dev/stdin /dev/stdout /dev/stderr /dev/fd /dev/fd/* /proc/self "
                            "/proc/thread-self /proc/*/*");
}

/* The target of a link; "" for any other name; NULL if it cannot be known. */
static const char *link_target(const char *path, const char *rest, bool *is_missing)
{
    if (is_per_process(path)) {
        if (text_glob("/proc/*/root", path))
            return "/";
        bool jumps = text_among(path, "/proc/*/cwd /proc/*/exe /proc/*/fd/* /proc/*/map_files/*");
        bool is_descriptor = text_among(path, "/dev/std* /dev/fd/*");
        return jumps || (is_descriptor && *rest) || strstr(rest, "..") ? NULL : "";
    }
    if (*is_missing)
        return "";
    char target[PATH_MAX];
    const struct file_cache_entry *cached = get_cached_file(path);
    ssize_t length = cached && !S_ISLNK(cached->mode) ? -1 : readlink(path, target, sizeof(target));
    /* Nothing below a missing name needs a look, unless `..` leads back out. */
    *is_missing = length < 0 && errno == ENOENT && !strstr(rest, "..");
    return length > 0 ? text_copy(target, (size_t)length) : "";
}

const char *path_resolve(const char *directory, const char *path, enum path_ending ending,
                         struct strings *visited)
{
    struct buffer resolved = {0};
    if (path[0] != '/' && directory[1])
        buffer_add(&resolved, directory);
    if (strlen(path) >= PATH_MAX)
        return NULL;
    bool is_missing = false;
    for (int links = 0; *path;) {
        if (!step(&resolved, &path))
            continue;
        if (visited)
            LIST_ADD(visited, text_copy(resolved.data, resolved.length));
        if (!*path && ending == PATH_KEEP_LAST_LINK)
            break;
        const char *target = link_target(resolved.data, path, &is_missing);
        if (!target || (*target && ++links > LINKS_MAX))
            return NULL;
        if (!*target)
            continue;
        drop_last_name(&resolved);
        if (target[0] == '/')
            resolved.length = 0;
        path = text_concat(target, path);
    }
    return resolved.length ? buffer_text(&resolved) : "/";
}
