#include "paths/tree_cache.h"

#include "base/buffer.h"
#include "base/path.h"
#include "paths/secret_files.h"
#include "paths/stat_cache.h"
#include "secrets/file_names.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Estimates in microseconds, which decide whether saving is worthwhile. */
constexpr size_t DIRECTORY_COST = 8;
constexpr size_t ENTRIES_PER_MICROSECOND = 2;
constexpr size_t CONTENT_COST = 20;

/* A directory's value is a sequence of: one byte of these flags, a name, NUL. */
enum entry_flag : uint8_t {
    FLAG_DIRECTORY = 1,
    FLAG_LINK = 2,
    FLAG_MAY_BE_SECRET = 4,
    FLAG_PACKAGE = 8,
};

struct tree_cache {
    const struct path_policy *policy;
    struct stat_cache *values;
    struct tracked_files tracked;
    struct buffer listing; /* reused for each directory */
};

struct tree_cache *open_tree_cache(const struct path_policy *policy)
{
    /* Another release may have another list of names. */
    struct buffer identity = {};
    buffer_add(&identity, GATEDSH_VERSION "\n");
    buffer_add(&identity, policy->workspace ?: "");
    LIST_EACH (glob, &policy->secret) {
        buffer_add_char(&identity, '\n');
        buffer_add(&identity, *glob);
    }
    struct tree_cache *cache = NEW(struct tree_cache);
    cache->policy = policy;
    cache->values = open_stat_cache(policy->state, buffer_text(&identity));
    return cache;
}

void save_tree_cache(struct tree_cache *cache)
{
    save_stat_cache(cache->values);
}

static unsigned compute_flags(const struct path_policy *policy, const char *directory,
                              const struct directory_entry *entry)
{
    unsigned type = entry->type;
    struct arena_mark mark = arena_mark();
    bool needs_path = type == DT_UNKNOWN || type == DT_DIR || policy->secret.count;
    const char *path = needs_path ? path_join(directory, entry->name) : NULL;
    struct stat status;
    if (type == DT_UNKNOWN && lstat(path, &status) == 0)
        type = IFTODT(status.st_mode);
    unsigned flags = type == DT_DIR ? FLAG_DIRECTORY : type == DT_LNK ? FLAG_LINK : 0;
    if (type == DT_DIR && is_package_directory(path))
        flags |= FLAG_PACKAGE;
    if ((type != DT_DIR && classify_file_name(entry->name)) || matches_secret_globs(policy, path))
        flags |= FLAG_MAY_BE_SECRET;
    arena_release(mark);
    return flags;
}

/* Fills cache->listing. Returns the number of all entries, or -1 with the cause in errno. */
static ssize_t read_directory(struct tree_cache *cache, const char *directory, bool keeps_all)
{
    alignas(struct dirent64) char chunk[16384];
    struct directory_reader reader = {.descriptor = open_directory(AT_FDCWD, directory),
                                      .buffer = chunk,
                                      .buffer_size = sizeof(chunk)};
    if (reader.descriptor < 0)
        return -1;
    ssize_t entry_count = 0;
    cache->listing.length = 0;
    for (struct directory_entry entry; read_directory_entry(&reader, &entry); entry_count++) {
        unsigned flags = compute_flags(cache->policy, directory, &entry);
        if (!keeps_all && !flags && !char_in(entry.name[0], ".-") &&
            !strpbrk(entry.name, ODD_IN_NAMES))
            continue;
        buffer_add_char(&cache->listing, (char)flags);
        buffer_add_bytes(&cache->listing, entry.name, strlen(entry.name) + 1);
    }
    close(reader.descriptor);
    errno = reader.error;
    return reader.error ? -1 : entry_count;
}

bool list_all_entries(struct tree_cache *cache, const char *directory,
                      struct notable_entries *entries)
{
    if (read_directory(cache, directory, true) < 0)
        return false;
    size_t size = cache->listing.length;
    const char *bytes = arena_resize(cache->listing.data, size, size + 1);
    *entries = (struct notable_entries){bytes, bytes + size};
    return true;
}

static bool store_directory(struct tree_cache *cache, const char *directory,
                            const struct stat *status)
{
    ssize_t entry_count = read_directory(cache, directory, false);
    if (entry_count < 0)
        return false;
    store_value(cache->values, directory, status,
                (struct cached_value){cache->listing.data ?: "", cache->listing.length},
                DIRECTORY_COST + (size_t)entry_count / ENTRIES_PER_MICROSECOND);
    return true;
}

bool list_notable_entries(struct tree_cache *cache, const char *directory,
                          struct notable_entries *entries)
{
    struct cached_value value = get_validated_value(cache->values, directory);
    if (!value.bytes) {
        struct stat status;
        if (stat(directory, &status) != 0)
            return false;
        if (!S_ISDIR(status.st_mode)) {
            errno = ENOTDIR;
            return false;
        }
        value = validate_value(cache->values, directory, &status);
        if (!value.bytes && !store_directory(cache, directory, &status))
            return false;
    }
    if (!value.bytes)
        value = get_validated_value(cache->values, directory);
    *entries = (struct notable_entries){value.bytes, value.bytes + value.size};
    return true;
}

bool take_notable_entry(struct notable_entries *entries, struct notable_entry *entry)
{
    size_t size = (size_t)(entries->end - entries->next);
    const char *name_end = size > 1 ? memchr(entries->next + 1, '\0', size - 1) : NULL;
    if (!name_end)
        return false;
    unsigned flags = (unsigned char)entries->next[0];
    *entry = (struct notable_entry){entries->next + 1, flags & FLAG_DIRECTORY, flags & FLAG_LINK,
                                    flags & FLAG_MAY_BE_SECRET, flags & FLAG_PACKAGE};
    entries->next = name_end + 1;
    return true;
}

/* A file's value is one byte, an enum secrecy. */
bool is_secret_path_cached(struct tree_cache *cache, const char *path)
{
    if (matches_secret_globs(cache->policy, path))
        return true;
    enum secret_file_kind kind = classify_file_name(path_base(path));
    /* A manifest in vendor/ decides for files whose own status does not change with it. */
    if (kind <= SECRET_FILE_ALWAYS || strstr(path, "/vendor/"))
        return kind && get_builtin_secrecy(cache->policy, path, &cache->tracked);
    struct cached_value value = get_validated_value(cache->values, path);
    struct stat status;
    if (!value.bytes) {
        if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
            return false;
        value = validate_value(cache->values, path, &status);
    }
    if (value.bytes)
        return value.size != 1 || value.bytes[0] != SECRECY_NONE;
    enum secrecy secrecy = get_builtin_secrecy(cache->policy, path, &cache->tracked);
    if (secrecy != SECRECY_UNTIL_TRACKED)
        store_value(cache->values, path, &status, (struct cached_value){(const char *)&secrecy, 1},
                    CONTENT_COST);
    return secrecy;
}
