/* Remotes that are directories on this machine, which a fetch reads by starting git there. */

#include "base/path.h"
#include "git/worktrees.h"
#include "policy/git_needs.h"
#include "policy/git_trust.h"

const char *rewrite_git_url(const struct path_policy *policy, const struct git_config *config,
                            const char *key_name, const char *url)
{
    const struct git_entry *longest = NULL;
    LIST_EACH (entry, &config->entries)
        if (text_glob(text_concat("url.*.", key_name), entry->key) &&
            text_starts(url, entry->value) &&
            (!longest || strlen(entry->value) > strlen(longest->value)) &&
            is_trusted_git_source(policy, config, entry->source))
            longest = entry;
    if (!longest || strstr(url + strlen(longest->value), ".."))
        return url;
    const char *base = longest->key + strlen("url.");
    return text_concat(text_copy(base, strlen(base) - strlen(key_name) - 1),
                       url + strlen(longest->value));
}

const char *resolve_git_remote(const struct path_policy *policy,
                               const struct git_repository *repository, const char *remote)
{
    const struct git_config *config = read_effective_git_config(repository);
    const char *key = text_format("remote.%s.url", remote);
    LIST_EACH (entry, &config->entries)
        if (text_equal(entry->key, key))
            return rewrite_git_url(policy, config, "insteadof", entry->value);
    return rewrite_git_url(policy, config, "insteadof", remote);
}

/* Only the git directory is granted, never the remote's work tree. */
static bool add_remote_repository(const struct path_policy *policy, const char *path,
                                  struct git_needs *needs)
{
    const char *directory = resolve_trusted_path(policy, path);
    struct git_repository remote = {};
    if (!directory ||
        (!git_repository_at(directory, &remote) && !git_repository_load(directory, &remote)))
        return false;
    bool is_contained = path_within(directory, remote.common_dir);
    if (remote.is_damaged || (!is_contained && !git_places_belong_together(&remote)))
        return true;
    strings_add_once(&needs->readable, remote.common_dir);
    if (!is_contained)
        strings_add_once(&needs->readable, path_join(directory, ".git"));
    struct strings stores = git_places_borrowed(remote.common_dir);
    LIST_EACH (store, &stores)
        strings_add_once(&needs->readable, *store);
    return true;
}

void add_git_remote_needs(const struct path_policy *policy, const struct git_config *config,
                          struct git_needs *needs)
{
    LIST_EACH (entry, &config->entries) {
        if (!config->repository || !text_among(entry->key, "remote.*.url submodule.*.url"))
            continue;
        const char *local =
            get_url_path(rewrite_git_url(policy, config, "insteadof", entry->value));
        const char *path =
            local ? interpolate_git_path(config->repository->work_tree, local) : NULL;
        if (path && is_trusted_git_source(policy, config, entry->source) &&
            !passes_sibling_link(policy, config, entry, path) &&
            !add_remote_repository(policy, path, needs))
            add_remote_repository(policy, text_concat(path_without_last_slashes(path), ".git"),
                                  needs);
    }
}
