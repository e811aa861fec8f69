/* Where the home rows really are: variables move them, and so do symbolic links. */

#include "paths/path_policy.h"

#include "base/file.h"
#include "base/path.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

static bool is_writable_by_commands(const struct path_policy *policy, const char *path)
{
    return get_path_region(policy, path) >= REGION_WRITABLE;
}

bool is_in_private_directory(const struct path_policy *policy, const char *path)
{
    const char *in_home = path_below(policy->home, path);
    LIST_EACH (relocation, &policy->relocations)
        if (text_equal(relocation->row_path, ".cache") &&
            *(path_below(relocation->path, path) ?: ""))
            return true;
    return (in_home && text_starts(in_home, ".cache/")) || path_within("/dev/shm", path);
}

static const char *resolve_path(const struct path_policy *policy, const char *path,
                                bool *is_trusted)
{
    struct strings visited = {};
    const char *in_home = path_below(policy->home, path);
    const char *resolved = in_home && *in_home != '/'
                               ? path_resolve(policy->home, in_home, PATH_FOLLOW, &visited)
                               : path_resolve("/", path, PATH_FOLLOW, &visited);
    *is_trusted = resolved && !path_within(resolved, policy->home) &&
                  !is_writable_by_commands(policy, resolved);
    LIST_EACH (step, &visited) {
        enum region region = *is_trusted ? get_path_region(policy, path_parent(*step)) : 0;
        bool is_plantable = region >= REGION_WRITABLE || region == REGION_BUILD_CACHE ||
                            (*is_trusted && is_in_private_directory(policy, path_parent(*step)));
        if (is_plantable && file_is_link(*step))
            *is_trusted = false;
    }
    return resolved;
}

const char *resolve_trusted_path(const struct path_policy *policy, const char *path)
{
    bool is_trusted = false;
    const char *resolved = path[0] == '/' ? resolve_path(policy, path, &is_trusted) : NULL;
    return is_trusted ? resolved : NULL;
}

static void add_relocation(struct path_policy *policy, const char *path, const char *row_path,
                           bool is_from_variable)
{
    bool is_trusted;
    const char *resolved = resolve_path(policy, path, &is_trusted);
    /* GIT_CONFIG_GLOBAL=/dev/null switches a file off. */
    if (resolved && (!path_within("/dev", resolved) || path_within("/dev/shm", resolved)))
        LIST_ADD(&policy->relocations, {resolved, row_path, is_from_variable, is_trusted});
}

static void add_variable(struct path_policy *policy, const struct path_row *row, const char *value,
                         const char *suffix)
{
    /* GOPATH and KUBECONFIG are lists. A relative entry is resolved as the program would. */
    struct strings entries = text_split(value, ":");
    LIST_EACH (entry, &entries) {
        if (**entry != '/' && (!policy->cwd || row->access))
            continue;
        const char *path = text_concat(path_join(policy->cwd ?: "/", *entry), suffix);
        if (!text_same(path_below(policy->home, path), row->path))
            add_relocation(policy, path, row->path, true);
    }
}

static void find_variable_relocations(struct path_policy *policy, char *const *variables)
{
    /* One bit for the first two letters of each name rules out most rows. */
    bool may_be_set[256] = {};
    for (char *const *variable = variables; *variable; variable++)
        if (**variable)
            may_be_set[(uint8_t)((*variable)[0] * 31 + (*variable)[1])] = true;
    struct path_rows rows = get_path_rows(BASE_HOME);
    LIST_EACH (row, &rows) {
        const char *name = row->variable;
        if (!*name || !may_be_set[(uint8_t)(name[0] * 31 + name[1])])
            continue;
        size_t length = strcspn(name, "/");
        char *const *variable = variables;
        while (*variable && (strncmp(*variable, name, length) != 0 || (*variable)[length] != '='))
            variable++;
        if (*variable)
            add_variable(policy, row, *variable + length + 1, name + length);
    }
}

/* `inspected` and `missing` hold paths relative to home, so that each costs one system call. */
struct link_search {
    struct strings inspected, missing;
};

static void find_links_in_row(struct path_policy *policy, struct link_search *search,
                              const char *row_path, size_t first_length)
{
    for (size_t length = first_length; row_path[length];) {
        length += 1 + strcspn(row_path + length + 1, "/");
        const char *prefix = text_copy(row_path, length);
        if (strings_have(&search->missing, prefix))
            return;
        if (strings_have(&search->inspected, prefix))
            continue;
        const char *path = path_join(policy->home, prefix);
        char first_byte;
        if (readlink(path, &first_byte, 1) > 0) {
            add_relocation(policy, path, prefix, false);
        } else if (errno != EINVAL) {
            LIST_ADD(&search->missing, prefix);
            return;
        }
        LIST_ADD(&search->inspected, prefix);
    }
}

static void find_link_relocations(struct path_policy *policy)
{
    struct path_rows rows = get_path_rows(BASE_HOME);
    struct link_search search = {};
    LIST_EACH (entry, &policy->home_listing.entries) {
        size_t length = strlen(entry->name);
        bool may_be_link = entry->type == DT_LNK || entry->type == DT_UNKNOWN;
        if (length >= sizeof(rows.items->path) || (!may_be_link && entry->type != DT_DIR) ||
            (!may_be_link && entry->name[0] != '.'))
            continue;
        LIST_EACH (row, &rows) {
            if (row->path[1] != entry->name[1] || (row->path[length] && row->path[length] != '/') ||
                memcmp(row->path, entry->name, length) != 0)
                continue;
            if (may_be_link && file_is_link(path_join(policy->home, entry->name)))
                add_relocation(policy, path_join(policy->home, entry->name), entry->name, false);
            may_be_link = false;
            if (row->class >= CLASS_PROTECTED || row->need == NEED_GIT_SETTINGS)
                find_links_in_row(policy, &search, row->path, length);
        }
    }
}

void find_relocations(struct path_policy *policy, char *const *variables)
{
    policy->relocations.count = 0;
    policy->home_listing = read_directory_listing(policy->home);
    find_variable_relocations(policy, variables);
    find_link_relocations(policy);
}

static const char *relocate_row_path(const struct relocation *relocation, const char *row_path)
{
    size_t length = strlen(relocation->row_path);
    if (strncmp(relocation->row_path, row_path, length) != 0 ||
        (row_path[length] && row_path[length] != '/'))
        return NULL;
    return text_concat(relocation->path, row_path + length);
}

struct strings locate_row(const struct path_policy *policy, const struct path_row *row,
                          bool only_trusted)
{
    struct strings paths = {};
    bool is_linked = false;
    LIST_EACH (relocation, &policy->relocations) {
        const char *path = relocate_row_path(relocation, row->path);
        is_linked |= path && !relocation->is_from_variable;
        if (path && (relocation->is_trusted || !only_trusted))
            LIST_ADD(&paths, path);
    }
    if (row->path[0] != '$' && !(is_linked && only_trusted))
        LIST_ADD(&paths, path_join(policy->home, row->path));
    return paths;
}

const char *locate_home_row(const struct path_policy *policy, const char *name)
{
    const struct relocation *longest = NULL;
    LIST_EACH (relocation, &policy->relocations)
        if (relocation->is_from_variable && relocate_row_path(relocation, name) &&
            (!longest || strlen(relocation->row_path) > strlen(longest->row_path)))
            longest = relocation;
    return longest ? relocate_row_path(longest, name) : path_join(policy->home, name);
}
