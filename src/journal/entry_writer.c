/* Writes an entry's log and saved files, within the store's size limit. */

#include "base/clock.h"
#include "base/path.h"
#include "journal/model.h"
#include "journal/recorder.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

constexpr mode_t PRIVATE_MODE = S_IRUSR | S_IWUSR;
constexpr size_t COMMAND_LENGTH_MAX = 4096;
constexpr size_t UNSAVED_REPORTS_MAX = 20;
/* The log is replayed in memory. Its limit is a quarter of max_size, within these bounds. */
constexpr uint64_t LOG_LIMIT_MIN = 16 << 20;
constexpr uint64_t LOG_LIMIT_MAX = 256 << 20;
/* Files above this fraction of max_size leave that fraction free for small ones. */
constexpr uint64_t RESERVE_DIVISOR = 32;

static void read_process_limits(struct journal *journal)
{
    struct rlimit limit;
    journal->file_size_limit = getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
    for (int stream = 0; stream < (int)COUNT_OF(journal->streams); stream++)
        journal->streams[stream] = get_file_status((struct file_location){stream, .name = ""});
}

static bool open_log(struct journal *journal, int flags)
{
    int log =
        journal->entry < 0 ? -1 : openat(journal->entry, LOG_NAME, flags | O_CLOEXEC, PRIVATE_MODE);
    /* The lock shows that the run is alive. */
    if (log >= 0 && fchmod(log, PRIVATE_MODE) == 0 && TEMP_FAILURE_RETRY(flock(log, LOCK_EX)) == 0)
        journal->log = fdopen(log, "w");
    if (!journal->log)
        close_quietly(log);
    return journal->log;
}

static bool create_entry(struct journal *journal)
{
    const struct journal_options *options = &journal->options;
    const char *command =
        text_copy(options->command, strnlen(options->command, COMMAND_LENGTH_MAX));
    struct log_header *header = &journal->header;
    memcpy(header->magic, LOG_MAGIC, sizeof(header->magic));
    header->time_ms = clock_ms(CLOCK_REALTIME);
    header->workspace_size = (uint32_t)strlen(options->workspace) + 1;
    header->command_size = (uint32_t)strlen(command) + 1;
    journal->log_size = get_first_record_offset(header);
    read_process_limits(journal);
    if (journal->log_size > journal->file_size_limit / 2) {
        errno = EFBIG;
        return false;
    }
    journal->entry = create_undo_entry(options->store, header->time_ms, journal->id);
    if (!open_log(journal, O_WRONLY | O_CREAT | O_EXCL))
        return false;
    fwrite_unlocked(header, sizeof(*header), 1, journal->log);
    fwrite_unlocked(options->workspace, header->workspace_size, 1, journal->log);
    fwrite_unlocked(command, header->command_size, 1, journal->log);
    return fflush_unlocked(journal->log) == 0;
}

bool start_entry(struct journal *journal)
{
    if (!journal->log && !journal->has_failed && !create_entry(journal)) {
        journal->has_failed = true;
        complain("this command cannot be undone: cannot write to %s: %s",
                 journal->options.store->path, strerror(errno));
    }
    return !journal->has_failed;
}

static bool count_saved_file(void *data, struct file_location location, const char *,
                             const struct file_status *status)
{
    struct journal *journal = data;
    if (text_equal(location.name, LOG_NAME))
        return false;
    /* A kill can leave a file that no record mentions, whose name must not be used again. */
    uint32_t file_id = (uint32_t)strtoul(location.name, nullptr, 10);
    journal->last_file_id = file_id > journal->last_file_id ? file_id : journal->last_file_id;
    journal->saved_size += status->size;
    return false;
}

static void track_logged_files(struct journal *journal, const struct model *model)
{
    journal->last_file_id = model->last_file_id;
    LIST_EACH (node, &model->nodes) {
        bool may_exist = find_current_slot(*node) || (*node)->original.link_count > 1;
        if (!(*node)->id || !(*node)->latest.inode || !may_exist)
            continue;
        struct tracked_file *file = insert_file(journal, &(*node)->latest);
        file->id = (*node)->id;
        file->is_created = (*node)->is_created;
        file->save_method = (*node)->save_method;
    }
}

bool resume_entry(struct journal *journal, const char *id)
{
    struct model *model = create_model(journal->options.workspace);
    if (!replay_entry(model, journal->options.store, id))
        return false;
    track_logged_files(journal, model);
    int store = journal->options.store->descriptor;
    const char *workspace, *command;
    snprintf(journal->id, sizeof(journal->id), "%s", id);
    journal->entry = openat(store, id, O_PATH | O_DIRECTORY | O_CLOEXEC);
    journal->log_size = model->valid_size;
    read_process_limits(journal);
    walk_tree((struct file_location){store, .name = id}, id, count_saved_file, journal);
    if (!open_log(journal, O_RDWR) ||
        !read_log_header(fileno(journal->log), &journal->header, &workspace, &command) ||
        ftruncate(fileno(journal->log), (off_t)model->valid_size) != 0 ||
        fseeko(journal->log, 0, SEEK_END) != 0)
        return false;
    journal->header.is_complete = false;
    write_entry_header(journal);
    append_record(journal, &(struct log_record){.header.kind = RECORD_COMMIT});
    return true;
}

void write_entry_header(struct journal *journal)
{
    if (pwrite(fileno(journal->log), &journal->header, sizeof(journal->header), 0) < 0)
        complain("cannot update undo entry %s: %s", journal->id, strerror(errno));
}

static void truncate_entry(struct journal *journal, const char *cause)
{
    journal->has_failed = true;
    journal->header.is_truncated = true;
    write_entry_header(journal);
    complain("this command's further changes cannot be undone: %s", cause);
}

void append_record(struct journal *journal, const struct log_record *record)
{
    uint64_t limit = journal->options.store->max_size / 4;
    limit = limit < LOG_LIMIT_MIN ? LOG_LIMIT_MIN : limit > LOG_LIMIT_MAX ? LOG_LIMIT_MAX : limit;
    if (!journal->has_failed && journal->log_size > journal->file_size_limit / 2)
        truncate_entry(journal, "the file size limit (ulimit -f) is too low for its log");
    /* The final records take less space than the changes that they follow. */
    if (!journal->has_failed && journal->log_size > limit && record->header.kind < RECORD_COMMIT)
        truncate_entry(journal, "it has made too many for one entry");
    if (!journal->has_failed)
        journal->log_size += write_log_record(journal->log, record);
}

void flush_log(struct journal *journal)
{
    if (!journal->log || journal->has_failed)
        return;
    if (fflush_unlocked(journal->log) != 0 || ferror_unlocked(journal->log))
        truncate_entry(journal, text_concat("cannot write its log: ", strerror(errno)));
    /* A run that is killed must still count toward the store's size. */
    uint64_t uncharged_size = journal->log_size + journal->saved_size - journal->charged_size;
    if ((int64_t)uncharged_size > (int64_t)(journal->options.store->max_size / RESERVE_DIVISOR)) {
        charge_undo_store(journal->options.store, journal->header.time_ms, (int64_t)uncharged_size);
        journal->charged_size += uncharged_size;
    }
}

static bool fits_in_entry(const struct journal *journal, uint64_t size)
{
    uint64_t limit = journal->options.store->max_size, reserve = limit / RESERVE_DIVISOR;
    return !size || journal->log_size + journal->saved_size + size <=
                        (size > reserve ? limit - reserve : limit);
}

/* A link is a stable copy only if nothing else can write to the file. */
static bool save_by_link(const struct journal *journal, const struct operand_state *state,
                         uint32_t file_id)
{
    for (size_t i = 0; i < COUNT_OF(journal->streams); i++)
        if (is_same_inode(&journal->streams[i], &state->status))
            return false;
    struct file_location location = state->operand.location;
    return state->status.link_count == 1 &&
           linkat(location.directory, location.name, journal->entry,
                  get_saved_name(file_id, SAVE_LINK), 0) == 0;
}

/* The copy must leave the command as much space as it takes, or the command could fail. */
static bool has_free_space(const struct journal *journal, uint64_t size)
{
    struct statvfs space;
    return size <= HASHED_SIZE_MAX || fstatvfs(journal->entry, &space) != 0 ||
           (uint64_t)space.f_bavail * space.f_frsize / 2 >= size;
}

/* Returns 0 or an errno. */
static int save_by_copy(const struct journal *journal, const struct operand_state *state,
                        uint32_t file_id)
{
    uint64_t size = state->status.size;
    if (size > journal->file_size_limit || !has_free_space(journal, size))
        return size > journal->file_size_limit ? EFBIG : ENOSPC;
    int source = open_for_reading(state->operand.location);
    if (source < 0)
        return errno;
    const char *name = get_saved_name(file_id, SAVE_COPY);
    struct file_status opened = get_file_status((struct file_location){source, .name = ""});
    errno = ESTALE;
    int copy =
        is_same_inode(&opened, &state->status)
            ? openat(journal->entry, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, PRIVATE_MODE)
            : -1;
    int error = copy >= 0 && copy_file_content(source, copy, size) ? 0 : errno;
    close(source);
    if (copy >= 0 && close(copy) != 0 && !error)
        error = errno;
    if (error)
        unlinkat(journal->entry, name, 0);
    return error;
}

void save_content(struct journal *journal, const struct operand_state *state, bool may_link,
                  struct record_header *record)
{
    record->save_method = SAVE_COPY;
    if (!fits_in_entry(journal, state->status.size))
        record->save_error = SAVE_ERROR_OVER_LIMIT;
    else if (may_link && save_by_link(journal, state, record->file_id))
        record->save_method = SAVE_LINK;
    else
        record->save_error = save_by_copy(journal, state, record->file_id);
    if (record->save_error)
        record->save_method = SAVE_FAILED;
    if (record->save_method != SAVE_FAILED)
        journal->saved_size += state->status.size;
    else if (++journal->unsaved_count <= UNSAVED_REPORTS_MAX)
        complain("not saved for undo: %s: %s",
                 shorten_path(journal->options.workspace, state->operand.path),
                 describe_save_error(record->save_error));
}

void report_unsaved_count(const struct journal *journal)
{
    if (journal->unsaved_count > UNSAVED_REPORTS_MAX)
        complain("%zu more files were not saved for undo; `gatedsh undo --list` names them",
                 journal->unsaved_count - UNSAVED_REPORTS_MAX);
}
