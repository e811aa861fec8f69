/* Rewrites the logs of several runs as the log that one run would have produced. */

#include "journal/merge.h"

#include "base/file.h"
#include "base/path.h"
#include "journal/model.h"
#include "journal/recorder.h"

#include <errno.h>
#include <unistd.h>

struct merged_file {
    uint32_t id; /* in the merged log; 0 until a record mentions the file */
    bool is_created;
    bool has_earlier_original; /* an earlier entry has saved its content, or created it */
};

struct merge {
    struct journal *journal;
    const char *source_id;
    struct {
        LIST_OF(struct merged_file);
    } files; /* by their ids in the source log */
};

static struct merged_file *map_file(struct merge *merge, const struct record_header *header)
{
    while (merge->files.count <= header->file_id)
        LIST_ADD(&merge->files, {});
    struct merged_file *file = &merge->files.items[header->file_id];
    struct tracked_file *tracked =
        header->status.mode ? insert_file(merge->journal, &header->status) : nullptr;
    bool is_creation = header->kind == RECORD_CREATE;
    if (!file->id && !is_creation && tracked && tracked->id)
        *file = (struct merged_file){tracked->id, tracked->is_created,
                                     tracked->is_created || tracked->save_method};
    else if (!file->id)
        *file = (struct merged_file){++merge->journal->last_file_id, .is_created = is_creation};
    if (tracked && tracked->id != file->id)
        *tracked = (struct tracked_file){tracked->device, tracked->inode, tracked->birth_ns,
                                         file->id, .is_created = file->is_created};
    return file;
}

/* A saved link is missing if a later record of the source has replaced it with a copy. */
static bool link_saved_content(struct merge *merge, struct record_header *header,
                               const struct merged_file *file)
{
    struct journal *journal = merge->journal;
    if (file->has_earlier_original)
        header->save_method = SAVE_NONE;
    if (header->save_method != SAVE_COPY && header->save_method != SAVE_LINK)
        return true;
    const char *source =
        path_join(merge->source_id, get_saved_name(header->file_id, header->save_method));
    if (linkat(journal->options.store->descriptor, source, journal->entry,
               get_saved_name(file->id, header->save_method), 0) != 0) {
        header->save_method = SAVE_NONE;
        return errno == ENOENT;
    }
    journal->saved_size += header->status.size;
    return true;
}

static bool copy_record(struct merge *merge, struct log_record record)
{
    struct record_header *header = &record.header;
    if (header->kind == RECORD_FINAL) {
        /* Later entries go on from here, and must find the file as this one left it. */
        header->kind = RECORD_CLOSED;
        header->file_id =
            S_ISREG(header->status.mode) ? insert_file(merge->journal, &header->status)->id : 0;
    } else if (header->file_id) {
        const struct merged_file *file = map_file(merge, header);
        if (!link_saved_content(merge, header, file))
            return false;
        header->file_id = file->id;
        struct tracked_file *tracked =
            header->status.mode ? insert_file(merge->journal, &header->status) : nullptr;
        if (tracked && header->save_method)
            tracked->save_method = header->save_method;
        /* Its inode number may be reused. */
        if (tracked && header->kind == RECORD_REMOVE && header->status.link_count <= 1)
            tracked->id = 0;
    }
    append_record(merge->journal, &record);
    return true;
}

static bool copy_entry(struct journal *journal, const char *id)
{
    struct buffer log = {};
    if (!file_read(path_join(path_join(journal->options.store->path, id), LOG_NAME), SIZE_MAX / 2,
                   &log) ||
        log.length < sizeof(struct log_header))
        return false;
    struct log_header header;
    memcpy(&header, log.data, sizeof(header));
    size_t offset = get_first_record_offset(&header);
    if (!header.is_complete || header.is_truncated || offset > log.length)
        return false;
    struct merge merge = {journal, .source_id = id};
    struct bytes input = {log.data + offset, log.length - offset};
    struct log_records pending = {};
    for (struct log_record record; read_log_record(&input, &record);) {
        LIST_ADD(&pending, record);
        if (record.header.kind < RECORD_COMMIT)
            continue;
        for (size_t i = 0; record.header.kind != RECORD_ABORT && i < pending.count; i++)
            if (!copy_record(&merge, pending.items[i]))
                return false;
        pending.count = 0;
    }
    return !input.size && !pending.count;
}

/* If one run did not find a file as the run before it left it, their order is not known. */
static bool is_consistent(struct journal *journal)
{
    struct model *model = create_model(journal->options.workspace);
    flush_log(journal);
    if (journal->has_failed || !replay_entry(model, journal->options.store, journal->id))
        return false;
    LIST_EACH (slot, &model->slots)
        if ((*slot)->is_contested)
            return false;
    LIST_EACH (node, &model->nodes)
        if ((*node)->is_contested)
            return false;
    return true;
}

struct journal_summary merge_undo_entries(const struct undo_store *store, const struct strings *ids)
{
    struct undo_entry first;
    if (!read_undo_entry(store, ids->items[0], &first))
        return (struct journal_summary){};
    struct journal *journal =
        open_journal(&(struct journal_options){store, first.workspace, .command = first.command});
    bool is_merged = start_entry(journal);
    LIST_EACH (id, ids)
        is_merged = is_merged && copy_entry(journal, *id);
    if (!is_merged || !is_consistent(journal)) {
        /* Without a log, close_journal discards the entry. */
        if (journal->log)
            fclose(journal->log);
        journal->log = nullptr;
        return close_journal(journal);
    }
    struct journal_summary summary = close_journal(journal);
    LIST_EACH (id, ids)
        discard_undo_entry(store, *id);
    summary.id = summary.id ?: "";
    return summary;
}
