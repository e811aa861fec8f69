#include "paths/secret_files.h"

#include "base/file.h"
#include "base/path.h"
#include "git/repository.h"
#include "paths/user_settings.h"
#include "secrets/file_names.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

constexpr size_t CONTENT_SIZE_MAX = 1 << 20;

static const char PACKAGE_DIRECTORIES[] =
    "node_modules bower_components site-packages dist-packages";
static const char MANIFESTS[] =
    "package.json composer.json pyproject.toml requirements.txt go.mod Cargo.toml Gemfile pom.xml";
static const char TEST_DIRECTORIES[] = "test* *test *tests __tests__ *testdata *fixture* spec "
                                       "specs e2e example* sample* demo* regress";

bool matches_secret_glob(const char *glob, const char *path)
{
    if (glob[0] == '/')
        return fnmatch(glob, path, FNM_LEADING_DIR) == 0;
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
        if (fnmatch(glob, slash + 1, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

bool matches_secret_globs(const struct path_policy *policy, const char *path)
{
    LIST_EACH (glob, &policy->secret)
        if (matches_secret_glob(*glob, path))
            return true;
    return false;
}

bool is_package_directory(const char *path)
{
    if (text_among(path_base(path), PACKAGE_DIRECTORIES))
        return true;
    if (!strstr(path, "/vendor/") || !text_equal(path_base(path_parent(path)), "vendor"))
        return false;
    /* A directory with a manifest of its own, such as apps/vendor, is a part of the project. */
    struct strings manifests = text_split(MANIFESTS, " ");
    LIST_EACH (manifest, &manifests)
        if (file_exists(path_join(path_parent(path), *manifest)))
            return false;
    return true;
}

bool is_in_package(const struct path_policy *policy, const char *path)
{
    for (path = path_parent(path); path[0] == '/' && path[1] && !text_same(path, policy->workspace);
         path = path_parent(path))
        if (is_package_directory(path))
            return true;
    return false;
}

static bool has_test_directory(const struct path_policy *policy, const char *path)
{
    const char *relative = policy->workspace ? path_below(policy->workspace, path) : NULL;
    struct strings names = text_split(text_lower(relative ?: path), "/");
    for (size_t i = 0; i + 1 < names.count; i++)
        if (text_among(names.items[i], TEST_DIRECTORIES) && !text_ends(names.items[i], "latest"))
            return true;
    return false;
}

static bool is_tracked(const char *path, struct tracked_files *tracked)
{
    struct git_repository repository;
    if (!git_repository_find(path_parent(path), &repository) || !repository.work_tree)
        return false;
    if (!text_same(tracked->work_tree, repository.work_tree)) {
        *tracked = (struct tracked_files){.work_tree = repository.work_tree};
        if (!git_index_paths(&repository, &tracked->paths))
            tracked->paths.count = 0;
    }
    return strings_have(&tracked->paths, path_below(repository.work_tree, path));
}

static bool file_has_secret(const char *path, enum secret_file_kind kind)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return false;
    if (kind == SECRET_FILE_OPAQUE)
        return true;
    struct arena_mark mark = arena_mark();
    struct buffer content = {};
    bool is_complete = file_read(path, CONTENT_SIZE_MAX, &content);
    /* What cannot be read counts as secret, except that a key would show in the first part. */
    bool is_secret = is_complete || (errno == EFBIG && kind >= SECRET_FILE_PEM)
                         ? has_secret_content(kind, content.data, content.length)
                         : true;
    arena_release(mark);
    return is_secret;
}

/* Toolchains ship test keys, and git names files after branches. */
static bool is_outside_projects(const struct path_policy *policy, const char *path)
{
    enum region region = get_path_region(policy, path);
    return region == REGION_CACHE || region == REGION_BUILD_CACHE || strstr(path, "/.git/") ||
           (region == REGION_SYSTEM && text_among(path, "/usr/lib* /usr/share/* /proc/* /sys/*"));
}

enum secrecy get_builtin_secrecy(const struct path_policy *policy, const char *path,
                                 struct tracked_files *tracked)
{
    enum secret_file_kind kind = classify_file_name(path_base(path));
    if (!kind || is_in_package(policy, path))
        return SECRECY_NONE;
    /* `.env` is also a usual name for a Python virtual environment. */
    if (kind == SECRET_FILE_ALWAYS)
        return file_is_directory(path) ? SECRECY_NONE : SECRECY_SECRET;
    if (is_outside_projects(policy, path) || !file_has_secret(path, kind))
        return SECRECY_NONE;
    if (!has_test_directory(policy, path))
        return SECRECY_SECRET;
    return is_tracked(path, tracked) ? SECRECY_NONE : SECRECY_UNTIL_TRACKED;
}

bool is_secret_path(const struct path_policy *policy, const char *path)
{
    if (matches_secret_globs(policy, path))
        return true;
    struct arena_mark mark = arena_mark();
    bool is_secret = get_builtin_secrecy(policy, path, &(struct tracked_files){}) ||
                     is_toolchain_file_with_credentials(policy, path);
    arena_release(mark);
    return is_secret;
}

bool may_be_secret_blob(const struct path_policy *policy, const char *path)
{
    enum secret_file_kind kind = classify_file_name(path_base(path));
    return matches_secret_globs(policy, path) ||
           (kind && !is_in_package(policy, path) &&
            (kind == SECRET_FILE_ALWAYS || !has_test_directory(policy, path)));
}

bool is_secret_blob(const struct path_policy *policy, const char *path, const char *content,
                    size_t length)
{
    enum secret_file_kind kind = classify_file_name(path_base(path));
    return kind <= SECRET_FILE_OPAQUE || matches_secret_globs(policy, path) ||
           has_secret_content(kind, content, length);
}

bool has_secret_name(const char *path)
{
    return classify_file_name(path_base(path)) != SECRET_FILE_NONE;
}
