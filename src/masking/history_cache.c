/*
 * The file is a series of records that each end in NUL: the key, "t TIP" and "b BLOB" records,
 * and a trailer with the stamps. A file without the trailer is ignored.
 */

#include "masking/history_cache.h"

#include "base/clock.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "git/repository.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t CACHE_SIZE_MAX = 64 << 20;
constexpr int64_t TIMESTAMP_GRANULARITY_MS = 20;
constexpr int64_t COARSE_TIMESTAMP_GRANULARITY_MS = 2000;

struct stamp {
    struct buffer text;
    bool is_racy;
};

/* Returns whether `path` exists. */
static bool stamp_file(struct stamp *stamp, const char *path)
{
    struct stat status;
    buffer_add_char(&stamp->text, '/');
    if (stat(path, &status) != 0)
        return false;
    const struct timespec *time = &status.st_ctim;
    buffer_format(&stamp->text, "%ju %jd %jd.%ld", (uintmax_t)status.st_ino,
                  (intmax_t)status.st_size, (intmax_t)time->tv_sec, time->tv_nsec);
    int64_t age_ms = clock_ms(CLOCK_REALTIME) - (time->tv_sec * 1000 + time->tv_nsec / 1000000);
    stamp->is_racy |= llabs(age_ms) <
                      (time->tv_nsec ? TIMESTAMP_GRANULARITY_MS : COARSE_TIMESTAMP_GRANULARITY_MS);
    return true;
}

/* git renames every ref into place, which changes the directory's timestamp. */
static void stamp_directories(struct stamp *stamp, const char *path)
{
    struct directory_entries entries = {};
    if (stamp_file(stamp, path) && list_directory(path, &entries))
        LIST_EACH (entry, &entries)
            if (entry->type == DT_DIR || entry->type == DT_UNKNOWN)
                stamp_directories(stamp, path_join(path, entry->name));
}

static uint64_t finish_stamp(struct stamp *stamp)
{
    return stamp->is_racy ? 0 : hash_text(buffer_text(&stamp->text));
}

uint64_t compute_refs_stamp(const struct git_repository *repository)
{
    struct stamp stamp = {};
    stamp_file(&stamp, path_join(repository->git_dir, "HEAD"));
    stamp_file(&stamp, path_join(repository->git_dir, "FETCH_HEAD"));
    stamp_file(&stamp, path_join(repository->common_dir, "packed-refs"));
    stamp_file(&stamp, path_join(repository->common_dir, "reftable"));
    stamp_directories(&stamp, path_join(repository->common_dir, "refs"));
    /* Each worktree has a HEAD of its own. */
    struct directory_entries worktrees = {};
    const char *directory = path_join(repository->common_dir, "worktrees");
    if (list_directory(directory, &worktrees))
        stamp_file(&stamp, path_join(repository->common_dir, "HEAD"));
    LIST_EACH (worktree, &worktrees)
        stamp_file(&stamp, text_format("%s/%s/HEAD", directory, worktree->name));
    return finish_stamp(&stamp);
}

uint64_t compute_index_stamp(const struct git_repository *repository)
{
    struct stamp stamp = {};
    stamp_file(&stamp, path_join(repository->git_dir, "index"));
    stamp_file(&stamp, path_join(repository->git_dir, "FETCH_HEAD"));
    return finish_stamp(&stamp);
}

/* Everything that would make a commit that has been searched give another result. */
static const char *compute_key(const struct git_context *context)
{
    struct stamp shallow = {};
    stamp_file(&shallow, path_join(context->repository->common_dir, "shallow"));
    const struct path_policy *paths = &context->policy->path_policy;
    return text_format(GATEDSH_VERSION "\n%s\n%s\n%s\n%s", context->repository->common_dir,
                       paths->secret.count ? paths->workspace ?: "" : "", shallow.text.data,
                       strings_join(&paths->secret, "\n"));
}

static const char *get_cache_path(const struct git_context *context, const char *git_dir)
{
    return text_format("%s/secret-blobs-v1/%016" PRIx64, context->policy->path_policy.state,
                       hash_text(git_dir));
}

static struct history_cache read_cache_file(const struct git_context *context, const char *git_dir)
{
    struct history_cache cache = {};
    struct buffer content = {};
    if (!file_read(get_cache_path(context, git_dir), CACHE_SIZE_MAX, &content) ||
        !text_equal(content.data, compute_key(context)))
        return cache;
    for (char *record = strchr(content.data, '\0') + 1; record < content.data + content.length;
         record = strchr(record, '\0') + 1) {
        if (text_starts(record, "t ")) {
            LIST_ADD(&cache.tips, record + 2);
        } else if (text_glob("b * *", record)) {
            LIST_ADD(&cache.blobs, record + 2);
        } else if (text_glob("s *complete", record)) {
            cache.refs_stamp = strtoull(record + 2, &record, 16);
            cache.index_stamp = strtoull(record, &record, 16);
            cache.is_incomplete = !text_equal(record, " complete");
            return cache;
        }
    }
    return (struct history_cache){};
}

struct history_cache load_history_cache(const struct git_context *context)
{
    const struct git_repository *repository = context->repository;
    struct history_cache cache = read_cache_file(context, repository->git_dir);
    if (cache.tips.count || cache.is_incomplete ||
        text_equal(repository->git_dir, repository->common_dir))
        return cache;
    /* A new linked worktree has the main one's history. */
    cache = read_cache_file(context, repository->common_dir);
    cache.refs_stamp = cache.index_stamp = 0;
    return cache;
}

/* Creates it beside `path`. Returns its descriptor, or -1. */
static int create_temporary_file(const char *path, char **temporary)
{
    *temporary = text_concat(path, ".XXXXXX");
    return file_make_directories(path_parent(path), 0700) ? mkostemp(*temporary, O_CLOEXEC) : -1;
}

bool can_save_history_cache(const struct git_context *context)
{
    /* access() would miss a host's sandbox. */
    char *probe;
    int descriptor = create_temporary_file(get_cache_path(context, ""), &probe);
    if (descriptor < 0)
        return false;
    unlink(probe);
    close(descriptor);
    return true;
}

void save_history_cache(const struct git_context *context, const struct history_cache *cache)
{
    struct buffer content = {};
    buffer_format(&content, "%s%c", compute_key(context), '\0');
    LIST_EACH (tip, &cache->tips)
        buffer_format(&content, "t %s%c", *tip, '\0');
    LIST_EACH (blob, &cache->blobs)
        buffer_format(&content, "b %s%c", *blob, '\0');
    buffer_format(&content, "s %" PRIx64 " %" PRIx64 " %s%c", cache->refs_stamp, cache->index_stamp,
                  cache->is_incomplete ? "incomplete" : "complete", '\0');
    /* Not file_replace, whose fsync would delay the command. */
    const char *path = get_cache_path(context, context->repository->git_dir);
    char *temporary;
    int descriptor = create_temporary_file(path, &temporary);
    if (descriptor < 0)
        return;
    if (!file_write_all(descriptor, content.data, content.length) || rename(temporary, path) != 0)
        unlink(temporary);
    close(descriptor);
}
