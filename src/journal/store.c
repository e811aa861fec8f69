#include "journal/store.h"

#include "base/clock.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/path.h"
#include "journal/log.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

/* An append-only list of charges, so that no run has to scan the entries. Pruning resets it. */
#define USAGE_NAME "usage"
/* An entry is renamed before its files are removed, so that a kill leaves no partial entry. */
#define TRASH_SUFFIX ".trash"

struct charge {
    int64_t time_ms, size;
};

constexpr size_t CHARGES_MAX = 1024;
constexpr size_t ID_LENGTH = 8;
constexpr int ID_ATTEMPTS_MAX = 1000;
/* Pruning leaves 1/SLACK_DIVISOR of each bound as slack, so that it does not follow every run. */
constexpr int SLACK_DIVISOR = 16;
/* How long a new entry may be without its log's header. */
constexpr int64_t CREATION_TIME_MAX_MS = 60'000;
static const char ID_DIGITS[] = "0123456789abcdefghijklmnopqrstuvwxyz";

struct undo_store open_undo_store(const struct policy *policy)
{
    struct undo_store store = {
        .path = path_join(policy->path_policy.state, "undo"),
        .max_size = policy->config.undo.max_size,
        .max_age_ms = policy->config.undo.max_age_ms,
    };
    store.descriptor = open_directory(AT_FDCWD, store.path);
    if (store.descriptor < 0 && errno == ENOENT) {
        mode_t mask = umask(0);
        if (file_make_directories(store.path, S_IRWXU))
            store.descriptor = open_directory(AT_FDCWD, store.path);
        umask(mask);
    }
    store.error = store.descriptor < 0 ? errno : 0;
    return store;
}

void close_undo_store(const struct undo_store *store)
{
    close_quietly(store->descriptor);
}

void lock_undo_store(const struct undo_store *store)
{
    TEMP_FAILURE_RETRY(flock(store->descriptor, LOCK_EX));
}

void unlock_undo_store(const struct undo_store *store)
{
    flock(store->descriptor, LOCK_UN);
}

static bool is_entry_id(const char *name)
{
    size_t length = strspn(name, ID_DIGITS);
    return length >= ID_LENGTH && length < ENTRY_ID_SIZE && !name[length];
}

static int64_t get_id_time_ms(const char *id)
{
    return strtoll(id, nullptr, sizeof(ID_DIGITS) - 1);
}

static struct strings list_store(const struct undo_store *store)
{
    struct strings names = {};
    (void)list_file_names((struct file_location){store->descriptor, .name = "."}, &names);
    strings_sort(&names);
    return names;
}

struct strings list_entry_ids(const struct undo_store *store)
{
    struct strings names = list_store(store), ids = {};
    LIST_EACH (name, &names)
        if (is_entry_id(*name))
            LIST_ADD(&ids, *name);
    return ids;
}

/* Sets `is_running` even if it fails. */
static bool read_entry_header(const struct undo_store *store, const char *id,
                              struct undo_entry *entry, struct log_header *header)
{
    *entry = (struct undo_entry){.id = id};
    int log = openat(store->descriptor, path_join(id, LOG_NAME), O_RDONLY | O_CLOEXEC);
    entry->is_running = log >= 0 && flock(log, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    bool is_valid = log >= 0 && read_log_header(log, header, &entry->workspace, &entry->command);
    close_quietly(log);
    return is_valid;
}

static bool has_expired(const struct undo_store *store, int64_t time_ms)
{
    return clock_ms(CLOCK_REALTIME) - time_ms > store->max_age_ms;
}

bool read_undo_entry(const struct undo_store *store, const char *id, struct undo_entry *entry)
{
    struct log_header header;
    if (!is_entry_id(id) || !read_entry_header(store, id, entry, &header))
        return false;
    entry->undone_id = text_copy(header.undone_id, strlen(header.undone_id));
    entry->time_ms = header.time_ms;
    entry->changed_count = header.changed_count;
    entry->unsaved_count = header.unsaved_count;
    entry->is_complete = header.is_complete;
    entry->is_truncated = header.is_truncated;
    return entry->is_running || !has_expired(store, header.time_ms);
}

int create_undo_entry(const struct undo_store *store, int64_t time_ms,
                      char id[static ENTRY_ID_SIZE])
{
    constexpr int64_t base = sizeof(ID_DIGITS) - 1;
    errno = store->error;
    for (int attempt = 0; store->descriptor >= 0 && attempt < ID_ATTEMPTS_MAX; attempt++) {
        size_t length = 0;
        for (int64_t rest = time_ms + attempt; rest || length < ID_LENGTH; rest /= base) {
            memmove(id + 1, id, length++);
            *id = ID_DIGITS[rest % base];
        }
        id[length] = '\0';
        if (mkdirat(store->descriptor, id, S_IRWXU) == 0) {
            /* The umask is the command's. */
            if (fchmodat(store->descriptor, id, S_IRWXU, 0) != 0)
                break;
            return openat(store->descriptor, id, O_PATH | O_DIRECTORY | O_CLOEXEC);
        }
        if (errno != EEXIST)
            break;
    }
    return -1;
}

static void remove_entry_directory(const struct undo_store *store, const char *name)
{
    struct strings files = {};
    (void)list_file_names((struct file_location){store->descriptor, .name = name}, &files);
    LIST_EACH (file, &files)
        unlinkat(store->descriptor, path_join(name, *file), 0);
    unlinkat(store->descriptor, name, AT_REMOVEDIR);
}

static void move_to_trash(const struct undo_store *store, const char *id)
{
    renameat(store->descriptor, id, store->descriptor, text_concat(id, TRASH_SUFFIX));
}

void discard_undo_entry(const struct undo_store *store, const char *id)
{
    move_to_trash(store, id);
    remove_entry_directory(store, text_concat(id, TRASH_SUFFIX));
}

void charge_undo_store(const struct undo_store *store, int64_t time_ms, int64_t size)
{
    constexpr mode_t mode = S_IRUSR | S_IWUSR;
    int usage = openat(store->descriptor, USAGE_NAME, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (usage < 0 && errno == ENOENT) {
        usage =
            openat(store->descriptor, USAGE_NAME, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, mode);
        if (usage >= 0)
            fchmod(usage, mode);
    }
    (void)file_write_all(usage, (const char *)&(struct charge){time_ms, size},
                         sizeof(struct charge));
    close_quietly(usage);
}

static bool needs_pruning(const struct undo_store *store)
{
    struct charge charges[CHARGES_MAX];
    int usage = openat(store->descriptor, USAGE_NAME, O_RDONLY | O_CLOEXEC);
    ssize_t length = read(usage, charges, sizeof(charges));
    close_quietly(usage);
    if (length < 0 || length == sizeof(charges) || (size_t)length % sizeof(*charges))
        return true;
    uint64_t size = 0;
    int64_t oldest_ms = clock_ms(CLOCK_REALTIME);
    for (size_t i = 0; i < (size_t)length / sizeof(*charges); i++) {
        size += (uint64_t)charges[i].size;
        oldest_ms = charges[i].time_ms < oldest_ms ? charges[i].time_ms : oldest_ms;
    }
    return size > store->max_size ||
           has_expired(store, oldest_ms + store->max_age_ms / SLACK_DIVISOR);
}

static bool add_file_size(void *total, struct file_location, const char *,
                          const struct file_status *status)
{
    *(uint64_t *)total += status->size;
    return false;
}

/* The newest entry stays whatever its size. */
static void trash_oldest_entries(const struct undo_store *store)
{
    /* A run that ends during the scan is counted twice, which only hastens the next pruning. */
    unlinkat(store->descriptor, USAGE_NAME, 0);
    /* Until the charge is corrected below, it makes the next run repeat a killed pruning. */
    int64_t now_ms = clock_ms(CLOCK_REALTIME), placeholder_size = (int64_t)store->max_size + 1;
    charge_undo_store(store, now_ms, placeholder_size);
    struct strings ids = list_entry_ids(store);
    struct charge kept = {.time_ms = now_ms};
    uint64_t limit = store->max_size - store->max_size / SLACK_DIVISOR, total = 0;
    for (size_t i = ids.count; i-- > 0;) {
        const char *id = ids.items[i];
        int64_t time_ms = get_id_time_ms(id);
        struct undo_entry entry;
        struct log_header header;
        bool is_valid = read_entry_header(store, id, &entry, &header);
        if (entry.is_running || (!is_valid && now_ms - time_ms < CREATION_TIME_MAX_MS))
            continue;
        uint64_t size = is_valid && header.is_complete ? header.size : 0;
        if (!size)
            walk_tree((struct file_location){store->descriptor, .name = id}, id, add_file_size,
                      &size);
        bool is_newest = !total;
        total += size;
        if (has_expired(store, time_ms) || (total > limit && !is_newest))
            move_to_trash(store, id);
        else
            kept = (struct charge){time_ms, (int64_t)total};
    }
    charge_undo_store(store, kept.time_ms, kept.size - placeholder_size);
}

static _Noreturn void run_pruning_process(struct undo_store store)
{
    /* Whoever reads gatedsh's output must not wait for this process. */
    closefrom(0);
    setsid();
    setpriority(PRIO_PROCESS, 0, PRIO_MAX / 2);
    store.descriptor = open_directory(AT_FDCWD, store.path);
    if (store.descriptor < 0 || chdir("/") != 0)
        _exit(EXIT_FAILURE);
    lock_undo_store(&store);
    if (needs_pruning(&store))
        trash_oldest_entries(&store);
    unlock_undo_store(&store);
    struct strings names = list_store(&store);
    LIST_EACH (name, &names)
        if (text_ends(*name, TRASH_SUFFIX))
            remove_entry_directory(&store, *name);
    _exit(EXIT_SUCCESS);
}

void prune_undo_store(const struct undo_store *store)
{
    if (store->descriptor >= 0 && needs_pruning(store) && fork() == 0)
        run_pruning_process(*store);
}
