#include "masking/blob_listing.h"

#include "base/file.h"
#include "base/path.h"

#include <stdlib.h>

constexpr size_t COMPARISONS_MAX = 3;
constexpr size_t COMMITS_PER_CHECKPOINT = 20'000;

/* Parents come first. Against its first parent, each commit shows every blob that it introduces. */
static const char LOG_ARGUMENTS[] =
    "log --ignore-missing --all --reflog --stdin --reverse --topo-order --format='%H %P' -z --raw "
    "--root --diff-merges=first-parent --no-abbrev --no-renames --no-relative --no-follow "
    "--no-color --no-notes --no-show-signature --no-ext-diff --no-textconv --encoding=none "
    "-O/dev/null";

const char *get_blob_path(const struct git_context *context, const char *name)
{
    return path_join(context->repository->work_tree ?: context->repository->git_dir, name);
}

static bool is_secret_name(const struct git_context *context, const char *name)
{
    if (!has_secret_name(name) && !context->policy->path_policy.secret.count)
        return false;
    struct arena_mark mark = arena_mark();
    bool is_secret =
        may_be_secret_blob(&context->policy->path_policy, get_blob_path(context, name));
    arena_release(mark);
    return is_secret;
}

/* Symbolic links, submodules and deletions have other modes than 100644 and 100755. */
static void add_if_secret(const struct git_context *context, const char *mode,
                          const char *object_id, const char *name, struct strings *blobs)
{
    if (text_starts(mode, "100") && is_secret_name(context, name))
        strings_add_once(blobs, text_format("%s %s", object_id, name));
}

/*
 * Starting git costs more than reading the index here, so it is avoided if the index has no secret
 * name, or only a few files such as an .npmrc without a token that are unedited.
 */
static bool rule_out_index_secrets(const struct git_context *context, struct strings *blobs)
{
    struct strings names = {};
    if (!git_index_paths(context->repository, &names))
        return false;
    size_t comparison_count = 0;
    LIST_EACH (name, &names) {
        if (text_ends(*name, "/")) /* a sparse directory */
            return false;
        if (!is_secret_name(context, *name))
            continue;
        const char *path = get_blob_path(context, *name);
        if (++comparison_count > COMPARISONS_MAX || !file_exists(path) ||
            is_secret_path(&context->policy->path_policy, path) ||
            git_index_differs(context->repository, *name))
            return false;
        strings_add_once(blobs, text_concat("- ", *name));
    }
    return true;
}

/* "MODE ID STAGE\tPATH" from ls-files, or "MODE blob ID\tPATH" from ls-tree. */
static void add_tree_record(const struct git_context *context, const char *record,
                            struct strings *blobs)
{
    char mode[8], object_id[65];
    const char *tab = strchr(record, '\t');
    if (tab && (sscanf(record, "%7s blob %64s", mode, object_id) == 2 ||
                sscanf(record, "%7s %64s", mode, object_id) == 2))
        add_if_secret(context, mode, object_id, tab + 1, blobs);
}

/* `header` is ":MODE MODE ID ID STATUS", with a further colon, mode and id for each further parent.
 */
static void add_diff_record(const struct git_context *context, const char *header, const char *name,
                            struct strings *blobs)
{
    struct strings fields = text_split(header, ": ");
    size_t version_count = fields.count / 2;
    for (size_t i = 0; i < version_count; i++) {
        const char *object_id = fields.items[version_count + i];
        bool is_in_work_tree = !object_id[strspn(object_id, "0")];
        add_if_secret(context, fields.items[i], is_in_work_tree ? "-" : object_id, name, blobs);
    }
}

static const char *read_listing(const struct git_context *context, struct git_process *git,
                                struct strings *blobs)
{
    char *record = NULL;
    const char *header = NULL;
    size_t path_count = 0; /* that are still to follow `header` */
    for (size_t capacity = 0; getdelim(&record, &capacity, '\0', git->output) > 0;) {
        /* A commit's id may precede the header. */
        const char *line = strrchr(record, '\n') ? strrchr(record, '\n') + 1 : record;
        if (path_count) {
            add_diff_record(context, header, record, blobs);
            path_count--;
        } else if (*line == ':' && strchr(line, ' ')) {
            header = text_copy(line, strlen(line));
            path_count = 1 + (line[1] != ':' && char_in(strrchr(line, ' ')[1], "RC"));
        } else {
            add_tree_record(context, record, blobs);
        }
    }
    free(record);
    return finish_git(git);
}

const char *find_index_blobs(const struct git_context *context, struct strings *blobs)
{
    if (!context->repository->work_tree || rule_out_index_secrets(context, blobs))
        return NULL;
    struct git_process git = start_git(context, "ls-files --stage -z --full-name -- :/", "");
    return read_listing(context, &git, blobs);
}

static bool are_commits_or_missing(const struct git_context *context, const struct strings *names)
{
    struct git_process git =
        start_git(context, "cat-file --batch-check='%(objecttype)'", strings_join(names, "\n"));
    bool has_other_type = false;
    for (char type[80]; fscanf(git.output, "%79s", type) == 1;)
        has_other_type |= text_among(type, "blob tree");
    return (!finish_git(&git) || git.is_fatal) && !has_other_type;
}

bool find_scope_blobs(const struct git_context *context, const struct print_scope *scope,
                      struct strings *blobs)
{
    if (scope->object_names.count && !are_commits_or_missing(context, &scope->object_names))
        return false;
    LIST_EACH (query, &scope->queries) {
        struct git_context in_directory = *context;
        in_directory.directory = query->directory;
        struct git_process git = start_fetching_git(&in_directory, query->arguments, "");
        /* The command reads the same objects in the same order, so it gets no further. */
        if (read_listing(context, &git, blobs) &&
            (!git.is_fatal || may_command_fetch_more(context)))
            return false;
    }
    return true;
}

const char *find_present_blobs(const struct git_context *context, const char *revisions,
                               struct strings *blobs)
{
    struct git_process git = start_git(
        context, "rev-list --ignore-missing --missing=allow-any --objects --all --reflog --stdin",
        revisions);
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, git.output) > 0;) {
        *strchrnul(line, '\n') = '\0';
        char *name = strchr(line, ' ');
        if (name) {
            *name = '\0';
            add_if_secret(context, "100644", line, name + 1, blobs);
        }
    }
    free(line);
    return finish_git(&git);
}

/* `commit` is "ID PARENT...". It replaces its parents among the tips. */
static void advance_tips(struct strings *tips, const char *commit)
{
    struct strings ids = text_split(commit, " ");
    for (size_t parent = 1; parent < ids.count; parent++) {
        size_t i = tips->count;
        while (i && !text_equal(tips->items[i - 1], ids.items[parent]))
            i--;
        if (i)
            tips->items[i - 1] = tips->items[--tips->count];
    }
    if (ids.count)
        LIST_ADD(tips, ids.items[0]);
}

/* Saves checkpoints, so that the search of a long history resumes if it is interrupted. */
const char *search_commits(const struct git_context *context, const char *revisions,
                           struct history_cache *cache)
{
    struct buffer input = {};
    buffer_add(&input, revisions);
    LIST_EACH (tip, &cache->tips)
        buffer_format(&input, "^%s\n", *tip);
    struct git_process git = start_fetching_git(context, LOG_ARGUMENTS, buffer_text(&input));
    const char *commit = "";
    char *record = NULL, mode[8], object_id[65];
    cache->is_incomplete = true;
    for (size_t capacity = 0, count = 0; getdelim(&record, &capacity, '\0', git.output) > 0;) {
        if (sscanf(record, " :%*s %7s %*s %64s", mode, object_id) == 2) {
            if (getdelim(&record, &capacity, '\0', git.output) > 0)
                add_if_secret(context, mode, object_id, record, &cache->blobs);
            continue;
        }
        if (feof(git.output)) /* a truncated record */
            break;
        advance_tips(&cache->tips, commit);
        commit = text_copy(record, strlen(record));
        if (++count % COMMITS_PER_CHECKPOINT == 0)
            save_history_cache(context, cache);
    }
    free(record);
    const char *error = finish_git(&git);
    if (!error)
        advance_tips(&cache->tips, commit);
    cache->is_incomplete = error;
    return error;
}

const char *list_all_commits(const struct git_context *context, struct buffer *revisions)
{
    struct git_process git = start_git(context,
                                       "cat-file --batch-all-objects --unordered --buffer "
                                       "--batch-check='%(objecttype) %(objectname)'",
                                       "");
    char type[8], object_id[65];
    while (fscanf(git.output, "%7s %64s", type, object_id) == 2)
        if (text_equal(type, "commit"))
            buffer_format(revisions, "%s\n", object_id);
    return finish_git(&git);
}
