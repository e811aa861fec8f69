/*
 * Old versions are compressed and packed, so git is asked for them. Recognizing them in the output
 * by a diff's file header would miss `git log -p | grep KEY`, `git grep -h` and `git cat-file`.
 */

#include "masking/secret_blobs.h"

#include "base/file.h"
#include "masking/blob_listing.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

constexpr size_t CONTENT_SIZE_MAX = 32 << 20;
/* For a search of all history that the command can do without. */
constexpr long SHORT_TIMEOUT_MS = 500;

static const char TOO_LARGE[] = "the secret files and their versions exceed 32 MiB";

const char *read_secret_file(const char *path, struct file_versions *versions)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    struct file_version version = {.path = path};
    /* The command cannot print a file that the user cannot read. */
    if (!file_read(path, CONTENT_SIZE_MAX - versions->total_size, &version.content))
        return errno == EFBIG ? TOO_LARGE : NULL;
    versions->total_size += version.content.length;
    LIST_ADD(versions, version);
    return NULL;
}

/*
 * Reads one reply of `git cat-file --batch`. A pruned blob is "missing". If the content shows that
 * it is no secret, `*blob` loses its object id.
 */
static const char *read_blob(const struct git_context *context, FILE *output, const char **blob,
                             struct file_versions *versions)
{
    char header[128];
    if (!fgets(header, sizeof(header), output) ||
        !(strstr(header, " blob ") || strstr(header, " tree ")))
        return NULL;
    size_t size = strtoull(strrchr(header, ' '), NULL, 10);
    size_t available_size = CONTENT_SIZE_MAX - versions->total_size;
    size_t length = size < available_size ? size : available_size;
    char *content = arena_alloc(length + 1);
    length = fread(content, 1, length, output);
    for (size_t skipped = length; skipped <= size && getc_unlocked(output) != EOF;)
        skipped++; /* the rest, and a newline */
    const char *name = strchr(*blob, ' ') + 1, *path = get_blob_path(context, name);
    if (strstr(header, " tree ") ||
        !is_secret_blob(&context->policy->path_policy, path, content, length)) {
        if (length == size || length > CONTENT_SIZE_MAX / 2)
            *blob = text_concat("- ", name);
        return NULL;
    }
    versions->total_size += length;
    LIST_ADD(versions, {path, {content, length, length + 1}});
    return size > available_size ? TOO_LARGE : NULL;
}

static const char *get_object_id(const char *blob)
{
    return text_copy(blob, strcspn(blob, " "));
}

static const char *join_lines(const struct strings *lines)
{
    return lines->count ? text_concat(strings_join(lines, "\n"), "\n") : "";
}

/* Reads the entries of `blobs` whose ids are in `object_ids`, which are sent in that order. */
static const char *run_batch(const struct git_context *context, bool fetches,
                             const struct strings *object_ids, struct strings *blobs,
                             struct file_versions *versions)
{
    struct git_process git = (fetches ? start_fetching_git : start_git)(
        context, "cat-file --batch --buffer", join_lines(object_ids));
    const char *error = NULL;
    size_t index = 0;
    LIST_EACH (blob, blobs) {
        if (!error && index < object_ids->count && text_starts(*blob, object_ids->items[index])) {
            error = read_blob(context, git.output, blob, versions);
            index++;
        }
    }
    const char *git_error = finish_git(&git);
    return error ?: git_error;
}

/* cat-file of git 2.39 exits at the first object that a partial clone cannot fetch. */
static const char *drop_missing_objects(const struct git_context *context,
                                        struct strings *object_ids)
{
    struct git_process git = start_git(
        context,
        "rev-list --ignore-missing --missing=allow-any --objects --no-object-names --stdin",
        join_lines(object_ids));
    struct strings present = {}, remaining = {};
    for (char object_id[65]; fscanf(git.output, "%64s", object_id) == 1;)
        LIST_ADD(&present, text_copy(object_id, strlen(object_id)));
    LIST_EACH (object_id, object_ids)
        if (strings_have(&present, *object_id))
            LIST_ADD(&remaining, *object_id);
    *object_ids = remaining;
    return finish_git(&git);
}

static struct strings list_object_ids(const struct strings *blobs)
{
    struct strings object_ids = {};
    LIST_EACH (blob, blobs)
        if (**blob != '-')
            LIST_ADD(&object_ids, get_object_id(*blob));
    return object_ids;
}

/* An object that a partial clone lacks is printed only by a command that can fetch it. */
static const char *read_objects(const struct git_context *context, struct strings *blobs,
                                struct file_versions *versions)
{
    struct strings object_ids = list_object_ids(blobs);
    if (!object_ids.count)
        return NULL;
    struct file_versions initial = *versions;
    bool is_partial = is_partial_clone(context->repository);
    if (is_partial && may_command_fetch_more(context))
        return "a partial clone may fetch more versions of its secret files";
    if (!is_partial || context->fetch_spec) {
        const char *error = run_batch(context, is_partial, &object_ids, blobs, versions);
        if (!error || !is_partial)
            return error;
        *versions = initial;
        object_ids = list_object_ids(blobs);
    }
    return drop_missing_objects(context, &object_ids)
               ?: run_batch(context, false, &object_ids, blobs, versions);
}

static const char *read_blobs(const struct git_context *context, struct strings *blobs,
                              struct file_versions *versions)
{
    const char *error = read_objects(context, blobs, versions);
    struct strings names = {}, unique = {};
    LIST_EACH (blob, blobs) {
        strings_add_once(&names, strchr(*blob, ' ') + 1);
        strings_add_once(&unique, *blob);
    }
    *blobs = unique;
    LIST_EACH (name, &names) {
        const char *path = get_blob_path(context, *name);
        const char *file_error = is_secret_path(&context->policy->path_policy, path)
                                     ? read_secret_file(path, versions)
                                     : NULL;
        error = error ?: file_error;
    }
    return error;
}

const char *read_index_secrets(const struct git_context *context, struct file_versions *versions)
{
    struct strings blobs = {};
    return find_index_blobs(context, &blobs) ?: read_blobs(context, &blobs, versions);
}

static const char *list_revisions(const struct git_context *context,
                                  const struct exposure *exposure, struct buffer *revisions)
{
    buffer_add(revisions, "FETCH_HEAD\nORIG_HEAD\nMERGE_HEAD\n");
    LIST_EACH (name, &exposure->object_names)
        buffer_format(revisions, "%s^{commit}\n", *name);
    return exposure->lists_unreachable_objects ? list_all_commits(context, revisions) : NULL;
}

/* The search itself gets `search_context`, which may have a shorter timeout and not fetch. */
static const char *read_cached_blobs(const struct git_context *context,
                                     const struct git_context *search_context,
                                     const struct exposure *exposure, struct history_cache *cache,
                                     struct file_versions *versions)
{
    uint64_t index_stamp = compute_index_stamp(context->repository);
    uint64_t refs_stamp = compute_refs_stamp(context->repository);
    bool is_index_stale = !index_stamp || index_stamp != cache->index_stamp;
    bool are_commits_stale = cache->is_incomplete || !refs_stamp ||
                             refs_stamp != cache->refs_stamp || exposure->object_names.count ||
                             exposure->lists_unreachable_objects;
    const char *error = is_index_stale ? find_index_blobs(context, &cache->blobs) : NULL;
    cache->index_stamp = error ? 0 : index_stamp;
    if (are_commits_stale && search_context && !error) {
        struct buffer revisions = {};
        error = list_revisions(search_context, exposure, &revisions)
                    ?: search_commits(search_context, buffer_text(&revisions), cache);
        cache->refs_stamp = error ? 0 : refs_stamp;
    }
    const char *read_error = read_blobs(context, &cache->blobs, versions);
    cache->is_incomplete |= read_error == TOO_LARGE;
    if (is_index_stale || (are_commits_stale && search_context) || read_error)
        save_history_cache(context, cache);
    return error ?: read_error;
}

/* Returns NULL if an earlier search did not complete, or if this one could not be cached. */
static const struct git_context *create_short_search(const struct git_context *context,
                                                     const struct history_cache *cache)
{
    if (cache->is_incomplete || (!cache->tips.count && !can_save_history_cache(context)))
        return NULL;
    struct git_context *search_context = NEW(struct git_context);
    *search_context = *context;
    search_context->timeout_ms = SHORT_TIMEOUT_MS;
    search_context->fetch_spec = NULL;
    return search_context;
}

void read_known_history_secrets(const struct git_context *context, const struct exposure *exposure,
                                struct file_versions *versions)
{
    struct history_cache cache = load_history_cache(context);
    /* New blobs come through the index or a fetch, so most starts need not look at the refs. */
    if (cache.index_stamp && cache.index_stamp == compute_index_stamp(context->repository))
        (void)read_blobs(context, &cache.blobs, versions);
    else
        (void)read_cached_blobs(context, create_short_search(context, &cache), exposure, &cache,
                                versions);
}

static bool read_scope_secrets(const struct git_context *context, const struct print_scope *scope,
                               struct file_versions *versions)
{
    struct strings blobs = {};
    return scope->is_known && !find_index_blobs(context, &blobs) &&
           find_scope_blobs(context, scope, &blobs) && !read_blobs(context, &blobs, versions);
}

/* Each step is the fallback of the one before it, and starts again from `initial`. */
const char *read_history_secrets(const struct git_context *context, const struct exposure *exposure,
                                 const struct print_scope *scope, struct file_versions *versions)
{
    const struct file_versions initial = *versions;
    struct history_cache cache = load_history_cache(context);
    if (scope->is_known && !scope->is_unbounded) {
        const struct git_context *search_context = create_short_search(context, &cache);
        if (search_context &&
            !read_cached_blobs(context, search_context, exposure, &cache, versions))
            return NULL;
        *versions = initial;
        if (read_scope_secrets(context, scope, versions))
            return NULL;
        *versions = initial;
    }
    const char *error = read_cached_blobs(context, context, exposure, &cache, versions);
    if (!error)
        return NULL;
    *versions = initial;
    if (scope->is_unbounded && read_scope_secrets(context, scope, versions))
        return NULL;
    *versions = initial;
    struct buffer revisions = {};
    bool is_listed = error != TOO_LARGE && !may_command_fetch_more(context) &&
                     !find_index_blobs(context, &cache.blobs) &&
                     !list_revisions(context, exposure, &revisions) &&
                     !find_present_blobs(context, buffer_text(&revisions), &cache.blobs);
    const char *read_error = read_blobs(context, &cache.blobs, versions);
    return is_listed ? read_error : error;
}
