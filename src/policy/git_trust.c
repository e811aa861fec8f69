#include "policy/git_trust.h"

#include "base/file.h"
#include "base/path.h"
#include "git/worktrees.h"

const char *resolve_trusted_file(const struct path_policy *policy, const char *path)
{
    const char *resolved = resolve_trusted_path(policy, path);
    return resolved && get_path_region(policy, resolved) != REGION_BUILD_CACHE &&
                   !is_in_private_directory(policy, resolved)
               ? resolved
               : NULL;
}

/* A command whose workspace was an enclosing checkout could write anything below that. */
static bool is_inside_checkout(const struct path_policy *policy, const char *directory)
{
    for (; !path_within(directory, policy->home); directory = path_parent(directory))
        if (file_exists(path_join(directory, ".git")))
            return true;
    return false;
}

bool is_trusted_repository(const struct path_policy *policy,
                           const struct git_repository *repository)
{
    if (!repository || !repository->work_tree || repository->is_damaged)
        return false;
    /* `owner` is the main work tree, or a git directory that has none. */
    const char *common_dir = repository->common_dir;
    const char *owner =
        text_equal(path_base(common_dir), ".git") ? path_parent(common_dir) : common_dir;
    bool is_main =
        text_equal(owner, repository->work_tree) && text_equal(repository->git_dir, common_dir);
    bool is_separate = text_same(repository->work_tree, policy->workspace) &&
                       get_path_region(policy, repository->git_dir) < REGION_WRITABLE &&
                       !is_inside_checkout(policy, path_parent(repository->work_tree));
    if (!is_main && !is_separate && !git_places_belong_together(repository))
        return false;
    enum region region = get_path_region(policy, path_parent(owner));
    if (!is_main && is_separate)
        region = get_path_region(policy, path_parent(repository->work_tree));
    return region < REGION_WRITABLE && region != REGION_BUILD_CACHE &&
           !is_inside_checkout(policy, path_parent(owner));
}

/* A dotfile manager links ~/.gitconfig into a repository, where the path policy protects it. */
static bool is_protected_link(const struct path_policy *policy, const char *path)
{
    if (path[0] != '/' || get_path_region(policy, path_clean(path)) >= REGION_WRITABLE)
        return false;
    const char *resolved = path_resolve("/", path, PATH_FOLLOW, NULL);
    return resolved && classify_path(policy, resolved).sensitivity == SENSITIVITY_PROTECTED;
}

static bool evaluate_source_trust(const struct path_policy *policy, const struct git_config *config,
                                  const struct git_config_source *source)
{
    if (source->includer)
        return is_trusted_git_source(policy, config, source->includer) &&
               resolve_trusted_file(policy, source->path);
    switch (source->scope) {
    case GIT_SCOPE_ENVIRONMENT:
        return true;
    case GIT_SCOPE_USER:
        return resolve_trusted_file(policy, source->path) ||
               is_protected_link(policy, source->path);
    default:
        return !file_is_link(source->path) && is_trusted_repository(policy, config->repository);
    }
}

bool is_trusted_git_source(const struct path_policy *policy, const struct git_config *config,
                           struct git_config_source *source)
{
    if (!source->is_trust_known)
        source->is_trusted = evaluate_source_trust(policy, config, source);
    source->is_trust_known = true;
    return source->is_trusted;
}

const char *get_trusted_git_setting(const struct path_policy *policy,
                                    const struct git_config *config, const char *key_globs)
{
    for (size_t i = config->entries.count; i-- > 0;) {
        const struct git_entry *entry = &config->entries.items[i];
        if (text_among(entry->key, key_globs) && is_git_source_active(config, entry->source) &&
            is_trusted_git_source(policy, config, entry->source))
            return entry->value;
    }
    return NULL;
}

const char *get_url_path(const char *url)
{
    if (text_starts(url, "file://"))
        return url + strlen("file://");
    /* A colon before the first slash makes it host:path or a URL. */
    return url[strcspn(url, ":/")] == ':' ? NULL : url;
}

/* One `..` stays inside the workspace wherever a nested repository is moved. */
static bool leaves_sandbox(const struct path_policy *policy, const char *value, bool is_nested)
{
    const char *absolute = interpolate_git_path(NULL, value);
    if (absolute)
        return strstr(absolute, "/..") ||
               get_path_region(policy, path_clean(absolute)) < REGION_STREAM;
    const char *rest = value + (is_nested && text_starts(value, "../") ? strlen("../") : 0);
    return *value == '~' || strstr(rest, "..");
}

bool could_choose_grant(const struct path_policy *policy, const char *path, const char *text)
{
    const char *work_tree = path_parent(path_parent(path));
    /* A repository inside the workspace's checkout is never trusted, wherever it is moved. */
    if (policy->workspace && !text_equal(work_tree, policy->workspace) &&
        path_within(policy->workspace, work_tree) &&
        file_exists(path_join(policy->workspace, ".git")))
        return false;
    bool is_nested = get_path_region(policy, path_parent(work_tree)) >= REGION_WRITABLE;
    struct git_entries entries = {};
    git_config_parse(text, &entries);
    LIST_EACH (entry, &entries) {
        const char *value = text_among(entry->key, "remote.*.url submodule.*.url")
                                ? get_url_path(entry->value)
                            : text_equal(entry->key, "core.excludesfile") ? entry->value
                                                                          : NULL;
        if (text_equal(entry->key, "user.signingkey") ||
            (value && leaves_sandbox(policy, value, is_nested)))
            return true;
    }
    return false;
}

bool passes_sibling_link(const struct path_policy *policy, const struct git_config *config,
                         const struct git_entry *entry, const char *path)
{
    if (entry->source->scope != GIT_SCOPE_REPOSITORY || entry->source->includer)
        return false;
    /* The largest directory that can have been a workspace. */
    const char *outermost = config->repository->common_dir;
    while (!path_within(path_parent(outermost), policy->home))
        outermost = path_parent(outermost);
    struct strings steps = {};
    (void)path_resolve("/", path, PATH_FOLLOW, &steps);
    LIST_EACH (step, &steps)
        if (path_within(outermost, *step) && file_is_link(*step))
            return true;
    return false;
}
