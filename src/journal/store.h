#pragma once

/*
 * The undo store: STATE/undo holds one directory for each entry, named by its id, with a log and
 * the saved files. Ids sort by time.
 */

#include "policy/evaluate.h"

constexpr size_t ENTRY_ID_SIZE = 16;

struct undo_store {
    const char *path;
    int descriptor; /* -1 if the store is unavailable */
    int error;      /* the errno in that case */
    uint64_t max_size;
    int64_t max_age_ms;
};

struct undo_entry {
    const char *id, *workspace, *command;
    const char *undone_id; /* of an undo: the entry that it undid; otherwise "" */
    int64_t time_ms;
    size_t changed_count, unsaved_count;
    bool is_running;
    bool is_complete;  /* if false, the run was killed or is running, and the counts are 0 */
    bool is_truncated; /* later changes were not recorded */
};

/* Creates the store's directory if it is missing. */
[[nodiscard]] struct undo_store open_undo_store(const struct policy *policy);
void close_undo_store(const struct undo_store *store);
/* Excludes other undos and pruning. Runs do not wait for it. */
void lock_undo_store(const struct undo_store *store);
void unlock_undo_store(const struct undo_store *store);

/* Oldest first. */
[[nodiscard]] struct strings list_entry_ids(const struct undo_store *store);
/* False if there is no such entry, or if it has expired or is unreadable. */
[[nodiscard]] bool read_undo_entry(const struct undo_store *store, const char *id,
                                   struct undo_entry *entry);
/* Makes the entry's directory and returns a descriptor of it, or -1. */
[[nodiscard]] int create_undo_entry(const struct undo_store *store, int64_t time_ms,
                                    char id[static ENTRY_ID_SIZE]);
void discard_undo_entry(const struct undo_store *store, const char *id);

/* Adds to the store's estimated size. Needs no read access. */
void charge_undo_store(const struct undo_store *store, int64_t time_ms, int64_t size);
/* If the estimate exceeds a bound, removes the oldest entries in a background process. */
void prune_undo_store(const struct undo_store *store);
