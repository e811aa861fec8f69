/* Keeps the last survey of each kind, for a caller that judges many commands and runs none. */

#include "git/repository.h"

#include <stdlib.h>

/* On the heap, because the arena is reset after each command. */
static char *duplicate_text(const char *text)
{
    char *copy = text ? strdup(text) : NULL;
    if (text && !copy)
        fail("cannot allocate %zu bytes for the repository cache", strlen(text) + 1);
    return copy;
}

const char *get_cached_git_risk(struct git_risk_cache *cache,
                                const struct git_repository *repository, const char *workspace,
                                enum git_use use)
{
    if (!cache)
        return git_repository_planted_risk(repository, workspace, use);
    auto entry = &cache->entries[use][workspace != NULL];
    const char *key = text_format(
        "%d%d\n%s\n%s\n%s\n%s", repository->looks_bare, repository->is_damaged, repository->git_dir,
        repository->common_dir ?: "", repository->work_tree ?: "", workspace ?: "");
    if (text_same(entry->key, key))
        return entry->risk ? text_copy(entry->risk, strlen(entry->risk)) : NULL;
    const char *risk = git_repository_planted_risk(repository, workspace, use);
    free(entry->key);
    free(entry->risk);
    entry->key = duplicate_text(key);
    entry->risk = duplicate_text(risk);
    return risk;
}
