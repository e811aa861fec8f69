#include "policy/directory_grants.h"

#include "base/file.h"
#include "base/path.h"

#include <sys/stat.h>
#include <unistd.h>

constexpr size_t INSPECTED_DIRECTORIES_MAX = 64;

static const char SHARED_IN_HOME[] =
    ".cache .config .local .local/share .local/state Desktop Documents Downloads";
static const char SHARED_IN_SYSTEM[] = "/dev /home /media /mnt /root /run /srv /var /var/lib";
static const char RELOCATABLE_BASES[][13] = {".cache", ".config", ".local/share"};

bool is_shared_directory(const struct path_policy *policy, const char *directory)
{
    const char *in_home = path_below(policy->home, directory);
    if (is_root_path(policy, directory) || path_within(directory, policy->state) ||
        (in_home && text_among(in_home, SHARED_IN_HOME)) ||
        text_among(directory, SHARED_IN_SYSTEM) || text_equal(path_parent(directory), "/home"))
        return true;
    LIST_EACH (relocation, &policy->relocations)
        for (size_t i = 0; i < COUNT_OF(RELOCATABLE_BASES); i++)
            if (text_equal(relocation->row_path, RELOCATABLE_BASES[i]) &&
                path_within(directory, relocation->path))
                return true;
    return false;
}

bool holds_projects(const struct directory_listing *listing)
{
    size_t directory_count = 0;
    LIST_EACH (entry, &listing->entries) {
        if (entry->type != DT_DIR && entry->type != DT_UNKNOWN)
            continue;
        directory_count += entry->type == DT_DIR;
        if (directory_count > INSPECTED_DIRECTORIES_MAX ||
            file_exists(path_join(path_join(listing->directory, entry->name), ".git")))
            return true;
    }
    return false;
}

bool has_entry(const struct directory_listing *listing, const char *name_globs)
{
    LIST_EACH (entry, &listing->entries)
        if (text_among(entry->name, name_globs))
            return true;
    return false;
}

const char *read_link_target(const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof(target));
    return length > 0 ? path_join(path_parent(path), text_copy(target, (size_t)length)) : NULL;
}

bool is_executable_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & 0111;
}

void add_matching_entries(const struct path_policy *policy, const struct directory_listing *listing,
                          const char *name_globs, struct strings *paths)
{
    LIST_EACH (entry, &listing->entries) {
        if (!text_among(entry->name, name_globs))
            continue;
        const char *path = path_join(listing->directory, entry->name);
        if (entry->type == DT_LNK || entry->type == DT_UNKNOWN)
            path = resolve_trusted_path(policy, path);
        if (path && (entry->type == DT_REG || !is_shared_directory(policy, path)))
            strings_add_once(paths, path);
    }
}
