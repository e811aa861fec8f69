#include "policy/project_secrets.h"

#include "base/directory.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "git/repository.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

struct strings list_secret_entries(const struct path_policy *path_policy, const char *directory,
                                   size_t *entry_count)
{
    struct strings secrets = {0};
    struct directory_entries entries = {0};
    if (directory)
        list_directory(directory, &entries);
    *entry_count = entries.count;
    LIST_EACH (entry, &entries) {
        const char *path = path_join(directory, entry->name);
        if (is_secret_path(path_policy, path))
            LIST_ADD(&secrets, path);
    }
    return secrets;
}

/* The index's paths, with the work tree that they start from. */
struct index {
    const char *work_tree;
    struct strings paths;
    bool is_known;
};

/* A worktree or a submodule inside the workspace has an index of its own. */
static void load_index(struct index *index, const char *path)
{
    struct git_repository repository;
    bool is_found = git_repository_find(path_parent(path), &repository) && repository.work_tree;
    if (is_found && text_same(index->work_tree, repository.work_tree))
        return;
    *index = (struct index){.work_tree = is_found ? repository.work_tree : NULL};
    index->is_known = is_found && git_index_paths(&repository, &index->paths);
}

/* Of a link, it is the target that would be hidden. */
static bool is_tracked(struct index *index, const char *secret)
{
    const char *path = path_resolve(path_parent(secret), path_base(secret), PATH_FOLLOW, NULL);
    if (path)
        load_index(index, path);
    const char *name = path && index->is_known ? path_below(index->work_tree, path) : NULL;
    size_t length = name ? strlen(name) : 0;
    LIST_EACH (tracked, &index->paths)
        if (name && strncmp(*tracked, name, length) == 0 &&
            (!(*tracked)[length] || (*tracked)[length] == '/'))
            return true;
    return false;
}

/* An empty file in the state directory. */
static const char *note_name(const char *secret)
{
    return text_format("still-secret-v1-%08x", (uint32_t)hash_text(secret));
}

/* Each run that hides a secret holds a read lock on that secret's byte of this empty file. */
static int open_claims(const struct path_policy *path_policy, int flags)
{
    return open(path_join(path_policy->state, "hiding-v1"), O_RDONLY | O_CLOEXEC | flags, 0600);
}

static struct flock claim_on(const char *secret, short type)
{
    return (struct flock){.l_type = type, .l_start = (uint32_t)hash_text(secret), .l_len = 1};
}

int project_secrets_claim(const struct path_policy *path_policy, const struct strings *hidden)
{
    int claims = hidden->count ? open_claims(path_policy, O_CREAT) : -1;
    LIST_EACH (secret, hidden) {
        struct flock claim = claim_on(*secret, F_RDLCK);
        if (claims >= 0)
            fcntl(claims, F_OFD_SETLK, &claim);
    }
    return claims;
}

static bool is_claimed(const struct path_policy *path_policy, const char *secret)
{
    int claims = open_claims(path_policy, 0);
    if (claims < 0)
        return false;
    struct flock claim = claim_on(secret, F_WRLCK);
    bool is_held = fcntl(claims, F_OFD_GETLK, &claim) == 0 && claim.l_type != F_UNLCK;
    close(claims);
    return is_held;
}

/* A run leaves its note before it gives up its claim, so they are tested in the other order. */
struct strings project_secrets_untracked(const struct path_policy *path_policy,
                                         const struct strings *secrets)
{
    struct strings untracked = {0};
    struct index index = {};
    LIST_EACH (secret, secrets)
        if (!is_tracked(&index, *secret) || is_claimed(path_policy, *secret) ||
            file_exists(path_join(path_policy->state, note_name(*secret))))
            LIST_ADD(&untracked, *secret);
    return untracked;
}

void project_secrets_keep_hidden(const struct path_policy *path_policy,
                                 const struct strings *hidden, const char *state)
{
    struct index index = {};
    LIST_EACH (secret, hidden) {
        if (!is_tracked(&index, *secret))
            continue;
        const char *note = note_name(*secret);
        int made = open(path_join(state, note), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (made >= 0) {
            close(made);
            complain("%s was added to git's index; it stays hidden from confined commands until "
                     "you delete %s",
                     *secret, path_join(path_policy->state, note));
        } else if (errno != EEXIST) {
            complain("%s was added to git's index, so confined commands can now read it; "
                     "`git rm --cached` undoes that",
                     *secret);
        }
    }
}
