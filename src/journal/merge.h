#pragma once

#include "journal/journal.h"

/*
 * Replaces the entries `ids`, which were recorded with `may_be_merged` and are in the order in
 * which their runs ended, with one entry that undoes them all; its id is "" if their changes cancel
 * out. The id is NULL, and the entries stay, if one is incomplete or if their changes to a file
 * overlapped in time.
 */
[[nodiscard]] struct journal_summary merge_undo_entries(const struct undo_store *store,
                                                        const struct strings *ids);
