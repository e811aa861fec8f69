#include "policy/narrowest_grant.h"

#include "base/file.h"
#include "base/path.h"
#include "policy/directory_grants.h"
#include "policy/path_rules.h"
#include "policy/secret_grants.h"

#include <sys/stat.h>

/* Each of their subdirectories, such as /usr/share or /var/log, serves many programs. */
static const char SHARED_PARENTS[] = "/usr /usr/local /var /run/user /media";
/* Agents keep the conversations and worktrees of every project in these. */
static const char AGENT_DIRECTORIES[] =
    ".claude .claude/projects .codex .codex/sessions .codex/worktrees .gemini .gemini/tmp .qwen "
    ".qwen/tmp .qwen/projects .cursor .cursor/projects .cursor/worktrees .copilot";
static const char PROJECT_MARKERS[] =
    "bin package.json pyproject.toml setup.py go.mod Cargo.toml Gemfile pom.xml CMakeLists.txt";
/* These give access to memory, keystrokes or another session's screen. */
static const char SYSTEM_DEVICES[] =
    "/dev/mem /dev/kmem /dev/port /dev/console /dev/vcs* /dev/input/* /dev/uinput";

struct path_request {
    const struct policy *policy;
    const struct path_policy *paths;
    const struct blocked_access *access;
    bool writes;
};

static bool holds_path_directory(const struct path_request *request, const char *directory)
{
    struct strings entries =
        text_split(environment_find(&request->policy->environment.kept, "PATH") ?: "", ":");
    LIST_EACH (entry, &entries) {
        const char *resolved =
            **entry == '/' ? path_resolve("/", *entry, PATH_FOLLOW, nullptr) : nullptr;
        if (resolved && path_within(directory, resolved))
            return true;
    }
    return false;
}

/* The top of a toolchain or of the system holds installed programs and their settings. */
static bool is_table_root(const struct path_policy *paths, const char *directory)
{
    enum region region = get_path_region(paths, directory);
    const char *parent = path_parent(directory);
    return (region == REGION_CACHE || region == REGION_SYSTEM) &&
           get_path_region(paths, parent) != region && !text_equal(path_base(parent), ".cache");
}

/* A dot directory in home, an XDG directory, a toolchain or a service's data. */
static bool is_tool_path(const struct path_policy *paths, const char *path)
{
    const char *in_home = path_below(paths->home, path);
    return (in_home && *in_home == '.') || get_path_region(paths, path) == REGION_CACHE ||
           text_among(path, "/var/lib/* /var/cache/* /opt/*");
}

/* As in ~/src/OWNER/NAME or ~/go/src/HOST/OWNER/NAME. A tree too large to search counts too. */
static bool holds_nested_projects(const char *root)
{
    constexpr size_t DEPTH_MAX = 3;
    constexpr size_t DIRECTORIES_MAX = 1024;
    struct strings queue = {};
    LIST_ADD(&queue, root);
    for (size_t i = 0, depth = 0, level_end = 1; i < queue.count && depth < DEPTH_MAX; i++) {
        struct directory_listing listing = read_directory_listing(queue.items[i]);
        if (i == 0 && has_entry(&listing, PROJECT_MARKERS))
            return false;
        LIST_EACH (entry, &listing.entries) {
            if (entry->type != DT_DIR && entry->type != DT_UNKNOWN)
                continue;
            const char *directory = path_join(listing.directory, entry->name);
            if (queue.count == DIRECTORIES_MAX || file_exists(path_join(directory, ".git")))
                return true;
            LIST_ADD(&queue, directory);
        }
        if (i + 1 == level_end)
            depth++, level_end = queue.count;
    }
    return false;
}

static bool is_grantable_directory(const struct path_request *request, const char *directory)
{
    const struct path_policy *paths = request->paths;
    if (is_shared_directory(paths, directory) ||
        text_among(path_parent(directory), SHARED_PARENTS) ||
        text_among(path_below(paths->home, directory) ?: "", AGENT_DIRECTORIES) ||
        get_listed_sensitivity(paths, directory) == SENSITIVITY_CREDENTIAL ||
        find_sensitive_path_below(paths, directory, SENSITIVITY_OWN))
        return false;
    /* What is on PATH runs later without a sandbox. */
    if (request->writes &&
        (is_table_root(paths, directory) || holds_path_directory(request, directory)))
        return false;
    if (file_exists(path_join(directory, ".git")))
        return true;
    struct directory_listing listing = read_directory_listing(directory);
    return !holds_projects(&listing) &&
           (is_tool_path(paths, directory) || !holds_nested_projects(directory));
}

/* `path` and the directories above it, innermost first, as far as each one can be granted. */
static struct strings list_grantable_ancestors(const struct path_request *request, const char *path)
{
    struct strings ancestors = {};
    for (; is_grantable_directory(request, path); path = path_parent(path))
        LIST_ADD(&ancestors, path);
    return ancestors;
}

static const char *find_checkout(const struct path_request *request, const char *path)
{
    for (; !is_root_path(request->paths, path); path = path_parent(path))
        if (file_exists(path_join(path, ".git")))
            return is_grantable_directory(request, path) ? path : nullptr;
    return nullptr;
}

/* The command works in the target, as opposed to creating or removing it. */
static bool targets_directory(const struct path_request *request)
{
    const struct blocked_access *access = request->access;
    return access->kind != BLOCKED_REMOVAL &&
           (access->is_directory || file_is_directory(access->target));
}

/* A program that fails on one file of a directory usually needs its neighbors next. */
static const char *choose_directory(const struct path_request *request, const char *path)
{
    const char *innermost = targets_directory(request) ? path : path_parent(path);
    const char *checkout = find_checkout(request, innermost);
    if (checkout)
        return checkout;
    struct strings ancestors = list_grantable_ancestors(request, innermost);
    bool is_tool = is_tool_path(request->paths, path);
    const char *chosen = ancestors.count ? ancestors.items[0] : nullptr;
    LIST_EACH (directory, &ancestors) {
        struct directory_listing listing = read_directory_listing(*directory);
        /* A write stays below the directory that holds installed programs. */
        if (request->writes && has_entry(&listing, "bin"))
            break;
        if (has_entry(&listing, PROJECT_MARKERS))
            return *directory;
        chosen = is_tool ? *directory : chosen;
    }
    return chosen;
}

/* Whether the monitor would permit the change with `tree` listed under `write`. */
static bool is_change_permitted(const struct path_request *request, const char *tree)
{
    const struct blocked_access *access = request->access;
    /* Names are protected only below a tree, so a grant on one would lift its protection. */
    struct name_match match = find_protected_name(text_lower(tree));
    if (match.is_protected || match.is_prefix)
        return false;
    struct sandbox_plan plan = {};
    LIST_ADD(&plan.entries, {tree, ACCESS_WRITE, .is_project = true});
    bool is_directory = access->kind == BLOCKED_MKDIR || targets_directory(request);
    return !get_change_rule(request->policy, &plan, access->target, is_directory).guard;
}

/* Without a directory above it, the target itself may do, if it stays in place. */
static const char *choose_target(const struct path_request *request)
{
    const struct blocked_access *access = request->access;
    if (access->kind == BLOCKED_REMOVAL)
        return nullptr;
    if (access->kind == BLOCKED_MKDIR || targets_directory(request))
        return is_grantable_directory(request, access->target) ? access->target : nullptr;
    /* A missing file can be granted only for reading, and may yet turn out to be a directory. */
    bool is_usable = file_exists(access->target)
                         ? !file_is_link(access->target)
                         : !request->writes && is_grantable_directory(request, access->target);
    return is_usable ? access->target : nullptr;
}

static bool create_path_grant(const struct path_request *request, const char *path,
                              struct grant *grant)
{
    const struct path_policy *paths = request->paths;
    if (!path || (request->writes && !is_change_permitted(request, path)))
        return false;
    /* The trailing slash has the sandbox create the directory. */
    bool is_new = request->writes && !file_exists(path);
    return create_grant("paths", paths->workspace, request->writes ? "write" : "read",
                        is_new ? text_concat(path, "/") : path, grant);
}

static bool find_path_grant(const struct path_request *request, struct grant *grant)
{
    const struct path_policy *paths = request->paths;
    const char *target = request->access->target;
    /* Inside a tree that is granted already, something else has refused it. */
    if (get_path_region(paths, target) >= (request->writes ? REGION_WRITABLE : REGION_READABLE) ||
        text_among(target, "/proc/* /sys/* /dev/*"))
        return false;
    const char *directory = choose_directory(request, target);
    /* A directory that is about to be created holds all that the program will put there. */
    bool prefers_target = request->access->kind == BLOCKED_MKDIR && directory &&
                          !is_tool_path(paths, target) &&
                          !file_exists(path_join(directory, ".git"));
    return create_path_grant(request, prefers_target ? nullptr : directory, grant) ||
           create_path_grant(request, choose_target(request), grant);
}

static bool find_secret_grant(const struct policy *policy, const struct strings *secret_files,
                              const char *path, struct grant *grant)
{
    const struct path_policy *paths = &policy->path_policy;
    if (matches_allow_secret(policy, path))
        return false;
    const char *relative_path = paths->workspace ? path_below(paths->workspace, path) : nullptr;
    const char *glob = relative_path ? escape_glob(relative_path) : nullptr;
    LIST_EACH (other, secret_files)
        if (glob && !text_equal(*other, path) && matches_allow_secret_glob(paths, glob, *other))
            glob = nullptr;
    return (glob && create_grant("sandbox", paths->workspace, "allow_secret", glob, grant)) ||
           create_grant("sandbox", paths->workspace, "allow_secret", escape_glob(path), grant);
}

static bool is_grantable_device(const struct path_policy *paths, const char *path)
{
    struct stat status;
    return get_path_region(paths, path) == REGION_DEVICE && !text_among(path, SYSTEM_DEVICES) &&
           !text_is_digits(path + (text_starts(path, "/dev/tty") ? strlen("/dev/tty") : 0)) &&
           !strings_have(&paths->writable, path) && stat(path, &status) == 0 &&
           S_ISCHR(status.st_mode);
}

bool parse_blocked_host(const struct blocked_access *access, struct destination *destination)
{
    return access->kind == BLOCKED_HOST &&
           !parse_destination(text_copy(access->target, strcspn(access->target, " ")), destination);
}

bool create_host_grant(const struct policy *policy, const struct destination *destination,
                       struct grant *grant)
{
    const char *pattern = suggest_allow_pattern(&policy->config.network, destination);
    return pattern &&
           create_grant("network", policy->path_policy.workspace, "allow", pattern, grant);
}

bool find_narrowest_grant(const struct policy *policy, enum sandbox_profile profile,
                          const struct strings *secret_files, const struct blocked_access *access,
                          struct grant *grant)
{
    const struct path_policy *paths = &policy->path_policy;
    const char *target = access->target;
    bool runs_unknown_code = profile == SANDBOX_WORKSPACE;
    if (access->kind == BLOCKED_PORT)
        return create_grant("sandbox", paths->workspace, "ports", target, grant);
    struct destination destination;
    if (access->kind == BLOCKED_HOST)
        return parse_blocked_host(access, &destination) &&
               create_host_grant(policy, &destination, grant);
    if (access->kind == BLOCKED_DEVICE)
        return runs_unknown_code && is_grantable_device(paths, target) &&
               create_grant("paths", paths->workspace, "write", target, grant);
    bool reads = access->kind == BLOCKED_READ || access->kind == BLOCKED_SECRET_READ;
    bool writes =
        is_outside_change(access->kind) && (runs_unknown_code || profile == SANDBOX_EDITS);
    if (!reads && !writes)
        return false;
    enum sensitivity sensitivity = classify_path(paths, target).sensitivity;
    if (sensitivity > SENSITIVITY_SECRET)
        return false;
    if (sensitivity == SENSITIVITY_SECRET || access->kind == BLOCKED_SECRET_READ)
        return reads && runs_unknown_code && find_secret_grant(policy, secret_files, target, grant);
    return find_path_grant(&(struct path_request){policy, paths, access, writes}, grant);
}
