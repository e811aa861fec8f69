#include "base/directory.h"

#include "base/file_cache.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int open_directory(int parent, const char *path)
{
    const struct file_cache_entry *cached = get_cached_file(path);
    if (cached && cached->error)
        return -1;
    return openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool fill_buffer(struct directory_reader *reader)
{
    ssize_t length = getdents64(reader->descriptor, reader->buffer, reader->buffer_size);
    /* ENOENT means that the directory was removed while it was open, so it has no entries. */
    if (length < 0 && errno != ENOENT)
        reader->error = errno;
    reader->offset = 0;
    reader->length = length < 0 ? 0 : (size_t)length;
    return length > 0;
}

static bool is_dot_entry(const char *name)
{
    return name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2]));
}

bool read_directory_entry(struct directory_reader *reader, struct directory_entry *entry)
{
    while (reader->offset < reader->length || fill_buffer(reader)) {
        const char *bytes = (const char *)reader->buffer + reader->offset;
        const struct dirent64 *record = (const struct dirent64 *)bytes;
        reader->offset += record->d_reclen;
        *entry =
            (struct directory_entry){bytes + offsetof(struct dirent64, d_name), record->d_type};
        if (reader->includes_dot_entries || !is_dot_entry(entry->name))
            return true;
    }
    return false;
}

void rewind_directory(struct directory_reader *reader)
{
    reader->error = lseek(reader->descriptor, 0, SEEK_SET) < 0 ? errno : 0;
    reader->offset = reader->length = 0;
}

bool list_directory(const char *path, struct directory_entries *entries)
{
    alignas(struct dirent64) char buffer[4096];
    struct directory_reader reader = {open_directory(AT_FDCWD, path), buffer,
                                      .buffer_size = sizeof(buffer)};
    if (reader.descriptor < 0)
        return false;
    for (struct directory_entry entry; read_directory_entry(&reader, &entry);)
        LIST_ADD(entries, {text_copy(entry.name, strlen(entry.name)), entry.type});
    close(reader.descriptor);
    if (reader.error)
        errno = reader.error;
    return !reader.error;
}

struct directory_listing read_directory_listing(const char *directory)
{
    struct directory_listing listing = {.directory = directory};
    listing.is_complete = list_directory(directory, &listing.entries);
    return listing;
}

/* The file system may ignore letter case. */
bool is_absent_from_listing(const struct directory_listing *listing, const char *path)
{
    const char *rest = listing->is_complete ? path_below(listing->directory, path) : NULL;
    if (!rest || !*rest)
        return false;
    size_t length = strcspn(rest, "/");
    LIST_EACH (entry, &listing->entries)
        if (strncasecmp(entry->name, rest, length) == 0 && !entry->name[length])
            return false;
    return true;
}
