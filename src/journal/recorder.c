/* Turns each announced change into records, and decides what has to be saved before it. */

#include "journal/recorder.h"

#include "base/path.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

struct journal *open_journal(const struct journal_options *options)
{
    struct journal *journal = NEW(struct journal);
    journal->options = *options;
    journal->entry = -1;
    return journal;
}

static int compare_files(const void *first, const void *second)
{
    const struct tracked_file *a = first, *b = second;
    if (a->inode != b->inode)
        return a->inode < b->inode ? -1 : 1;
    return (a->device > b->device) - (a->device < b->device);
}

static struct tracked_file *find_file(const struct journal *journal,
                                      const struct file_status *status)
{
    struct tracked_file key = {.device = status->device, .inode = status->inode};
    struct tracked_file *const *found = tfind(&key, &journal->files, compare_files);
    return found ? *found : nullptr;
}

static void assign_file_id(struct tracked_file *file, uint32_t id, bool is_created)
{
    file->id = id;
    file->is_created = is_created;
    file->save_method = SAVE_NONE;
}

struct tracked_file *insert_file(struct journal *journal, const struct file_status *status)
{
    struct tracked_file *file = find_file(journal, status);
    if (!file) {
        file = malloc(sizeof(*file));
        if (!file)
            fail_out_of_memory();
        *file = (struct tracked_file){.device = status->device, .inode = status->inode};
        if (!tsearch(file, &journal->files, compare_files))
            fail_out_of_memory();
    }
    if (file->birth_ns != status->birth_ns)
        assign_file_id(file, 0, false);
    file->birth_ns = status->birth_ns;
    return file;
}

/* Whatever the caller changes in the result is reverted if the transaction is aborted. */
static struct tracked_file *track_file(struct journal *journal, const struct file_status *status)
{
    struct tracked_file *file = insert_file(journal, status);
    LIST_ADD(&journal->transaction.revisions, {file, .previous = *file});
    if (!file->id)
        assign_file_id(file, ++journal->last_file_id, false);
    return file;
}

static void free_tracked_file(void *file)
{
    free(((struct tracked_file *)file)->open_path);
    free(file);
}

void free_tracked_files(struct journal *journal)
{
    tdestroy(journal->files, free_tracked_file);
}

static bool is_in_journaled_tree(const struct journal *journal, const char *path)
{
    const struct journal_options *options = &journal->options;
    return journal->is_undo || path_within(options->workspace, path) ||
           path_within_any(&options->worktrees, path) ||
           (options->git_directory && path_within(options->git_directory, path));
}

static bool is_journaled_path(struct journal *journal, const char *path, bool is_directory)
{
    return is_in_journaled_tree(journal, path) &&
           (journal->options.includes_caches ||
            !is_in_cache(&journal->caches, journal->options.workspace, path, is_directory));
}

static bool is_journaled_operand(struct journal *journal, const struct operand_state *state,
                                 bool creates_directory)
{
    const struct change_operand *operand = &state->operand;
    if (!is_journaled_path(journal, operand->path,
                           creates_directory || S_ISDIR(state->status.mode)))
        return false;
    if (!operand->location.is_magic_link)
        return true;
    struct file_status named =
        get_file_status((struct file_location){AT_FDCWD, .name = operand->path});
    return is_same_inode(&named, &state->status);
}

static struct log_record create_record(enum record_kind kind, const struct operand_state *state,
                                       const struct tracked_file *file)
{
    return (struct log_record){
        .header = {.kind = kind, .file_id = file->id, .status = state->status},
        .path = state->is_journaled ? state->operand.path : "",
    };
}

static bool has_other_names(const struct file_status *status)
{
    return !S_ISDIR(status->mode) && status->link_count > 1;
}

/* Records `kind` for an existing file, and first saves what the change would destroy. */
static struct tracked_file *record_existing(struct journal *journal, enum record_kind kind,
                                            const struct operand_state *state, bool may_link)
{
    struct tracked_file *file = track_file(journal, &state->status);
    struct file_revisions *revisions = &journal->transaction.revisions;
    revisions->items[revisions->count - 1].loses_last_name =
        kind == RECORD_REMOVE && !has_other_names(&state->status);
    struct log_record record = create_record(kind, state, file);
    bool destroys_content = kind == RECORD_WRITE || kind == RECORD_REMOVE;
    /* A removed file that is still open can be written again through /proc/self/fd. */
    bool needs_saving = file->save_method == SAVE_LINK ||
                        (destroys_content && !file->save_method && S_ISREG(state->status.mode));
    if (needs_saving && !file->is_created) {
        save_content(journal, state, may_link && !file->save_method, &record.header);
        file->save_method = record.header.save_method;
        file->saved_size = file->save_method == SAVE_FAILED ? 0 : state->status.size;
    }
    if (kind == RECORD_REMOVE && S_ISLNK(state->status.mode))
        record.text = read_symlink(state->operand.location);
    record.header.has_attributes =
        !file->is_created && (kind == RECORD_METADATA || record.header.save_method == SAVE_COPY ||
                              (kind == RECORD_REMOVE && S_ISDIR(state->status.mode)));
    if (record.header.has_attributes)
        journal->transaction.attributes = record.attributes =
            read_attributes(state->operand.location);
    append_record(journal, &record);
    return file;
}

static void record_creation(struct journal *journal, const char *path)
{
    journal->transaction.created_id = ++journal->last_file_id;
    append_record(journal, &(struct log_record){
                               .header = {.kind = RECORD_CREATE, .file_id = journal->last_file_id},
                               .path = path});
}

/* An existing file gains the journaled name `path`. */
static struct tracked_file *record_arrival(struct journal *journal, const char *path,
                                           const struct file_status *status, bool keeps_other_name)
{
    struct tracked_file *file = track_file(journal, status);
    if (!keeps_other_name)
        assign_file_id(file, ++journal->last_file_id, true);
    append_record(journal, &(struct log_record){
                               .header = {.kind = keeps_other_name ? RECORD_LINK : RECORD_CREATE,
                                          .file_id = file->id,
                                          .status = *status},
                               .path = path});
    return file;
}

static bool import_entry(void *journal, struct file_location, const char *path,
                         const struct file_status *status)
{
    bool is_journaled = is_journaled_path(journal, path, S_ISDIR(status->mode));
    if (is_journaled)
        record_arrival(journal, path, status, has_other_names(status));
    return is_journaled;
}

/* A rename into the journaled trees creates every path below `path`. */
static void record_import(struct journal *journal, const struct operand_state *source,
                          const char *path)
{
    journal->transaction.file =
        record_arrival(journal, path, &source->status, has_other_names(&source->status));
    if (S_ISDIR(source->status.mode))
        walk_tree(source->operand.location, path, import_entry, journal);
}

static bool export_entry(void *data, struct file_location location, const char *path,
                         const struct file_status *status)
{
    struct journal *journal = data;
    if (S_ISDIR(status->mode) && !walk_tree(location, path, export_entry, journal))
        complain("not saved for undo: some files in %s cannot be read",
                 shorten_path(journal->options.workspace, path));
    record_existing(journal, RECORD_REMOVE,
                    &(struct operand_state){{location, path}, *status, true}, false);
    return false;
}

/* A rename out of them removes every path. The files live on and can change, so they are copied. */
static void record_export(struct journal *journal, const struct operand_state *source)
{
    export_entry(journal, source->operand.location, source->operand.path, &source->status);
}

static void record_move(struct journal *journal, enum record_kind kind,
                        const struct operand_state *source, const char *path)
{
    struct tracked_file *file = track_file(journal, &source->status);
    struct log_record record = create_record(kind, source, file);
    record.text = path;
    append_record(journal, &record);
    journal->transaction.file = file;
}

static void record_rename(struct journal *journal, const struct operand_state *source,
                          const struct operand_state *target)
{
    if (target->is_journaled && target->status.mode)
        record_existing(journal, RECORD_REMOVE, target, true);
    if (source->is_journaled && target->is_journaled)
        record_move(journal, RECORD_RENAME, source, target->operand.path);
    else if (source->is_journaled)
        record_export(journal, source);
    else
        record_import(journal, source, target->operand.path);
}

static void record_exchange(struct journal *journal, const struct operand_state *source,
                            const struct operand_state *target)
{
    if (source->is_journaled && target->is_journaled) {
        record_existing(journal, RECORD_NAME, target, false);
        record_move(journal, RECORD_EXCHANGE, source, target->operand.path);
        return;
    }
    const struct operand_state *inner = source->is_journaled ? source : target;
    record_export(journal, inner);
    record_import(journal, inner == source ? target : source, inner->operand.path);
}

static void record_link(struct journal *journal, const struct operand_state *source,
                        const struct operand_state *target)
{
    /* A file from O_TMPFILE has no name yet. */
    bool has_name = source->status.link_count;
    if (has_name)
        record_existing(journal, RECORD_NAME, source, false);
    if (target->is_journaled)
        journal->transaction.file =
            record_arrival(journal, target->operand.path, &source->status, has_name);
}

/* A file outside the journaled trees may have another name inside them. */
static bool may_have_journaled_name(const struct journal *journal, enum change_kind kind,
                                    const struct operand_state *state)
{
    const struct tracked_file *file = find_file(journal, &state->status);
    if (file && file->id && file->birth_ns == state->status.birth_ns)
        return true;
    /* Tools update the times of their caches' hard links all the time, so metadata is left out. */
    return kind == CHANGE_CONTENT && has_other_names(&state->status);
}

static bool needs_records(const struct journal *journal, enum change_kind kind,
                          const struct operand_state *target, const struct operand_state *source)
{
    switch (kind) {
    case CHANGE_CREATE:
    case CHANGE_CREATE_DIRECTORY:
        return target->is_journaled && !target->status.mode;
    case CHANGE_LINK:
        return (target->is_journaled || source->is_journaled) && source->status.mode;
    case CHANGE_CONTENT:
    case CHANGE_METADATA:
        return target->status.mode &&
               (target->is_journaled || may_have_journaled_name(journal, kind, target));
    case CHANGE_REMOVE:
    case CHANGE_REPLACE:
        return target->is_journaled && (target->status.mode || kind == CHANGE_REPLACE);
    default:
        /* A rename between two names of one file does nothing. */
        return (target->is_journaled || source->is_journaled) && source->status.mode &&
               (kind == CHANGE_RENAME || target->status.mode) &&
               !is_same_inode(&source->status, &target->status);
    }
}

static void record_change(struct journal *journal, enum change_kind kind,
                          const struct operand_state *target, const struct operand_state *source)
{
    switch (kind) {
    case CHANGE_CONTENT:
    case CHANGE_METADATA:
        journal->transaction.file = record_existing(
            journal, kind == CHANGE_CONTENT ? RECORD_WRITE : RECORD_METADATA, target, false);
        break;
    case CHANGE_REMOVE:
    case CHANGE_REPLACE:
    case CHANGE_CREATE:
    case CHANGE_CREATE_DIRECTORY:
        if (target->status.mode)
            record_existing(journal, RECORD_REMOVE, target, true);
        if (kind != CHANGE_REMOVE)
            record_creation(journal, target->operand.path);
        break;
    case CHANGE_RENAME:
        record_rename(journal, source, target);
        break;
    case CHANGE_EXCHANGE:
        record_exchange(journal, source, target);
        break;
    case CHANGE_LINK:
        record_link(journal, source, target);
        break;
    }
}

/* Inspecting an operand takes a system call, which most changes in temp do not need. */
static bool is_unrelated_change(const struct journal *journal, enum change_kind kind,
                                const char *target, const char *source)
{
    return kind != CHANGE_CONTENT && !(kind == CHANGE_METADATA && journal->files) &&
           !is_in_journaled_tree(journal, target) &&
           !(source && is_in_journaled_tree(journal, source));
}

static void begin_transaction(struct journal *journal, enum change_kind kind,
                              struct change_operand target, struct change_operand source)
{
    struct operand_state source_state = {};
    struct operand_state target_state = {target, .status = get_file_status(target.location)};
    if (source.path)
        source_state = (struct operand_state){source, .status = get_file_status(source.location)};
    bool moves_directory = S_ISDIR(source_state.status.mode) ||
                           (kind == CHANGE_EXCHANGE && S_ISDIR(target_state.status.mode));
    if (moves_directory)
        handle_directory_rename(&journal->caches, source.path, target.path);
    source_state.is_journaled = source.path && is_journaled_operand(journal, &source_state, false);
    target_state.is_journaled =
        is_journaled_operand(journal, &target_state, kind == CHANGE_CREATE_DIRECTORY);
    if (!needs_records(journal, kind, &target_state, &source_state) || !start_entry(journal))
        return;
    check_latest_open_file(journal);
    journal->transaction = (struct transaction){true, kind, .target = target_state};
    record_change(journal, kind, &target_state, &source_state);
    flush_log(journal);
}

void begin_journal_change(struct journal *journal, enum change_kind kind,
                          struct change_operand target, struct change_operand source)
{
    int error = errno;
    journal->transaction.is_open = false;
    if (!journal->has_failed && !is_unrelated_change(journal, kind, target.path, source.path))
        begin_transaction(journal, kind, target, source);
    errno = error;
}

static void abort_transaction(struct journal *journal)
{
    const struct transaction *transaction = &journal->transaction;
    append_record(journal, &(struct log_record){.header.kind = RECORD_ABORT});
    /* Before the saved files go, or a kill could leave a record of a file that is missing. */
    flush_log(journal);
    for (size_t i = transaction->revisions.count; i-- > 0;) {
        const struct file_revision *revision = &transaction->revisions.items[i];
        struct tracked_file *file = revision->file;
        if (file->save_method && file->save_method != revision->previous.save_method) {
            unlinkat(journal->entry, get_saved_name(file->id, file->save_method), 0);
            journal->saved_size -= file->saved_size;
        }
        *file = revision->previous;
    }
}

static void record_result(struct journal *journal)
{
    struct transaction *transaction = &journal->transaction;
    const struct operand_state *target = &transaction->target;
    struct record_header result = {.kind = RECORD_RESULT,
                                   .status = get_file_status(target->operand.location)};
    if (!result.status.mode)
        return;
    if (transaction->created_id) {
        transaction->file = insert_file(journal, &result.status);
        assign_file_id(transaction->file, transaction->created_id, true);
    } else {
        result.fields = compare_metadata(&target->status, &result.status);
        if (!transaction->file->is_created &&
            !are_bytes_equal(transaction->attributes, read_attributes(target->operand.location)))
            result.fields |= FIELD_ATTRIBUTES;
    }
    result.file_id = transaction->file->id;
    append_record(journal, &(struct log_record){.header = result});
    if (transaction->created_id && S_ISREG(result.status.mode))
        watch_open_file(journal, transaction->file, target->operand.path);
}

static void commit_transaction(struct journal *journal)
{
    const struct transaction *transaction = &journal->transaction;
    struct tracked_file *file = transaction->file;
    append_record(journal, &(struct log_record){.header.kind = RECORD_COMMIT});
    if (transaction->created_id || transaction->kind == CHANGE_METADATA)
        record_result(journal);
    else if (transaction->kind == CHANGE_CONTENT || (file && file->open_path))
        watch_open_file(journal, file, transaction->target.operand.path);
    LIST_EACH (revision, &transaction->revisions) {
        if (revision->previous.save_method == SAVE_LINK) {
            flush_log(journal);
            unlinkat(journal->entry, get_saved_name(revision->previous.id, SAVE_LINK), 0);
            journal->saved_size -= revision->previous.saved_size;
        }
        if (revision->loses_last_name && revision->file->save_method != SAVE_LINK)
            assign_file_id(revision->file, 0, false);
    }
}

void end_journal_change(struct journal *journal, bool succeeded)
{
    if (!journal->transaction.is_open)
        return;
    int error = errno;
    (succeeded ? commit_transaction : abort_transaction)(journal);
    journal->transaction.is_open = false;
    schedule_poll(journal);
    errno = error;
}
