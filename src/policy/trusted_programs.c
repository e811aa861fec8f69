#include "policy/trusted_programs.h"

#include "base/path.h"
#include "policy/directory_grants.h"
#include "policy/git_trust.h"

struct strings list_trusted_path_entries(const struct policy *policy)
{
    struct strings entries =
        text_split(environment_find(&policy->environment.kept, "PATH") ?: "", ":");
    struct strings trusted = {};
    LIST_EACH (entry, &entries)
        if (resolve_trusted_file(&policy->path_policy, *entry))
            LIST_ADD(&trusted, *entry);
    return trusted;
}

const char *find_trusted_program(const struct path_policy *policy,
                                 const struct strings *directories, const char *name)
{
    if (strchr(name, '/')) {
        const char *path = interpolate_git_path(NULL, name);
        return path && resolve_trusted_file(policy, path) ? path : NULL;
    }
    LIST_EACH (directory, directories) {
        const char *path = path_join(*directory, name);
        if (is_executable_file(path))
            return resolve_trusted_file(policy, path) ? path : NULL;
    }
    return NULL;
}
