/* The git repository that a command stands in. */

#include "git/repository.h"
#include "base/file.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"
#include "git/effective_config.h"
#include "git/ignore.h"

#include <errno.h>

enum { REPOSITORY_WORK = 1000 };

const struct git_repository *repository_at(const struct context *context, const char *directory)
{
    struct walk *walk = context->walk;
    if (!text_same(walk->repository_directory, directory)) {
        if (walk_is_exhausted(walk) || walk->path_policy->is_disposable)
            return NULL;
        struct git_repository *found = NEW(struct git_repository);
        const struct git_repository *previous = walk->repository;
        walk_charge(context, REPOSITORY_WORK);
        walk->repository_directory = directory;
        walk->repository = git_repository_find(directory, found) ? found : NULL;
        if (!previous || !walk->repository || !text_same(previous->git_dir, found->git_dir))
            walk->tracked = NULL;
    }
    return walk->repository;
}

const struct git_repository *repository_here(const struct context *context)
{
    return context->state->cwd ? repository_at(context, context->state->cwd) : NULL;
}

static bool is_unsettled(const struct context *context, const struct git_repository *repository)
{
    context->walk->consulted_changes = true;
    if (!context->walk->changes.count)
        return false;
    walk_charge(context, REPOSITORY_WORK);
    /* A file named HEAD makes its directory look like a repository. */
    for (const char *directory = context->state->cwd; directory[1];
         directory = path_parent(directory))
        if (changes_write(context, path_join(directory, "HEAD")))
            return true;
    struct strings sources = repository ? git_repository_sources(repository) : (struct strings){0};
    LIST_EACH (source, &sources) {
        const char *resolved = path_resolve("/", *source, PATH_FOLLOW, NULL);
        if (!resolved || changes_write(context, resolved))
            return true;
    }
    return false;
}

void repository_note(const struct context *context, enum effect_kind kind)
{
    const char *cwd = context->state->cwd;
    struct effect effect = {.kind = kind, .path = cwd};
    if (cwd) {
        effect.class.region = get_path_region(context->walk->path_policy, cwd);
        effect.repository = repository_at(context, cwd);
        /* The cached config must live as long as the repository, so the analysis allocates both. */
        if (effect.repository)
            (void)read_effective_git_config(effect.repository);
        effect.repository_unsettled = is_unsettled(context, effect.repository);
    } else {
        effect.detail = "a repository that cannot be resolved";
    }
    note_effect(context, effect);
}

const struct strings *repository_tracked(const struct context *context, const char *directory)
{
    const struct git_repository *repository = repository_at(context, directory);
    if (!repository || !repository->work_tree)
        return NULL;
    if (!context->walk->tracked) {
        struct strings *paths = NEW(struct strings);
        if (!git_index_paths(repository, paths))
            return NULL;
        context->walk->tracked = paths;
    }
    return context->walk->tracked;
}

static bool is_cache_name(const char *name)
{
    return text_among(name,
                      "node_modules __pycache__ *.pyc *.pyo *.o *.class .pytest_cache "
                      ".mypy_cache .ruff_cache .tox .nox .hypothesis *.egg-info .eggs htmlcov "
                      ".nyc_output coverage .next .nuxt .svelte-kit .turbo .parcel-cache "
                      ".vite .gradle .zig-cache zig-out .dart_tool build _build dist target");
}

/* Projects also keep sources under these names, so they count only if git ignores them. */
static const char OUTPUT_NAMES[] =
    "out obj bin vendor deps .build .cache .output _site build-* cmake-build-* .cxx .stack-work "
    "dist-newstyle elm-stuff Pods DerivedData .bloop .metals .angular .astro .docusaurus .expo "
    "storybook-static test-results playwright-report .terragrunt-cache";
/* Those of a virtual environment, a conda environment and a tool's cache. */
static const char MARKER_FILES[][20] = {"pyvenv.cfg", "conda-meta/history", "CACHEDIR.TAG"};

/* A tool may have its directory ignored by a .gitignore inside it, so a file there is tested. */
static bool is_ignored_output(const char *work_tree, const char *directory)
{
    bool is_output = text_among(path_base(directory), OUTPUT_NAMES);
    for (size_t i = 0; i < COUNT_OF(MARKER_FILES) && !is_output; i++)
        is_output = file_exists(path_join(directory, MARKER_FILES[i]));
    return is_output && is_ignored_file(work_tree, path_join(directory, "any file"));
}

bool is_missing_or_empty(const struct context *context, const char *path)
{
    struct directory_entries entries = {};
    bool is_empty = list_directory(path, &entries) ? !entries.count : errno == ENOENT;
    return is_empty && !context->walk->path_policy->is_disposable &&
           !walk_is_exhausted(context->walk) && !strchr(path, '*') && !changes_write(context, path);
}

bool repository_can_rebuild(const struct context *context, const char *path)
{
    const char *workspace = get_workspace_root(context->walk->path_policy, path);
    const char *inside =
        workspace && !walk_is_exhausted(context->walk) ? path_below(workspace, path) : NULL;
    struct strings names = text_split(inside ? inside : "", "/");
    const char *cache = workspace;
    size_t depth = 0;
    walk_charge(context, REPOSITORY_WORK / 10 * names.count);
    while (depth < names.count && !is_cache_name(names.items[depth]) &&
           !is_ignored_output(workspace, path_join(cache, names.items[depth])))
        cache = path_join(cache, names.items[depth++]);
    if (depth == names.count)
        return false;
    /* Without git's word that nothing in it is tracked, `build` may well hold sources. */
    const struct strings *tracked = repository_tracked(context, workspace);
    if (!tracked)
        return text_among(names.items[depth], "node_modules __pycache__ .*_cache *.pyc");
    cache = path_below(context->walk->repository->work_tree, path_join(cache, names.items[depth]));
    walk_charge(context, tracked->count);
    LIST_EACH (file, tracked)
        if (!cache || (text_ends(*file, "/") && text_starts(cache, *file)) ||
            (text_starts(*file, cache) &&
             ((*file)[strlen(cache)] == '/' || !(*file)[strlen(cache)])))
            return false;
    return !walk_is_exhausted(context->walk);
}
