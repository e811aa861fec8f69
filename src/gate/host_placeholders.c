#include "gate/host_placeholders.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "git/repository.h"
#include "policy/git_trust.h"

#include <fcntl.h>
#include <inttypes.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t EXCLUDES_SIZE_MAX = 1 << 20;
static const char GIT_PARAMETERS[] = "GIT_CONFIG_PARAMETERS";

bool is_host_placeholder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISCHR(status.st_mode);
}

static struct strings list_placeholders(const char *workspace)
{
    struct strings paths = {};
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return paths;
    for (const struct mntent *mount; (mount = getmntent(mounts));)
        if (path_within(workspace, mount->mnt_dir) && !strchr(mount->mnt_dir, '\n') &&
            is_host_placeholder(mount->mnt_dir))
            strings_add_once(&paths, text_copy(mount->mnt_dir, strlen(mount->mnt_dir)));
    endmntent(mounts);
    return paths;
}

static void add_ignore_pattern(struct buffer *patterns, const char *relative_path)
{
    buffer_add(patterns, "\n/");
    for (const char *at = relative_path; *at; at++) {
        buffer_add(patterns, char_in(*at, "*?[\\ ") ? "\\" : "");
        buffer_add_char(patterns, *at);
    }
}

/* git reads one excludes file, so ours must repeat the user's. False if that cannot be done. */
static bool read_user_excludes(const struct path_policy *paths,
                               const struct git_repository *repository, struct buffer *content)
{
    const char *config_home = getenv("XDG_CONFIG_HOME");
    const char *path =
        path_join(config_home && *config_home ? config_home : path_join(paths->home, ".config"),
                  "git/ignore");
    const struct git_config *config = read_effective_git_config(repository);
    LIST_EACH (entry, &config->entries) {
        if (!text_equal(entry->key, "core.excludesfile") ||
            !is_git_source_active(config, entry->source))
            continue;
        path = interpolate_git_path(repository->work_tree, entry->value ?: "");
        /* Every sandbox can read the copy, so sandboxed code must not choose the original. */
        if (!path || !is_trusted_git_source(paths, config, entry->source) ||
            passes_sibling_link(paths, config, entry, path))
            return false;
    }
    if (!file_exists(path))
        return true;
    path = resolve_trusted_file(paths, path);
    return path && classify_path(paths, path).sensitivity < SENSITIVITY_SECRET &&
           file_read(path, EXCLUDES_SIZE_MAX, content);
}

/* Not file_replace, which would follow a link that sandboxed code has put at the path. */
static const char *write_excludes(struct buffer *content)
{
    const char *path = text_format("%s/gatedsh-excludes-%016" PRIx64, getenv("TMPDIR") ?: "/tmp",
                                   hash_text(buffer_text(content)));
    char *temporary = text_concat(path, ".XXXXXX");
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0)
        return nullptr;
    bool is_written = file_write_all(descriptor, content->data, content->length);
    if (close(descriptor) == 0 && is_written && rename(temporary, path) == 0)
        return path;
    unlink(temporary);
    return nullptr;
}

static void add_git_parameter(struct environment *environment, const char *parameter)
{
    const char *inherited = environment_find(&environment->kept, GIT_PARAMETERS);
    const char *value =
        inherited && *inherited ? text_format("%s %s", inherited, parameter) : parameter;
    struct strings kept = {};
    LIST_EACH (variable, &environment->kept)
        if (!text_starts(*variable, text_concat(GIT_PARAMETERS, "=")))
            LIST_ADD(&kept, *variable);
    LIST_ADD(&kept, text_format("%s=%s", GIT_PARAMETERS, value));
    environment->kept = kept;
    /* The sandbox plan reads git's settings from this process's environment. */
    if (setenv(GIT_PARAMETERS, value, 1) != 0)
        fail_out_of_memory();
}

static void exclude_from_git(struct policy *policy, const struct strings *placeholders)
{
    const struct path_policy *paths = &policy->path_policy;
    struct git_repository repository;
    struct buffer content = {};
    if (!git_repository_find(paths->workspace, &repository) || !repository.work_tree ||
        !path_within(repository.work_tree, paths->workspace) ||
        !read_user_excludes(paths, &repository, &content))
        return;
    LIST_EACH (placeholder, placeholders)
        add_ignore_pattern(&content, path_below(repository.work_tree, *placeholder));
    const char *path = write_excludes(&content);
    if (path && !strpbrk(path, "'!"))
        add_git_parameter(&policy->environment, text_format("'core.excludesfile=%s'", path));
}

/* A search skips secret files. In any other command, that class would change the verdict. */
static void exclude_from_search(struct policy *policy, const struct request *request,
                                const struct strings *placeholders)
{
    struct policy skipping = *policy;
    struct strings *globs = &skipping.path_policy.secret;
    *globs = (struct strings){};
    LIST_EACH (glob, &policy->path_policy.secret)
        LIST_ADD(globs, *glob);
    LIST_EACH (placeholder, placeholders)
        LIST_ADD(globs, *placeholder);
    const struct verdict *verdict = evaluate_command(&skipping, request);
    if (verdict->finding.decision == DECISION_ALLOW && verdict->effects->skipped_files.count &&
        verdict->sandbox_spec.profile == SANDBOX_READ_ONLY)
        *policy = skipping;
}

void exclude_host_placeholders(struct policy *policy, const struct request *request)
{
    bool may_run_git = strstr(request->text, "git"), may_search = strstr(request->text, "grep");
    if (!(may_run_git || may_search) || !getenv("SANDBOX_RUNTIME") ||
        !policy->path_policy.workspace)
        return;
    struct strings placeholders = list_placeholders(policy->path_policy.workspace);
    if (placeholders.count && may_run_git)
        exclude_from_git(policy, &placeholders);
    if (placeholders.count && may_search)
        exclude_from_search(policy, request, &placeholders);
}
