/*
 * Turns the current tree into the original one. A file is rebuilt under a temporary name, synced
 * and renamed into place, so each path holds a whole version at all times.
 */

#include "base/path.h"
#include "git/ignore.h"
#include "journal/restoration.h"

#include <unistd.h>

/* With more files, syncing their file system once is faster than syncing each. */
constexpr size_t SYNCED_FILES_MAX = 64;

/* A temporary slot holds a node that is in the way until it is moved again or removed. */
static bool vacate_slot(struct restoration *restoration, struct slot *slot)
{
    return !slot->current ||
           move_node(restoration, slot, add_temporary_slot(restoration, slot->parent));
}

/* Parents come first, so no directory is ever moved into itself. */
static void place_directories(struct restoration *restoration, struct slot *slot)
{
    struct node *node = slot->original;
    if (!node || !node->is_directory || restoration->errors.count)
        return;
    close_directories(restoration->model, OPEN_DIRECTORIES_MAX);
    if (slot->current != node) {
        struct slot *source = find_current_slot(node);
        if (!vacate_slot(restoration, slot) || !(source ? move_node(restoration, source, slot)
                                                        : recreate_node(restoration, slot, node)))
            return;
        if (!source) {
            set_current_node(slot, node);
            node->changed_fields = node->original.inode ? FIELDS_OF_METADATA : 0;
            node->locked_mode = 0;
        }
    }
    for (size_t i = 0; i < node->children.count; i++)
        place_directories(restoration, node->children.items[i]);
}

static bool is_ignored_by_git(const char *workspace, const char *path)
{
    struct strings names = text_split(path_below(workspace, path) ?: ".git", "/");
    const struct ignore_file *rules = read_ignore_file(workspace, ".git/info/exclude", nullptr);
    const char *directory = workspace;
    LIST_EACH (name, &names) {
        rules = read_ignore_file(directory, ".gitignore", rules);
        directory = path_join(directory, *name);
        if (text_equal(*name, ".git") || is_ignored_directory(rules, directory))
            return true;
    }
    return false;
}

/*
 * A source file that replaces other content gets the current time, as under `git checkout`, or make
 * would keep what it has built from that content. A build's output must not look newer than it is.
 */
static bool keeps_mtime(const struct restoration *restoration, const struct slot *slot)
{
    if (restoration->options->is_rollback || !slot->current ||
        slot->original->saved_status.size > HASHED_SIZE_MAX)
        return true;
    struct arena_mark mark = arena_mark();
    bool is_ignored = is_ignored_by_git(restoration->model->workspace, get_current_path(slot));
    arena_release(mark);
    return is_ignored;
}

/* Makes a copy of the slot's original, which then counts as the original under all its names. */
static struct slot *stage_file(struct restoration *restoration, const struct slot *slot)
{
    struct node *node = slot->original;
    struct slot *temporary = add_temporary_slot(restoration, slot->parent);
    if (!recreate_node(restoration, temporary, node))
        return nullptr;
    struct node *copy = create_node(restoration->model, &node->original);
    set_current_node(temporary, copy);
    if (node->save_method == SAVE_LINK && !node->has_attributes)
        node->attributes = read_attributes(
            locate_saved_content(restoration->options->store, restoration->id, node));
    restore_metadata(restoration, temporary, node,
                     FIELDS_OF_METADATA & ~(keeps_mtime(restoration, slot) ? 0 : FIELD_MTIME));
    LIST_EACH (name, &node->names)
        if ((*name)->original == node)
            set_original_node(*name, copy);
    node->is_created = true;
    return temporary;
}

static void sync_files(struct restoration *restoration, const struct slots *slots)
{
    LIST_EACH (slot, slots) {
        close_directories(restoration->model, OPEN_DIRECTORIES_MAX);
        int file = S_ISREG((*slot)->current->original.mode)
                       ? open_for_reading(access_slot(restoration, *slot))
                       : -1;
        bool has_synced_all = file >= 0 && slots->count > SYNCED_FILES_MAX && syncfs(file) == 0;
        if (file >= 0 && !has_synced_all)
            fsync(file);
        close_quietly(file);
        if (has_synced_all)
            return;
    }
}

/* A name of `node` that it did not have originally, and so can give up. */
static struct slot *find_spare_slot(const struct node *node)
{
    LIST_EACH (name, &node->names)
        if ((*name)->current == node && (*name)->original != node)
            return *name;
    return nullptr;
}

static void place_file(struct restoration *restoration, struct slot *slot)
{
    struct slot *source = find_spare_slot(slot->original);
    if (!source) {
        source = add_temporary_slot(restoration, slot->parent);
        if (!link_node(restoration, find_current_slot(slot->original), source))
            return;
    }
    const struct node *occupant = slot->current;
    bool keeps_occupant =
        occupant && (occupant->is_directory ||
                     (find_original_slot(occupant) && count_current_slots(occupant) == 1));
    if (!keeps_occupant || vacate_slot(restoration, slot))
        (void)move_node(restoration, source, slot);
}

static void place_files(struct restoration *restoration)
{
    struct model *model = restoration->model;
    struct slots staged = {};
    for (size_t i = 0; i < model->slots.count && !restoration->errors.count; i++) {
        struct slot *slot = model->slots.items[i];
        close_directories(model, OPEN_DIRECTORIES_MAX);
        if (slot->original && is_slot_changed(slot) && needs_rebuilding(slot->original))
            LIST_ADD(&staged, stage_file(restoration, slot));
    }
    if (!restoration->errors.count)
        sync_files(restoration, &staged);
    for (size_t i = 0; i < model->slots.count && !restoration->errors.count; i++) {
        struct slot *slot = model->slots.items[i];
        close_directories(model, OPEN_DIRECTORIES_MAX);
        if (slot->original && slot->original != slot->current)
            place_file(restoration, slot);
    }
}

static void remove_added_files(struct restoration *restoration, struct slot *slot)
{
    const struct node *node = slot->current;
    if (!node)
        return;
    LIST_EACH (child, &node->children)
        remove_added_files(restoration, *child);
    close_directories(restoration->model, OPEN_DIRECTORIES_MAX);
    if (!slot->original)
        remove_node(restoration, slot);
}

/* Children come first, because a directory's mode can close it. */
void finish_metadata(struct restoration *restoration, struct slot *slot, bool restores)
{
    struct node *node = slot->current;
    if (!node)
        return;
    LIST_EACH (child, &node->children)
        finish_metadata(restoration, *child, restores);
    close_directories(restoration->model, OPEN_DIRECTORIES_MAX);
    uint8_t fields = restores && !node->is_created ? node->changed_fields & FIELDS_OF_METADATA : 0;
    if (fields || node->locked_mode)
        restore_metadata(restoration, slot, node, fields);
    node->changed_fields &= ~fields;
    node->locked_mode = 0;
}

void restore_tree(struct restoration *restoration)
{
    struct slot *root = &restoration->model->root;
    place_directories(restoration, root);
    place_files(restoration);
    if (!restoration->errors.count)
        remove_added_files(restoration, root);
    if (!restoration->errors.count)
        finish_metadata(restoration, root, true);
}
