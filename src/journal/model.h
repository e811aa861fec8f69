#pragma once

/*
 * What an entry changed: the part of the file tree that its log mentions, before and after the run.
 * A node is an inode and a slot is a name in a directory node, so that renaming a directory changes
 * two slots however much it holds. Everything is in the arena.
 */

#include "journal/log.h"

struct slot {
    struct node *parent; /* NULL for `/` */
    const char *name;
    struct node *original, *current; /* NULL where there is no file */
    bool is_contested;               /* another process changed it while the command was running */
};

struct slots {
    LIST_OF(struct slot *);
};

/* How much is known about the content in which the command left a file. */
enum end_state : uint8_t {
    END_UNKNOWN,
    END_CLOSED, /* its size and modification time */
    END_FINAL,  /* its status, and its hash if it has one */
};

struct node {
    struct slots names; /* the slots that hold it in either state, and perhaps others */
    uint32_t id;        /* in the log that first mentioned it; 0 for a directory on the way */
    bool is_directory;
    bool is_created;          /* by the command, so undo may remove it */
    uint8_t changed_fields;   /* enum file_field; before END_FINAL, those that may have changed */
    uint8_t confirmed_fields; /* the same without the latest metadata change, until its result */

    /* Before the run. */
    struct file_status original, saved_status;
    const char *link_target;
    const char *last_path; /* at which the command overwrote or removed it */
    struct bytes attributes;
    int save_error;
    uint32_t saved_id;
    enum save_method save_method;
    bool has_attributes;

    /* After the run. */
    bool is_contested; /* another process wrote to it after the command had closed it */
    enum end_state end_state;
    struct file_status latest;
    uint64_t hash;

    /* Of a directory. */
    struct slots children;
    void *child_index;    /* for tsearch */
    int descriptor;       /* O_PATH, or -1 */
    uint32_t locked_mode; /* its mode before undo gave the owner access; otherwise 0 */
    bool has_changes_below, is_access_checked;
};

struct nodes {
    LIST_OF(struct node *);
};

struct model {
    const char *workspace;
    struct slot root;
    struct slots slots;
    struct nodes nodes;
    struct nodes nodes_by_id; /* of the log that is being applied */
    struct nodes undone_nodes_by_id;
    struct strings excluded_directories;
    bool is_applying_undo; /* the log is that of an interrupted undo of the first one */
    size_t valid_size;     /* of the log, without a transaction that did not take effect */
    uint32_t last_file_id; /* in that log */
    int64_t end_time_ns;   /* when the log was last written */
    struct nodes open_directories;
};

/* model.c */

[[nodiscard]] struct model *create_model(const char *workspace);
[[nodiscard]] struct node *create_node(struct model *model, const struct file_status *status);
/* Gives a node that has no status yet this one: a kill can prevent its RECORD_RESULT. */
void complete_created_node(struct node *node, const struct file_status *status);
/* Adds the slot, empty before and after, unless it exists. */
[[nodiscard]] struct slot *get_slot(struct model *model, struct node *directory, const char *name);
[[nodiscard]] struct slot *find_slot(const struct node *directory, const char *name);
/* Emptying the slot of a directory leaves the slots below it as they are. */
void set_current_node(struct slot *slot, struct node *node);
void set_original_node(struct slot *slot, struct node *node);
/* Also empties the slots below it. */
void remove_current_node(struct slot *slot);

[[nodiscard]] struct slot *find_current_slot(const struct node *node);
[[nodiscard]] struct slot *find_original_slot(const struct node *node);
[[nodiscard]] size_t count_current_slots(const struct node *node);
[[nodiscard]] size_t count_original_slots(const struct node *node);
/* Absolute. Each directory is taken where it is in that state, or else in the other one. */
[[nodiscard]] const char *get_current_path(const struct slot *slot);
[[nodiscard]] const char *get_original_path(const struct slot *slot);

[[nodiscard]] bool is_slot_changed(const struct slot *slot);
/* A rename counts once. */
[[nodiscard]] size_t count_changed_paths(const struct model *model);
/* The command changed or removed its content, which could not be saved. */
[[nodiscard]] bool is_content_lost(const struct node *node);

/*
 * Opens the slot's directory without following a symlink. `directory` is -1 on an error, and
 * otherwise valid until close_directories.
 */
[[nodiscard]] struct file_location locate_slot(struct model *model, const struct slot *slot);
/* Does nothing unless more than `kept_count` are open. */
void close_directories(struct model *model, size_t kept_count);
constexpr size_t OPEN_DIRECTORIES_MAX = 128;

/* replay.c */

/* Applies the log of the entry `id`. On an error it returns false and sets errno. */
[[nodiscard]] bool replay_entry(struct model *model, const struct undo_store *store,
                                const char *id);
/* Applies the log of an undo of the replayed entry, so that the remaining changes are left. */
[[nodiscard]] bool replay_interrupted_undo(struct model *model, const struct undo_store *store,
                                           const char *id);
void apply_record(struct model *model, const struct log_record *record);

/* hard_links.c */

struct log_records {
    LIST_OF(struct log_record);
};

/*
 * Searches the workspace for names of the nodes that the log does not mention, and adds them to the
 * model. Returns a RECORD_FOUND_NAME for each. No search is needed while every link is accounted
 * for.
 */
struct log_records find_hard_links(struct model *model, const struct nodes *nodes);
