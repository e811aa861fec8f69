#pragma once

/* What earlier searches of a repository found, in the state directory. It holds no secret value. */

#include "masking/git_process.h"

struct history_cache {
    /* "OBJECT_ID PATH" for each version of a secret file; "- PATH" if only an edit could be one. */
    struct strings blobs;
    struct strings tips; /* every ancestor of these commits has been searched */
    /* As they were before the last search; 0 never counts as equal. */
    uint64_t refs_stamp, index_stamp;
    bool is_incomplete; /* the last search failed or was interrupted */
};

/* Empty if there is none, or if the secret globs or the depth of a shallow clone have changed. */
[[nodiscard]] struct history_cache load_history_cache(const struct git_context *context);
[[nodiscard]] bool can_save_history_cache(const struct git_context *context);
/* A failure only costs time, so it is not reported. */
void save_history_cache(const struct git_context *context, const struct history_cache *cache);

/* Hashes of file metadata. 0 if a change is so recent that another could share its timestamp. */
[[nodiscard]] uint64_t compute_refs_stamp(const struct git_repository *repository);
/* Of the index and FETCH_HEAD. */
[[nodiscard]] uint64_t compute_index_stamp(const struct git_repository *repository);
