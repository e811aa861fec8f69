#include "policy/secret_plan.h"

#include "base/file.h"
#include "base/path.h"
#include "git/ignore.h"
#include "git/repository.h"
#include "paths/tree_cache.h"
#include "policy/known_secrets.h"
#include "policy/project_secrets.h"
#include "policy/secret_grants.h"

constexpr size_t SIBLING_RULES_MAX = 250;

struct secret_planner {
    const struct policy *policy;
    const struct path_policy *paths;
    struct sandbox_plan *plan;
    const struct command_needs *needs;
    bool applies_grants;        /* only unknown code needs `allow_secret` */
    struct strings named_files; /* see list_named_secret_files */
    struct strings hidden_files, granted_files;
};

static struct strings search_tree(const struct secret_planner *planner, const char *root,
                                  enum secret_search_scope scope)
{
    struct sandbox_plan *plan = planner->plan;
    plan->tree_cache = plan->tree_cache ?: open_tree_cache(planner->paths);
    struct secret_files found = find_secret_files(planner->paths, plan->tree_cache, root, scope);
    /* The monitor then refuses secret files by their names. */
    plan->hides_by_monitor |= !found.is_complete;
    return found.paths;
}

static struct strings find_workspace_secrets(const struct secret_planner *planner)
{
    const struct path_policy *paths = planner->paths;
    struct sandbox_plan *plan = planner->plan;
    /* A granted file must be found even in an ignored directory, or its values are not masked. */
    struct strings found = search_tree(planner, paths->workspace,
                                       planner->applies_grants ? SEARCH_ALL_DIRECTORIES
                                                               : SEARCH_UNIGNORED_DIRECTORIES);
    struct strings known = load_known_secrets(paths);
    LIST_EACH (path, &found)
        plan->has_new_secrets |= !strings_have(&known, *path);
    LIST_EACH (path, &known)
        if (!strings_have(&found, *path) && path_within(paths->workspace, *path) &&
            file_exists(*path) && is_secret_path(paths, *path))
            LIST_ADD(&found, *path);
    plan->found_secret_files = found;
    return found;
}

/* A grant on a sibling checkout must not expose its .env. Other trees can be of any size. */
static void add_configured_secrets(const struct secret_planner *planner,
                                   const struct strings *trees, struct strings *secrets)
{
    const struct path_policy *paths = planner->paths;
    LIST_EACH (tree, trees) {
        bool is_checkout = !is_root_path(paths, *tree) && file_exists(path_join(*tree, ".git"));
        struct strings found = is_checkout
                                   ? search_tree(planner, *tree, SEARCH_UNIGNORED_DIRECTORIES)
                                   : list_secret_entries(paths, *tree, &(size_t){});
        LIST_EACH (path, &found)
            if (get_listed_sensitivity(paths, *path) != SENSITIVITY_CREDENTIAL)
                strings_add_once(secrets, *path);
    }
}

/*
 * Landlock hides a file by a rule for each of its siblings. Those miss an entry that is created or
 * replaced later, and many of them cost more than a monitor does.
 */
static bool prefers_hiding_by_monitor(const struct secret_planner *planner, size_t sibling_count)
{
    const struct command_needs *needs = planner->needs;
    if (needs->waits_for_files)
        return true;
    LIST_EACH (path, &needs->read_paths)
        if (path_within(planner->paths->workspace, *path) && !file_exists(*path))
            return true;
    return sibling_count > SIBLING_RULES_MAX && !needs->reads_tree && !needs->repositories.count;
}

/* A proved command names no secret file, so there the top of the workspace is a second defense. */
static struct strings find_top_level_secrets(const struct secret_planner *planner)
{
    struct sandbox_plan *plan = planner->plan;
    size_t entry_count = 0;
    struct strings secrets =
        list_secret_entries(planner->paths, planner->paths->workspace, &entry_count);
    if (secrets.count && prefers_hiding_by_monitor(planner, entry_count) &&
        !planner->policy->get_missing_feature(SANDBOX_WORKSPACE))
        plan->is_monitored = plan->hides_by_monitor = true;
    return secrets;
}

static struct strings find_secrets(const struct secret_planner *planner)
{
    const struct path_policy *paths = planner->paths;
    if (planner->plan->profile != SANDBOX_WORKSPACE)
        return find_top_level_secrets(planner);
    struct strings secrets =
        paths->workspace ? find_workspace_secrets(planner) : (struct strings){};
    add_configured_secrets(planner, &paths->readable, &secrets);
    add_configured_secrets(planner, &paths->writable, &secrets);
    add_configured_secrets(planner, &planner->plan->searched_worktrees, &secrets);
    LIST_EACH (path, &planner->named_files)
        strings_add_once(&secrets, *path);
    return secrets;
}

static bool is_granted(const struct secret_planner *planner, const char *path)
{
    return planner->applies_grants &&
           (matches_allow_secret(planner->policy, path) ||
            strings_have(&planner->named_files, path)) &&
           get_listed_sensitivity(planner->paths, path) != SENSITIVITY_CREDENTIAL;
}

/* The file that a read of `path` opens, if the sandbox can reach it; otherwise `path`. */
static const char *resolve_secret(const struct secret_planner *planner, const char *path)
{
    const char *target =
        planner->plan->is_monitored
            ? path_resolve(path_parent(path), path_base(path), PATH_FOLLOW, nullptr)
            : nullptr;
    bool is_reachable = target && get_path_region(planner->paths, target) >= REGION_READABLE &&
                        !file_is_directory(target);
    return is_reachable ? target : path;
}

/* Sandboxed code can make a link with a granted name, so that uncovers no other secret file. */
static void plan_untracked_secret(struct secret_planner *planner, const char *path)
{
    const char *target = resolve_secret(planner, path);
    bool is_readable = is_granted(planner, target) ||
                       (is_granted(planner, path) &&
                        classify_path(planner->paths, target).sensitivity < SENSITIVITY_SECRET);
    struct strings *files = is_readable ? &planner->granted_files : &planner->hidden_files;
    strings_add_once(files, path);
    strings_add_once(files, target);
}

static bool could_be_staged(const char *path)
{
    struct git_repository repository;
    return git_repository_find(path_parent(path), &repository) && repository.work_tree &&
           !is_ignored_file(repository.work_tree, path);
}

/* `[paths] secret` can name a directory, and the values of each file in it are masked. */
static void add_masked_files(struct sandbox_plan *plan, const char *path)
{
    struct directory_entries entries = {};
    if (file_is_link(path) || !list_directory(path, &entries))
        LIST_ADD(&plan->masked_files, path);
    LIST_EACH (entry, &entries)
        add_masked_files(plan, path_join(path, entry->name));
}

static void grant_secret_file(const struct secret_planner *planner, const char *path)
{
    struct sandbox_plan *plan = planner->plan;
    LIST_ADD(&plan->secret_files, path);
    LIST_ADD(&plan->granted_secret_files, path);
    add_masked_files(plan, path);
    if (strings_have(&planner->named_files, path))
        LIST_ADD(&plan->entries, {.path = path, .access = ACCESS_READ, .ignores_link = true});
    /* Only the monitor can keep git from staging it. */
    if (get_path_region(planner->paths, path) >= REGION_WRITABLE && could_be_staged(path))
        plan->monitors_reads = true;
}

void plan_secret_files(const struct policy *policy, const struct sandbox_spec *spec,
                       const struct command_needs *needs, struct sandbox_plan *plan)
{
    bool runs_unknown_code = plan->profile == SANDBOX_WORKSPACE;
    struct secret_planner planner = {policy, &policy->path_policy, plan, needs,
                                     .applies_grants = runs_unknown_code &&
                                                       policy->config.sandbox.allow_secret.count};
    if (planner.applies_grants)
        planner.named_files = list_named_secret_files(policy);
    struct strings secrets = find_secrets(&planner);
    LIST_EACH (path, &spec->skipped_files)
        strings_add_once(&secrets, *path);
    struct strings untracked = needs->repositories.count || runs_unknown_code
                                   ? project_secrets_untracked(planner.paths, &secrets)
                                   : secrets;
    LIST_EACH (path, &secrets) {
        /* A named file outside every tree needs an entry, tracked or not. */
        if (strings_have(&untracked, *path) ||
            get_path_region(planner.paths, *path) < REGION_READABLE) {
            plan_untracked_secret(&planner, *path);
            continue;
        }
        LIST_ADD(&plan->tracked_secret_files, *path);
        if (is_granted(&planner, *path))
            add_masked_files(plan, *path);
    }
    LIST_EACH (path, &planner.hidden_files) {
        LIST_ADD(&plan->secret_files, *path);
        LIST_ADD(&plan->entries, {.path = *path, .access = ACCESS_NONE});
    }
    LIST_EACH (path, &planner.granted_files)
        if (!strings_have(&planner.hidden_files, *path))
            grant_secret_file(&planner, *path);
    if (plan->secret_files.count && runs_unknown_code && plan->git_directories.count)
        plan->exclude_file = path_join(plan->git_directories.items[0], "info/exclude");
}
