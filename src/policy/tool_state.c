#include "policy/tool_state.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t DATABASE_SIZE_MAX = 16 << 20;

static const char CARGO_LOCKS[][22] = {".package-cache", ".package-cache-mutate"};
static const char SYSTEM_CHROMIUMS[][28] = {"/usr/lib/chromium", "/usr/lib/chromium-browser",
                                            "/usr/lib64/chromium-browser", "/opt/google"};
static const char DOWNLOADED_CHROMIUMS[][21] = {".cache/puppeteer", ".cache/ms-playwright"};

/* The resolved path of a home row if it exists; otherwise NULL. */
static const char *find_existing_row(const struct path_policy *policy, const char *row)
{
    const char *path = locate_home_row(policy, row);
    return !is_absent_from_listing(&policy->home_listing, path) && file_is_directory(path)
               ? resolve_trusted_path(policy, path)
               : NULL;
}

/* They are at dists/NAME/HASH/NAME.zip.lck, beside programs that also run outside the sandbox. */
static void add_gradle_locks(const char *directory, int depth, struct sandbox_plan *plan)
{
    struct directory_listing listing = read_directory_listing(directory);
    LIST_EACH (entry, &listing.entries) {
        const char *path = path_join(directory, entry->name);
        if (depth && entry->type == DT_DIR)
            add_gradle_locks(path, depth - 1, plan);
        else if (!depth && entry->type == DT_REG && text_ends(path, ".lck"))
            LIST_ADD(&plan->entries, {path, ACCESS_WRITE, .ignores_link = true});
    }
}

void add_lock_files(const struct path_policy *policy, struct sandbox_plan *plan)
{
    /* If cargo cannot open these, it changes its caches without a lock. */
    const char *cargo_home = find_existing_row(policy, ".cargo");
    for (size_t i = 0; cargo_home && i < COUNT_OF(CARGO_LOCKS); i++)
        LIST_ADD(&plan->entries, {path_join(cargo_home, CARGO_LOCKS[i]), ACCESS_WRITE,
                                  .ignores_link = true, .creates_file = true});
    const char *distributions = find_existing_row(policy, ".gradle/wrapper/dists");
    if (distributions)
        add_gradle_locks(distributions, 2, plan);
}

bool is_chromium_installed(const struct path_policy *policy)
{
    for (size_t i = 0; i < COUNT_OF(SYSTEM_CHROMIUMS); i++)
        if (file_exists(SYSTEM_CHROMIUMS[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(DOWNLOADED_CHROMIUMS); i++)
        if (find_existing_row(policy, DOWNLOADED_CHROMIUMS[i]))
            return true;
    return false;
}

void add_pre_commit_store(const struct path_policy *policy, struct sandbox_plan *plan)
{
    const char *store = policy->workspace ? find_existing_row(policy, ".cache/pre-commit") : NULL;
    if (!store || (access(policy->state, W_OK) != 0 && errno != ENOENT))
        return;
    const char *own_store =
        text_format("%s/pre-commit/%016" PRIx64, policy->state, hash_text(policy->workspace));
    LIST_ADD(&plan->entries,
             {own_store, ACCESS_WRITE, .is_client_path = true, .creates_directory = true});
    LIST_ADD(&plan->variables, text_concat("PRE_COMMIT_HOME=", own_store));
    plan->pre_commit_database.original = path_join(store, "db.db");
    plan->pre_commit_database.copy = path_join(own_store, "db.db");
}

static bool is_older(const struct timespec *first, const struct timespec *second)
{
    return first->tv_sec != second->tv_sec ? first->tv_sec < second->tv_sec
                                           : first->tv_nsec < second->tv_nsec;
}

void refresh_pre_commit_database(const struct sandbox_plan *plan)
{
    const char *original = plan->pre_commit_database.original;
    const char *copy = plan->pre_commit_database.copy;
    struct stat original_status, copy_status;
    if (!original || stat(original, &original_status) != 0 ||
        (lstat(copy, &copy_status) == 0 &&
         is_older(&original_status.st_mtim, &copy_status.st_mtim)))
        return;
    /* Sandboxed code can put a link at `copy`. The parent is out of its reach, and rename replaces
     * the link. */
    const char *store = path_parent(copy), *staged = text_format("%s.%d", store, getpid());
    struct buffer content = {};
    if (!file_make_directories(store, 0700) || !file_read(original, DATABASE_SIZE_MAX, &content) ||
        !file_replace(staged, content.data, content.length, 0600) || rename(staged, copy) != 0) {
        complain("cannot copy pre-commit's database %s to %s: %s", original, copy, strerror(errno));
        unlink(staged);
    }
}
