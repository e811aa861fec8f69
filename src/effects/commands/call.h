#pragma once

/* One start of a program that has a record. */

#include "effects/commands/program.h"
#include "effects/commands/scan.h"
#include "effects/files/file_set.h"

/* A word, and what the record says that it is. */
struct use {
    enum role role;
    struct value value;
    struct values rest; /* for a command or shell words: this word and all after it */
};

struct call {
    struct context context;
    struct scan scan;
    uint64_t actions; /* a bit for each enum action */
    struct {
        LIST_OF(struct use);
    } uses;
    bool names_files; /* so it does not work on stdin */
    struct value output;
    const char *edit; /* what an edit does to its files, in plain words */
};

_Static_assert(ACTION_COUNT <= 64, "each action needs a bit");

static inline bool call_does(const struct call *call, enum action action)
{
    return call->actions >> action & 1;
}

static inline bool call_uses_network(const struct call *call)
{
    return call_does(call, ACTION_QUERY) || call_does(call, ACTION_DOWNLOAD) ||
           call_does(call, ACTION_NETWORK);
}

/* program.c */

/* Starts another program, as a wrapper does. Returns its output. */
struct value call_start(const struct call *call, const struct values *words);
void call_unproved(const struct call *call, const char *why);

/* forms.c: fills in `actions` and `uses`, and notes hazards */
void forms_apply(struct call *call);

/* roles.c: notes what the uses do */
void roles_apply(struct call *call);
void role_set_variable(struct call *call, const struct value *assignment);

/* transfers.c: copy, move and link */
void transfers_apply(struct call *call);
/* The files that the call's patterns leave in, below roots that are yet to be added. */
struct file_set transfer_filter(const struct call *call);
void transfer_read_tree(const struct call *call, enum effect_kind kind, const struct value *name);
void transfer_write_tree(const struct call *call, const struct value *name);

/* searches.c */

/* Sets `exclusion` and `may_reset_environment` of the invocation, once the forms are applied. */
void detect_search(const struct call *call);
/* The long option through which this call can be made to skip a file, or NULL. */
[[nodiscard]] const struct record_option *find_exclusion_option(const struct scan *scan,
                                                                enum exclusion *exclusion);

/* suffixes.c */
void suffixes_note_tried(const struct call *call, const struct value *name);
void suffixes_note_unpacked(const struct call *call, const struct value *name);

/* git_edits.c */
void git_edits_note(const struct call *call);
void record_git_content(const struct call *call);
/* Records a read if `word` names a secret file as REV:PATH, :STAGE:PATH or :(MAGIC)PATH. */
void record_secret_object(const struct call *call, const struct value *word);

/* git_push.c: records a change of branch, or fills in the invocation's push_targets */
void track_git_refs(const struct call *call);

/* git_worktrees.c */
void record_added_worktree(const struct call *call, const struct value *name);
void record_removed_worktree(const struct call *call, const struct value *name);

/* undo.c */
void record_undo(const struct call *call);
void record_job_stop(const struct call *call);

/* local_effects.c */
void record_local_effects(const struct call *call);
/* False, with nothing recorded, unless the call's words name only loopback servers. */
[[nodiscard]] bool record_loopback_connection(const struct call *call);

/* remotes.c: sets `remote` of the invocation */
void record_remote_use(const struct call *call);

/* output.c */
struct value call_output(const struct call *call);

/* readers.c, find.c and xargs.c */
void reader_apply(struct call *call, enum reader reader);
void find_apply(struct call *call, const struct values *words);
void xargs_apply(struct call *call);
/* `word` with `item` in place of each `marker`, as for xargs -I and find -exec. */
struct value xargs_substitute(const struct value *word, const char *marker,
                              const struct value *item);
