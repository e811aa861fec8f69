#include "approve/store.h"

#include "base/clock.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sha2.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STORE_VERSION = 1, FILES_MAX = 100, BYTES_MAX = 32 << 20 };

/* A file's modification time is set to when it expires, so a sweep needs to open none. */
struct stored {
    const char *path;
    int64_t expires_ms;
    off_t size;
};

struct folder {
    LIST_OF(struct stored);
};

int store_lock(const char *folder)
{
    if (!file_make_directories(folder, 0700))
        return -1;
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0 || TEMP_FAILURE_RETRY(flock(descriptor, LOCK_EX)) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

json_t *store_load(const char *path)
{
    struct buffer text = {0};
    if (!file_read(path, BYTES_MAX, &text))
        return NULL;
    json_t *content = parse_json(text.data, text.length, NULL);
    bool valid = get_integer_member(content, "version") == STORE_VERSION &&
                 get_integer_member(content, "expires") > clock_ms(CLOCK_REALTIME);
    return valid ? content : NULL;
}

static int64_t get_expiry_ms(const struct stat *status)
{
    return (int64_t)status->st_mtim.tv_sec * 1000 + status->st_mtim.tv_nsec / 1000000;
}

bool is_stored_file_live(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && get_expiry_ms(&status) > clock_ms(CLOCK_REALTIME);
}

static int by_expiry(const void *first, const void *second)
{
    const struct stored *a = first, *b = second;
    return (a->expires_ms > b->expires_ms) - (a->expires_ms < b->expires_ms);
}

static struct folder read_folder(const char *path)
{
    struct folder folder = {0};
    struct directory_entries entries = {0};
    list_directory(path, &entries);
    LIST_EACH (entry, &entries) {
        const char *file = path_join(path, entry->name);
        struct stat status;
        if (stat(file, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        LIST_ADD(&folder, {file, get_expiry_ms(&status), status.st_size});
    }
    if (folder.count)
        qsort(folder.items, folder.count, sizeof(*folder.items), by_expiry);
    return folder;
}

struct strings store_list(const char *folder)
{
    struct strings paths = {0};
    struct folder files = read_folder(folder);
    LIST_EACH (file, &files)
        LIST_ADD(&paths, file->path);
    return paths;
}

/* Makes room for `path`. What a killed writer left behind looks expired, and goes too. */
static void sweep(const char *path, size_t size)
{
    struct folder folder = read_folder(path_parent(path));
    int64_t now = clock_ms(CLOCK_REALTIME);
    for (size_t i = folder.count, count = 1; i-- > 0;) {
        const struct stored *file = &folder.items[i];
        if (text_equal(file->path, path))
            continue;
        size += (size_t)file->size;
        if (file->expires_ms <= now || ++count > FILES_MAX || size > BYTES_MAX)
            unlink(file->path);
    }
}

bool store_save(const char *path, json_t *content, long lifetime_ms)
{
    int64_t expires_ms = clock_ms(CLOCK_REALTIME) + lifetime_ms;
    json_object_set_new(content, "version", json_integer(STORE_VERSION));
    json_object_set_new(content, "expires", json_integer(expires_ms));
    const char *line = format_json_line(content);
    sweep(path, strlen(line));
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, clock_span(expires_ms)};
    return file_replace(path, line, strlen(line), 0600) && utimensat(AT_FDCWD, path, times, 0) == 0;
}

const char *store_digest(const char *bytes, size_t length)
{
    return SHA256Data((const uint8_t *)bytes, length, arena_alloc(SHA256_DIGEST_STRING_LENGTH));
}
