/* Finding the other names of a file takes a search, so it is left until they matter. */

#include "journal/model.h"

#include <stdlib.h>

struct searched_file {
    struct file_status status;
    struct node *node;
};

struct link_search {
    struct {
        LIST_OF(struct searched_file);
    } files;
    struct log_records found;
};

static int compare_inodes(const void *first, const void *second)
{
    const struct searched_file *a = first, *b = second;
    return (a->status.inode > b->status.inode) - (a->status.inode < b->status.inode);
}

static bool match_entry(void *data, struct file_location, const char *path,
                        const struct file_status *status)
{
    struct link_search *search = data;
    struct searched_file key = {.status = *status};
    const struct searched_file *file =
        bsearch(&key, search->files.items, search->files.count, sizeof(key), compare_inodes);
    if (!file || !is_same_inode(&file->status, status) || file->status.device != status->device)
        return true;
    const struct node *node = file->node;
    /* A file that has changed since cannot stand in for a name that the command removed. */
    if (S_ISREG(status->mode) && !node->changed_fields &&
        !has_same_size_and_mtime(&node->saved_status, status))
        return true;
    LIST_EACH (name, &node->names)
        if ((*name)->current == node && text_equal(get_current_path(*name), path))
            return true;
    LIST_ADD(
        &search->found,
        {{.kind = RECORD_FOUND_NAME, .file_id = node->id, .status = *status}, path, .text = ""});
    return true;
}

struct log_records find_hard_links(struct model *model, const struct nodes *nodes)
{
    struct link_search search = {};
    LIST_EACH (each, nodes) {
        struct node *node = *each;
        close_directories(model, OPEN_DIRECTORIES_MAX);
        const struct slot *slot = find_current_slot(node);
        struct file_status status =
            slot ? get_file_status(locate_slot(model, slot)) : node->original;
        if (status.link_count > (slot ? count_current_slots(node) : count_original_slots(node)))
            LIST_ADD(&search.files, {status, node});
    }
    if (!search.files.count)
        return search.found;
    qsort(search.files.items, search.files.count, sizeof(*search.files.items), compare_inodes);
    walk_tree((struct file_location){AT_FDCWD, .name = model->workspace}, model->workspace,
              match_entry, &search);
    LIST_EACH (record, &search.found)
        apply_record(model, record);
    return search.found;
}
