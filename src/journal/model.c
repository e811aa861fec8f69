#include "journal/model.h"

#include "base/path.h"

#include <errno.h>
#include <search.h>
#include <unistd.h>

struct model *create_model(const char *workspace)
{
    struct model *model = NEW(struct model);
    model->workspace = workspace;
    model->root.name = "/";
    struct node *root = create_node(model, &(struct file_status){.mode = S_IFDIR});
    set_original_node(&model->root, root);
    set_current_node(&model->root, root);
    return model;
}

struct node *create_node(struct model *model, const struct file_status *status)
{
    struct node *node = NEW(struct node);
    node->original = node->latest = *status;
    node->is_directory = S_ISDIR(status->mode);
    node->descriptor = -1;
    LIST_ADD(&model->nodes, node);
    return node;
}

void complete_created_node(struct node *node, const struct file_status *status)
{
    if (node && !node->latest.mode) {
        node->original = node->latest = *status;
        node->is_directory = S_ISDIR(status->mode);
    }
}

static int compare_slots(const void *first, const void *second)
{
    const struct slot *a = first, *b = second;
    return strcmp(a->name, b->name);
}

struct slot *find_slot(const struct node *directory, const char *name)
{
    struct slot *const *found =
        tfind(&(struct slot){.name = name}, &directory->child_index, compare_slots);
    return found ? *found : nullptr;
}

struct slot *get_slot(struct model *model, struct node *directory, const char *name)
{
    struct slot *slot = find_slot(directory, name);
    if (slot)
        return slot;
    slot = NEW(struct slot);
    *slot = (struct slot){directory, .name = text_copy(name, strlen(name))};
    if (!tsearch(slot, &directory->child_index, compare_slots))
        fail_out_of_memory();
    LIST_ADD(&directory->children, slot);
    LIST_ADD(&model->slots, slot);
    return slot;
}

/* Also drops the slots that no longer hold the node, so that repeated renames cost nothing. */
static void add_name(struct node *node, struct slot *slot)
{
    size_t count = 0;
    LIST_EACH (name, &node->names)
        if (*name != slot && ((*name)->current == node || (*name)->original == node))
            node->names.items[count++] = *name;
    node->names.count = count;
    LIST_ADD(&node->names, slot);
}

void set_current_node(struct slot *slot, struct node *node)
{
    slot->current = node;
    if (node)
        add_name(node, slot);
}

void set_original_node(struct slot *slot, struct node *node)
{
    slot->original = node;
    if (node)
        add_name(node, slot);
}

void remove_current_node(struct slot *slot)
{
    struct node *node = slot->current;
    slot->current = nullptr;
    if (!node)
        return;
    LIST_EACH (child, &node->children)
        remove_current_node(*child);
    close_quietly(node->descriptor);
    node->descriptor = -1;
}

struct slot *find_current_slot(const struct node *node)
{
    LIST_EACH (name, &node->names)
        if ((*name)->current == node)
            return *name;
    return nullptr;
}

struct slot *find_original_slot(const struct node *node)
{
    LIST_EACH (name, &node->names)
        if ((*name)->original == node)
            return *name;
    return nullptr;
}

size_t count_current_slots(const struct node *node)
{
    size_t count = 0;
    LIST_EACH (name, &node->names)
        count += (*name)->current == node;
    return count;
}

size_t count_original_slots(const struct node *node)
{
    size_t count = 0;
    LIST_EACH (name, &node->names)
        count += (*name)->original == node;
    return count;
}

static void add_slot_path(struct buffer *path, const struct slot *slot, bool prefers_original)
{
    if (!slot || !slot->parent)
        return;
    const struct slot *current = find_current_slot(slot->parent);
    const struct slot *original = find_original_slot(slot->parent);
    add_slot_path(path, prefers_original ? original ?: current : current ?: original,
                  prefers_original);
    buffer_add_char(path, '/');
    buffer_add(path, slot->name);
}

const char *get_current_path(const struct slot *slot)
{
    struct buffer path = {};
    add_slot_path(&path, slot, false);
    return path.data ?: "/";
}

const char *get_original_path(const struct slot *slot)
{
    struct buffer path = {};
    add_slot_path(&path, slot, true);
    return path.data ?: "/";
}

bool is_slot_changed(const struct slot *slot)
{
    return slot->original != slot->current || (slot->current && slot->current->changed_fields);
}

size_t count_changed_paths(const struct model *model)
{
    size_t count = 0;
    LIST_EACH (each, &model->slots) {
        const struct slot *slot = *each;
        const struct slot *destination =
            slot->original && !slot->current ? find_current_slot(slot->original) : nullptr;
        count += is_slot_changed(slot) && !(destination && destination->original != slot->original);
    }
    return count;
}

bool is_content_lost(const struct node *node)
{
    return node->save_method == SAVE_FAILED && find_original_slot(node) &&
           ((node->changed_fields & FIELD_CONTENT) || !find_current_slot(node));
}

struct file_location locate_slot(struct model *model, const struct slot *slot)
{
    struct node *directory = slot->parent;
    if (!directory)
        return (struct file_location){AT_FDCWD, .name = slot->name};
    if (directory->descriptor < 0) {
        const struct slot *outer = find_current_slot(directory);
        struct file_location location = {.directory = -1};
        errno = ENOENT;
        if (outer)
            location = locate_slot(model, outer);
        if (location.directory != -1)
            directory->descriptor = openat(location.directory, location.name,
                                           O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (directory->descriptor >= 0)
            LIST_ADD(&model->open_directories, directory);
    }
    return (struct file_location){directory->descriptor, .name = slot->name};
}

void close_directories(struct model *model, size_t kept_count)
{
    if (model->open_directories.count <= kept_count)
        return;
    LIST_EACH (directory, &model->open_directories) {
        close_quietly((*directory)->descriptor);
        (*directory)->descriptor = -1;
    }
    model->open_directories.count = 0;
}
