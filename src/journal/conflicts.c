/* What has changed since the command ended, among the paths that undo would touch. */

#include "base/path.h"
#include "journal/restoration.h"

#include <errno.h>

/* After a kill, the command may have written for this long after the log's last update. */
constexpr int64_t KILL_MARGIN_NS = 2'000'000'000;

bool is_node_unchanged(const struct model *model, const struct node *node,
                       struct file_location location, const struct file_status *status)
{
    const struct file_status *expected = &node->latest;
    if (node->end_state == END_FINAL && status->mode != expected->mode)
        return false;
    if (node->is_directory)
        return true;
    if (node->end_state == END_UNKNOWN) {
        int64_t limit_ns = model->end_time_ns + KILL_MARGIN_NS;
        return status->mtime_ns <= limit_ns || status->ctime_ns <= limit_ns;
    }
    if (node->hash)
        return node->hash == hash_file(location, status);
    return !S_ISREG(status->mode) || has_same_size_and_mtime(expected, status);
}

static void mark_ancestors(const struct slot *slot)
{
    if (!slot || !slot->parent || slot->parent->has_changes_below)
        return;
    slot->parent->has_changes_below = true;
    mark_ancestors(find_current_slot(slot->parent));
    mark_ancestors(find_original_slot(slot->parent));
}

static void add_conflict(struct restoration *restoration, const struct slot *slot,
                         const char *cause)
{
    add_message(restoration, &restoration->conflicts, get_current_path(slot), cause);
}

static void list_directory_slot(struct restoration *restoration, const struct slot *slot,
                                struct strings *names)
{
    unlock_directory(restoration, slot);
    if (!list_file_names(access_slot(restoration, slot), names))
        add_conflict(restoration, slot, strerror(errno));
}

/* Adds a file that the entry does not know to those that undo removes. */
static void add_foreign_node(struct restoration *restoration, struct slot *slot,
                             const struct file_status *status, bool is_recursive)
{
    struct node *node = create_node(restoration->model, status);
    node->is_created = true;
    set_current_node(slot, node);
    struct strings names = {};
    if (node->is_directory && is_recursive)
        list_directory_slot(restoration, slot, &names);
    LIST_EACH (name, &names) {
        close_directories(restoration->model, OPEN_DIRECTORIES_MAX);
        struct slot *child = get_slot(restoration->model, node, *name);
        struct file_status child_status = get_file_status(access_slot(restoration, child));
        if (child_status.mode)
            add_foreign_node(restoration, child, &child_status, true);
    }
}

/* `must_go` says that an original file needs the name of this directory or of one above it. */
static void check_added_entries(struct restoration *restoration, const struct slot *slot,
                                bool must_go)
{
    struct strings names = {};
    list_directory_slot(restoration, slot, &names);
    LIST_EACH (name, &names) {
        struct slot *child = get_slot(restoration->model, slot->current, *name);
        if (child->current)
            continue;
        struct file_status status = get_file_status(access_slot(restoration, child));
        bool is_cache = is_in_cache(&restoration->journal->caches, restoration->model->workspace,
                                    get_current_path(child), S_ISDIR(status.mode));
        if (!is_cache)
            add_conflict(restoration, child, "was created since");
        if (status.mode && (is_cache || must_go))
            add_foreign_node(restoration, child, &status, true);
    }
}

/* Returns whether the slot holds the node that the model expects, changed or not. */
static bool check_slot(struct restoration *restoration, struct slot *slot, bool must_go)
{
    struct file_location location = access_slot(restoration, slot);
    struct file_status status =
        location.directory == -1 ? (struct file_status){} : get_file_status(location);
    struct node *node = slot->current;
    if (!status.mode && errno != ENOENT) {
        add_message(restoration, &restoration->errors, get_current_path(slot), strerror(errno));
        return false;
    }
    complete_created_node(node, &status);
    bool is_expected = node && status.mode && !((status.mode ^ node->latest.mode) & S_IFMT);
    bool is_changed = is_slot_changed(slot);
    if (is_changed && (slot->is_contested || (node && node->is_contested)))
        add_conflict(restoration, slot, "was also changed by another process during the command");
    else if (!is_expected && (node || status.mode))
        add_conflict(restoration, slot,
                     !node          ? "was created since"
                     : !status.mode ? "was removed since"
                                    : "was replaced since");
    else if (node && is_changed && !is_node_unchanged(restoration->model, node, location, &status))
        add_conflict(restoration, slot, "has changed since");
    if (is_expected)
        return true;
    remove_current_node(slot);
    if (status.mode)
        add_foreign_node(restoration, slot, &status, must_go);
    return false;
}

static void check_tree(struct restoration *restoration, struct slot *slot, bool must_go)
{
    struct node *node = slot->current;
    if (!is_slot_changed(slot) && !(node && node->has_changes_below))
        return;
    close_directories(restoration->model, OPEN_DIRECTORIES_MAX);
    must_go |= slot->original != nullptr;
    if (!check_slot(restoration, slot, must_go) || !node->is_directory)
        return;
    must_go &= node->is_created;
    for (size_t i = 0; i < node->children.count; i++)
        check_tree(restoration, node->children.items[i], must_go);
    if (node->is_created)
        check_added_entries(restoration, slot, must_go);
}

void find_conflicts(struct restoration *restoration)
{
    struct model *model = restoration->model;
    LIST_EACH (slot, &model->slots)
        if (is_slot_changed(*slot))
            mark_ancestors(*slot);
    check_tree(restoration, &model->root, false);
}
