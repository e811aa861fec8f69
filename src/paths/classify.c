#include "paths/path_policy.h"

#include "base/file.h"
#include "base/path.h"

/* What the rows that cover one path say. For each member the longest row decides. */
struct row_match {
    const struct path_row *grant;
    size_t grant_length, protection_length;
    bool is_protected, is_credential;
};

static size_t match_row(const struct path_row *row, const char *path)
{
    size_t length = 0;
    while (row->path[length] && row->path[length] == path[length])
        length++;
    bool is_at_boundary = !path[length] || path[length] == '/' || row->path[length - 1] == '/';
    return !row->path[length] && is_at_boundary ? length : 0;
}

static void match_rows(enum row_base base, const char *path, struct row_match *match)
{
    struct path_rows rows = get_path_rows(base);
    if (!path[0])
        return;
    LIST_EACH (row, &rows) {
        size_t length = memcmp(row->path, path, 2) == 0 ? match_row(row, path) : 0;
        if (!length)
            continue;
        if (row->class == CLASS_CREDENTIAL) {
            match->is_credential = true;
        } else if (row->class != CLASS_NEUTRAL && row->class != CLASS_PROTECTED) {
            if (length > match->grant_length)
                match->grant = row, match->grant_length = length;
        } else if (length > match->protection_length) {
            match->is_protected = row->class == CLASS_PROTECTED;
            match->protection_length = length;
        }
    }
}

static struct row_match look_up(enum row_base base, const char *path)
{
    struct row_match match = {};
    match_rows(base, path, &match);
    return match;
}

/* The path relative to home that `path` stands for, or NULL if it is not below the relocation. */
static const char *translate_path(const struct relocation *relocation, const char *path)
{
    const char *rest = path_below(relocation->path, path);
    return !rest ? NULL : *rest ? path_join(relocation->row_path, rest) : relocation->row_path;
}

static enum region get_row_region(const struct path_row *row)
{
    if (!row)
        return REGION_OUTSIDE;
    switch (row->class) {
    case CLASS_SYSTEM:
        return REGION_SYSTEM;
    case CLASS_STREAM:
        return REGION_STREAM;
    case CLASS_TERMINAL:
        return REGION_TERMINAL;
    default:
        return row->access == ACCESS_WRITE ? REGION_BUILD_CACHE : REGION_CACHE;
    }
}

static const char *find_deepest_directory(const struct strings *directories, const char *path)
{
    const char *deepest = NULL;
    LIST_EACH (directory, directories)
        if (path_within(*directory, path) && (!deepest || path_within(deepest, *directory)))
            deepest = *directory;
    return deepest;
}

static enum region get_table_region(const struct path_policy *policy, const char *path,
                                    const char *in_home)
{
    enum region region =
        get_row_region((in_home ? look_up(BASE_HOME, in_home) : look_up(BASE_ROOT, path)).grant);
    LIST_EACH (relocation, &policy->relocations) {
        const char *translated = relocation->is_trusted ? translate_path(relocation, path) : NULL;
        enum region relocated =
            translated ? get_row_region(look_up(BASE_HOME, translated).grant) : REGION_OUTSIDE;
        if (relocated == REGION_BUILD_CACHE || region == REGION_OUTSIDE)
            region = relocated;
    }
    return region;
}

enum region get_configured_region(const struct path_policy *policy, const char *path)
{
    const char *in_home = policy->home[1] ? path_below(policy->home, path) : NULL;
    /* A home that lies inside the workspace or temp is still private. */
    if (policy->workspace && path_within(policy->workspace, path) &&
        !(in_home && path_within(policy->workspace, policy->home)))
        return REGION_WORKSPACE;
    const char *temp = find_deepest_directory(&policy->temp, path);
    if (temp && !(in_home && path_within(temp, policy->home)))
        return REGION_TEMP;
    if (path_within("/dev", path) && !path_within("/dev/shm", path))
        return get_row_region(look_up(BASE_ROOT, path).grant) ?: REGION_DEVICE;
    if (path_within_any(&policy->writable, path))
        return REGION_WRITABLE;
    enum region region = get_table_region(policy, path, in_home);
    return region != REGION_BUILD_CACHE && path_within_any(&policy->readable, path)
               ? REGION_READABLE
               : region;
}

enum region get_path_region(const struct path_policy *policy, const char *path)
{
    enum region region = get_configured_region(policy, path);
    if ((region != REGION_OUTSIDE && region != REGION_READABLE) || is_root_path(policy, path))
        return region;
    if (find_linked_worktree(policy, path))
        return REGION_WORKSPACE;
    return find_agent_notes(policy, path) ? REGION_READABLE : region;
}

static bool is_prefix_of_name(const char *name)
{
    struct path_rows rows = get_path_rows(BASE_ANY);
    size_t length = strlen(name);
    LIST_EACH (row, &rows)
        if (row->class == CLASS_PROTECTED && strncmp(row->path, name, length) == 0 &&
            row->path[length] == '/')
            return true;
    return false;
}

struct name_match find_protected_name(const char *path)
{
    for (const char *name = path; name; name = strchr(name, '/')) {
        name += *name == '/';
        /* Every row of BASE_ANY starts with one of these. */
        if (!char_in(*name, ".o"))
            continue;
        bool is_protected = look_up(BASE_ANY, name).is_protected;
        if (is_protected || (!strchr(name, '/') && is_prefix_of_name(name)))
            return (struct name_match){is_protected, !is_protected, (size_t)(name - path)};
    }
    return (struct name_match){};
}

static bool has_protected_name(const char *path)
{
    return find_protected_name(path).is_protected;
}

static enum sensitivity get_match_sensitivity(struct row_match match)
{
    return match.is_credential  ? SENSITIVITY_CREDENTIAL
           : match.is_protected ? SENSITIVITY_PROTECTED
                                : SENSITIVITY_NONE;
}

static enum sensitivity get_home_sensitivity(const char *in_home)
{
    if (!in_home || *in_home != '.' || text_among(in_home, ".ssh/*.pub .ssh/allowed*igners"))
        return SENSITIVITY_NONE;
    return get_match_sensitivity(look_up(BASE_HOME, in_home));
}

/* The homes of other users hold credentials too. */
static const char *get_path_in_any_home(const struct path_policy *policy, const char *path)
{
    const char *in_home = path_below(policy->home, path) ?: path_below("/root", path);
    return !in_home && text_glob("/home/*/*", path) ? strchr(path + strlen("/home/"), '/') + 1
                                                    : in_home;
}

static enum sensitivity get_relocated_sensitivity(const struct path_policy *policy,
                                                  const struct relocation *relocation,
                                                  const char *path)
{
    const char *translated = translate_path(relocation, path);
    if (!translated)
        return SENSITIVITY_NONE;
    /* CODEX_HOME=$PWD must not turn the whole workspace into Codex's settings. */
    if (is_root_path(policy, relocation->path)) {
        struct row_match match = {.protection_length = strlen(relocation->row_path)};
        match_rows(BASE_HOME, translated, &match);
        match.is_credential &= !look_up(BASE_HOME, relocation->row_path).is_credential;
        return get_match_sensitivity(match);
    }
    return get_home_sensitivity(translated)
               ?: has_protected_name(translated) ? SENSITIVITY_PROTECTED
                                                 : SENSITIVITY_NONE;
}

enum sensitivity get_listed_sensitivity(const struct path_policy *policy, const char *path)
{
    if (text_among(path, "/proc/*/environ /proc/*/mem"))
        return SENSITIVITY_CREDENTIAL;
    enum sensitivity highest = get_match_sensitivity(look_up(BASE_ROOT, path));
    enum sensitivity other = get_home_sensitivity(get_path_in_any_home(policy, path));
    highest = other > highest ? other : highest;
    LIST_EACH (relocation, &policy->relocations) {
        other = get_relocated_sensitivity(policy, relocation, path);
        highest = other > highest ? other : highest;
    }
    return highest;
}

static enum sensitivity get_sensitivity(const struct path_policy *policy, const char *path)
{
    enum sensitivity listed = get_listed_sensitivity(policy, path);
    if (listed == SENSITIVITY_CREDENTIAL)
        return listed;
    if (path_within_any(&policy->own, path) || text_equal(path_base(path), ".gatedsh.ini"))
        return SENSITIVITY_OWN;
    if (is_secret_path(policy, path))
        return SENSITIVITY_SECRET;
    return listed || has_protected_name(path) ? SENSITIVITY_PROTECTED : SENSITIVITY_NONE;
}

struct path_class classify_path(const struct path_policy *policy, const char *path)
{
    return (struct path_class){get_path_region(policy, path), get_sensitivity(policy, path)};
}

const char *get_path_class_name(struct path_class class)
{
    static const char names[][10] = {
        [REGION_OUTSIDE] = "outside",     [REGION_DEVICE] = "device",
        [REGION_TERMINAL] = "device",     [REGION_STREAM] = "stream",
        [REGION_SYSTEM] = "system",       [REGION_CACHE] = "cache",
        [REGION_BUILD_CACHE] = "cache",   [REGION_READABLE] = "readable",
        [REGION_WRITABLE] = "writable",   [REGION_TEMP] = "temp",
        [REGION_WORKSPACE] = "workspace",
    };
    if (class.sensitivity == SENSITIVITY_CREDENTIAL || class.sensitivity == SENSITIVITY_SECRET)
        return "secret";
    return class.sensitivity == SENSITIVITY_NONE ? names[class.region] : "protected";
}

bool is_root_path(const struct path_policy *policy, const char *path)
{
    if (policy->is_disposable)
        return text_among(path, "/ /root /home /bin /sbin /lib /lib64 /etc /var /dev /usr /usr/bin "
                                "/usr/sbin /usr/lib");
    LIST_EACH (temp, &policy->temp)
        if (path_within(path, *temp))
            return true;
    return path_within(path, policy->home) ||
           (policy->workspace && path_within(path, policy->workspace));
}

static bool exists_below(const char *directory, const char *path)
{
    const char *rest = path_below(directory, path);
    return rest && *rest && file_exists(path);
}

static bool holds_any_relocation(const struct path_policy *policy, const char *directory)
{
    LIST_EACH (relocation, &policy->relocations)
        if (path_within(directory, relocation->path) || path_within(relocation->path, directory))
            return true;
    return false;
}

static const char *find_row_below(const struct path_policy *policy, const char *directory,
                                  enum row_class class)
{
    bool is_in_workspace = policy->workspace && path_within(policy->workspace, directory) &&
                           !path_within(directory, policy->home);
    if (is_in_workspace && !holds_any_relocation(policy, directory))
        return NULL;
    struct path_rows rows = get_path_rows(BASE_HOME);
    LIST_EACH (row, &rows) {
        struct strings paths =
            row->class == class ? locate_row(policy, row, false) : (struct strings){};
        LIST_EACH (path, &paths)
            if (exists_below(directory, *path))
                return *path;
    }
    rows = get_path_rows(BASE_ROOT);
    LIST_EACH (row, &rows)
        if (row->class == class && exists_below(directory, row->path))
            return row->path;
    return NULL;
}

static const char *find_environment_below(const char *directory)
{
    const char *process = path_below("/proc", directory);
    if (path_within(directory, "/proc"))
        return file_exists("/proc/self/environ") ? "/proc/self/environ" : NULL;
    bool is_process =
        process && (char_in(*process, "0123456789") || text_among(process, "self* thread-self*")) &&
        file_is_directory(directory) && !text_among(process, "*/net* */fd* */attr* */ns*");
    return is_process ? path_join(directory, "environ") : NULL;
}

static const char *find_protected_name_below(const char *directory, const char *base)
{
    struct path_rows rows = get_path_rows(BASE_ANY);
    LIST_EACH (row, &rows)
        if (row->class == CLASS_PROTECTED && exists_below(directory, path_join(base, row->path)))
            return path_join(base, row->path);
    return NULL;
}

const char *find_sensitive_path_below(const struct path_policy *policy, const char *directory,
                                      enum sensitivity at_least)
{
    if (policy->is_disposable || !file_exists(directory))
        return NULL;
    const char *found =
        find_row_below(policy, directory, CLASS_CREDENTIAL) ?: find_environment_below(directory);
    if (found || at_least > SENSITIVITY_OWN)
        return found;
    LIST_EACH (path, &policy->own)
        if (exists_below(directory, *path))
            return *path;
    if (at_least > SENSITIVITY_PROTECTED)
        return NULL;
    return find_protected_name_below(directory, directory)
               ?: find_protected_name_below(directory, path_parent(directory))
                      ?: find_row_below(policy, directory, CLASS_PROTECTED);
}
