#pragma once

/* The state of one undo. The model follows each change that it makes. */

#include "journal/model.h"
#include "journal/recorder.h"
#include "journal/undo.h"

struct restoration {
    const struct undo_options *options;
    const char *id; /* of the entry that is undone */
    struct model *model;
    struct journal *journal;                              /* of the undo itself */
    struct strings conflicts, violations, losses, errors; /* messages */
    size_t temporary_count;
    bool is_resumed; /* it continues an undo that was interrupted */
};

static inline void add_message(const struct restoration *restoration, struct strings *messages,
                               const char *path, const char *cause)
{
    LIST_ADD(messages,
             text_format("%s: %s", shorten_path(restoration->model->workspace, path), cause));
}

static inline struct file_location locate_saved_content(const struct undo_store *store,
                                                        const char *id, const struct node *node)
{
    const char *name = get_saved_name(node->saved_id, node->save_method);
    return (struct file_location){store->descriptor, .name = text_format("%s/%s", id, name)};
}

/* Its original content exists only in the store. */
static inline bool needs_rebuilding(const struct node *node)
{
    return !node->is_directory &&
           ((node->changed_fields & FIELD_CONTENT) || !find_current_slot(node));
}

/* conflicts.c */

/* Whether the file at `location` is as the command left `node`. */
[[nodiscard]] bool is_node_unchanged(const struct model *model, const struct node *node,
                                     struct file_location location,
                                     const struct file_status *status);
/* Compares the model with the disk, fills in `conflicts`, and adapts the model as --force needs. */
void find_conflicts(struct restoration *restoration);

/* guards.c */

/* Fills in `violations` with the changes that a sandboxed command would not be permitted. */
void find_violations(struct restoration *restoration);

/* operations.c: each is journaled, updates the model, and on a failure adds to `errors` */

/* As locate_slot, after giving the owner access to the directories on the way. */
[[nodiscard]] struct file_location access_slot(struct restoration *restoration,
                                               const struct slot *slot);
/* Gives the owner access to the directory in `slot`, until restore_metadata. */
void unlock_directory(struct restoration *restoration, const struct slot *slot);
[[nodiscard]] struct slot *add_temporary_slot(struct restoration *restoration,
                                              struct node *directory);
/* Replaces a file in `target`. */
[[nodiscard]] bool move_node(struct restoration *restoration, struct slot *source,
                             struct slot *target);
[[nodiscard]] bool link_node(struct restoration *restoration, struct slot *source,
                             struct slot *target);
/* Creates `node` in the empty `slot`, from what was saved of it. Its metadata is not set. */
[[nodiscard]] bool recreate_node(struct restoration *restoration, struct slot *slot,
                                 const struct node *node);
/* A directory that is not empty stays. */
void remove_node(struct restoration *restoration, struct slot *slot);
/* Gives the file in `slot` the `fields` that `node` had originally. */
void restore_metadata(struct restoration *restoration, const struct slot *slot,
                      const struct node *node, uint8_t fields);

/* restore.c */

void restore_tree(struct restoration *restoration);
/* Sets the modes that unlock_directory changed, and with `restores` the original metadata. */
void finish_metadata(struct restoration *restoration, struct slot *slot, bool restores);
