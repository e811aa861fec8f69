#pragma once

/* The undo journal of one monitored run. */

#include "journal/journal.h"
#include "process/launch.h"

struct run_journal {
    const struct policy *policy;
    struct undo_store store;
    struct journal *journal; /* NULL if the run is not journaled */
};

/*
 * Sets `journal` and `undo_store` of the launch. With `may_roll_back`, the run is journaled even if
 * `[undo] enabled` is false, and caches are included.
 */
void open_run_journal(struct run_journal *run, struct launch *launch, bool may_roll_back);
/* In the reporter of a run that left a job, whose monitor completes the entry. Sets `undo_id`. */
void abandon_run_journal(const struct run_journal *run, struct run_result *result);
/* Once the command has ended. Sets `undo_id` and `changed_count` of the result. */
void close_run_journal(struct run_journal *run, struct run_result *result);
/* After that: restores what the command changed. If it cannot, it names the paths and fails. */
[[nodiscard]] bool roll_back_run(const struct run_journal *run, struct run_result *result);
/* Last: discards an entry that was only for a rollback, and starts any pruning. */
void release_run_journal(const struct run_journal *run, struct run_result *result);
