/*
 * `gatedsh undo`, whose store no sandbox can reach, and which applies the path guards itself; and
 * `gatedsh stop`, which is allowed in the same modes.
 */

#include "effects/commands/call.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"
#include "git/repository.h"

static struct value find_undo_workspace(const struct call *call)
{
    const struct git_repository *repository = repository_here(&call->context);
    struct value workspace =
        value_known(repository && repository->work_tree ? repository->work_tree : ".");
    LIST_EACH (given, &call->scan.options)
        if (given->value_count && option_has_mark(given, "workspace"))
            workspace = given->values[0];
    return workspace;
}

void record_undo(const struct call *call)
{
    const struct context *context = &call->context;
    bool restores = !scan_find(&call->scan, "shows");
    note_kind(context, EFFECT_INSPECT, "uses the undo store, which no sandbox can reach");
    /* The whole line runs unconfined, so the earlier change would not be the one that is undone. */
    context->walk->consulted_changes = true;
    if (restores && context->walk->changes.count)
        call_unproved(call, "follows a change in the same line; run it as a command of its own");
    struct value workspace = find_undo_workspace(call);
    struct resolved resolved = path_of(context, &workspace, PATH_FOLLOW);
    path_note_resolved(context,
                       (struct effect){.kind = restores ? EFFECT_WRITE : EFFECT_LIST,
                                       .relinks = restores,
                                       .detail = restores ? "restores files in it" : nullptr},
                       resolved.doubtful ? nullptr : resolved.path);
}

void record_job_stop(const struct call *call)
{
    const struct context *context = &call->context;
    struct value workspace = find_undo_workspace(call);
    struct resolved resolved = path_of(context, &workspace, PATH_FOLLOW);
    if (resolved.doubtful || !resolved.path ||
        !text_same(resolved.path, context->walk->path_policy->workspace)) {
        record_signal(context, &(struct values){});
        return;
    }
    note_effect(context, (struct effect){EFFECT_INSPECT, .detail = "ends background jobs",
                                         .containment = CONTAINED_INSPECTION});
    path_note_resolved(context, (struct effect){EFFECT_WRITE, .detail = "ends its background jobs"},
                       resolved.path);
}
