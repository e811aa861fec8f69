/* Hooks that lie outside the workspace. git takes one that it cannot read for a failing hook. */

#include "base/path.h"
#include "policy/directory_grants.h"
#include "policy/git_needs.h"
#include "policy/git_trust.h"

static const char HOOK_NAMES[] = "pre-* post-* prepare-commit-msg commit-msg applypatch-msg update "
                                 "reference-transaction push-to-checkout proc-receive "
                                 "sendemail-validate fsmonitor-watchman";
static const char SUPPORT_DIRECTORIES[] = "_ *.d bin common helpers include lib libexec scripts "
                                          "share utils node_modules";

/*
 * A directory that only a link names may hold unrelated work, so it gives just its files and the
 * usual subdirectories for shared code. A shared directory gives only the hooks.
 */
static void add_neighbors(const struct path_policy *policy, const struct directory_listing *listing,
                          bool is_hooks_directory, struct git_needs *needs)
{
    if (is_shared_directory(policy, listing->directory) || holds_projects(listing)) {
        if (is_hooks_directory)
            add_matching_entries(policy, listing, HOOK_NAMES, &needs->readable);
        return;
    }
    struct directory_listing selected = {.directory = listing->directory};
    LIST_EACH (entry, &listing->entries) {
        bool is_hidden = *entry->name == '.' && !text_among(entry->name, "*.sh *.bash *.y*ml");
        if (!is_hidden && (is_hooks_directory || entry->type == DT_REG ||
                           text_among(entry->name, SUPPORT_DIRECTORIES)))
            LIST_ADD(&selected.entries, *entry);
    }
    add_matching_entries(policy, &selected, "*", &needs->readable);
}

static void add_linked_hook(const struct path_policy *policy, const char *target,
                            struct strings *visited_directories, struct git_needs *needs)
{
    const char *hook = resolve_trusted_path(policy, target);
    if (!hook || !is_executable_file(hook))
        return;
    strings_add_once(&needs->readable, hook);
    if (strings_have(visited_directories, path_parent(hook)))
        return;
    LIST_ADD(visited_directories, path_parent(hook));
    struct directory_listing listing = read_directory_listing(path_parent(hook));
    add_neighbors(policy, &listing, false, needs);
}

static struct strings list_link_targets(const struct directory_listing *listing)
{
    struct strings targets = {};
    LIST_EACH (entry, &listing->entries) {
        bool may_be_link = entry->type == DT_LNK || entry->type == DT_UNKNOWN;
        const char *target =
            may_be_link ? read_link_target(path_join(listing->directory, entry->name)) : NULL;
        if (target)
            LIST_ADD(&targets, target);
    }
    return targets;
}

static void add_linked_hooks(const struct path_policy *policy, const struct strings *targets,
                             struct git_needs *needs)
{
    struct strings visited_directories = {};
    LIST_EACH (target, targets)
        add_linked_hook(policy, *target, &visited_directories, needs);
}

static void add_hooks_directory(const struct path_policy *policy, const char *path,
                                struct git_needs *needs)
{
    const char *directory = path ? resolve_trusted_file(policy, path) : NULL;
    if (!directory)
        return;
    struct directory_listing listing = read_directory_listing(directory);
    add_neighbors(policy, &listing, true, needs);
    struct strings targets = list_link_targets(&listing);
    add_linked_hooks(policy, &targets, needs);
}

/* A global hook often calls the repository's own, so these count even with core.hooksPath. */
static void add_repository_hooks(const struct path_policy *policy,
                                 const struct git_repository *repository, struct git_needs *needs)
{
    const char *path = path_join(repository->common_dir, "hooks");
    const char *linked_directory = read_link_target(path);
    struct directory_listing listing =
        linked_directory ? (struct directory_listing){} : read_directory_listing(path);
    struct strings targets = list_link_targets(&listing);
    if ((!linked_directory && !targets.count) || !is_trusted_repository(policy, repository))
        return;
    add_hooks_directory(policy, linked_directory, needs);
    add_linked_hooks(policy, &targets, needs);
}

void add_git_hook_needs(const struct path_policy *policy, const struct git_config *config,
                        struct git_needs *needs)
{
    const struct git_repository *repository = config->repository;
    /* Every value counts, because the command may enter a repository where another one applies. */
    LIST_EACH (entry, &config->entries) {
        if (!text_equal(entry->key, "core.hookspath") ||
            !is_trusted_git_source(policy, config, entry->source))
            continue;
        const char *path = interpolate_git_path(NULL, entry->value);
        if (!path && is_trusted_repository(policy, repository))
            path = interpolate_git_path(repository->work_tree, entry->value);
        add_hooks_directory(policy, path, needs);
    }
    if (repository)
        add_repository_hooks(policy, repository, needs);
}
