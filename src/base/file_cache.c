#include "base/file_cache.h"

#include "base/hash.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The table is direct-mapped and on the heap, since the arena is released after each command. */
constexpr size_t ENTRY_COUNT = 4096;
constexpr size_t MAX_TEXT_LENGTH = 16 << 10;

struct file_cache_entry *file_cache_entries;

static void *require_memory(void *pointer)
{
    if (!pointer)
        fail_out_of_memory();
    return pointer;
}

void enable_file_cache(void)
{
    file_cache_entries = require_memory(calloc(ENTRY_COUNT, sizeof(*file_cache_entries)));
}

static void clear_entry(struct file_cache_entry *entry)
{
    free(entry->path);
    free(entry->text);
    *entry = (struct file_cache_entry){};
}

void clear_file_cache(void)
{
    for (size_t i = 0; file_cache_entries && i < ENTRY_COUNT; i++)
        if (file_cache_entries[i].path)
            clear_entry(&file_cache_entries[i]);
}

struct file_cache_entry *look_up_file_cache(const char *path)
{
    struct file_cache_entry *entry = &file_cache_entries[hash_text(path) % ENTRY_COUNT];
    if (!entry->path || !text_equal(entry->path, path)) {
        clear_entry(entry);
        struct stat status;
        entry->error = lstat(path, &status) == 0 ? 0 : errno;
        entry->mode = entry->error ? 0 : status.st_mode;
        entry->path = require_memory(strdup(path));
    }
    errno = entry->error;
    return entry;
}

void store_cached_text(const char *path, const char *text)
{
    if (!get_cached_file(path) || strlen(text) > MAX_TEXT_LENGTH)
        return;
    struct file_cache_entry *entry = look_up_file_cache(path);
    free(entry->text);
    entry->text = require_memory(strdup(text));
}
