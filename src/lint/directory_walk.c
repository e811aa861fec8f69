#include "lint/directory_walk.h"

#include "base/directory.h"
#include "base/path.h"
#include "git/ignore.h"
#include "git/repository.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

struct traversal {
    const struct directory_walk *walk;
    const struct ignore_file *exclusions;
};

static int compare_entries(const void *first, const void *second)
{
    return strcmp(((const struct directory_entry *)first)->name,
                  ((const struct directory_entry *)second)->name);
}

/* A link to a regular file counts as one. */
static unsigned char resolve_type(const char *path, unsigned char type)
{
    struct stat status;
    if (type == DT_UNKNOWN && lstat(path, &status) == 0)
        type = (unsigned char)IFTODT(status.st_mode);
    return type == DT_LNK && stat(path, &status) == 0 && S_ISREG(status.st_mode) ? DT_REG : type;
}

/* The ignore files that apply to `path` itself: info/exclude, and those above it in its work tree.
 */
static const struct ignore_file *read_outer_ignore_files(const char *path)
{
    struct git_repository repository;
    if (!git_repository_find(path, &repository) || !repository.work_tree)
        return NULL;
    const char *directory = repository.work_tree;
    const struct ignore_file *files =
        read_ignore_file(directory, path_join(repository.common_dir, "info/exclude"), NULL);
    struct strings names = text_split(path_below(directory, path) ?: "", "/");
    LIST_EACH (name, &names) {
        files = read_ignore_file(directory, ".gitignore", files);
        directory = path_join(directory, *name);
    }
    return files;
}

static void visit_directory(const struct traversal *traversal, const char *name, const char *path,
                            const struct ignore_file *ignores)
{
    const struct directory_walk *walk = traversal->walk;
    struct directory_entries entries = {0};
    if (!list_directory(path, &entries))
        walk->on_error(walk->context, name, errno);
    if (entries.count)
        qsort(entries.items, entries.count, sizeof(*entries.items), compare_entries);
    /* `.git` sorts before `.gitignore`. A nested repository does not inherit patterns. */
    LIST_EACH (entry, &entries) {
        if (text_equal(entry->name, ".git"))
            ignores = read_outer_ignore_files(path);
        else if (text_equal(entry->name, ".gitignore"))
            ignores = read_ignore_file(path, entry->name, ignores);
    }
    const struct arena_mark mark = arena_mark();
    LIST_EACH (entry, &entries) {
        arena_release(mark);
        const char *child_path = path_join(path, entry->name);
        unsigned char type = resolve_type(child_path, entry->type);
        if ((type != DT_DIR && type != DT_REG) || text_equal(entry->name, ".git") ||
            is_ignored(ignores, child_path, type == DT_DIR) ||
            is_ignored(traversal->exclusions, child_path, type == DT_DIR))
            continue;
        bool is_bare = text_equal(name, ".") && !text_equal(entry->name, "-");
        const char *child_name = is_bare ? entry->name : path_join(name, entry->name);
        if (type == DT_DIR)
            visit_directory(traversal, child_name, child_path, ignores);
        else
            walk->on_file(walk->context, child_name, child_path);
    }
}

void walk_directory(const struct directory_walk *walk, const char *name, const char *path)
{
    const struct traversal traversal = {
        walk, parse_ignore_file(strings_join(&walk->exclusions, "\n"), path, NULL)};
    visit_directory(&traversal, path_without_last_slashes(name), path,
                    read_outer_ignore_files(path));
}
