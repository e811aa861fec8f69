/* The repository's linked worktrees, which count as workspace. */

#include "base/file.h"
#include "base/path.h"
#include "git/worktrees.h"
#include "paths/path_policy.h"

#include <stdlib.h>

/* Once one of these exists, a shell or a toolchain loads code from it. */
static const char SEARCHED_NAMES[] =
    "bin sbin lib lib64 libexec include share etc go node_modules perl5 site-packages vendor "
    "Applications Library";

static bool can_hold_worktree(const struct path_policy *policy, const char *path)
{
    enum region region = get_configured_region(policy, path);
    return (region == REGION_OUTSIDE || region == REGION_READABLE) && !is_root_path(policy, path) &&
           !get_listed_sensitivity(policy, path) && !path_within_any(&policy->own, path);
}

/* On the heap, because a caller may release the arena that was current at the first use. */
static void load_worktrees(const struct path_policy *policy, struct worktree_cache *cache)
{
    struct strings found = list_linked_worktrees(policy->workspace);
    cache->is_loaded = true;
    cache->paths = (struct strings){};
    if (!found.count)
        return;
    const char **items = calloc(found.count + 1, sizeof(*items));
    if (!items)
        fail_out_of_memory();
    cache->paths.items = items;
    LIST_EACH (path, &found) {
        if (!can_hold_worktree(policy, *path))
            continue;
        items[cache->paths.count] = strdup(*path);
        if (!items[cache->paths.count++])
            fail_out_of_memory();
    }
}

struct strings get_linked_worktrees(const struct path_policy *policy)
{
    struct worktree_cache *cache = policy->worktrees;
    if (!cache || !policy->workspace || !text_same(cache->workspace, policy->workspace))
        return (struct strings){};
    if (!cache->is_loaded)
        load_worktrees(policy, cache);
    return cache->paths;
}

const char *find_linked_worktree(const struct path_policy *policy, const char *path)
{
    struct strings worktrees = get_linked_worktrees(policy);
    const char *deepest = nullptr;
    LIST_EACH (worktree, &worktrees)
        if (path_within(*worktree, path) && (!deepest || path_within(deepest, *worktree)))
            deepest = *worktree;
    return deepest;
}

const char *get_workspace_root(const struct path_policy *policy, const char *path)
{
    if (policy->workspace && path_within(policy->workspace, path))
        return policy->workspace;
    return find_linked_worktree(policy, path);
}

static bool holds_search_path_entry(const char *directory)
{
    struct strings entries = text_split(getenv("PATH") ?: "", ":");
    LIST_EACH (entry, &entries)
        if (**entry == '/' && path_within(directory, path_clean(*entry)))
            return true;
    return false;
}

/* Such as ../shop.worktrees, but not another project. */
static bool is_worktree_collection(const struct path_policy *policy, const char *directory)
{
    if (file_exists(path_join(directory, ".git")))
        return false;
    struct strings worktrees = get_linked_worktrees(policy);
    LIST_EACH (worktree, &worktrees)
        if (text_equal(path_parent(*worktree), directory))
            return true;
    return strstr(path_base(directory), "worktree");
}

bool is_new_sibling_directory(const struct path_policy *policy, const char *path)
{
    const char *parent = policy->workspace ? path_parent(policy->workspace) : nullptr;
    const char *relative_path = parent ? path_below(parent, path) : nullptr;
    if (!relative_path || !parent[1] || file_exists(path) || !can_hold_worktree(policy, path))
        return false;
    /* Programs load their settings from dot directories, as from ~/.config/autostart. */
    struct strings names = text_split(path_below(policy->home, path) ?: relative_path, "/");
    LIST_EACH (name, &names)
        if (**name == '.' && !text_equal(*name, ".worktrees"))
            return false;
    const char *top = path_join(parent, text_copy(relative_path, strcspn(relative_path, "/")));
    if (text_among(path_base(top), SEARCHED_NAMES) || holds_search_path_entry(top))
        return false;
    const char *existing = path;
    while (!file_exists(existing))
        existing = path_parent(existing);
    for (const char *inner = existing; path_within(top, inner); inner = path_parent(inner))
        if (file_exists(path_join(inner, ".git")))
            return false;
    return text_equal(existing, parent) || is_worktree_collection(policy, top);
}
