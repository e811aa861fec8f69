/* Walks the files of a set. Where it cannot tell whether a program would skip one, it does not. */

#include "base/file.h"
#include "effects/files/file_set.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"
#include "git/repository.h"

#include <errno.h>
#include <fnmatch.h>

enum { TREE_WORK = 1000, IGNORE_FILE_MAX = 1 << 16 };

/* An entry from the cache costs 1. A link, or an entry that is listed afresh, costs more. */
constexpr size_t UNCACHED_ENTRY_COST = 16;
constexpr size_t UNCACHED_DIRECTORY_COST = 8 * UNCACHED_ENTRY_COST;
constexpr size_t ENTRIES_COST_MAX = 1000000 * UNCACHED_ENTRY_COST;

/* The lines of the ignore files in one directory. */
struct ignores {
    const struct ignores *outer;
    struct strings skipped_here, skipped_anywhere; /* plain names */
    bool is_repository;      /* what is skipped further out is not skipped in here */
    struct strings restored; /* the last component of each `!` line */
};

struct traversal {
    const struct file_set *set;
    struct walk *walk;
    struct tree_cache *cache;
    tree_visitor *visitor;
    void *data;
    bool is_in_repository;
    char path[PATH_MAX];
};

/* An inclusion errs towards matching, whatever the locale and case; an exclusion, away from it. */
static bool name_matches(const struct name_pattern *pattern, const char *name)
{
    if (strpbrk(pattern->glob, "?[") && !text_is_ascii(name))
        return pattern->includes;
    if (!pattern->includes)
        return fnmatch(pattern->glob, name, 0) == 0;
    return fnmatch(pattern->glob, name, FNM_CASEFOLD | FNM_EXTMATCH) == 0 ||
           (strchr(pattern->glob, '[') && fnmatch(pattern->glob, name, 0) == 0);
}

static const struct name_pattern *deciding_pattern(const struct file_set *set, const char *name,
                                                   bool is_directory)
{
    for (size_t i = set->patterns.count; i-- > 0;) {
        const struct name_pattern *pattern = &set->patterns.items[i];
        if ((pattern->includes || pattern->of_directories == is_directory) &&
            name_matches(pattern, name))
            return pattern;
    }
    return NULL;
}

static void read_ignore_file(struct ignores *ignores, const char *path)
{
    struct buffer content = {0};
    if (!file_read(path, IGNORE_FILE_MAX, &content)) {
        if (content.length)
            LIST_ADD(&ignores->restored, "*");
        return;
    }
    if (strlen(content.data) != content.length)
        LIST_ADD(&ignores->restored, "*");
    struct strings lines = text_split(content.data, "\r\n");
    LIST_EACH (line, &lines) {
        const char *mark = strchr(*line, '!');
        struct strings names = text_split(mark ? mark + 1 : *line, "/");
        const char *last = names.count ? names.items[names.count - 1] : "*";
        if (**line == '#')
            continue;
        if (mark)
            LIST_ADD(&ignores->restored,
                     strpbrk(last, "{\\ \t[") || !text_is_ascii(last) ? "*" : last);
        else if (names.count == 1 && !strpbrk(last, "*?[{\\ "))
            LIST_ADD(**line == '/' ? &ignores->skipped_here : &ignores->skipped_anywhere, last);
    }
}

static void read_ignores(struct ignores *ignores, const char *directory)
{
    static const char files[][18] = {".gitignore", ".ignore", ".rgignore", ".git/info/exclude"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        read_ignore_file(ignores, path_join(directory, files[i]));
}

static bool is_restored(const struct ignores *ignores, const char *name)
{
    for (; ignores; ignores = ignores->outer)
        LIST_EACH (glob, &ignores->restored)
            if (fnmatch(*glob, name, FNM_CASEFOLD) == 0)
                return true;
    return false;
}

static bool is_ignored(const struct ignores *ignores, const char *name)
{
    if (strings_have(&ignores->skipped_here, name))
        return true;
    for (; ignores; ignores = ignores->is_repository ? NULL : ignores->outer)
        if (strings_have(&ignores->skipped_anywhere, name))
            return true;
    return false;
}

static bool is_skipped(const struct file_set *set, const struct ignores *ignores,
                       const struct tree_entry *entry)
{
    const struct name_pattern *pattern = deciding_pattern(set, entry->name, entry->is_directory);
    if (pattern)
        return !pattern->includes;
    if (!set->skips_hidden)
        return false;
    /* Only a directory that a plain name ignores is passed over; any other file counts as read. */
    bool is_passed =
        *entry->name == '.' || (entry->is_directory && ignores && is_ignored(ignores, entry->name));
    return is_passed && !is_restored(ignores, entry->name);
}

static bool is_member(const struct file_set *set, const struct tree_entry *entry)
{
    if ((set->only_files && (entry->is_link || entry->is_directory)) ||
        (set->only_directories && !entry->is_directory))
        return false;
    if (!set->only_included || (entry->is_link && set->follows_links))
        return true;
    const struct name_pattern *pattern = deciding_pattern(set, entry->name, false);
    return pattern && pattern->includes;
}

bool selects_secret_name(const struct file_set *set, const char *name)
{
    const struct name_pattern *pattern = deciding_pattern(set, name, false);
    if (!set->only_included || !pattern)
        return false;
    struct strings literals = text_split(pattern->glob, "*");
    return text_equal(pattern->glob, name) || has_secret_name(strings_join(&literals, ""));
}

struct tree_cache *get_tree_cache(const struct context *context)
{
    struct effects *effects = context->walk->effects;
    if (!effects->tree_cache)
        effects->tree_cache = open_tree_cache(context->walk->path_policy);
    return effects->tree_cache;
}

static bool charge_entries(struct walk *walk, size_t cost)
{
    walk->entries_seen += cost;
    return walk->entries_seen <= ENTRIES_COST_MAX;
}

/* The directory that is being visited, whose path is the first `length` bytes of the traversal's.
 */
struct position {
    size_t length, depth;
    enum visit_scope scope;
    const struct ignores *ignores;
};

static bool visit_directory(struct traversal *traversal, struct position position);

static bool visit_entry(struct traversal *traversal, const struct notable_entry *found,
                        struct position position)
{
    const struct file_set *set = traversal->set;
    size_t name_length = strlen(found->name);
    bool is_cached = position.scope == VISIT_NOTABLE_ENTRIES && !found->is_link;
    if (!charge_entries(traversal->walk, is_cached ? 1 : UNCACHED_ENTRY_COST) ||
        position.length + name_length + 2 > PATH_MAX)
        return false;
    if (set->stops_at_newline && strchr(found->name, '\n'))
        return false;
    traversal->path[position.length] = '/';
    memcpy(traversal->path + position.length + 1, found->name, name_length + 1);
    struct tree_entry entry = {traversal->path, found->name, found->is_link, found->is_directory,
                               found->may_be_secret};
    if (is_skipped(set, position.ignores, &entry))
        return true;
    if (is_member(set, &entry) && !traversal->visitor(&entry, traversal->data))
        return false;
    if (!entry.is_directory || position.depth == set->max_depth)
        return true;
    if (text_equal(entry.name, ".git"))
        LIST_ADD(&traversal->walk->effects->traversed_git_directories,
                 text_copy(entry.path, strlen(entry.path)));
    /* Below an odd name, the path of an entry with a plain name is odd too. */
    if (set->stops_at_newline && (*entry.name == '-' || strpbrk(entry.name, ODD_IN_NAMES)))
        position.scope = VISIT_ALL_ENTRIES;
    position.length += 1 + name_length;
    position.depth++;
    return visit_directory(traversal, position);
}

static bool has_ignore_file(struct notable_entries entries)
{
    for (struct notable_entry entry; take_notable_entry(&entries, &entry);)
        if (*entry.name == '.' && text_among(entry.name, ".git .gitignore .ignore .rgignore"))
            return true;
    return false;
}

static bool visit_directory(struct traversal *traversal, struct position position)
{
    struct notable_entries entries;
    bool lists_all = position.scope == VISIT_ALL_ENTRIES;
    if (!(lists_all ? list_all_entries : list_notable_entries)(traversal->cache, traversal->path,
                                                               &entries))
        return errno == EACCES || errno == ENOENT || errno == ENOTDIR;
    traversal->walk->entries_seen += lists_all ? UNCACHED_DIRECTORY_COST : 1;
    struct ignores ignores = {.outer = position.ignores};
    position.ignores = &ignores;
    if (traversal->set->skips_hidden && has_ignore_file(entries)) {
        read_ignores(&ignores, traversal->path);
        ignores.is_repository = file_exists(path_join(traversal->path, ".git"));
        /* Outside a repository, rg does not obey .gitignore. */
        if (!traversal->is_in_repository)
            ignores.skipped_here.count = ignores.skipped_anywhere.count = 0;
    }
    for (struct notable_entry entry; take_notable_entry(&entries, &entry);)
        if (!visit_entry(traversal, &entry, position))
            return false;
    return true;
}

static bool visit_tracked(const struct context *context, struct traversal *traversal,
                          const char *root)
{
    const struct strings *tracked = repository_tracked(context, traversal->set->cwd);
    if (!tracked || context->walk->ran_unknown_code)
        return false;
    LIST_EACH (name, tracked) {
        const char *path = path_join(context->walk->repository->work_tree, *name);
        if (!charge_entries(context->walk, UNCACHED_ENTRY_COST) ||
            !text_equal(path, path_clean(path)) || **name == '/')
            return false;
        /* Any directory on the way may have become a link since. */
        struct tree_entry entry = {path, path_base(path), .is_link = true, .may_be_secret = true};
        if (path_within(root, path) && is_member(traversal->set, &entry) &&
            !traversal->visitor(&entry, traversal->data))
            return false;
    }
    return true;
}

bool tree_visit(const struct context *context, const struct file_set *set, const char *root,
                enum visit_scope scope, tree_visitor *visitor, void *data)
{
    if (context->walk->path_policy->is_disposable)
        return true;
    walk_charge(context, TREE_WORK);
    if (walk_is_exhausted(context->walk))
        return false;
    struct traversal traversal = {
        .set = set, .walk = context->walk, .visitor = visitor, .data = data};
    if (set->is_tracked)
        return visit_tracked(context, &traversal, root);
    size_t length = strlen(root);
    if (length >= PATH_MAX)
        return false;
    memcpy(traversal.path, root, length + 1);
    /* Ignore files above the root can bring hidden files back; what they skip is not relied on. */
    struct ignores above = {0};
    const char *workspace = context->walk->path_policy->workspace;
    for (const char *parent = root; set->skips_hidden && workspace &&
                                    path_within(workspace, parent) &&
                                    !text_equal(workspace, parent);) {
        parent = path_parent(parent);
        read_ignores(&above, parent);
    }
    const struct git_repository *repository =
        set->skips_hidden ? repository_at(context, root) : NULL;
    traversal.is_in_repository = repository && repository->work_tree;
    above.skipped_here.count = above.skipped_anywhere.count = 0;
    traversal.cache = get_tree_cache(context);
    return visit_directory(&traversal, (struct position){length, 1, scope, &above});
}
