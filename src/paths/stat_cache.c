#include "paths/stat_cache.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

static const char DIRECTORY_NAME[] = "stat-cache-v1";

/* Identities share FILE_COUNT files. A record that no run uses is dropped after AGE_MAX saves. */
constexpr size_t FILE_COUNT = 16;
constexpr size_t FILE_SIZE_MAX = 32 << 20;
constexpr uint32_t AGE_MAX = 64;
constexpr size_t SAVE_COST_MIN = 100;
constexpr size_t RECORDS_PER_MICROSECOND = 8;
/* A later change within one tick of the file system's clock would keep the same change time. */
constexpr int64_t FINE_TICK_MS = 50;
constexpr int64_t COARSE_TICK_MS = 2000;

/* The file is a header, `slot_count` offsets of an open-addressing table, then the records. */
struct file_header {
    uint32_t slot_count; /* a power of two */
    uint32_t record_count;
};

struct record {
    uint64_t key, checksum;
    uint32_t size, age;
    char bytes[];
};

struct mapping {
    const char *bytes;
    size_t size;
};

struct slot {
    const struct record *record;
    bool is_temporary; /* its change time cannot be trusted by a later process */
};

struct stat_cache {
    const char *file; /* NULL if there is none */
    uint64_t seed;
    int64_t opened_ms;
    struct mapping mapping;
    struct slot *slots; /* the records that this process validated or stored */
    size_t slot_count, record_count;
    size_t avoidable_cost;
    dev_t checked_device;
    bool is_device_reliable;
};

static uint64_t mix_word(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

static uint64_t mix_bytes(uint64_t hash, const char *bytes, size_t size)
{
    uint64_t word;
    for (; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
        memcpy(&word, bytes, sizeof(word));
        hash = mix_word(hash, word);
    }
    for (word = size; size; size--)
        word = word << CHAR_BIT | (unsigned char)*bytes++;
    return mix_word(hash, word);
}

static uint64_t compute_key(const struct stat_cache *cache, const char *path)
{
    return mix_bytes(cache->seed, path, strlen(path));
}

static uint64_t compute_checksum(const struct record *record, const struct stat *status)
{
    uint64_t fields[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
                         (uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec};
    return mix_bytes(mix_bytes(record->key, (const char *)fields, sizeof(fields)), record->bytes,
                     record->size);
}

static size_t get_record_size(size_t value_size)
{
    return sizeof(struct record) + (value_size + 7) / 8 * 8;
}

/* lint opens the cache for each command, so the latest mapping is reused and none is removed. */
static struct mapping map_file(const char *file)
{
    static struct mapping latest;
    static struct stat latest_status;
    int descriptor = open(file, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return (struct mapping){};
    struct stat status;
    bool is_usable = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
                     status.st_uid == geteuid() &&
                     (size_t)status.st_size >= sizeof(struct file_header);
    if (is_usable &&
        (status.st_dev != latest_status.st_dev || status.st_ino != latest_status.st_ino ||
         status.st_size != latest_status.st_size)) {
        void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        latest = bytes == MAP_FAILED ? (struct mapping){}
                                     : (struct mapping){bytes, (size_t)status.st_size};
        latest_status = status;
    }
    close(descriptor);
    return is_usable ? latest : (struct mapping){};
}

struct stat_cache *open_stat_cache(const char *state_directory, const char *identity)
{
    struct stat_cache *cache = NEW(struct stat_cache);
    cache->seed = mix_word(hash_text(identity), geteuid());
    cache->opened_ms = clock_ms(CLOCK_REALTIME);
    if (state_directory) {
        const char name[] = {(char)('a' + cache->seed % FILE_COUNT), '\0'};
        cache->file = path_join(path_join(state_directory, DIRECTORY_NAME), name);
        cache->mapping = map_file(cache->file);
    }
    return cache;
}

/* 0 if the file is missing or its header is damaged. */
static size_t count_file_slots(struct mapping mapping)
{
    const struct file_header *header = (const void *)mapping.bytes;
    return header && header->slot_count <= (mapping.size - sizeof(*header)) / sizeof(uint32_t)
               ? header->slot_count
               : 0;
}

/* NULL if the slot is empty or leads outside the file. */
static const struct record *get_file_record(struct mapping mapping, size_t slot_index)
{
    const uint32_t *offsets = (const void *)(mapping.bytes + sizeof(struct file_header));
    size_t offset = offsets[slot_index];
    if (!offset || offset % alignof(struct record) || offset + sizeof(struct record) > mapping.size)
        return NULL;
    const struct record *record = (const void *)(mapping.bytes + offset);
    return offset + get_record_size(record->size) <= mapping.size ? record : NULL;
}

static const struct record *find_file_record(struct mapping mapping, uint64_t key)
{
    constexpr size_t PROBES_MAX = 256;
    size_t slot_count = count_file_slots(mapping);
    for (size_t i = 0; i < slot_count && i < PROBES_MAX; i++) {
        const struct record *record = get_file_record(mapping, (key + i) & (slot_count - 1));
        if (!record || record->key == key)
            return record;
    }
    return NULL;
}

static struct slot *find_slot(const struct stat_cache *cache, uint64_t key)
{
    size_t mask = cache->slot_count - 1, index = key & mask;
    while (cache->slots[index].record && cache->slots[index].record->key != key)
        index = (index + 1) & mask;
    return &cache->slots[index];
}

static void add_slot(struct stat_cache *cache, struct slot slot)
{
    if (4 * cache->record_count >= 3 * cache->slot_count) {
        struct slot *old_slots = cache->slots;
        size_t old_count = cache->slot_count;
        cache->slot_count = old_count ? 4 * old_count : 64;
        cache->slots = arena_alloc(cache->slot_count * sizeof(struct slot));
        for (size_t i = 0; i < old_count; i++)
            if (old_slots[i].record)
                *find_slot(cache, old_slots[i].record->key) = old_slots[i];
    }
    struct slot *target = find_slot(cache, slot.record->key);
    cache->record_count += !target->record;
    *target = slot;
}

static struct cached_value get_value(const struct record *record)
{
    return record ? (struct cached_value){record->bytes, record->size} : (struct cached_value){};
}

struct cached_value get_validated_value(const struct stat_cache *cache, const char *path)
{
    return get_value(cache->slots ? find_slot(cache, compute_key(cache, path))->record : NULL);
}

struct cached_value validate_value(struct stat_cache *cache, const char *path,
                                   const struct stat *status)
{
    const struct record *record = find_file_record(cache->mapping, compute_key(cache, path));
    if (!record || record->checksum != compute_checksum(record, status))
        return (struct cached_value){};
    add_slot(cache, (struct slot){.record = record});
    return get_value(record);
}

/* Network, FUSE and FAT file systems may change a directory and keep its change time. */
static bool has_reliable_times(struct stat_cache *cache, const char *path, dev_t device)
{
    constexpr uint32_t ZFS_MAGIC = 0x2fc12fc1;
    constexpr uint32_t BCACHEFS_MAGIC = 0xca451a4e;
    static const uint32_t reliable_types[] = {
        EXT4_SUPER_MAGIC,      XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
        OVERLAYFS_SUPER_MAGIC, TMPFS_MAGIC,     ZFS_MAGIC,         BCACHEFS_MAGIC};
    if (cache->checked_device != device) {
        struct statfs file_system;
        cache->checked_device = device;
        cache->is_device_reliable = false;
        if (statfs(path, &file_system) == 0)
            for (size_t i = 0; i < COUNT_OF(reliable_types); i++)
                cache->is_device_reliable |= (uint32_t)file_system.f_type == reliable_types[i];
    }
    return cache->is_device_reliable;
}

static bool is_racy(const struct stat_cache *cache, struct timespec changed)
{
    int64_t tick_ms = changed.tv_nsec ? FINE_TICK_MS : COARSE_TICK_MS;
    return changed.tv_sec > cache->opened_ms / 1000 ||
           changed.tv_sec * 1000 + changed.tv_nsec / 1000000 + tick_ms >= cache->opened_ms;
}

void store_value(struct stat_cache *cache, const char *path, const struct stat *status,
                 struct cached_value value, size_t cost)
{
    struct record *record = arena_alloc(get_record_size(value.size));
    record->key = compute_key(cache, path);
    record->size = (uint32_t)value.size;
    memcpy(record->bytes, value.bytes, value.size);
    record->checksum = compute_checksum(record, status);
    bool is_temporary =
        is_racy(cache, status->st_ctim) || !has_reliable_times(cache, path, status->st_dev);
    cache->avoidable_cost += is_temporary ? 0 : cost;
    add_slot(cache, (struct slot){record, is_temporary});
}

struct file_writer {
    struct buffer content;
    size_t slot_count;
};

static void append_record(struct file_writer *writer, const struct record *record, uint32_t age)
{
    size_t offset = writer->content.length, size = get_record_size(record->size);
    if (age > AGE_MAX || offset + size > FILE_SIZE_MAX)
        return;
    buffer_add_bytes(&writer->content, (const char *)record, size);
    memcpy(writer->content.data + offset + offsetof(struct record, age), &age, sizeof(age));
    struct file_header *header = (void *)writer->content.data;
    uint32_t *offsets = (void *)(header + 1);
    size_t index = record->key & (writer->slot_count - 1);
    while (offsets[index])
        index = (index + 1) & (writer->slot_count - 1);
    offsets[index] = (uint32_t)offset;
    header->record_count++;
}

static struct buffer serialize_cache(const struct stat_cache *cache)
{
    struct {
        LIST_OF(const struct record *);
    } unused = {};
    for (size_t i = 0; i < count_file_slots(cache->mapping); i++) {
        const struct record *record = get_file_record(cache->mapping, i);
        if (record && record->age < AGE_MAX && !find_slot(cache, record->key)->record)
            LIST_ADD(&unused, record);
    }
    /* At the largest slot count, FILE_SIZE_MAX is reached before the table is full. */
    struct file_writer writer = {.slot_count = 2};
    while (writer.slot_count < 2 * (cache->record_count + unused.count) &&
           writer.slot_count < FILE_SIZE_MAX / 16)
        writer.slot_count *= 2;
    size_t table_size = sizeof(struct file_header) + writer.slot_count * sizeof(uint32_t);
    struct file_header *header = arena_alloc(table_size);
    header->slot_count = (uint32_t)writer.slot_count;
    buffer_add_bytes(&writer.content, (const char *)header, table_size);
    for (size_t i = 0; i < cache->slot_count; i++)
        if (cache->slots[i].record && !cache->slots[i].is_temporary)
            append_record(&writer, cache->slots[i].record, 0);
    LIST_EACH (record, &unused)
        append_record(&writer, *record, (*record)->age + 1);
    return writer.content;
}

/* A writer that has renamed the file before we lock it leaves another inode at `path`, or none. */
static bool lock_temporary_file(int descriptor, const char *path)
{
    struct stat opened, named;
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0 && fstat(descriptor, &opened) == 0 &&
           lstat(path, &named) == 0 && opened.st_ino == named.st_ino;
}

/* Not file_replace: checksums make fsync needless, and a fixed name bounds what a crash leaves. */
void save_stat_cache(struct stat_cache *cache)
{
    const struct file_header *header = (const void *)cache->mapping.bytes;
    size_t old_count = header && header->record_count < count_file_slots(cache->mapping)
                           ? header->record_count
                           : 0;
    if (!cache->file ||
        cache->avoidable_cost < SAVE_COST_MIN + old_count / RECORDS_PER_MICROSECOND ||
        !file_make_directories(path_parent(cache->file), 0700))
        return;
    cache->avoidable_cost = 0;
    const char *temporary = text_concat(cache->file, ".new");
    int descriptor =
        open(temporary, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
    if (descriptor < 0)
        return;
    if (lock_temporary_file(descriptor, temporary)) {
        struct buffer content = serialize_cache(cache);
        if (ftruncate(descriptor, 0) != 0 ||
            !file_write_all(descriptor, content.data, content.length) ||
            rename(temporary, cache->file) != 0)
            unlink(temporary);
    }
    close(descriptor);
}
