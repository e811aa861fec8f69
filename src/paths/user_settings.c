#include "paths/user_settings.h"

#include "base/environment.h"
#include "base/file.h"
#include "base/path.h"
#include "secrets/settings_filter.h"

#include <sys/stat.h>

constexpr size_t SETTINGS_SIZE_MAX = 256 << 10;

/* UV_CONFIG_FILE is not used: uv would then ignore the project's own settings. */
static const struct settings_row {
    char path[32]; /* relative to home; the table's variables and links move it */
    char variable[22];
} SETTINGS_ROWS[] = {
    {".npmrc", "NPM_CONFIG_USERCONFIG"},
    {".yarnrc", ""},
    {".yarnrc.yml", ""},
    {".bunfig.toml", ""},
    {".config/.bunfig.toml", ""},
    {".config/pnpm/rc", ""},
    {".config/pnpm/config.yaml", ""},
    {".config/pip/pip.conf", "PIP_CONFIG_FILE"},
    {".pip/pip.conf", "PIP_CONFIG_FILE"},
    {".config/uv/uv.toml", ""},
    {".config/pypoetry/config.toml", ""},
    {".condarc", ""},
    {".cargo/config", ""},
    {".cargo/config.toml", ""},
    {".config/go/env", "GOENV"},
    {".m2/settings.xml", ""},
    {".gradle/gradle.properties", ""},
    {".config/ccache/ccache.conf", ""},
    {".gemrc", ""},
    {".bundle/config", ""},
};

static const char *read_settings_text(const char *path)
{
    struct buffer content = {};
    bool is_complete = file_read(path, SETTINGS_SIZE_MAX, &content);
    return is_complete && strlen(buffer_text(&content)) == content.length ? content.data : NULL;
}

static void add_settings_file(const struct path_policy *policy, const char *path,
                              const char *variable, struct settings_files *files)
{
    struct stat status;
    if (is_absent_from_listing(&policy->home_listing, path) || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return;
    path = resolve_trusted_path(policy, path);
    if (!path)
        return;
    LIST_EACH (file, files)
        if (text_equal(file->path, path))
            return;
    LIST_ADD(files, {path, variable, read_settings_text(path)});
}

struct settings_files read_user_settings(const struct path_policy *policy,
                                         const struct strings *variables)
{
    struct settings_files files = {};
    for (size_t i = 0; i < COUNT_OF(SETTINGS_ROWS); i++) {
        const struct settings_row *row = &SETTINGS_ROWS[i];
        const char *moved = NULL;
        if (*row->variable)
            moved = environment_find(variables, row->variable)
                        ?: environment_find(variables, text_lower(row->variable));
        add_settings_file(policy, moved ?: locate_home_row(policy, row->path), row->variable,
                          &files);
    }
    return files;
}

bool is_toolchain_file_with_credentials(const struct path_policy *policy, const char *path)
{
    const char *name = path_base(path);
    if (!text_among(name, "config config.toml env") ||
        get_path_region(policy, path) != REGION_CACHE)
        return false;
    for (size_t i = 0; i < COUNT_OF(SETTINGS_ROWS); i++)
        if (text_equal(path_base(SETTINGS_ROWS[i].path), name) &&
            file_same(path, locate_home_row(policy, SETTINGS_ROWS[i].path)))
            return has_credential_in_settings(read_settings_text(path) ?: "");
    return false;
}
