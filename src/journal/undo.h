#pragma once

/* Restoring and displaying the entries of the undo store. Messages go to stderr. */

#include "base/buffer.h"
#include "journal/store.h"

struct undo_options {
    const struct policy *policy;
    const struct undo_store *store;
    bool overrides_checks; /* --force: conflicts and guarded paths do not stop it */
    /* The command has only just ended: modification times are kept, and no entry is left. */
    bool is_rollback;
};

enum undo_outcome : uint8_t {
    UNDO_RESTORED,
    UNDO_INCOMPLETE, /* all but the files that it has named */
    UNDO_REFUSED,    /* nothing was changed */
    UNDO_FAILED,     /* an error stopped it; the next undo of the entry continues it */
};

struct undo_result {
    enum undo_outcome outcome;
    size_t changed_count;
    const char *id; /* of the undo's own entry, or NULL */
};

/* The store must be locked. */
[[nodiscard]] struct undo_result undo_entry(const struct undo_options *options,
                                            const struct undo_entry *entry);
/* Restores what the run that has just ended changed, and discards its entry if that succeeds. */
[[nodiscard]] bool roll_back_entry(const struct policy *policy, const struct undo_store *store,
                                   const char *id);

/* Unlike `changed_count`, this is valid for an incomplete entry too. */
[[nodiscard]] size_t count_entry_changes(const struct undo_store *store,
                                         const struct undo_entry *entry);
/* One line, and one more for each file that was not saved. */
void format_undo_entry(struct buffer *output, const struct undo_store *store,
                       const struct undo_entry *entry);
/* Prints a unified diff from the original files to the present ones. False on an error. */
[[nodiscard]] bool print_undo_diff(const struct policy *policy, const struct undo_store *store,
                                   const struct undo_entry *entry);
