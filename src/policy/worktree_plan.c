#include "policy/worktree_plan.h"

#include "base/path.h"

/* With more, refusing secret names in each read costs less than searching every worktree. */
constexpr size_t SEARCHED_WORKTREES_MAX = 4;

static struct strings list_named_worktrees(const struct path_policy *paths,
                                           const struct effects *effects)
{
    struct strings named = copy_strings(&effects->added_worktrees);
    LIST_EACH (subcommand, &effects->subcommands) {
        LIST_EACH (each, &(*subcommand)->effects) {
            const struct effect *effect = *each;
            const char *root = effect->path && effect->class.region == REGION_WORKSPACE
                                   ? get_workspace_root(paths, effect->path)
                                   : nullptr;
            if (root && root != paths->workspace)
                strings_add_once(&named, root);
        }
    }
    return named;
}

void add_worktree_entries(const struct path_policy *paths, const struct effects *effects,
                          struct sandbox_plan *plan)
{
    plan->worktrees = list_named_worktrees(paths, effects);
    plan->searched_worktrees = copy_strings(&plan->worktrees);
    if (plan->profile == SANDBOX_WORKSPACE) {
        struct strings all = get_linked_worktrees(paths);
        LIST_EACH (worktree, &all)
            strings_add_once(&plan->worktrees, *worktree);
        if (all.count <= SEARCHED_WORKTREES_MAX)
            plan->searched_worktrees = plan->worktrees;
        plan->hides_by_monitor |= plan->searched_worktrees.count < plan->worktrees.count;
    }
    bool writes = plan->profile == SANDBOX_EDITS || plan->profile == SANDBOX_WORKSPACE;
    LIST_EACH (worktree, &plan->worktrees) {
        bool is_transient = plan->profile == SANDBOX_WORKSPACE &&
                            (strings_have(&effects->added_worktrees, *worktree) ||
                             strings_have(&effects->removed_worktrees, *worktree));
        LIST_ADD(&plan->entries,
                 {*worktree, writes ? ACCESS_WRITE : ACCESS_READ, .is_project = true,
                  .ignores_link = true, .is_transient = is_transient});
    }
}
