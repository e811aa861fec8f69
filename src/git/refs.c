/* Reads loose and packed refs. */

#include "base/directory.h"
#include "base/file.h"
#include "base/path.h"
#include "git/files.h"

enum { PACKED_REFS_MAX = 16 << 20 };

const char *shorten_git_ref(const char *ref)
{
    const char *name = text_starts(ref, "refs/") ? ref + strlen("refs/") : ref;
    return text_among(name, "heads/* tags/*") ? strchr(name, '/') + 1 : ref;
}

const char *read_symbolic_ref(const struct git_repository *repository, const char *name)
{
    const char *directory = text_equal(name, "HEAD") ? repository->git_dir : repository->common_dir;
    const char *text;
    if (strstr(name, "..") || git_file_read(path_join(directory, name), &text) != GIT_FILE_FOUND ||
        !text_starts(text, "ref:"))
        return NULL;
    text += strlen("ref:");
    text += strspn(text, " \t");
    const char *target = text_copy(text, strcspn(text, " \t\r\n"));
    /* A reftable repository has this placeholder in HEAD. */
    return text_equal(target, "refs/heads/.invalid") ? NULL : target;
}

static bool list_loose_refs(const struct git_repository *repository, const char *directory,
                            struct strings *refs)
{
    constexpr size_t LOOSE_REFS_MAX = 10000;
    struct directory_entries entries = {};
    const char *path = path_join(repository->common_dir, directory);
    if (!list_directory(path, &entries))
        return !file_exists(path);
    LIST_EACH (entry, &entries) {
        const char *name = path_join(directory, entry->name), *file = path_join(path, entry->name);
        if (!file_is_directory(file))
            LIST_ADD(refs, name);
        else if (file_is_link(file) || !list_loose_refs(repository, name, refs))
            return false;
    }
    return refs->count <= LOOSE_REFS_MAX;
}

/* Returns false if the repository has refs that are neither loose nor in `packed`. */
static bool read_packed_refs(const struct git_repository *repository, struct buffer *packed)
{
    const char *path = path_join(repository->common_dir, "packed-refs");
    return (file_read(path, PACKED_REFS_MAX, packed) || !file_exists(path)) &&
           !file_exists(path_join(repository->common_dir, "reftable"));
}

bool list_git_refs(const struct git_repository *repository, const char *prefix,
                   struct strings *refs)
{
    struct buffer packed = {};
    struct strings all = {};
    bool is_complete = list_loose_refs(repository, "refs", &all);
    is_complete &= read_packed_refs(repository, &packed);
    struct strings lines = text_split(buffer_text(&packed), "\n");
    LIST_EACH (line, &lines)
        if (**line != '#' && strchr(*line, ' '))
            LIST_ADD(&all, strchr(*line, ' ') + 1);
    LIST_EACH (ref, &all)
        if (text_starts(*ref, prefix))
            LIST_ADD(refs, *ref);
    return is_complete;
}
