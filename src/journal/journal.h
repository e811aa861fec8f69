#pragma once

/*
 * Records the changes of one run as an entry of the undo store, which the first change creates.
 * Opening and closing need full access to the store. The calls in between need only write access,
 * keep nothing in the arena, and may come from one other thread.
 */

#include "journal/file_location.h"
#include "journal/store.h"

struct journal_options {
    const struct undo_store *store;
    const char *workspace;
    const char *git_directory; /* of a workspace that is a linked worktree; otherwise NULL */
    struct strings worktrees;  /* the repository's other linked worktrees */
    const char *command;       /* redacted */
    bool includes_caches;
    bool may_be_merged; /* so it keeps the copies that its own changes turn out not to need */
};

enum change_kind : uint8_t {
    CHANGE_CREATE,
    CHANGE_CREATE_DIRECTORY,
    CHANGE_CONTENT,
    CHANGE_METADATA,
    CHANGE_REMOVE,
    CHANGE_REPLACE, /* by a new file that has no other name */
    CHANGE_RENAME,  /* the target may exist */
    CHANGE_EXCHANGE,
    CHANGE_LINK,
};

struct change_operand {
    struct file_location location;
    const char *path; /* canonical; of a magic link, possibly a name that the file has lost */
};

struct journal_summary {
    const char *id; /* NULL if nothing changed */
    size_t changed_count;
};

/* The strings and the store of `options` must outlive the journal. Makes no system call. */
[[nodiscard]] struct journal *open_journal(const struct journal_options *options);

/*
 * Call immediately before the change, and end_journal_change immediately after it, with no arena
 * release in between. `source` is for a rename, an exchange or a link. Neither call changes errno.
 */
void begin_journal_change(struct journal *journal, enum change_kind kind,
                          struct change_operand target, struct change_operand source);
void end_journal_change(struct journal *journal, bool succeeded);

/*
 * Detects which written files have been closed, so that a later write by another process counts as
 * a conflict. Returns the milliseconds after which it should be called again, or -1.
 */
[[nodiscard]] int poll_journal(struct journal *journal);

/* In a forked child: leaves the entry to the parent. The count is of the files touched so far. */
[[nodiscard]] struct journal_summary abandon_journal(struct journal *journal);

/* Records the final state and releases the journal. An entry without a net change is discarded. */
struct journal_summary close_journal(struct journal *journal);
