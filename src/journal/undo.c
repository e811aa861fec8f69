/* The steps of one undo: load, check, restore, report. */

#include "journal/restoration.h"

#include <errno.h>

constexpr size_t MESSAGES_MAX = 20;

static void print_messages(const char *prefix, const struct strings *messages)
{
    for (size_t i = 0; i < messages->count && i < MESSAGES_MAX; i++)
        complain("%s%s", prefix, messages->items[i]);
    if (messages->count > MESSAGES_MAX)
        complain("%s%zu more paths", prefix, messages->count - MESSAGES_MAX);
}

/* The entry of an undo of `id` that was killed or failed, or NULL. */
static const char *find_interrupted_undo(const struct undo_store *store, const char *id)
{
    struct strings ids = list_entry_ids(store);
    for (size_t i = ids.count; i-- > 0;) {
        if (text_equal(ids.items[i], id))
            break;
        struct undo_entry entry;
        if (read_undo_entry(store, ids.items[i], &entry) && text_equal(entry.undone_id, id))
            return entry.is_complete ? nullptr : entry.id;
    }
    return nullptr;
}

static bool load_entry(struct restoration *restoration, const struct undo_entry *entry)
{
    const struct undo_store *store = restoration->options->store;
    restoration->model = create_model(entry->workspace);
    struct journal *journal = restoration->journal = open_journal(&(struct journal_options){
        store, entry->workspace, .command = text_concat("gatedsh undo ", entry->id),
        .includes_caches = true});
    journal->is_undo = true;
    snprintf(journal->header.undone_id, sizeof(journal->header.undone_id), "%s", entry->id);
    if (!replay_entry(restoration->model, store, entry->id))
        return false;
    const char *interrupted_id = find_interrupted_undo(store, entry->id);
    restoration->is_resumed = interrupted_id;
    return !interrupted_id || (replay_interrupted_undo(restoration->model, store, interrupted_id) &&
                               resume_entry(journal, interrupted_id));
}

/* Rebuilding a file must replace it under every name, and a removed name is a link again. */
static void add_hard_links(struct restoration *restoration)
{
    struct nodes rebuilt = {};
    LIST_EACH (node, &restoration->model->nodes)
        if (needs_rebuilding(*node) && find_original_slot(*node) &&
            (find_current_slot(*node) || !(*node)->changed_fields))
            LIST_ADD(&rebuilt, *node);
    struct log_records found = find_hard_links(restoration->model, &rebuilt);
    LIST_EACH (record, &found) {
        record->header.kind = RECORD_UNDONE_NAME;
        if (start_entry(restoration->journal))
            append_record(restoration->journal, record);
    }
}

/* Why the original of `node` cannot be rebuilt, or NULL. */
static const char *check_saved_content(const struct restoration *restoration, struct node *node)
{
    uint32_t mode = node->original.mode;
    if (node->save_method == SAVE_FAILED)
        return describe_save_error(node->save_error);
    if (S_ISCHR(mode) || S_ISBLK(mode))
        return "it is a device";
    if ((S_ISREG(mode) && !node->save_method) || (S_ISLNK(mode) && !node->link_target))
        return "the command only moved it or changed its metadata, so it was not saved";
    if (!S_ISREG(mode))
        return nullptr;
    struct file_status status =
        get_file_status(locate_saved_content(restoration->options->store, restoration->id, node));
    if (!status.mode)
        return text_concat("its saved copy is unavailable: ", strerror(errno));
    bool is_intact = status.size == node->saved_status.size;
    /* A process that had it open when it was removed, such as a logger, has kept writing to it. */
    if (node->save_method == SAVE_LINK)
        node->saved_status.size = status.size;
    return is_intact || node->save_method == SAVE_LINK ? nullptr : "its saved copy is damaged";
}

/* Whatever is at a lost file's names stays there, unless it belongs elsewhere. */
static void exclude_lost_files(struct restoration *restoration)
{
    LIST_EACH (each, &restoration->model->nodes) {
        struct node *node = *each;
        struct slot *slot = needs_rebuilding(node) ? find_original_slot(node) : nullptr;
        const char *cause = slot ? check_saved_content(restoration, node) : nullptr;
        if (!cause)
            continue;
        add_message(restoration, &restoration->losses, get_original_path(slot), cause);
        /* Its old time would make the new content look old. */
        node->changed_fields &= ~(FIELD_CONTENT | FIELD_MTIME);
        while (!find_current_slot(node) && (slot = find_original_slot(node))) {
            struct node *occupant = slot->current;
            bool stays = occupant && !occupant->is_directory && !find_original_slot(occupant);
            set_original_node(slot, stays ? occupant : nullptr);
            if (stays)
                occupant->changed_fields = 0;
        }
    }
}

static bool report_objections(const struct restoration *restoration)
{
    const struct undo_options *options = restoration->options;
    if (options->overrides_checks ||
        !(restoration->conflicts.count || restoration->violations.count))
        return false;
    print_messages("", &restoration->conflicts);
    print_messages("", &restoration->violations);
    if (!options->is_rollback)
        complain("nothing was restored; the user can override this with `gatedsh undo --force %s`",
                 restoration->id);
    return true;
}

static enum undo_outcome check_and_restore(struct restoration *restoration,
                                           const struct undo_entry *entry)
{
    struct model *model = restoration->model;
    if (entry->is_truncated)
        LIST_ADD(&restoration->conflicts, "only the first of the command's changes were recorded");
    find_conflicts(restoration);
    add_hard_links(restoration);
    exclude_lost_files(restoration);
    if (!restoration->options->overrides_checks)
        find_violations(restoration);
    if (restoration->errors.count || report_objections(restoration)) {
        finish_metadata(restoration, &model->root, false);
        restoration->journal->is_unfinished = restoration->is_resumed;
        return UNDO_REFUSED;
    }
    restore_tree(restoration);
    restoration->journal->is_unfinished = restoration->errors.count;
    print_messages("not restored: ", &restoration->losses);
    LIST_EACH (path, &model->excluded_directories)
        complain("not restored: %s: its tool can rebuild it",
                 shorten_path(model->workspace, *path));
    return restoration->errors.count   ? UNDO_FAILED
           : restoration->losses.count ? UNDO_INCOMPLETE
                                       : UNDO_RESTORED;
}

struct undo_result undo_entry(const struct undo_options *options, const struct undo_entry *entry)
{
    struct restoration restoration = {options, .id = entry->id};
    if (!load_entry(&restoration, entry)) {
        complain("cannot read undo entry %s: %s", entry->id, strerror(errno));
        return (struct undo_result){.outcome = UNDO_FAILED};
    }
    size_t changed_count = count_changed_paths(restoration.model);
    enum undo_outcome outcome = check_and_restore(&restoration, entry);
    print_messages("cannot restore ", &restoration.errors);
    close_directories(restoration.model, 0);
    return (struct undo_result){outcome, entry->changed_count ?: changed_count,
                                close_journal(restoration.journal).id};
}

bool roll_back_entry(const struct policy *policy, const struct undo_store *store, const char *id)
{
    struct undo_entry entry;
    lock_undo_store(store);
    struct undo_result result = {.outcome = UNDO_FAILED};
    if (read_undo_entry(store, id, &entry))
        result = undo_entry(&(struct undo_options){policy, store, .is_rollback = true}, &entry);
    if (result.outcome == UNDO_RESTORED)
        discard_undo_entry(store, id);
    if (result.outcome == UNDO_RESTORED && result.id)
        discard_undo_entry(store, result.id);
    unlock_undo_store(store);
    return result.outcome == UNDO_RESTORED;
}
