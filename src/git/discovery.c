/* Finds a repository as git's setup.c does, and opens its files. */

#include "base/file.h"
#include "base/file_cache.h"
#include "base/path.h"
#include "git/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SMALL_FILE_MAX = 1 << 20, SHA1_DIGITS = 40 };

enum git_file git_file_open(const char *path, int *descriptor, off_t *size)
{
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW;
    struct stat status;
    const struct file_cache_entry *cached = get_cached_file(path);
    *descriptor = cached && cached->error ? -1 : open(path, flags);
    if (*descriptor < 0 && errno == ELOOP) {
        path = path_resolve("/", path, PATH_FOLLOW, NULL);
        if (!path || (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)))
            return GIT_FILE_UNREADABLE;
        *descriptor = open(path, flags);
    }
    if (*descriptor < 0)
        return errno == ENOENT || errno == ENOTDIR ? GIT_FILE_MISSING : GIT_FILE_UNREADABLE;
    if (fstat(*descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
        close(*descriptor);
        return GIT_FILE_UNREADABLE;
    }
    *size = status.st_size;
    return GIT_FILE_FOUND;
}

enum git_file git_file_read(const char *path, const char **text)
{
    int descriptor;
    off_t size;
    *text = "";
    const struct file_cache_entry *cached = get_cached_file(path);
    if (cached && cached->text) {
        *text = text_concat(cached->text, "");
        return GIT_FILE_FOUND;
    }
    enum git_file outcome = git_file_open(path, &descriptor, &size);
    if (outcome != GIT_FILE_FOUND)
        return outcome;
    /* Asking for one more byte exposes a file that misstates its size, as those in /proc do. */
    char *content = size <= SMALL_FILE_MAX ? arena_alloc((size_t)size + 2) : NULL;
    bool whole = content && read(descriptor, content, (size_t)size + 1) == size;
    close(descriptor);
    if (!whole || strlen(content) != (size_t)size)
        return GIT_FILE_UNREADABLE;
    *text = content;
    if (cached)
        store_cached_text(path, content);
    return GIT_FILE_FOUND;
}

/* Where the text of a `.git` or `commondir` file leads, or NULL. */
static const char *follow_pointer(const char *directory, const char *text)
{
    size_t length = strlen(text);
    while (length && char_in(text[length - 1], "\r\n"))
        length--;
    const char *target = path_resolve(directory, text_copy(text, length), PATH_FOLLOW, NULL);
    return length && target && !text_among(target, "/proc/* /dev/fd*") ? target : NULL;
}

static bool has_valid_head(const char *git_dir)
{
    const char *path = path_join(git_dir, "HEAD");
    char head[SHA1_DIGITS + 1] = "";
    const struct file_cache_entry *cached = get_cached_file(path);
    const char *text;
    if (cached && S_ISREG(cached->mode) && git_file_read(path, &text) == GIT_FILE_FOUND &&
        text_starts(text, "ref: refs/"))
        return true;
    /* git judges a link by its text, not by the file that it leads to. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
    if (descriptor < 0)
        return readlink(path, head, SHA1_DIGITS) > 0 && text_starts(head, "refs/");
    bool was_read = pread(descriptor, head, SHA1_DIGITS, 0) > 0;
    close(descriptor);
    return was_read &&
           (text_starts(head, "ref: refs/") || strspn(head, "0123456789abcdef") == SHA1_DIGITS);
}

bool git_repository_load(const char *git_dir, struct git_repository *repository)
{
    repository->git_dir = repository->common_dir = git_dir;
    if (!has_valid_head(git_dir))
        return false;
    const char *pointer;
    if (git_file_read(path_join(git_dir, "commondir"), &pointer) != GIT_FILE_MISSING) {
        const char *common_dir = follow_pointer(git_dir, pointer);
        if (!common_dir)
            return false;
        repository->common_dir = common_dir;
    }
    return access(path_join(repository->common_dir, "objects"), X_OK) == 0 &&
           access(path_join(repository->common_dir, "refs"), X_OK) == 0;
}

bool git_repository_at(const char *work_tree, struct git_repository *repository)
{
    const char *dot_git = path_join(work_tree, ".git"), *git_dir = dot_git, *pointer;
    struct stat status = {0};
    const struct file_cache_entry *cached = get_cached_file(dot_git);
    status.st_mode = cached ? cached->mode : 0;
    if ((cached ? cached->error : lstat(dot_git, &status)) != 0 && errno != ENAMETOOLONG)
        return false;
    if (strlen(dot_git) >= PATH_MAX - NAME_MAX)
        git_dir = NULL;
    else if (!S_ISDIR(status.st_mode) && git_file_read(dot_git, &pointer) == GIT_FILE_FOUND)
        git_dir = text_starts(pointer, "gitdir: ")
                      ? follow_pointer(work_tree, pointer + strlen("gitdir: "))
                      : NULL;
    else if (!S_ISDIR(status.st_mode))
        git_dir = follow_pointer(work_tree, ".git");

    struct git_repository found = {work_tree, dot_git, dot_git, .is_damaged = true};
    if (git_dir && git_repository_load(git_dir, &found))
        found.is_damaged = false;
    else if (git_dir == dot_git && !file_exists(path_join(dot_git, "HEAD")))
        return false;
    *repository = found;
    return true;
}

/* Wider than git's own test, since saying yes proves nothing. */
static bool looks_bare(const char *directory)
{
    return file_exists(path_join(directory, "HEAD")) &&
           (file_exists(path_join(directory, "objects")) ||
            file_exists(path_join(directory, "commondir")));
}

bool git_repository_find(const char *directory, struct git_repository *repository)
{
    for (;; directory = path_parent(directory)) {
        if (git_repository_at(directory, repository))
            return true;
        /* From inside a `.git`, the next step up finds that same directory. */
        if (!text_equal(path_base(directory), ".git") && looks_bare(directory)) {
            *repository = (struct git_repository){.looks_bare = true};
            repository->is_damaged = !git_repository_load(directory, repository);
            return true;
        }
        if (!directory[1])
            return false;
    }
}
