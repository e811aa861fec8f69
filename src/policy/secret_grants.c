#include "policy/secret_grants.h"

#include "base/file.h"
#include "base/path.h"
#include "paths/secret_files.h"

bool matches_allow_secret_glob(const struct path_policy *paths, const char *glob, const char *path)
{
    if (glob[0] == '/')
        return matches_secret_glob(glob, path);
    /* The names of the directories above the workspace must not match. */
    const char *root = get_workspace_root(paths, path);
    const char *relative_path = root ? path_below(root, path) : nullptr;
    return relative_path && matches_secret_glob(glob, text_concat("/", relative_path));
}

bool matches_allow_secret(const struct policy *policy, const char *path)
{
    LIST_EACH (glob, &policy->config.sandbox.allow_secret)
        if (matches_allow_secret_glob(&policy->path_policy, *glob, path))
            return true;
    return false;
}

bool is_grantable_secret_use(const struct policy *policy, const struct request *request,
                             const struct effect *effect)
{
    return effect->class.sensitivity == SENSITIVITY_SECRET && effect->path &&
           (effect->kind == EFFECT_MENTION || effect->is_sourced) &&
           policy->config.mode == MODE_AUTO && !request->runs_in_host_shell;
}

const char *escape_glob(const char *path)
{
    struct buffer glob = {};
    for (; *path; path++) {
        if (char_in(*path, "\\*?["))
            buffer_add_char(&glob, '\\');
        buffer_add_char(&glob, *path);
    }
    return buffer_text(&glob);
}

/* NULL if `glob` has a wildcard. */
static const char *unescape_glob(const char *glob)
{
    struct buffer path = {};
    for (; *glob; glob++) {
        if (char_in(*glob, "*?["))
            return nullptr;
        glob += *glob == '\\' && glob[1];
        buffer_add_char(&path, *glob);
    }
    return buffer_text(&path);
}

/* A link that sandboxed code could have made must not choose the file. */
static const char *resolve_named_file(const struct path_policy *paths, const char *glob)
{
    const char *name = unescape_glob(glob);
    if (!name || (name[0] != '/' && !paths->workspace))
        return nullptr;
    const char *path = path_join(paths->workspace ?: "/", name);
    return text_same(path_resolve("/", path, PATH_FOLLOW, nullptr), path)
               ? path
               : resolve_trusted_path(paths, path);
}

struct strings list_named_secret_files(const struct policy *policy)
{
    const struct path_policy *paths = &policy->path_policy;
    struct strings files = {};
    LIST_EACH (glob, &policy->config.sandbox.allow_secret) {
        const char *path = resolve_named_file(paths, *glob);
        if (path && file_exists(path) && !path_within(paths->state, path) &&
            classify_path(paths, path).sensitivity == SENSITIVITY_SECRET &&
            !file_is_directory(path))
            strings_add_once(&files, path);
    }
    return files;
}
