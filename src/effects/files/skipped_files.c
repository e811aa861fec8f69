#include "effects/files/skipped_files.h"

#include "effects/files/paths.h"

/* The kernel limits one variable to 128 KiB. */
constexpr size_t SKIPPED_SIZE_MAX = 96 << 10;

bool can_skip_secret_files(const struct context *context, const struct invocation *search)
{
    if (!search || !search->exclusion || walk_runs_in_host_shell(context->walk) ||
        !context->walk->path_policy->binary)
        return false;
    /* Their grep has no --exclude. */
    const char *program = path_resolve("/", search->program, PATH_FOLLOW, NULL);
    return program && !text_among(path_base(program), "busybox* toybox*");
}

bool record_skipped_file(const struct context *context, enum skip_kind kind, const char *path)
{
    struct skipped_files *skipped = &context->walk->effects->skipped_files;
    strings_add_once(&skipped->program_names, context->by->words.items[0].text);
    LIST_EACH (file, skipped)
        if (file->kind == kind && text_equal(file->path, path))
            return true;
    size_t size = skipped->size + strlen(path) + strlen("T//");
    if (size > SKIPPED_SIZE_MAX)
        return false;
    skipped->size = size;
    LIST_ADD(skipped, {text_copy(path, strlen(path)), kind});
    return true;
}

enum skip_kind get_skip_kind(const struct context *context, const struct file_set *set)
{
    if (!set->is_listing)
        return SKIP_IN_TREE;
    const struct invocation *wrapper = context->by ? context->by->wrapper : NULL;
    return wrapper && wrapper->limits_batch_size ? SKIP_XARGS_ITEM : SKIP_OPERAND;
}

struct searched_trees {
    LIST_OF(struct file_set);
    struct strings secret_paths;
};

void record_searched_trees(const struct context *context, const struct file_set *set,
                           const struct strings *secret_paths)
{
    struct invocation *search = context->by;
    if (!search || search->exclusion != EXCLUSION_BY_NAME)
        return;
    if (!search->searched_trees)
        search->searched_trees = NEW(struct searched_trees);
    LIST_ADD(search->searched_trees, *set);
    LIST_EACH (path, secret_paths)
        LIST_ADD(&search->searched_trees->secret_paths, *path);
}

struct homonym_search {
    const struct context *context;
    const struct file_set *set;
    const struct strings *secret_paths;
    struct strings names;
};

static bool record_if_homonym(const struct tree_entry *entry, void *data)
{
    const struct homonym_search *search = data;
    return entry->is_directory || (entry->is_link && !search->set->follows_links) ||
           !strings_have(&search->names, entry->name) ||
           strings_have(search->secret_paths, entry->path) ||
           record_skipped_file(search->context, SKIP_HOMONYM, entry->path);
}

void record_homonyms(const struct context *context)
{
    const struct searched_trees *trees = context->by->searched_trees;
    if (!trees || !trees->secret_paths.count)
        return;
    struct homonym_search search = {.context = context, .secret_paths = &trees->secret_paths};
    enum visit_scope scope = VISIT_NOTABLE_ENTRIES;
    LIST_EACH (path, &trees->secret_paths) {
        const char *name = path_base(*path);
        strings_add_once(&search.names, name);
        /* A glob with a slash makes a file secret whose name is not notable elsewhere. */
        if (*name != '.' && !has_secret_name(name) &&
            !is_secret_path(context->walk->path_policy, path_join("/", name)))
            scope = VISIT_ALL_ENTRIES;
    }
    bool is_complete = true;
    LIST_EACH (set, trees) {
        search.set = set;
        LIST_EACH (root, &set->roots)
            is_complete =
                is_complete && tree_visit(context, set, *root, scope, record_if_homonym, &search);
    }
    if (!is_complete)
        path_note_resolved(context, (struct effect){.kind = EFFECT_READ, .is_incidental = true},
                           trees->secret_paths.items[0]);
}
