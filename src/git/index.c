/* Reads the index as a stream, so that a large one costs no memory. See gitformat-index(5). */

#include "base/file.h"
#include "base/path.h"
#include "git/ewah.h"
#include "git/files.h"

#include <sha1.h>
#include <sha2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SHA1_SIZE = 20,
    SHA256_SIZE = 32,
    HEADER_SIZE = 12,
    STAT_SIZE = 40, /* of the fields before an entry's hash */
    MODE_OFFSET = 24,
    MODE_GITLINK = 0160000,
    FLAG_EXTENDED = 0x4000,
    FLAG_NAME_LENGTH = 0xfff,
    EXTENSION_HEADER_SIZE = 8,
    END_OF_ENTRIES_SIZE = EXTENSION_HEADER_SIZE + 4 + SHA1_SIZE,
    COMPARED_SIZE_MAX = 1 << 20,
    INDEX_SIZE_MAX = 128 << 20, /* for all files read, and for one's names once expanded */
};

/* Which entries to list. */
struct selection {
    bool links_only;
    const char *hash_of; /* if set: not names, but the hashes of this one, in hex */
};

struct object {
    uint32_t mode;
    unsigned char hash[SHA256_SIZE];
};

/* What a split index changes in its shared index. */
struct split {
    struct {
        LIST_OF(struct object);
    } replacements;      /* the entries without a name */
    unsigned char *link; /* the extension: the shared index's hash, then two bitmaps; or NULL */
    size_t link_size;
};

struct index {
    const struct git_repository *repository;
    FILE *file;
    size_t size, position, hash_size;
    uint32_t version;
    struct object object;
    struct split *split;
    bool is_shared;
    size_t name_length;
    char name[PATH_MAX];
};

static bool take(struct index *index, void *bytes, size_t count)
{
    index->position += count;
    return fread_unlocked(bytes, 1, count, index->file) == count;
}

/* Nothing is read after the last extension, so the usual index needs no seek. */
static bool seek(struct index *index, size_t position)
{
    index->position = position;
    return position == index->size - index->hash_size ||
           fseeko(index->file, (off_t)position, SEEK_SET) == 0;
}

/* In version 4, a name begins with how much to drop from the end of the one before. */
static bool drop_suffix(struct index *index)
{
    size_t count = 0;
    for (unsigned char byte; count <= index->name_length && take(index, &byte, 1); count++) {
        count = count << 7 | (byte & 0x7f);
        if (byte & 0x80)
            continue;
        if (count > index->name_length)
            break;
        index->name_length -= count;
        return true;
    }
    return false;
}

/* git trusts the stated length over the NUL, so the two must agree. */
static bool read_name(struct index *index, size_t length)
{
    size_t kept = index->name_length;
    if (length < kept || length == FLAG_NAME_LENGTH ||
        !take(index, index->name + kept, length - kept + 1))
        return false;
    index->name_length = length;
    return strnlen(index->name, length + 1) == length;
}

static bool read_entry(struct index *index)
{
    unsigned char fields[STAT_SIZE + SHA256_SIZE + 2] = {0}, ignored[8];
    size_t start = index->position, flags_at = STAT_SIZE + index->hash_size;
    if (!take(index, fields, flags_at + 2))
        return false;
    index->object.mode = big_endian(fields + MODE_OFFSET) & S_IFMT;
    memcpy(index->object.hash, fields + STAT_SIZE, SHA256_SIZE);
    unsigned flags = (unsigned)fields[flags_at] << 8 | fields[flags_at + 1];
    if ((flags & FLAG_EXTENDED) && !take(index, ignored, 2))
        return false;
    if (index->version == 4)
        return drop_suffix(index) && read_name(index, flags & FLAG_NAME_LENGTH);
    index->name_length = 0;
    return read_name(index, flags & FLAG_NAME_LENGTH) &&
           take(index, ignored, (start - index->position) % 8);
}

static bool read_extension(struct index *index, const unsigned char *header)
{
    size_t size = big_endian(header + 4);
    struct split *split = index->split;
    if (memcmp(header, "link", 4) == 0) {
        if (index->is_shared || split->link || size < index->hash_size || size > index->size)
            return false;
        split->link_size = size;
        return take(index, split->link = arena_alloc(size), size);
    }
    bool is_optional = header[0] >= 'A' && header[0] <= 'Z' && memcmp(header, "IEOT", 4) != 0;
    return (is_optional || memcmp(header, "sdir", 4) == 0) && seek(index, index->position + size);
}

/*
 * An unknown extension named in lower case changes what the entries mean.
 * IEOT and EOIE give offsets from which git's threads could read other bytes than we did.
 */
static bool read_extensions(struct index *index)
{
    size_t start = index->position, end = index->size - index->hash_size;
    unsigned char header[EXTENSION_HEADER_SIZE + 4];
    for (int count = 0; index->position < end; count++)
        if (count > UCHAR_MAX || !take(index, header, EXTENSION_HEADER_SIZE) ||
            !read_extension(index, header))
            return false;
    /* git looks for EOIE at a fixed distance from the end, even inside another extension. */
    off_t last = (off_t)end - END_OF_ENTRIES_SIZE;
    bool has_end_mark =
        pread(fileno(index->file), header, sizeof(header), last) == sizeof(header) &&
        memcmp(header, "EOIE", 4) == 0;
    return index->position == end &&
           (!has_end_mark || big_endian(header + EXTENSION_HEADER_SIZE) == start);
}

static bool leaves_work_tree(const char *name)
{
    return *name == '/' || (strstr(name, "..") && text_among(name, ".. ../* */.. */../*"));
}

static const char *format_hash(const unsigned char *hash, size_t size)
{
    struct buffer hex = {};
    for (size_t i = 0; i < size; i++)
        buffer_format(&hex, "%02x", hash[i]);
    return hex.data;
}

static bool add_entry(const struct index *index, struct selection selection, struct strings *found)
{
    bool is_sparse_directory = index->object.mode == S_IFDIR;
    if (leaves_work_tree(index->name) ||
        is_sparse_directory != (index->name[index->name_length - 1] == '/'))
        return false;
    /* It hides its submodules, which matter only if they can be checked out. */
    if (is_sparse_directory && selection.links_only)
        return !file_exists(path_join(index->repository->work_tree, index->name));
    if (selection.hash_of && text_equal(selection.hash_of, index->name))
        LIST_ADD(found, format_hash(index->object.hash, index->hash_size));
    /* A path in conflict has an entry for each side. */
    if (!selection.hash_of && (!selection.links_only || index->object.mode == MODE_GITLINK) &&
        !(found->count && text_equal(found->items[found->count - 1], index->name)))
        LIST_ADD(found, text_copy(index->name, index->name_length));
    return true;
}

/* For each entry of the shared index, whether the split index deletes or replaces it. */
struct changes {
    bool *is_deleted, *is_replaced;
};

static bool decode_changes(const struct index *shared, size_t entry_count, struct changes *changes)
{
    const struct split *split = shared->split;
    const unsigned char *at = split->link + shared->hash_size,
                        *end = split->link + split->link_size;
    if (entry_count > shared->size / STAT_SIZE)
        return false;
    *changes = (struct changes){arena_alloc(entry_count + 1), arena_alloc(entry_count + 1)};
    return at == end || (decode_ewah(&at, end, changes->is_deleted, entry_count) &&
                         decode_ewah(&at, end, changes->is_replaced, entry_count) && at == end);
}

static bool read_index(struct index *index, struct selection selection, struct strings *paths)
{
    unsigned char header[HEADER_SIZE];
    if (index->size < HEADER_SIZE + index->hash_size || !take(index, header, sizeof(header)) ||
        memcmp(header, "DIRC", 4) != 0)
        return false;
    index->version = big_endian(header + 4);
    size_t entry_count = big_endian(header + 8), total = 0, replaced_count = 0;
    struct changes changes = {};
    if (index->version < 2 || index->version > 4 ||
        (index->is_shared && !decode_changes(index, entry_count, &changes)))
        return false;
    struct split *split = index->split;
    for (size_t i = 0; i < entry_count; i++) {
        if (!read_entry(index) || (index->is_shared && !index->name_length))
            return false;
        if (!index->name_length) {
            LIST_ADD(&split->replacements, index->object);
            continue;
        }
        if (changes.is_replaced && changes.is_replaced[i]) {
            if (replaced_count == split->replacements.count)
                return false;
            index->object = split->replacements.items[replaced_count++];
        }
        total += index->name_length;
        bool is_deleted = changes.is_deleted && changes.is_deleted[i];
        if (total > INDEX_SIZE_MAX || (!is_deleted && !add_entry(index, selection, paths)))
            return false;
    }
    return read_extensions(index) &&
           (replaced_count == split->replacements.count || (split->link && !index->is_shared));
}

/* Or 0 if it is unknown. git takes the format from this one file, without its includes. */
static size_t hash_size(const struct git_repository *repository)
{
    const char *text, *format = "sha1", *version = "0";
    struct git_entries entries = {0};
    if (git_file_read(path_join(repository->common_dir, "config"), &text) == GIT_FILE_UNREADABLE ||
        !git_config_parse(text, &entries))
        return 0;
    LIST_EACH (entry, &entries) {
        if (text_equal(entry->key, "extensions.objectformat"))
            format = entry->value;
        else if (text_equal(entry->key, "core.repositoryformatversion"))
            version = entry->value;
    }
    if (text_equal(format, "sha256") && text_equal(version, "1"))
        return SHA256_SIZE;
    return text_equal(format, "sha1") ? SHA1_SIZE : 0;
}

static bool read_index_file(struct index *index, const char *name, struct selection selection,
                            struct strings *paths, size_t *bytes_read)
{
    int descriptor;
    off_t size;
    enum git_file outcome =
        git_file_open(path_join(index->repository->git_dir, name), &descriptor, &size);
    if (outcome != GIT_FILE_FOUND)
        return outcome == GIT_FILE_MISSING && !index->is_shared;
    *bytes_read += index->size = (size_t)size;
    index->hash_size = index->hash_size ?: hash_size(index->repository);
    index->file = fdopen(descriptor, "r");
    if (!index->file)
        fail_out_of_memory();
    char window[16384];
    setvbuf(index->file, window, _IOFBF, sizeof(window));
    bool known =
        index->hash_size && *bytes_read <= INDEX_SIZE_MAX && read_index(index, selection, paths);
    fclose(index->file);
    return known;
}

static bool collect(const struct git_repository *repository, struct selection selection,
                    struct strings *paths, size_t *bytes_read)
{
    struct split split = {};
    struct index index = {repository, .split = &split};
    if (repository->is_damaged || !read_index_file(&index, "index", selection, paths, bytes_read))
        return false;
    if (!split.link)
        return true;
    index = (struct index){repository, .hash_size = index.hash_size, .split = &split,
                           .is_shared = true};
    const char *hash = format_hash(split.link, index.hash_size);
    if (!hash[strspn(hash, "0")]) /* there is no shared index yet */
        return !split.replacements.count;
    bool known =
        read_index_file(&index, text_concat("sharedindex.", hash), selection, paths, bytes_read);
    strings_sort(paths);
    return known;
}

bool git_index_paths(const struct git_repository *repository, struct strings *paths)
{
    return collect(repository, (struct selection){0}, paths, &(size_t){0});
}

bool git_index_links(const struct git_repository *repository, struct strings *paths,
                     size_t *bytes_read)
{
    return collect(repository, (struct selection){.links_only = true}, paths, bytes_read);
}

bool git_index_differs(const struct git_repository *repository, const char *name)
{
    const char *path = path_join(repository->work_tree, name);
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    struct strings hashes = {0};
    struct buffer content = {0}, blob = {0};
    if (!collect(repository, (struct selection){.hash_of = name}, &hashes, &(size_t){0}) ||
        hashes.count != 1 || !file_read(path, COMPARED_SIZE_MAX, &content))
        return true;
    buffer_format(&blob, "blob %zu%c", content.length, '\0');
    buffer_add_bytes(&blob, content.data, content.length);
    char hash[SHA256_DIGEST_STRING_LENGTH];
    bool is_sha1 = strlen(hashes.items[0]) == SHA1_DIGEST_STRING_LENGTH - 1;
    (is_sha1 ? SHA1Data : SHA256Data)((const uint8_t *)blob.data, blob.length, hash);
    return !text_equal(hash, hashes.items[0]);
}
