/* Ends an entry: records how the command left each file, and drops what did not change. */

#include "journal/model.h"
#include "journal/recorder.h"

#include <errno.h>
#include <stdio_ext.h>
#include <unistd.h>

static struct file_location locate_saved_file(const struct journal *journal,
                                              const struct node *node)
{
    return (struct file_location){journal->entry,
                                  .name = get_saved_name(node->saved_id, node->save_method)};
}

/* Opening a file for writing need not change it. */
static bool has_saved_content(const struct journal *journal, const struct node *node,
                              const struct record_header *final)
{
    if (final->hash && node->save_method == SAVE_COPY)
        return final->status.size == node->saved_status.size &&
               final->hash == hash_file(locate_saved_file(journal, node), &node->saved_status);
    return has_same_size_and_mtime(&node->saved_status, &final->status) &&
           !(node->changed_fields & FIELD_MTIME);
}

static uint8_t find_changed_fields(const struct journal *journal, const struct node *node,
                                   struct file_location location, const struct record_header *final)
{
    uint8_t fields = compare_metadata(&node->original, &final->status);
    if ((node->changed_fields & FIELD_CONTENT) && !has_saved_content(journal, node, final))
        fields |= FIELD_CONTENT;
    if ((node->changed_fields & FIELD_ATTRIBUTES) &&
        !are_bytes_equal(node->attributes, read_attributes(location)))
        fields |= FIELD_ATTRIBUTES;
    return fields & node->changed_fields;
}

static void record_final_state(struct journal *journal, struct model *model, struct slot *slot)
{
    const struct node *node = slot->current;
    struct file_location location = locate_slot(model, slot);
    struct log_record record = {.header.kind = RECORD_FINAL, .path = get_current_path(slot)};
    struct record_header *final = &record.header;
    if (location.directory != -1)
        final->status = get_file_status(location);
    /* In a directory that the command has made inaccessible, the state stays unknown. */
    if (!final->status.mode && errno != ENOENT && errno != ENOTDIR)
        return;
    final->hash = hash_file(location, &final->status);
    final->fields = node->is_created ? 0 : find_changed_fields(journal, node, location, final);
    append_record(journal, &record);
    apply_record(model, &record);
}

/* The command may have changed a file of the workspace through a name outside it. */
static void record_hidden_names(struct journal *journal, struct model *model)
{
    struct nodes unnamed = {};
    LIST_EACH (node, &model->nodes)
        if ((*node)->changed_fields && !(*node)->is_created && !(*node)->is_directory &&
            !find_current_slot(*node))
            LIST_ADD(&unnamed, *node);
    struct log_records found = find_hard_links(model, &unnamed);
    LIST_EACH (record, &found)
        append_record(journal, record);
}

static void remove_unneeded_copies(struct journal *journal, const struct model *model)
{
    LIST_EACH (each, &model->nodes) {
        const struct node *node = *each;
        bool is_needed = false;
        LIST_EACH (name, &node->names)
            is_needed |= (*name)->original == node && is_slot_changed(*name);
        if (!is_needed && (node->save_method == SAVE_COPY || node->save_method == SAVE_LINK) &&
            unlinkat(journal->entry, locate_saved_file(journal, node).name, 0) == 0)
            journal->saved_size -= node->saved_status.size;
    }
}

static void record_final_states(struct journal *journal, struct model *model)
{
    record_hidden_names(journal, model);
    for (size_t i = 0; i < model->slots.count; i++) {
        struct slot *slot = model->slots.items[i];
        close_directories(model, OPEN_DIRECTORIES_MAX);
        if (slot->current && is_slot_changed(slot))
            record_final_state(journal, model, slot);
    }
    close_directories(model, 0);
    for (const struct cache_directory *cache = journal->caches.directories; cache;
         cache = cache->next)
        if (cache->is_reported)
            append_record(journal, &(struct log_record){.header.kind = RECORD_EXCLUDED_DIR,
                                                        .path = cache->path});
    flush_log(journal);
    if (!journal->has_failed && !journal->options.may_be_merged)
        remove_unneeded_copies(journal, model);
}

static struct journal_summary finish_entry(struct journal *journal)
{
    const struct undo_store *store = journal->options.store;
    struct model *model = create_model(journal->options.workspace);
    flush_log(journal);
    /* The entry then stays as a killed run's would. */
    if (!replay_entry(model, store, journal->id))
        return (struct journal_summary){.id = errno == EBADMSG ? nullptr : journal->id};
    if (!journal->has_failed)
        record_final_states(journal, model);
    struct log_header *header = &journal->header;
    header->changed_count = (uint32_t)count_changed_paths(model);
    header->unsaved_count = 0;
    LIST_EACH (node, &model->nodes)
        header->unsaved_count += is_content_lost(*node);
    header->size = header->changed_count ? journal->log_size + journal->saved_size : 0;
    header->is_complete = !journal->is_unfinished;
    write_entry_header(journal);
    if (header->size != journal->charged_size)
        charge_undo_store(store, header->time_ms, (int64_t)(header->size - journal->charged_size));
    return (struct journal_summary){header->changed_count ? journal->id : nullptr,
                                    header->changed_count};
}

struct journal_summary abandon_journal(struct journal *journal)
{
    if (!journal->log)
        return (struct journal_summary){};
    __fpurge(journal->log);
    fclose(journal->log);
    close_quietly(journal->entry);
    return (struct journal_summary){journal->id, journal->last_file_id};
}

struct journal_summary close_journal(struct journal *journal)
{
    struct journal_summary summary = {};
    if (journal->log) {
        summary = finish_entry(journal);
        report_unsaved_count(journal);
        fclose(journal->log);
    }
    if (journal->entry >= 0 && !summary.id)
        discard_undo_entry(journal->options.store, journal->id);
    close_quietly(journal->entry);
    free_tracked_files(journal);
    free_cache_filter(&journal->caches);
    return summary;
}
