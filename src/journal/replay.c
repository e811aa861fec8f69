/*
 * Builds the model from a log. Where a record contradicts the model, another process has changed
 * the tree during the run: the record wins, and the slot is marked as contested.
 */

#include "base/file.h"
#include "base/path.h"
#include "journal/model.h"

#include <errno.h>
#include <unistd.h>

constexpr uint32_t FILE_ID_MAX = 1 << 26;

static struct node *find_node(const struct nodes *nodes_by_id, uint32_t id)
{
    return id < nodes_by_id->count ? nodes_by_id->items[id] : nullptr;
}

static void assign_node_id(struct model *model, struct node *node, uint32_t id)
{
    while (model->nodes_by_id.count <= id)
        LIST_ADD(&model->nodes_by_id, nullptr);
    model->nodes_by_id.items[id] = node;
    node->id = node->id || model->is_applying_undo ? node->id : id;
}

/* A directory that the command created stays if another process has put files in it. */
static bool keep_directory(struct node *directory)
{
    if (find_original_slot(directory))
        return true;
    struct slot *slot = find_current_slot(directory);
    if (!slot || slot->original || !keep_directory(slot->parent))
        return false;
    set_original_node(slot, directory);
    directory->is_created = false;
    return true;
}

/* The command found `node` in `slot`, and did not put it there. */
static void discover_node(struct model *model, struct slot *slot, struct node *node, bool is_new)
{
    slot->is_contested |= !is_new;
    remove_current_node(slot);
    const struct node *earlier = slot->original;
    bool is_earlier_needed = earlier && (earlier->is_directory || find_current_slot(earlier));
    /* An undo finds only ancestors, and the files that it was told to remove. */
    bool is_disposable = node->is_created || (model->is_applying_undo && !node->is_directory);
    if (!is_disposable && !is_earlier_needed &&
        (model->is_applying_undo ? find_original_slot(slot->parent) != nullptr
                                 : keep_directory(slot->parent))) {
        set_original_node(slot, node);
    } else {
        node->is_created = !find_original_slot(node);
        slot->is_contested |= !model->is_applying_undo;
    }
    set_current_node(slot, node);
}

/* `is_new` tells whether the model lacked the slot. NULL for the empty path. */
static struct slot *resolve_slot(struct model *model, const char *path, bool *is_new)
{
    *is_new = false;
    if (!*path)
        return nullptr;
    struct slot *slot = &model->root;
    for (const char *rest = path; *(rest += strspn(rest, "/"));) {
        char name[NAME_MAX + 1];
        size_t length = strcspn(rest, "/");
        *(char *)mempcpy(name, rest, length < NAME_MAX ? length : NAME_MAX) = '\0';
        rest += length;
        complete_created_node(slot->current, &(struct file_status){.mode = S_IFDIR});
        if (!slot->current || !slot->current->is_directory)
            discover_node(model, slot, create_node(model, &(struct file_status){.mode = S_IFDIR}),
                          *is_new);
        size_t count = model->slots.count;
        slot = get_slot(model, slot->current, name);
        *is_new = model->slots.count > count;
    }
    return slot;
}

static void check_closed_file(const struct model *model, struct node *node,
                              const struct file_status *status)
{
    if (node->end_state == END_CLOSED && !model->is_applying_undo)
        node->is_contested |= !has_same_size_and_mtime(&node->latest, status);
}

/* Earlier undos replace inodes, so an undo's log is matched by name and type alone. */
static bool is_node_of_record(const struct model *model, const struct node *node,
                              const struct file_status *status)
{
    if (!node || node->is_directory != S_ISDIR(status->mode))
        return false;
    return node->is_directory || model->is_applying_undo || is_same_inode(&node->latest, status);
}

/* Finds or adds the existing file that `record` is about, and the slot of its path. */
static struct node *bind_node(struct model *model, const struct log_record *record,
                              struct slot **slot)
{
    const struct file_status *status = &record->header.status;
    bool is_new;
    *slot = resolve_slot(model, record->path, &is_new);
    struct node *occupant = *slot ? (*slot)->current : nullptr;
    complete_created_node(occupant, status);
    /* A directory has one name, which identifies it. */
    struct node *node =
        S_ISDIR(status->mode) ? nullptr : find_node(&model->nodes_by_id, record->header.file_id);
    if ((!node || model->is_applying_undo) && is_node_of_record(model, occupant, status))
        node = occupant;
    if (!node || node->is_directory != S_ISDIR(status->mode))
        node = create_node(model, status);
    if (!node->original.inode)
        node->original = node->latest = *status;
    assign_node_id(model, node, record->header.file_id);
    if (*slot && occupant != node && (*slot)->parent)
        discover_node(model, *slot, node, is_new);
    check_closed_file(model, node, status);
    return node;
}

static void apply_saved_state(const struct model *model, struct node *node,
                              const struct log_record *record)
{
    const struct record_header *header = &record->header;
    if (header->has_attributes && !node->has_attributes) {
        node->has_attributes = true;
        node->attributes = record->attributes;
    }
    if (model->is_applying_undo)
        return;
    if (header->save_method && (!node->save_method || node->save_method == SAVE_LINK)) {
        node->save_method = header->save_method;
        node->save_error = header->save_error;
        node->saved_id = header->file_id;
        node->saved_status = header->status;
    }
    if (header->kind == RECORD_REMOVE && S_ISLNK(header->status.mode))
        node->link_target = record->text;
    if ((header->kind == RECORD_REMOVE || header->kind == RECORD_WRITE) && *record->path)
        node->last_path = node->last_path ?: record->path;
}

static struct slot *resolve_empty_slot(struct model *model, const char *path)
{
    bool is_new;
    struct slot *slot = resolve_slot(model, path, &is_new);
    if (!slot || !slot->parent)
        return nullptr;
    slot->is_contested |= slot->current != nullptr;
    remove_current_node(slot);
    return slot;
}

static void apply_arrival(struct model *model, const struct log_record *record)
{
    const struct record_header *header = &record->header;
    struct node *node =
        header->kind == RECORD_LINK ? find_node(&model->nodes_by_id, header->file_id) : nullptr;
    if (!node || node->is_directory || (node->is_created && !find_current_slot(node))) {
        node = create_node(model, &header->status);
        node->is_created = header->kind == RECORD_CREATE;
        assign_node_id(model, node, header->file_id);
    }
    struct slot *slot = resolve_empty_slot(model, record->path);
    if (slot)
        set_current_node(slot, node);
}

static void apply_move(struct model *model, const struct log_record *record)
{
    if (path_within(record->path, record->text) || path_within(record->text, record->path))
        return;
    struct slot *source;
    bool is_new;
    struct node *node = bind_node(model, record, &source);
    struct slot *target = record->header.kind == RECORD_EXCHANGE
                              ? resolve_slot(model, record->text, &is_new)
                              : resolve_empty_slot(model, record->text);
    set_current_node(source, target->current);
    set_current_node(target, node);
}

static void apply_result(struct node *node, const struct record_header *header)
{
    complete_created_node(node, &header->status);
    node->changed_fields = node->confirmed_fields |= header->fields;
    node->latest = header->status;
}

static void apply_final_state(struct model *model, const struct log_record *record)
{
    const struct record_header *header = &record->header;
    bool is_new;
    struct slot *slot = resolve_slot(model, record->path, &is_new);
    struct node *node = slot ? slot->current : nullptr;
    if (!node || model->is_applying_undo)
        return;
    complete_created_node(node, &header->status);
    if (!header->status.mode || !is_node_of_record(model, node, &header->status)) {
        slot->is_contested = true;
        return;
    }
    check_closed_file(model, node, &header->status);
    node->changed_fields = node->confirmed_fields = header->fields;
    node->end_state = END_FINAL;
    node->latest = header->status;
    node->hash = header->hash;
}

/* A name that is newer than the entry is kept too, as it would be if the content were rewritten. */
static void apply_found_name(struct model *model, struct node *node, const char *path)
{
    bool is_new;
    struct slot *slot = node && !node->is_directory ? resolve_slot(model, path, &is_new) : nullptr;
    if (slot && !slot->original && !slot->current && keep_directory(slot->parent)) {
        set_original_node(slot, node);
        set_current_node(slot, node);
    }
}

static void apply_change(struct model *model, const struct log_record *record)
{
    struct slot *slot;
    struct node *node = bind_node(model, record, &slot);
    apply_saved_state(model, node, record);
    if (record->header.kind == RECORD_REMOVE && slot && slot->parent) {
        remove_current_node(slot);
    } else if (record->header.kind == RECORD_WRITE) {
        node->changed_fields = node->confirmed_fields |= FIELD_CONTENT;
        node->end_state = END_UNKNOWN;
    } else if (record->header.kind == RECORD_METADATA) {
        /* Until the RECORD_RESULT, which a kill may prevent. */
        node->confirmed_fields = node->changed_fields;
        node->changed_fields |= FIELDS_OF_METADATA;
        /* Only an interrupted undo changes a file after its final state. */
        if (node->end_state == END_FINAL)
            node->end_state = END_UNKNOWN;
    }
}

void apply_record(struct model *model, const struct log_record *record)
{
    const struct record_header *header = &record->header;
    struct node *node = find_node(&model->nodes_by_id, header->file_id);
    switch (header->kind) {
    case RECORD_CREATE:
    case RECORD_LINK:
        apply_arrival(model, record);
        break;
    case RECORD_RENAME:
    case RECORD_EXCHANGE:
        apply_move(model, record);
        break;
    case RECORD_RESULT:
        if (node)
            apply_result(node, header);
        break;
    case RECORD_CLOSED:
        if (node && node->end_state == END_UNKNOWN) {
            node->end_state = END_CLOSED;
            node->latest = header->status;
        }
        break;
    case RECORD_FINAL:
        apply_final_state(model, record);
        break;
    case RECORD_FOUND_NAME:
        if (!model->is_applying_undo)
            apply_found_name(model, node, record->path);
        break;
    case RECORD_UNDONE_NAME:
        apply_found_name(model, find_node(&model->undone_nodes_by_id, header->file_id),
                         record->path);
        break;
    case RECORD_EXCLUDED_DIR:
        strings_add_once(&model->excluded_directories, record->path);
        break;
    default:
        apply_change(model, record);
    }
}

/* For the transaction that was open at a kill, whose last record is `record`. */
static bool has_taken_effect(const struct log_record *record, const struct log_record *first)
{
    const struct record_header *header = &record->header;
    bool is_move = header->kind == RECORD_RENAME || header->kind == RECORD_EXCHANGE;
    struct file_status status = get_file_status(
        (struct file_location){AT_FDCWD, .name = is_move ? record->text : record->path});
    switch (header->kind) {
    case RECORD_CREATE:
        if (!header->status.mode)
            return status.mode && !is_same_inode(&status, &first->header.status);
        [[fallthrough]];
    case RECORD_LINK:
    case RECORD_RENAME:
    case RECORD_EXCHANGE:
        return is_same_inode(&status, &header->status);
    case RECORD_REMOVE:
        return !is_same_inode(&status, &header->status);
    default:
        return header->kind != RECORD_NAME;
    }
}

static void apply_transaction(struct model *model, struct log_records *transaction)
{
    LIST_EACH (record, transaction)
        apply_record(model, record);
    transaction->count = 0;
}

static void apply_log(struct model *model, struct bytes input, size_t offset)
{
    struct log_records transaction = {};
    size_t total_size = offset + input.size, end_offset = model->valid_size = offset;
    for (struct log_record record;
         read_log_record(&input, &record) && record.header.file_id <= FILE_ID_MAX;) {
        end_offset = total_size - input.size;
        if (record.header.file_id > model->last_file_id)
            model->last_file_id = record.header.file_id;
        if (record.header.kind < RECORD_COMMIT) {
            LIST_ADD(&transaction, record);
            continue;
        }
        if (record.header.kind == RECORD_COMMIT)
            apply_transaction(model, &transaction);
        else if (record.header.kind != RECORD_ABORT)
            apply_record(model, &record);
        transaction.count = 0;
        model->valid_size = end_offset;
    }
    if (transaction.count &&
        has_taken_effect(&transaction.items[transaction.count - 1], transaction.items)) {
        apply_transaction(model, &transaction);
        model->valid_size = end_offset;
    }
}

bool replay_entry(struct model *model, const struct undo_store *store, const char *id)
{
    int log = openat(store->descriptor, path_join(id, LOG_NAME), O_RDONLY | O_CLOEXEC);
    if (log < 0)
        return false;
    struct file_status status = get_file_status((struct file_location){log, .name = ""});
    struct log_header header;
    const char *workspace, *command;
    errno = EBADMSG;
    bool is_valid = read_log_header(log, &header, &workspace, &command) &&
                    get_first_record_offset(&header) <= status.size;
    size_t offset = is_valid ? get_first_record_offset(&header) : 0;
    char *content = arena_alloc(status.size - offset + 1);
    ssize_t size = is_valid ? pread(log, content, status.size - offset, (off_t)offset) : -1;
    close_quietly(log);
    if (size < 0)
        return false;
    model->end_time_ns = status.mtime_ns;
    apply_log(model, (struct bytes){content, (size_t)size}, offset);
    return true;
}

bool replay_interrupted_undo(struct model *model, const struct undo_store *store, const char *id)
{
    model->undone_nodes_by_id = model->nodes_by_id;
    model->nodes_by_id = (struct nodes){};
    model->is_applying_undo = true;
    bool succeeded = replay_entry(model, store, id);
    model->is_applying_undo = false;
    model->nodes_by_id = model->undone_nodes_by_id;
    model->undone_nodes_by_id = (struct nodes){};
    return succeeded;
}
