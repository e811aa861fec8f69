#include "policy/sandbox_plan.h"

#include "base/file.h"
#include "base/path.h"
#include "git/worktrees.h"
#include "policy/derived_paths.h"
#include "policy/git_transport.h"
#include "policy/git_trust.h"
#include "policy/network_plan.h"
#include "policy/protected_paths.h"
#include "policy/secret_plan.h"
#include "policy/worktree_plan.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const char IGNORE_FILES[] = ".ignore .rgignore .fdignore .gitignore";

struct plan_builder {
    const struct policy *policy;
    const struct path_policy *paths;
    struct command_needs needs;
    struct sandbox_plan plan;
};

static void add_entry(struct plan_builder *builder, struct plan_entry entry)
{
    LIST_ADD(&builder->plan.entries, entry);
}

static void add_path(struct plan_builder *builder, const char *path, enum path_access access)
{
    add_entry(builder, (struct plan_entry){.path = path, .access = access});
}

static bool is_strictly_below(const char *directory, const char *path)
{
    const char *rest = path_below(directory, path);
    return rest && *rest;
}

static bool has_any_below(const struct strings *paths, const char *directory)
{
    LIST_EACH (path, paths)
        if (is_strictly_below(directory, *path))
            return true;
    return false;
}

/* For paths that settings or the command name, which may lie inside a credential store. */
static void add_readable(struct plan_builder *builder, const char *path)
{
    enum sensitivity sensitivity = classify_path(builder->paths, path).sensitivity;
    if (sensitivity != SENSITIVITY_CREDENTIAL && sensitivity != SENSITIVITY_SECRET)
        add_path(builder, path, ACCESS_READ);
}

static void add_all_readable(struct plan_builder *builder, struct strings paths)
{
    LIST_EACH (path, &paths)
        add_readable(builder, *path);
}

/* Only unknown code writes to caches. */
static enum path_access get_row_access(const struct plan_builder *builder,
                                       const struct path_row *row)
{
    /* nscd would look up any host name for the command. */
    if (!builder->needs.rows[row->need] ||
        (row->access == ACCESS_CONNECT && builder->plan.profile == SANDBOX_WORKSPACE &&
         !builder->plan.has_network && text_ends(row->path, "/nscd")))
        return ACCESS_NONE;
    if (builder->plan.profile == SANDBOX_WORKSPACE || row->access < ACCESS_WRITE)
        return row->access;
    return row->access == ACCESS_WRITE ? ACCESS_READ : ACCESS_NONE;
}

static bool is_on_search_path(const struct plan_builder *builder, const char *program)
{
    struct strings directories =
        text_split(environment_find(&builder->policy->environment.kept, "PATH") ?: "", ":");
    LIST_EACH (directory, &directories)
        if (access(path_join(*directory, program), X_OK) == 0)
            return true;
    return false;
}

/* A Landlock rule needs the directory to exist, and a tool cannot create one in read-only home. */
static bool should_create_cache(const struct plan_builder *builder, const struct path_row *row,
                                const char *path)
{
    const struct path_policy *paths = builder->paths;
    if (!text_same(path_below(paths->home, path), row->path))
        return true;
    if (!is_absent_from_listing(&paths->home_listing, path) &&
        get_path_region(paths, path_parent(path)) == REGION_CACHE && file_exists(path_parent(path)))
        return true;
    return builder->plan.monitors_reads &&
           (row->access == ACCESS_PRIVATE ||
            (*row->program && is_on_search_path(builder, row->program)));
}

/* The monitor compares canonical paths. */
static void add_cache(struct plan_builder *builder, const struct path_row *row, const char *path)
{
    const struct path_policy *paths = builder->paths;
    struct plan_entry entry = {.path = path, .access = row->access};
    if (!is_absent_from_listing(&paths->home_listing, path) && file_exists(path)) {
        entry.path = resolve_trusted_path(paths, path);
    } else {
        entry.creates_directory = should_create_cache(builder, row, path);
        entry.is_missing = !entry.creates_directory;
    }
    if (entry.path &&
        (row->access != ACCESS_PRIVATE || get_path_region(paths, path) == REGION_OUTSIDE))
        add_entry(builder, entry);
}

static void add_home_row(struct plan_builder *builder, const struct path_row *row,
                         enum path_access access)
{
    struct strings locations = locate_row(builder->paths, row, true);
    LIST_EACH (path, &locations) {
        if (access >= ACCESS_WRITE)
            add_cache(builder, row, *path);
        else if (!is_absent_from_listing(&builder->paths->home_listing, *path))
            add_path(builder, *path, access);
    }
}

static void add_table_rows(struct plan_builder *builder)
{
    struct path_rows rows = get_path_rows(BASE_ROOT);
    LIST_EACH (row, &rows)
        if (get_row_access(builder, row))
            add_path(builder, row->path, get_row_access(builder, row));
    if (!builder->needs.rows[NEED_GIT_SETTINGS] && !builder->needs.rows[NEED_IGNORE_FILES])
        return;
    rows = get_path_rows(BASE_HOME);
    LIST_EACH (row, &rows)
        if (get_row_access(builder, row))
            add_home_row(builder, row, get_row_access(builder, row));
}

/* The paths that the command was proved to use, where its rows were left out. */
static void add_named_paths(struct plan_builder *builder)
{
    LIST_EACH (path, &builder->needs.read_paths) {
        enum region region = get_path_region(builder->paths, *path);
        if (region >= REGION_STREAM && region != REGION_WORKSPACE &&
            !text_among(*path, "/dev/std* /dev/fd/*"))
            add_readable(builder, *path);
    }
    LIST_EACH (path, &builder->needs.changed_paths)
        if (get_path_region(builder->paths, *path) == REGION_STREAM &&
            !text_among(*path, "/dev/null /dev/std* /dev/fd/*"))
            add_path(builder, *path, ACCESS_DEVICE);
}

static void add_parent_ignore_files(struct plan_builder *builder)
{
    struct strings names = text_split(IGNORE_FILES, " ");
    for (const char *directory = builder->paths->workspace; directory && directory[1];) {
        directory = path_parent(directory);
        LIST_EACH (name, &names) {
            const char *path = path_join(directory, *name);
            if (!is_absent_from_listing(&builder->paths->home_listing, path))
                add_entry(builder, (struct plan_entry){path, ACCESS_READ, .ignores_link = true});
        }
    }
}

/* A linked worktree or a submodule keeps its objects and refs outside its work tree. */
static void add_git_directory(struct plan_builder *builder, const char *work_tree)
{
    struct git_repository repository;
    const char *dot_git = path_join(work_tree, ".git"), *common_dir = dot_git;
    struct stat status;
    if (lstat(dot_git, &status) != 0)
        return;
    if (!S_ISDIR(status.st_mode)) {
        if (!git_repository_find(work_tree, &repository) ||
            !git_places_belong_together(&repository) ||
            !text_equal(repository.work_tree, work_tree))
            return;
        common_dir = repository.common_dir;
        if (builder->plan.profile == SANDBOX_WORKSPACE)
            add_path(builder, common_dir, ACCESS_WRITE);
    }
    LIST_ADD(&builder->plan.git_directories, common_dir);
    /* command_needs has the workspace's. */
    if (builder->plan.profile == SANDBOX_WORKSPACE &&
        !text_same(work_tree, builder->paths->workspace) &&
        git_repository_at(work_tree, &repository) &&
        is_trusted_repository(builder->paths, &repository))
        add_all_readable(builder, git_places_borrowed(common_dir));
}

static void add_project(struct plan_builder *builder, const char *path, enum path_access access)
{
    bool is_new = access == ACCESS_WRITE &&
                  strings_have(&builder->policy->config.paths.created, path) && !file_exists(path);
    add_entry(builder,
              (struct plan_entry){path, access, .is_project = true, .creates_directory = is_new});
    if (builder->plan.is_monitored)
        add_git_directory(builder, path);
}

static void add_configured_trees(struct plan_builder *builder)
{
    const struct path_policy *paths = builder->paths;
    enum sandbox_profile profile = builder->plan.profile;
    enum path_access access =
        profile == SANDBOX_EDITS || profile == SANDBOX_WORKSPACE ? ACCESS_WRITE : ACCESS_READ;
    add_all_readable(builder, paths->readable);
    if (paths->workspace)
        add_project(builder, paths->workspace, access);
    LIST_EACH (path, &paths->writable) {
        /* A device, such as a GPU's, is opened by the command itself. */
        if (is_device_region(get_path_region(paths, *path)))
            add_path(builder, *path, profile == SANDBOX_WORKSPACE ? ACCESS_DEVICE : ACCESS_READ);
        else
            add_project(builder, *path, access);
    }
    LIST_EACH (path, &paths->temp)
        if (access == ACCESS_WRITE || builder->needs.rows[NEED_TOOLCHAINS])
            add_path(builder, *path, access);
    if (path_within_any(&paths->readable, paths->home))
        add_path(builder, paths->home, ACCESS_READ);
    if (path_within_any(&paths->writable, paths->home))
        add_project(builder, paths->home, access);
}

/* gatedsh can be make's SHELL inside the sandbox, so its binary and config stay readable. */
static void add_own_files(struct plan_builder *builder)
{
    const struct path_policy *paths = builder->paths;
    LIST_EACH (path, &paths->own) {
        if (text_equal(*path, paths->state))
            continue;
        bool is_layer = false;
        LIST_EACH (layer, &builder->policy->config.layers)
            is_layer |= file_same(layer->file, *path);
        if (is_layer || text_same(*path, paths->binary))
            add_path(builder, *path, ACCESS_READ);
    }
}

/* A client's own credentials are granted on purpose, so they are not hidden. */
static void add_spec_paths(struct plan_builder *builder, const struct sandbox_spec *spec)
{
    const struct path_policy *paths = builder->paths;
    LIST_EACH (path, &spec->readable)
        add_entry(builder, (struct plan_entry){*path, ACCESS_READ, .is_client_path = true});
    LIST_EACH (path, &spec->writable) {
        bool is_configured =
            text_same(*path, paths->workspace) || strings_have(&builder->plan.worktrees, *path) ||
            strings_have(&paths->temp, *path) || strings_have(&paths->writable, *path);
        add_entry(builder, (struct plan_entry){*path, ACCESS_WRITE,
                                               .is_project = is_configured &&
                                                             !strings_have(&paths->temp, *path),
                                               .is_client_path = !is_configured,
                                               .creates_directory = !is_configured});
    }
    LIST_EACH (repository, &builder->needs.repositories)
        if (strings_have(&spec->writable, (*repository)->common_dir))
            strings_add_once(&builder->plan.git_directories, (*repository)->common_dir);
    const char *agent = environment_find(&spec->variables, "SSH_AUTH_SOCK");
    if (agent && agent[0] == '/' &&
        (spec->network || allows_any_host(&builder->plan.network_rules)))
        add_path(builder, agent, ACCESS_CONNECT);
}

/* A remote on this machine keeps its hooks and config protected, as the workspace's are. */
static void add_git_transport(struct plan_builder *builder, const struct effects *effects)
{
    struct git_transport *transport = NEW(struct git_transport);
    *transport = find_git_transport(builder->policy, effects);
    if (transport->endpoints.count)
        builder->plan.git_transport = transport;
    LIST_EACH (directory, &transport->local_directories) {
        add_path(builder, *directory, transport->pushes ? ACCESS_WRITE : ACCESS_READ);
        if (transport->pushes)
            strings_add_once(&builder->plan.git_directories, *directory);
    }
}

/* False if `path` is missing, empty or inaccessible anyway. */
static bool needs_hiding(const char *path)
{
    struct stat status;
    /* /proc/kcore takes a capability that no sandboxed command has. */
    if (path_within("/proc", path) || stat(path, &status) != 0 ||
        (S_ISREG(status.st_mode) && !status.st_size))
        return false;
    struct directory_entries entries = {};
    if (S_ISDIR(status.st_mode) && list_directory(path, &entries))
        return entries.count > 0;
    return faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) == 0 ||
           faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0;
}

static bool is_inside_grant(const struct sandbox_plan *plan, const char *path)
{
    bool is_inside = false;
    LIST_EACH (entry, &plan->entries) {
        if (!entry->access || !path_within(entry->path, path))
            continue;
        if (entry->is_client_path)
            return false;
        is_inside = true;
    }
    return is_inside;
}

static void hide_path(struct plan_builder *builder, const char *path)
{
    if (!is_absent_from_listing(&builder->paths->home_listing, path) &&
        is_inside_grant(&builder->plan, path) && needs_hiding(path))
        add_path(builder, path, ACCESS_NONE);
}

static void hide_credentials(struct plan_builder *builder)
{
    const struct path_policy *paths = builder->paths;
    struct path_rows rows = get_path_rows(BASE_ROOT);
    LIST_EACH (row, &rows)
        if (row->class == CLASS_CREDENTIAL)
            hide_path(builder, row->path);
    rows = get_path_rows(BASE_HOME);
    LIST_EACH (row, &rows) {
        struct strings locations =
            row->class == CLASS_CREDENTIAL ? locate_row(paths, row, false) : (struct strings){};
        LIST_EACH (path, &locations)
            if (!is_root_path(paths, *path))
                hide_path(builder, *path);
    }
    LIST_EACH (glob, &paths->secret)
        if (**glob == '/' && !strpbrk(*glob, "*?["))
            hide_path(builder, path_clean(*glob));
    if (is_inside_grant(&builder->plan, paths->state))
        add_path(builder, paths->state, ACCESS_NONE);
    if (paths->home[1] && is_inside_grant(&builder->plan, paths->home) && file_exists(paths->home))
        add_path(builder, paths->home, ACCESS_NONE);
}

struct strings find_hidden_paths(const struct sandbox_plan *plan, const struct plan_entry *entry)
{
    struct strings hidden = {};
    LIST_EACH (other, &plan->entries)
        if (!other->access && !entry->ignores_hidden && !entry->is_client_path &&
            is_strictly_below(entry->path, other->path))
            LIST_ADD(&hidden, other->path);
    return hidden;
}

static bool changes_beside_hidden(const struct command_needs *needs, const char *tree,
                                  const struct strings *hidden)
{
    LIST_EACH (path, &needs->changed_paths) {
        if (!path_within(tree, *path))
            continue;
        const char *directory = path_parent(*path);
        while (!file_exists(directory) && directory[1])
            directory = path_parent(directory);
        if (has_any_below(hidden, directory))
            return true;
    }
    return needs->writes_unknown_path;
}

/*
 * No Landlock rule lets a directory gain an entry and still hides a file below it. The whole tree
 * is then granted, and the monitor hides the file; without one, the proof has to suffice. Returns
 * whether all of temp is writable.
 */
static bool widen_writable_trees(struct plan_builder *builder)
{
    struct sandbox_plan *plan = &builder->plan;
    bool is_temp_writable = plan->profile == SANDBOX_EDITS || plan->profile == SANDBOX_WORKSPACE;
    bool hides_in_workspace = plan->hides_by_monitor;
    LIST_EACH (entry, &plan->entries) {
        entry->ignores_hidden =
            hides_in_workspace && text_same(entry->path, builder->paths->workspace);
        struct strings hidden =
            entry->access == ACCESS_WRITE ? find_hidden_paths(plan, entry) : (struct strings){};
        if (!hidden.count)
            continue;
        entry->ignores_hidden = plan->profile == SANDBOX_WORKSPACE ||
                                changes_beside_hidden(&builder->needs, entry->path, &hidden);
        plan->hides_by_monitor |= entry->ignores_hidden && plan->is_monitored;
        is_temp_writable &=
            entry->ignores_hidden || !strings_have(&builder->paths->temp, entry->path);
    }
    plan->monitors_reads |= plan->hides_by_monitor;
    return is_temp_writable;
}

/*
 * No parent may stay to remove the directory, so each user has a permanent one. It is omitted if
 * the command expands the variable, which must keep the value that the analysis assumed.
 */
static void add_private_temp(struct plan_builder *builder, const struct request *request,
                             const char *variable)
{
    const struct strings *temps = &builder->paths->temp;
    if (!temps->count || strstr(request->text, variable))
        return;
    LIST_ADD(&builder->plan.private_temp_variables, variable);
    if (builder->plan.private_temp)
        return;
    const char *chosen = environment_find(&builder->policy->environment.kept, "TMPDIR");
    const char *parent = chosen && strings_have(temps, chosen) ? chosen : temps->items[0];
    builder->plan.private_temp = text_format("%s/gatedsh-%u", parent, geteuid());
    add_entry(builder,
              (struct plan_entry){builder->plan.private_temp, ACCESS_WRITE, .ignores_link = true});
}

static void add_variables(struct plan_builder *builder, const struct sandbox_spec *spec)
{
    const struct path_policy *paths = builder->paths;
    struct strings *variables = &builder->plan.variables;
    LIST_EACH (variable, &spec->variables)
        LIST_ADD(variables, *variable);
    if (spec->profile != SANDBOX_NONE)
        LIST_ADD(variables, text_concat("GATEDSH_SANDBOX=", sandbox_name(spec->profile)));
    /* npm's lookup of its own updates would be reported as the cause of each failing test. */
    if (spec->profile == SANDBOX_WORKSPACE && !spec->network)
        LIST_ADD(variables, "npm_config_update_notifier=false");
    /* Containers often have HOME=/tmp, and home is not writable. */
    if (spec->profile == SANDBOX_WORKSPACE && text_equal(paths->home, "/tmp") &&
        paths->temp.count && !environment_find(&builder->policy->environment.kept, "TMPDIR"))
        LIST_ADD(variables, text_concat("TMPDIR=", paths->temp.items[0]));
}

struct sandbox_plan build_sandbox_plan(const struct policy *policy, const struct request *request,
                                       const struct effects *effects,
                                       const struct sandbox_spec *spec)
{
    struct plan_builder builder = {
        .policy = policy,
        .paths = &policy->path_policy,
        .plan = {.profile = spec->profile,
                 .has_network = spec->network || spec->profile == SANDBOX_QUERY,
                 .is_monitored = spec->is_monitored,
                 .monitors_reads = spec->monitors_reads,
                 .tree_cache = effects->tree_cache},
    };
    add_variables(&builder, spec);
    plan_network(policy, &spec->hosts, &builder.plan);
    if (spec->profile == SANDBOX_NONE)
        return builder.plan;
    builder.needs = collect_command_needs(policy, request, effects, spec->profile);
    /* git-lfs sets the mode of each file that it stores, which only a monitor can limit to those.
     */
    builder.plan.is_monitored |=
        builder.needs.lfs_directories.count && !policy->get_missing_feature(SANDBOX_WORKSPACE);
    builder.plan.reads_tree = builder.needs.reads_tree;
    add_table_rows(&builder);
    add_named_paths(&builder);
    add_all_readable(&builder, derive_readable_paths(policy, &builder.needs));
    if (builder.needs.rows[NEED_IGNORE_FILES])
        add_parent_ignore_files(&builder);
    add_configured_trees(&builder);
    add_worktree_entries(builder.paths, effects, &builder.plan);
    if (spec->profile == SANDBOX_WORKSPACE)
        add_own_files(&builder);
    add_spec_paths(&builder, spec);
    if (spec->serves_git)
        add_git_transport(&builder, effects);
    add_derived_grants(policy, &builder.needs, &builder.plan);
    hide_credentials(&builder);
    plan_secret_files(policy, spec, &builder.needs, &builder.plan);
    if (!widen_writable_trees(&builder) && builder.needs.temp)
        add_private_temp(&builder, request, "TMPDIR");
    /* The user's own holds the sockets of the desktop session. */
    else if (spec->profile == SANDBOX_WORKSPACE &&
             environment_find(&policy->environment.kept, "XDG_RUNTIME_DIR"))
        add_private_temp(&builder, request, "XDG_RUNTIME_DIR");
    if (builder.needs.chromium_home)
        add_private_temp(&builder, request, "CHROME_CONFIG_HOME");
    if (builder.plan.is_monitored)
        find_protected_paths(builder.paths, &builder.plan);
    return builder.plan;
}
