/* The directories that `git worktree add` creates and `git worktree remove` deletes. */

#include "effects/commands/call.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"
#include "git/worktrees.h"

/* NULL unless the path is certain and the repository is the workspace's. */
static const char *resolve_worktree(const struct call *call, const struct value *name)
{
    const struct context *context = &call->context;
    const struct git_repository *repository = repository_here(context);
    struct resolved resolved = path_of(context, name, PATH_FOLLOW);
    bool is_own = repository && repository->work_tree &&
                  text_same(get_workspace_root(context->walk->path_policy, repository->work_tree),
                            repository->work_tree);
    return is_own && value_is_known(name) && !resolved.doubtful && !walk_is_exhausted(context->walk)
               ? resolved.path
               : nullptr;
}

/* The directory is created before the command starts, which an earlier `test -d` would see. */
static bool is_used_earlier(const struct effects *effects, const char *path)
{
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (effect, &(*subcommand)->effects)
            if ((*effect)->path && path_within(path, (*effect)->path))
                return true;
    return false;
}

void record_added_worktree(const struct call *call, const struct value *name)
{
    struct walk *walk = call->context.walk;
    const char *path = resolve_worktree(call, name);
    if (path && strings_have(&walk->effects->removed_worktrees, path))
        note_kind(&call->context, EFFECT_SYSTEM,
                  "adds a worktree where the same line removes one, which no one sandbox permits");
    else if (path && !walk_runs_in_host_shell(walk) &&
             is_new_sibling_directory(walk->path_policy, path) &&
             !is_used_earlier(walk->effects, path))
        strings_add_once(&walk->effects->added_worktrees, path);
    transfer_write_tree(call, name);
}

/* git refuses to remove a worktree with changes, but it deletes ignored files without asking. */
void record_removed_worktree(const struct call *call, const struct value *name)
{
    const struct context *context = &call->context;
    const char *path = resolve_worktree(call, name);
    if (path && text_same(find_linked_worktree(context->walk->path_policy, path), path)) {
        strings_add_once(&context->walk->effects->removed_worktrees, path);
        const char *secret = file_set_find_secret(context, path);
        const struct strings *tracked = secret ? repository_tracked(context, path) : nullptr;
        if (secret && !(tracked && strings_have(tracked, path_below(path, secret) ?: "")))
            path_note_resolved(
                context, (struct effect){.kind = EFFECT_DELETE, .is_incidental = true}, secret);
    }
    transfer_write_tree(call, name);
}
