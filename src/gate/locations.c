#include "gate/locations.h"

#include "base/file.h"
#include "base/path.h"
#include "config/trust.h"
#include "sandbox/run.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

enum { PASSWD_SIZE_MAX = 64 << 20 };

const char SYSTEM_CONFIG[] = "/etc/gatedsh.ini";

static const char *process_directory(void)
{
    char path[PATH_MAX];
    return getcwd(path, sizeof(path)) ? text_copy(path, strlen(path)) : NULL;
}

static const char *absolute_variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] == '/' ? value : NULL;
}

/* `known` is resolved already, so the part that `path` shares with it needs no system call. */
static const char *resolve_near(const char *known, const char *path)
{
    const char *resolved = NULL;
    if (known && path_within(path, known))
        return path;
    const char *rest = known ? path_below(known, path) : NULL;
    if (rest)
        resolved = path_resolve(known, rest + strspn(rest, "/"), PATH_FOLLOW, NULL);
    else
        resolved = path_resolve("/", path, PATH_FOLLOW, NULL);
    return resolved ? resolved : path_clean(path);
}

/* getpwuid would load NSS modules into a static program. */
static const char *home_in_passwd(void)
{
    enum { UID_FIELD = 2, HOME_FIELD = 5 };
    struct buffer passwd = {0};
    if (!file_read("/etc/passwd", PASSWD_SIZE_MAX, &passwd))
        return NULL;
    const char *uid = text_format("%u", (unsigned)getuid());
    for (char *rest = passwd.data, *line; (line = strsep(&rest, "\n"));) {
        const char *fields[HOME_FIELD + 1];
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            fields[i] = strsep(&line, ":");
        if (fields[HOME_FIELD] && fields[HOME_FIELD][0] == '/' &&
            text_equal(fields[UID_FIELD], uid))
            return fields[HOME_FIELD];
    }
    return NULL;
}

static const char *find_home(const char *cwd)
{
    const char *home = absolute_variable("HOME");
    if (!home)
        home = home_in_passwd();
    return home ? resolve_near(cwd, home) : "/";
}

static const char *named_directory(const char *option, const char *name)
{
    char path[PATH_MAX];
    if (!realpath(name, path))
        fail("%s %s: %s", option, name, strerror(errno));
    if (!file_is_directory(path))
        fail("%s %s: %s", option, name, strerror(ENOTDIR));
    return text_copy(path, strlen(path));
}

static const char *find_logical_cwd(const char *cwd)
{
    const char *inherited = absolute_variable("PWD");
    bool names_it = cwd && inherited && text_equal(inherited, path_clean(inherited)) &&
                    file_same(inherited, cwd);
    return names_it ? inherited : cwd;
}

static bool may_be_workspace(const struct path_policy *path_policy, const char *directory)
{
    return directory && !text_equal(directory, "/") && !text_equal(directory, path_policy->home);
}

/* The search stops below temp, where anyone can plant a .git and so widen the workspace. */
static const char *enclosing_work_tree(const struct path_policy *path_policy)
{
    for (const char *directory = path_policy->cwd;
         may_be_workspace(path_policy, directory) && !strings_have(&path_policy->temp, directory);
         directory = path_parent(directory))
        if (file_exists(path_join(directory, ".git")))
            return directory;
    return NULL;
}

static const char *find_workspace(const struct path_policy *path_policy, const char *option)
{
    const char *found =
        option ? named_directory("--workspace", option) : enclosing_work_tree(path_policy);
    if (!found)
        found = path_policy->cwd;
    return may_be_workspace(path_policy, found) ? found : NULL;
}

/*
 * A link on the way to `path` that a confined command could have made, or NULL. Following it would
 * let one command choose what the next is granted: `ln -s ~ /tmp/out`.
 */
static const char *plantable_link(const struct path_policy *path_policy, const char *path)
{
    struct strings visited = {0};
    (void)path_resolve("/", path, PATH_FOLLOW, &visited);
    LIST_EACH (name, &visited) {
        enum region region = get_path_region(path_policy, path_parent(*name));
        if ((region >= REGION_WRITABLE || region == REGION_CACHE || region == REGION_BUILD_CACHE) &&
            file_is_link(*name))
            return *name;
    }
    return NULL;
}

static void remove_one(struct strings *paths, const char *path)
{
    for (size_t i = 0; i < paths->count; i++) {
        if (text_equal(paths->items[i], path)) {
            paths->items[i] = paths->items[--paths->count];
            paths->items[paths->count] = NULL;
            return;
        }
    }
}

static void add_temp(struct path_policy *path_policy, const char *path)
{
    const char *resolved = resolve_near(path_policy->cwd, path);
    if (may_be_workspace(path_policy, resolved) &&
        (text_equal(resolved, path_clean(path)) || !plantable_link(path_policy, path)))
        strings_add_once(&path_policy->temp, resolved);
}

/* As written, with no link resolved but those of home. */
static const char *xdg_directory(const struct path_policy *path_policy, const char *variable,
                                 const char *below_home)
{
    const char *base = absolute_variable(variable);
    return path_join(base ? path_clean(base) : path_join(path_policy->home, below_home), "gatedsh");
}

/* Guards where `path` leads and, if it is a link, the link too. Returns the former. */
static const char *add_own(struct path_policy *path_policy, const char *known, const char *path)
{
    const char *resolved = resolve_near(known, path);
    strings_add_once(&path_policy->own, resolved);
    const char *link =
        text_equal(resolved, path) ? NULL : path_resolve("/", path, PATH_KEEP_LAST_LINK, NULL);
    if (link)
        strings_add_once(&path_policy->own, link);
    return resolved;
}

struct path_policy create_path_policy(const struct session_options *options)
{
    struct path_policy path_policy = {0};
    path_policy.cwd = options->cwd ? named_directory("--cwd", options->cwd) : process_directory();
    path_policy.logical_cwd = find_logical_cwd(path_policy.cwd);
    path_policy.home = find_home(path_policy.cwd);
    add_temp(&path_policy, "/tmp");
    add_temp(&path_policy, "/var/tmp");
    path_policy.workspace = find_workspace(&path_policy, options->workspace);
    const char *temp = absolute_variable("TMPDIR");
    if (temp)
        add_temp(&path_policy, temp);
    path_policy.state = add_own(&path_policy, path_policy.home,
                                xdg_directory(&path_policy, "XDG_STATE_HOME", ".local/state"));
    find_relocations(&path_policy, environ);
    return path_policy;
}

/* For a name from our own command line, to which --cwd does not apply. NULL if it has no place. */
static const char *from_process_directory(const char *name)
{
    const char *directory = name[0] == '/' ? "/" : process_directory();
    return directory ? path_join(directory, name) : NULL;
}

/* The name given to execve. Under a #! line, that is the script's. */
static const char *started_as(void)
{
    const char *name = (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    return name ? from_process_directory(name) : NULL;
}

const char *session_binary(void)
{
    const char *binary = run_own_binary(), *name = binary ? NULL : started_as();
    return name ? resolve_near(NULL, name) : binary;
}

static void add_own_binary(struct path_policy *path_policy)
{
    const char *binary = session_binary(), *name = started_as();
    if (!binary)
        return;
    path_policy->binary = binary;
    LIST_ADD(&path_policy->own, binary);
    LIST_ADD(&path_policy->own, path_join(path_parent(binary), "gatedsh-classify"));
    /* A caller that starts us through a link starts whatever is put in its place. */
    if (name && !text_equal(path_clean(name), binary) &&
        text_equal(resolve_near(NULL, name), binary))
        add_own(path_policy, NULL, name);
}

/* These run unconfined, so a command must not be able to rewrite them. */
static void add_own_helpers(struct path_policy *path_policy, const struct config *config)
{
    const struct strings *helpers[] = {&config->approval.program, &config->strict.verifier,
                                       &config->hooks.pre, &config->hooks.post,
                                       &config->classifier.program};
    for (size_t i = 0; i < COUNT_OF(helpers); i++) {
        const char *program = helpers[i]->count ? helpers[i]->items[0] : "";
        if (program[0] == '/' && get_path_region(path_policy, path_clean(program)) != REGION_SYSTEM)
            add_own(path_policy, path_policy->workspace, program);
    }
}

const char *locations_user_file(struct path_policy *path_policy,
                                const struct session_options *options)
{
    const char *option = options->config;
    const char *named = xdg_directory(path_policy, "XDG_CONFIG_HOME", ".config");
    if (options->is_from_hook && !option && getenv("XDG_CONFIG_HOME")) {
        add_own(path_policy, path_policy->home, named);
        named = path_join(path_policy->home, ".config/gatedsh");
    }
    const char *directory = add_own(path_policy, path_policy->home, named);
    /* The loader reports a link that leads nowhere, so it has to see the link. */
    if (!text_equal(directory, named) && !file_exists(directory))
        directory = named;
    if (!option)
        return path_join(directory, "gatedsh.ini");
    const char *file = from_process_directory(option);
    if (!file || !*option)
        fail("--config %s: %s", option, strerror(ENOENT));
    return file;
}

static void add_own_files(struct path_policy *path_policy, const struct config *config)
{
    LIST_EACH (layer, &config->layers)
        if (!path_within("/dev", layer->file) || path_within("/dev/shm", layer->file))
            add_own(path_policy, path_policy->home, layer->file);
    strings_add_once(&path_policy->own, SYSTEM_CONFIG);
    if (path_policy->workspace)
        strings_add_once(&path_policy->own,
                         path_join(path_policy->workspace, WORKSPACE_CONFIG_NAME));
}

static void add_configured_paths(struct path_policy *path_policy, struct config *config)
{
    /* For now all of them, so that a link inside any counts as plantable. */
    path_policy->writable = config->paths.write;
    struct strings planted = {0};
    LIST_EACH (path, &config->paths.linked) {
        const char *link = plantable_link(path_policy, *path);
        if (!link)
            continue;
        LIST_ADD(&planted, resolve_near(NULL, *path));
        LIST_ADD(&config->notes, text_format("%s in [paths] is ignored, because a command could "
                                             "have made the link %s; name its target instead",
                                             *path, link));
    }
    LIST_EACH (target, &planted) {
        remove_one(&config->paths.read, *target);
        remove_one(&config->paths.write, *target);
    }
    path_policy->readable = config->paths.read;
    path_policy->writable = config->paths.write;
    path_policy->secret = config->paths.secret;
}

void locations_complete(struct path_policy *path_policy, struct config *config)
{
    add_configured_paths(path_policy, config);
    /* A relocation into a tree that the config makes writable is not trusted. */
    if (path_policy->writable.count)
        find_relocations(path_policy, environ);
    add_own_files(path_policy, config);
    add_own_binary(path_policy);
    add_own_helpers(path_policy, config);
    if (!path_policy->worktrees) {
        path_policy->worktrees = NEW(struct worktree_cache);
        path_policy->worktrees->workspace = path_policy->workspace;
    }
}
