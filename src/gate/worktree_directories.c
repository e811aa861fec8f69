#include "gate/worktree_directories.h"

#include "base/file.h"
#include "base/path.h"

#include <sys/stat.h>
#include <unistd.h>

/* After a failure, git reports that it cannot create the directory. */
static void create_directory(const char *path, struct strings *created)
{
    if (file_exists(path))
        return;
    create_directory(path_parent(path), created);
    if (mkdir(path, ACCESSPERMS) == 0)
        LIST_ADD(created, path);
}

struct strings create_worktree_directories(const struct launch *launch)
{
    struct strings created = {};
    if (launch->plan->profile == SANDBOX_WORKSPACE)
        LIST_EACH (path, &launch->effects->added_worktrees)
            create_directory(*path, &created);
    return created;
}

void remove_unused_directories(const struct strings *created)
{
    for (size_t i = created->count; i-- > 0;)
        rmdir(created->items[i]);
}
