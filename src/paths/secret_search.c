/* Finds the secret files of a tree, through the cache. */

#include "base/path.h"
#include "git/ignore.h"
#include "paths/tree_cache.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* Projects ignore these because they hold secrets, so they are searched in every scope. */
static const char SECRET_DIRECTORIES[] =
    "secret secrets .secret .secrets certs .certs ssl tls keys .keys credentials private";

struct secret_search {
    const struct path_policy *policy;
    struct tree_cache *cache;
    enum secret_search_scope scope;
    struct secret_files result;
    char path[PATH_MAX];
};

/* Whether a command could open files in `path`, which could not be listed because of `error`. */
static bool may_hold_reachable_files(const char *path, int error)
{
    struct stat status;
    if (error != EACCES)
        return error != ENOENT && error != ENOTDIR;
    return access(path, X_OK) == 0 || (stat(path, &status) == 0 && status.st_uid == geteuid());
}

static const struct ignore_file *add_ignore_files(const char *directory,
                                                  struct notable_entries entries,
                                                  const struct ignore_file *outer)
{
    bool has_ignore_file = false, has_subdirectory = false;
    for (struct notable_entry entry; take_notable_entry(&entries, &entry);) {
        /* A nested repository does not inherit patterns. */
        if (text_equal(entry.name, ".git"))
            outer =
                entry.is_directory ? read_ignore_file(directory, ".git/info/exclude", NULL) : NULL;
        else
            has_subdirectory |= entry.is_directory;
        has_ignore_file |= text_equal(entry.name, ".gitignore") && !entry.is_link;
    }
    return has_ignore_file && has_subdirectory ? read_ignore_file(directory, ".gitignore", outer)
                                               : outer;
}

static bool is_skipped_directory(const struct secret_search *search,
                                 const struct notable_entry *entry,
                                 const struct ignore_file *ignores)
{
    if (entry->is_package && !search->policy->secret.count)
        return true;
    return search->scope == SEARCH_UNIGNORED_DIRECTORIES &&
           (text_equal(entry->name, ".git") || (is_ignored_directory(ignores, search->path) &&
                                                !text_among(entry->name, SECRET_DIRECTORIES)));
}

/* Searches search->path, whose length is `length`, or 0 for the root directory. */
static void search_directory(struct secret_search *search, size_t length,
                             const struct ignore_file *ignores)
{
    struct notable_entries entries;
    if (!list_notable_entries(search->cache, search->path, &entries)) {
        search->result.is_complete &= !may_hold_reachable_files(search->path, errno);
        return;
    }
    if (search->scope == SEARCH_UNIGNORED_DIRECTORIES)
        ignores = add_ignore_files(search->path, entries, ignores);
    for (struct notable_entry entry; take_notable_entry(&entries, &entry);) {
        if (!entry.is_directory && !entry.may_be_secret)
            continue;
        size_t entry_length = length + 1 + strlen(entry.name);
        if (entry_length >= PATH_MAX) {
            search->result.is_complete = false;
            continue;
        }
        search->path[length] = '/';
        memcpy(search->path + length + 1, entry.name, entry_length - length);
        if (entry.may_be_secret && is_secret_path_cached(search->cache, search->path))
            LIST_ADD(&search->result.paths, text_copy(search->path, entry_length));
        else if (entry.is_directory && !is_skipped_directory(search, &entry, ignores))
            search_directory(search, entry_length, ignores);
    }
}

struct secret_files find_secret_files(const struct path_policy *policy, struct tree_cache *cache,
                                      const char *root, enum secret_search_scope scope)
{
    size_t length = strlen(root);
    if (length >= PATH_MAX)
        return (struct secret_files){};
    struct secret_search search = {
        .policy = policy, .cache = cache, .scope = scope, .result.is_complete = true};
    memcpy(search.path, root, length + 1);
    search_directory(&search, root[1] ? length : 0, NULL);
    strings_sort(&search.result.paths);
    return search.result;
}
