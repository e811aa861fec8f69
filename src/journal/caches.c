#include "journal/caches.h"

#include "base/file.h"
#include "base/path.h"
#include "git/repository.h"

#include <search.h>
#include <stdlib.h>

/* `build` and `dist` are not here: they can hold files that nothing generates. */
static const struct cache_name {
    char name[16];
    char marker[16]; /* a file that must exist, relative to the directory's parent or to itself */
    bool has_marker_inside;
} CACHE_NAMES[] = {
    {.name = "__pycache__"},          {.name = ".pytest_cache"},
    {.name = ".mypy_cache"},          {.name = ".ruff_cache"},
    {.name = ".parcel-cache"},        {.name = ".nyc_output"},
    {.name = ".zig-cache"},           {"node_modules", "package.json", false},
    {"target", "CACHEDIR.TAG", true},
};

static const struct cache_name *find_cache_name(const char *name, size_t length)
{
    for (const struct cache_name *row = CACHE_NAMES; row < CACHE_NAMES + COUNT_OF(CACHE_NAMES);
         row++)
        if (*row->name == *name && strncmp(row->name, name, length) == 0 && !row->name[length])
            return row;
    return nullptr;
}

static uint32_t get_name_bit(const struct cache_name *row)
{
    return row ? 1U << (row - CACHE_NAMES) : 0;
}

/* By name at any depth, so that the answer survives renames above the directory. */
static uint32_t get_tracked_names(struct cache_filter *filter, const char *directory)
{
    struct git_repository repository;
    if (!git_repository_find(directory, &repository))
        return 0;
    if (!repository.git_dir)
        return UINT32_MAX;
    if (text_same(filter->git_directory, repository.git_dir))
        return filter->tracked_names;
    free(filter->git_directory);
    filter->git_directory = strdup(repository.git_dir);
    struct strings paths = {};
    filter->tracked_names = git_index_paths(&repository, &paths) ? 0 : UINT32_MAX;
    LIST_EACH (path, &paths)
        for (const char *name = *path, *slash; (slash = strchr(name, '/')); name = slash + 1)
            filter->tracked_names |= get_name_bit(find_cache_name(name, (size_t)(slash - name)));
    return filter->tracked_names;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(a, b);
}

static bool is_cache_directory(struct cache_filter *filter, const char *path,
                               const struct cache_name *row)
{
    const char *const *known = tfind(path, &filter->index, compare_paths);
    if (known)
        return ((const struct cache_directory *)(*known - offsetof(struct cache_directory, path)))
            ->is_cache;
    struct cache_directory *directory = malloc(sizeof(*directory) + strlen(path) + 1);
    if (!directory)
        fail_out_of_memory();
    const char *parent = path_parent(path);
    directory->is_cache =
        (!*row->marker ||
         file_exists(path_join(row->has_marker_inside ? path : parent, row->marker))) &&
        !(get_tracked_names(filter, parent) & get_name_bit(row));
    directory->is_reported = directory->is_cache && *row->marker;
    memcpy(directory->path, path, strlen(path) + 1);
    directory->next = filter->directories;
    filter->directories = directory;
    if (!tsearch(directory->path, &filter->index, compare_paths))
        fail_out_of_memory();
    return directory->is_cache;
}

bool is_in_cache(struct cache_filter *filter, const char *workspace, const char *path,
                 bool is_directory)
{
    for (const char *name = path_below(workspace, path), *end; name && *name; name = end + 1) {
        end = strchrnul(name, '/');
        /* A branch may be named `target/x`. */
        if (text_starts(name, ".git/") || (!*end && !is_directory))
            break;
        const struct cache_name *row = find_cache_name(name, (size_t)(end - name));
        if (row && !(filter->disabled_names & get_name_bit(row)) &&
            is_cache_directory(filter, text_copy(path, (size_t)(end - path)), row))
            return true;
        if (!*end)
            break;
    }
    return false;
}

static void keep_key(void *)
{
}

void handle_directory_rename(struct cache_filter *filter, const char *source, const char *target)
{
    const char *names[] = {path_base(source), path_base(target)};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        filter->disabled_names |= get_name_bit(find_cache_name(names[i], strlen(names[i])));
    /* A path that has been classified may now lead to another directory. */
    for (struct cache_directory *known = filter->directories; known; known = known->next)
        if (path_within(source, known->path) || path_within(target, known->path))
            tdelete(known->path, &filter->index, compare_paths);
}

void free_cache_filter(struct cache_filter *filter)
{
    tdestroy(filter->index, keep_key);
    for (struct cache_directory *next; filter->directories; filter->directories = next) {
        next = filter->directories->next;
        free(filter->directories);
    }
    free(filter->git_directory);
}
