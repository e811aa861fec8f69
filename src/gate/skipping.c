/* Prepares a launch whose searches skip secret files. */

#include "base/directory.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "gate/host_placeholders.h"
#include "gate/search_shim.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t REPORTED_PATHS_MAX = 5;

static bool is_link_to(const char *link, const char *target)
{
    char text[PATH_MAX];
    ssize_t length = readlink(link, text, sizeof(text));
    return length == (ssize_t)strlen(target) && memcmp(text, target, (size_t)length) == 0;
}

/* Returns a directory below `parent` that holds the link `name` to `binary`, or NULL. */
static const char *create_shim(const char *parent, const char *name, const char *binary)
{
    const char *directory = text_format("%s/%s-%016" PRIx64, parent, name, hash_text(binary));
    const char *link = path_join(directory, name);
    /* A concurrent run may create the same link first. */
    bool exists =
        is_link_to(link, binary) || (file_make_directories(directory, 0700) &&
                                     (symlink(binary, link) == 0 || is_link_to(link, binary)));
    return exists && !strchr(directory, ':') ? directory : NULL;
}

static bool is_private_directory(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* Other users and sandboxed code can write to temp, so a shim there is checked before each use. */
static const char *create_temp_shim(const char *temp, const char *name, const char *binary)
{
    const char *parent = text_format("%s/gatedsh-%u-" SEARCH_SHIM_DIRECTORY, temp, geteuid());
    if (!file_make_directories(parent, 0700) || !is_private_directory(parent))
        return NULL;
    const char *directory = create_shim(parent, name, binary);
    struct directory_entries entries = {};
    return directory && is_private_directory(directory) && list_directory(directory, &entries) &&
                   entries.count == 1
               ? directory
               : NULL;
}

/* The state directory is read-only inside an agent's sandbox, and hidden inside our own. */
static const char *require_shim(const struct path_policy *paths, const char *name)
{
    const char *parent = path_join(paths->state, SEARCH_SHIM_DIRECTORY);
    const char *directory = create_shim(parent, name, paths->binary);
    int cause = errno;
    for (size_t i = 0; !directory && i < paths->temp.count; i++)
        directory = create_temp_shim(paths->temp.items[i], name, paths->binary);
    if (!directory)
        fail("cannot make %s skip secret files: cannot create a link below %s or in temp: %s", name,
             parent, strerror(cause));
    return directory;
}

static void report_skipped_files(const struct path_policy *policy, const struct strings *paths)
{
    struct buffer list = {};
    for (size_t i = 0; i < paths->count && i < REPORTED_PATHS_MAX; i++) {
        const char *path = policy->cwd ? path_below(policy->cwd, paths->items[i]) : NULL;
        path = path ?: paths->items[i];
        buffer_add(&list, i ? ", " : "");
        buffer_add_visible(&list, path, strlen(path));
    }
    if (paths->count > REPORTED_PATHS_MAX)
        buffer_format(&list, " and %zu more", paths->count - REPORTED_PATHS_MAX);
    complain("skipped %zu secret file%s in the search: %s", paths->count,
             paths->count == 1 ? "" : "s", buffer_text(&list));
}

/* The secret paths on which the command has an effect of `kind`. The user has approved each. */
static struct strings collect_secret_paths(const struct effects *effects, enum effect_kind kind)
{
    struct strings paths = {};
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (effect, &(*subcommand)->effects)
            if ((*effect)->kind == kind && (*effect)->path &&
                (*effect)->class.sensitivity == SENSITIVITY_SECRET)
                LIST_ADD(&paths, (*effect)->path);
    return paths;
}

/* A file that the command names stays readable by name. One that it creates is skipped too. */
static struct skipped_files adjust_for_approvals(const struct effects *effects,
                                                 struct strings *hidden_paths)
{
    struct strings read = collect_secret_paths(effects, EFFECT_READ);
    struct strings written = collect_secret_paths(effects, EFFECT_WRITE);
    struct skipped_files skipped = {};
    LIST_EACH (file, &effects->skipped_files) {
        bool is_named = strings_have(&read, file->path) || strings_have(&written, file->path);
        LIST_ADD(&skipped,
                 {file->path, is_named && file->kind != SKIP_HOMONYM ? SKIP_IN_TREE : file->kind});
        if (!is_named && file->kind != SKIP_HOMONYM)
            strings_add_once(hidden_paths, file->path);
    }
    LIST_EACH (path, &written)
        LIST_ADD(&skipped, {*path, SKIP_IN_TREE});
    return skipped;
}

void apply_skipped_files(struct launch *launch)
{
    const struct path_policy *paths = &launch->policy->path_policy;
    struct strings secret_paths = {};
    LIST_EACH (file, &launch->effects->skipped_files)
        if (file->kind != SKIP_HOMONYM)
            strings_add_once(&secret_paths, file->path);
    if (!secret_paths.count)
        return;
    const struct effects *effects = launch->effects;
    struct sandbox_spec *spec = NEW(struct sandbox_spec);
    *spec = *launch->sandbox_spec;
    spec->readable = copy_strings(&spec->readable);
    spec->variables = copy_strings(&spec->variables);

    const char *search_path = environment_find(&launch->policy->environment.kept, "PATH");
    LIST_EACH (name, &effects->skipped_files.program_names) {
        const char *directory = require_shim(paths, *name);
        search_path = text_format("%s:%s", directory, search_path);
        LIST_ADD(&spec->readable, directory);
    }
    struct skipped_files skipped = adjust_for_approvals(effects, &spec->skipped_files);
    LIST_ADD(&spec->readable, paths->binary);
    LIST_ADD(&spec->variables, text_concat("PATH=", search_path));
    LIST_ADD(&spec->variables,
             text_concat(SKIPPED_FILES_VARIABLE "=", encode_skipped_files(&skipped)));
    launch->sandbox_spec = spec;
    struct strings reported_paths = {};
    LIST_EACH (path, &secret_paths)
        if (!launch->policy->is_from_hook || !is_host_placeholder(*path))
            LIST_ADD(&reported_paths, *path);
    strings_sort(&reported_paths);
    if (reported_paths.count)
        report_skipped_files(paths, &reported_paths);
}
