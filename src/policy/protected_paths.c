#include "policy/protected_paths.h"

#include "base/file.h"
#include "base/path.h"
#include "git/control_files.h"

/* A protected name that is a link is only as safe as its target and each link on the way. */
static void protect_link_target(struct sandbox_plan *plan, const char *directory, const char *name)
{
    struct strings visited = {};
    const char *target = path_resolve(directory, name, PATH_FOLLOW, &visited);
    if (!target || text_equal(target, path_join(directory, name)))
        return;
    strings_add_once(&plan->protected_paths, target);
    LIST_EACH (step, &visited)
        if (file_is_link(*step))
            strings_add_once(&plan->protected_paths, *step);
}

static void protect_linked_names(struct sandbox_plan *plan, const char *project)
{
    struct directory_listing listing = read_directory_listing(project);
    struct path_rows rows = get_path_rows(BASE_ANY);
    LIST_EACH (row, &rows)
        if (row->class == CLASS_PROTECTED &&
            !is_absent_from_listing(&listing, path_join(project, row->path)))
            protect_link_target(plan, project, row->path);
}

static void protect_linked_hooks(struct sandbox_plan *plan, const char *git_directory)
{
    protect_link_target(plan, git_directory, "config");
    protect_link_target(plan, git_directory, "hooks");
    struct directory_entries hooks = {};
    list_directory(path_join(git_directory, "hooks"), &hooks);
    LIST_EACH (hook, &hooks)
        if (hook->type == DT_LNK || hook->type == DT_UNKNOWN)
            protect_link_target(plan, git_directory, path_join("hooks", hook->name));
}

/* The guarded rows that a variable or a link has moved into a writable tree. */
static void find_relocated_paths(const struct path_policy *paths, struct sandbox_plan *plan)
{
    for (enum row_base base = BASE_HOME; base <= BASE_ANY; base++) {
        struct path_rows rows = get_path_rows(base);
        LIST_EACH (row, &rows) {
            struct strings locations =
                row->class >= CLASS_PROTECTED ? locate_row(paths, row, false) : (struct strings){};
            LIST_EACH (path, &locations)
                if (get_path_region(paths, *path) >= REGION_WRITABLE)
                    strings_add_once(&plan->relocated_paths, *path);
        }
    }
}

void find_protected_paths(const struct path_policy *paths, struct sandbox_plan *plan)
{
    LIST_EACH (path, &paths->own)
        if (!text_equal(*path, paths->state))
            LIST_ADD(&plan->protected_paths, *path);
    LIST_EACH (entry, &plan->entries)
        if (entry->is_project && entry->access == ACCESS_WRITE)
            protect_linked_names(plan, entry->path);
    LIST_EACH (directory, &plan->git_directories)
        protect_linked_hooks(plan, *directory);
    bool has_writable_rows = paths->writable.count;
    LIST_EACH (relocation, &paths->relocations)
        has_writable_rows |= !relocation->is_trusted;
    if (has_writable_rows)
        find_relocated_paths(paths, plan);
}
