#include "git/worktrees.h"

#include "base/directory.h"
#include "base/file.h"
#include "base/path.h"
#include "git/files.h"

#include <errno.h>

enum { POINTER_SIZE_MAX = 64 * 1024 };

/* The resolved paths that a file of git's holds, one to a line. */
static struct strings paths_in(const char *file, const char *relative_to)
{
    struct buffer content = {0};
    struct strings paths = {0};
    if (!file_read(file, POINTER_SIZE_MAX, &content))
        return paths;
    struct strings lines = text_split(buffer_text(&content), "\r\n");
    LIST_EACH (line, &lines) {
        const char *path = path_resolve(relative_to, *line, PATH_FOLLOW, NULL);
        if (path)
            LIST_ADD(&paths, path);
    }
    return paths;
}

static bool is_linked_worktree(const struct git_repository *repository)
{
    const char *git_dir = repository->git_dir;
    struct strings back = paths_in(path_join(git_dir, "gitdir"), git_dir);
    return text_equal(path_parent(git_dir), path_join(repository->common_dir, "worktrees")) &&
           strings_have(&back, path_join(repository->work_tree, ".git"));
}

static bool is_submodule(const struct git_repository *repository)
{
    const char *git_dir = repository->git_dir, *modules = strstr(git_dir, "/.git/modules/");
    return modules && modules > git_dir && text_equal(git_dir, repository->common_dir) &&
           path_within(text_copy(git_dir, (size_t)(modules - git_dir)), repository->work_tree);
}

bool git_places_belong_together(const struct git_repository *repository)
{
    return repository->work_tree && (is_submodule(repository) || is_linked_worktree(repository));
}

/* Sandboxed code can write `gitdir`, but not the `.git` file in a directory that it names. */
static const char *find_work_tree(const char *git_dir)
{
    static const char prefix[] = "gitdir: ";
    struct strings dot_git = paths_in(path_join(git_dir, "gitdir"), git_dir);
    struct buffer pointer = {};
    if (dot_git.count != 1 || !text_equal(path_base(dot_git.items[0]), ".git") ||
        !file_read(dot_git.items[0], POINTER_SIZE_MAX, &pointer) ||
        !text_starts(buffer_text(&pointer), prefix))
        return nullptr;
    const char *work_tree = path_parent(dot_git.items[0]), *text = pointer.data + strlen(prefix);
    /* No link is followed: sandboxed code could make `git_dir` one to another repository's. */
    const char *target = path_clean_from(work_tree, text_copy(text, strcspn(text, "\r\n")));
    return text_equal(target, git_dir) ? work_tree : nullptr;
}

struct strings list_linked_worktrees(const char *work_tree)
{
    struct strings worktrees = {};
    struct directory_entries entries = {};
    const char *directory = path_join(work_tree, ".git/worktrees");
    struct git_repository repository;
    if (!list_directory(directory, &entries) && errno == ENOTDIR &&
        git_repository_at(work_tree, &repository) && git_places_belong_together(&repository)) {
        directory = path_join(repository.common_dir, "worktrees");
        list_directory(directory, &entries);
    }
    LIST_EACH (entry, &entries) {
        const char *found = find_work_tree(path_join(directory, entry->name));
        if (found && !text_equal(found, work_tree))
            LIST_ADD(&worktrees, found);
    }
    return worktrees;
}

struct strings git_places_borrowed(const char *common_dir)
{
    const char *objects = path_join(common_dir, "objects");
    struct strings named = paths_in(path_join(objects, "info/alternates"), objects), stores = {0};
    LIST_EACH (store, &named)
        if (text_equal(path_base(*store), "objects") &&
            file_exists(path_join(path_parent(*store), "HEAD")))
            LIST_ADD(&stores, *store);
    return stores;
}
