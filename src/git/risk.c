/* Follows a repository's config, hooks and submodules to whatever could make git run a program. */

#include "base/directory.h"
#include "base/file.h"
#include "base/path.h"
#include "git/control_files.h"
#include "git/files.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CONFIG_FILES_MAX = 32,
    CONFIG_BYTES_MAX = 4 << 20,
    REPOSITORIES_MAX = 1000,
    DIRECTORIES_MAX = 100000,
};

/* One question, over a repository and all that are nested in it. */
struct survey {
    enum git_use use;
    const char *risk;
    struct strings seen; /* work trees, and git directories without one */
    struct strings sources;
    size_t directories, config_bytes, index_bytes;
    /* Set only when asking what confined code could have planted. */
    const char *workspace;
    const char *own_common_dir;
};

struct visit {
    struct survey *survey;
    const struct git_repository *repository;
    size_t config_files;
};

/* Whose a config file is. The user's own is read only to learn where it leads. */
enum owner { OWNER_ANYONE, OWNER_USER };

static void visit_repository(struct survey *survey, const struct git_repository *repository);

static void report(struct survey *survey, const char *path, const char *problem)
{
    if (!survey->risk)
        survey->risk = text_format("%s %s", path, problem);
}

static bool is_in_temp(const char *path)
{
    const char *temp = getenv("TMPDIR");
    return path_within("/tmp", path) || path_within("/var/tmp", path) ||
           (temp && *temp == '/' && path_within(path_clean(temp), path));
}

static bool is_plantable(const struct survey *survey, const char *path)
{
    const char *own = survey->own_common_dir;
    if (own &&
        (text_equal(path, path_join(own, "config")) || path_within(path_join(own, "hooks"), path)))
        return false;
    return path_within(survey->workspace, path) || (own && path_within(own, path)) ||
           is_in_temp(path);
}

/* Confined code can write neither where the path points nor where its links lead. */
static bool is_out_of_reach(const struct survey *survey, const char *path)
{
    const char *resolved = path_resolve("/", path, PATH_FOLLOW, NULL);
    return survey->workspace && resolved && !is_plantable(survey, resolved) &&
           !is_plantable(survey, path_clean(path));
}

/* The entries that are not `.` or `..`; with `directories_only`, links are left out too. */
static struct strings list_names(struct survey *survey, const char *path, bool directories_only)
{
    struct strings names = {0};
    struct directory_entries entries = {0};
    if (!list_directory(path, &entries)) {
        if (errno != ENOENT && errno != ENOTDIR && access(path, X_OK) == 0)
            report(survey, path, "cannot be listed");
        return names;
    }
    if (++survey->directories > DIRECTORIES_MAX)
        report(survey, path, "is among too many directories to search for repositories");
    LIST_EACH (entry, &entries)
        if (!directories_only || entry->type == DT_DIR || entry->type == DT_UNKNOWN)
            LIST_ADD(&names, entry->name);
    return names;
}

static struct strings hooks_fired(struct survey *survey, const char *directory)
{
    /* Even `git status` rewrites the index, and a fetch may start a collection. */
    if (survey->use == GIT_USE_READ)
        return text_split("post-index-change", " ");
    if (survey->use == GIT_USE_FETCH)
        return text_split("post-index-change reference-transaction pre-auto-gc", " ");
    return list_names(survey, directory, false);
}

static void check_hooks(struct survey *survey, const char *directory, enum owner owner)
{
    struct strings names = hooks_fired(survey, directory);
    LIST_ADD(&survey->sources, directory);
    LIST_EACH (name, &names) {
        const char *hook = path_join(directory, *name);
        /* No hook's name has a dot, which also rules out the samples. */
        if (strchr(*name, '.') || !file_exists(hook) || file_is_directory(hook))
            continue;
        if (survey->use == GIT_USE_FETCH && is_inactive_husky_hook(hook))
            continue;
        if (owner == OWNER_ANYONE || !is_out_of_reach(survey, hook))
            report(survey, hook, "is a hook that git would run");
    }
}

static void check_hooks_path(struct visit *visit, const char *file, const char *value,
                             enum owner owner)
{
    const struct git_repository *repository = visit->repository;
    const char *directory =
        expand_git_path(repository->work_tree ? repository->work_tree : repository->git_dir, value);
    if (!directory)
        report(visit->survey, file, "sets a core.hooksPath that cannot be followed");
    else if (visit->survey->workspace || owner == OWNER_ANYONE || !char_in(*value, "/~"))
        check_hooks(visit->survey, directory, owner);
}

/* Each submodule's config names its own work tree. One that is not checked out has none. */
static bool names_own_work_tree(const struct git_repository *repository,
                                const struct git_entry *entry)
{
    if (!text_equal(entry->key, "core.worktree"))
        return false;
    const char *path = path_resolve(repository->git_dir, entry->value, PATH_FOLLOW, NULL);
    return !repository->work_tree || (path && text_equal(path, repository->work_tree));
}

static void check_config(struct visit *visit, const char *file, enum owner owner);

/* Whatever its condition, which a later checkout could make true. */
static void check_include(struct visit *visit, const char *file, const char *value,
                          enum owner owner)
{
    struct survey *survey = visit->survey;
    const char *included = expand_git_path(path_parent(file), value);
    if (!included)
        report(survey, file, "includes a file that cannot be found");
    else if (survey->workspace && !is_out_of_reach(survey, included))
        check_config(visit, included, OWNER_ANYONE);
    else
        check_config(visit, included, owner);
}

static void check_entry(struct visit *visit, const char *file, const struct git_entry *entry,
                        enum owner owner)
{
    struct survey *survey = visit->survey;
    if (text_among(entry->key, "include.path includeif.*.path"))
        check_include(visit, file, entry->value, owner);
    else if (text_equal(entry->key, "core.hookspath"))
        check_hooks_path(visit, file, entry->value, owner);
    else if (owner == OWNER_USER || git_entry_is_harmless(entry, survey->use) ||
             names_own_work_tree(visit->repository, entry))
        return;
    else if (git_setting_kind(entry->key, entry->value) == GIT_SETTING_PROGRAM)
        report(survey, file, text_format("names a program in %s", entry->key));
    else if (text_among(entry->key, "*.promisor *.partialclone*"))
        report(survey, file, "makes this a partial clone, where git fetches what it lacks");
    else
        report(survey, file, text_format("sets %s, which is not known to be harmless", entry->key));
}

static void check_config(struct visit *visit, const char *file, enum owner owner)
{
    struct survey *survey = visit->survey;
    const char *text;
    struct git_entries entries = {0};
    LIST_ADD(&survey->sources, file);
    enum git_file outcome = git_file_read(file, &text);
    visit->config_files += outcome == GIT_FILE_FOUND;
    survey->config_bytes += strlen(text);
    if (visit->config_files > CONFIG_FILES_MAX || survey->config_bytes > CONFIG_BYTES_MAX)
        report(survey, file, "is part of more config than gatedsh reads");
    else if (outcome == GIT_FILE_UNREADABLE ? owner == OWNER_ANYONE
                                            : !git_config_parse(text, &entries))
        report(survey, file, "cannot be read as git's config");
    for (size_t i = 0; i < entries.count && !survey->risk; i++)
        check_entry(visit, file, &entries.items[i], owner);
}

/* A relative core.hooksPath there applies to every work tree. */
static void check_user_config(struct visit *visit)
{
    struct strings files = list_user_git_configs();
    LIST_EACH (file, &files)
        check_config(visit, *file, OWNER_USER);
}

/* Files beside the config that also steer git. */
static void check_state(struct survey *survey, const struct git_repository *repository)
{
    const char *alternates = path_join(repository->common_dir, "objects/info/alternates");
    /* Claude Code's sandbox mounts an empty file there. */
    struct stat status;
    if (!survey->workspace && lstat(alternates, &status) == 0 &&
        !(S_ISREG(status.st_mode) && status.st_size == 0))
        report(survey, alternates, "makes git read another repository's objects");
    if (survey->use == GIT_USE_READ)
        return;
    struct strings legacy = text_split("remotes branches", " ");
    LIST_EACH (name, &legacy) {
        const char *directory = path_join(repository->common_dir, *name);
        if (list_names(survey, directory, false).count)
            report(survey, directory, "defines remotes outside the config");
    }
    const char *todo = path_join(repository->git_dir, "rebase-merge/git-rebase-todo"), *text;
    if (survey->use != GIT_USE_WRITE || git_file_read(todo, &text) == GIT_FILE_MISSING)
        return;
    struct strings lines = text_split(text, "\n");
    LIST_EACH (line, &lines)
        if (text_among(*line + strspn(*line, " \t"), "x* exec*"))
            report(survey, todo, "holds a command for the rebase to run");
}

static void visit_work_tree(struct survey *survey, const char *directory)
{
    struct git_repository nested;
    if (git_repository_at(directory, &nested))
        visit_repository(survey, &nested);
}

/* git runs itself in each of these, whether or not .gitmodules lists it. */
static void visit_links(struct survey *survey, const struct git_repository *repository)
{
    struct strings links = {0};
    if (!git_index_links(repository, &links, &survey->index_bytes))
        report(survey, path_join(repository->git_dir, "index"),
               "cannot be read in full, so its submodules are unknown");
    if (links.count > REPOSITORIES_MAX)
        report(survey, repository->work_tree, "has too many submodules to check");
    for (size_t i = 0; i < links.count && !survey->risk; i++) {
        const char *directory =
            path_resolve(repository->work_tree, links.items[i], PATH_FOLLOW, NULL);
        if (directory) {
            LIST_ADD(&survey->sources, path_join(directory, ".git"));
            visit_work_tree(survey, directory);
        } else {
            report(survey, links.items[i], "is a submodule that cannot be found");
        }
    }
}

/* A fetch also enters submodules that are not checked out. Their names may hold slashes. */
static void visit_modules(struct survey *survey, const char *directory)
{
    struct strings names = list_names(survey, directory, false);
    for (size_t i = 0; i < names.count && !survey->risk; i++) {
        const char *path = path_resolve(directory, names.items[i], PATH_FOLLOW, NULL);
        struct git_repository module = {0};
        if (!path || !path_within(directory, path) || text_equal(directory, path)) {
            report(survey, directory, "holds a link that leads out of it");
        } else if (file_exists(path_join(path, "HEAD"))) {
            module.is_damaged = !git_repository_load(path, &module);
            visit_repository(survey, &module);
        } else {
            visit_modules(survey, path);
        }
    }
}

/* In `git add . && git commit`, the commit enters a repository that is not in the index yet. */
static void visit_untracked(struct survey *survey, const char *directory)
{
    struct strings names = list_names(survey, directory, true);
    for (size_t i = 0; i < names.count && !survey->risk; i++) {
        if (text_equal(names.items[i], ".git"))
            continue;
        const char *path = path_join(directory, names.items[i]);
        visit_work_tree(survey, path);
        visit_untracked(survey, path);
    }
}

static void visit_repository(struct survey *survey, const struct git_repository *repository)
{
    /* Two work trees can share a git directory, and a relative hooks path differs between them. */
    const char *place = repository->work_tree ? repository->work_tree : repository->git_dir;
    if (strings_have(&survey->seen, place))
        return;
    LIST_ADD(&survey->seen, place);
    if (repository->is_damaged)
        report(survey, repository->git_dir, "is not a sound git directory");
    if (survey->seen.count > REPOSITORIES_MAX)
        report(survey, place, "is one of too many nested repositories");
    if (survey->risk)
        return;

    const char *common_dir = repository->common_dir, *own = survey->own_common_dir;
    enum owner owner = own && text_equal(own, common_dir) ? OWNER_USER : OWNER_ANYONE;
    struct visit visit = {.survey = survey, .repository = repository};
    LIST_ADD(&survey->sources, repository->git_dir);
    check_config(&visit, path_join(common_dir, "config"), owner);
    check_config(&visit, path_join(repository->git_dir, "config.worktree"), OWNER_ANYONE);
    check_user_config(&visit);
    check_hooks(survey, path_join(common_dir, "hooks"), owner);
    check_state(survey, repository);
    if (repository->work_tree)
        visit_links(survey, repository);
    visit_modules(survey, path_join(repository->git_dir, "modules"));
}

static struct survey survey_of(const struct git_repository *repository, struct survey survey)
{
    if (repository->looks_bare)
        report(&survey, repository->git_dir,
               "looks like a bare repository, whose config git obeys");
    visit_repository(&survey, repository);
    return survey;
}

const char *git_repository_risk(const struct git_repository *repository, enum git_use use)
{
    return survey_of(repository, (struct survey){.use = use}).risk;
}

struct strings git_repository_sources(const struct git_repository *repository)
{
    return survey_of(repository, (struct survey){.use = GIT_USE_READ}).sources;
}

/* The workspace's common directory, if it is laid out as git itself does that; otherwise NULL. */
static const char *find_own_common_dir(const struct survey *survey)
{
    struct git_repository own;
    if (!git_repository_find(survey->workspace, &own) || own.looks_bare || own.is_damaged)
        return NULL;
    if (text_equal(own.git_dir, own.common_dir) &&
        text_equal(own.git_dir, path_join(own.work_tree, ".git")))
        return own.common_dir;
    bool is_usual = text_equal(own.git_dir, own.common_dir) ||
                    text_equal(path_parent(own.git_dir), path_join(own.common_dir, "worktrees"));
    bool strays = path_within(survey->workspace, own.common_dir) ||
                  (is_in_temp(own.common_dir) && !is_in_temp(survey->workspace));
    return is_usual && !strays ? own.common_dir : NULL;
}

/* A command confined to the outer project could have made it, and a `cd` made it the workspace. */
static bool is_inside_another_project(const char *common_dir)
{
    struct git_repository outer;
    const char *home = getenv("HOME");
    return git_repository_find(path_parent(path_parent(common_dir)), &outer) &&
           !(home && outer.work_tree && text_equal(outer.work_tree, home));
}

const char *git_repository_planted_risk(const struct git_repository *repository,
                                        const char *workspace, enum git_use use)
{
    if (!workspace)
        return git_repository_risk(repository, use);
    struct survey survey = {.use = use, .workspace = workspace};
    const char *own = find_own_common_dir(&survey);
    bool is_own = own && text_equal(own, repository->common_dir);
    if (!is_own && (is_plantable(&survey, repository->git_dir) ||
                    is_plantable(&survey, repository->common_dir) ||
                    (repository->work_tree && is_plantable(&survey, repository->work_tree))))
        report(&survey, repository->common_dir, "is not the workspace's own git directory");
    survey.own_common_dir = own && !is_inside_another_project(own) ? own : NULL;
    survey = survey_of(repository, survey);
    if (use == GIT_USE_WRITE && !survey.risk && repository->work_tree &&
        path_within(workspace, repository->work_tree))
        visit_untracked(&survey, repository->work_tree);
    return survey.risk;
}
