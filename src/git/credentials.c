#include "git/credentials.h"

#include "base/directory.h"
#include "base/path.h"
#include "git/effective_config.h"
#include "secrets/formats.h"

#include <stdlib.h>

constexpr int INCLUDE_DEPTH_MAX = 10; /* git's own limit */

static void add_entry_credentials(struct secret_values *values, const struct git_entry *entry)
{
    const char *name = strrchr(entry->key, '.');
    name = name ? name + 1 : entry->key;
    const char *value = entry->value, *end = strchr(value, '\0');
    /* The subsection of url.*.insteadOf and http.*.* is a URL. */
    if (strchr(entry->key, ':'))
        add_embedded_credentials(values, entry->key);
    /* A proxy may be given as USER:PASSWORD@HOST, without a scheme. */
    if (text_ends(name, "proxy") && !strstr(value, "://"))
        add_embedded_credentials(values, text_concat("http://", value));
    if (strpbrk(value, ":= ") || strlen(value) >= TOKEN_LENGTH_MIN)
        add_embedded_credentials(values, value);
    if (text_equal(name, "extraheader") && strchr(value, ':')) {
        const char *last_word = strrchr(value, ' ') ?: strchr(value, ':') + 1;
        add_secret_value(values, value, last_word, end, NAME_ORDINARY);
    } else if (classify_name(name, strlen(name)) == NAME_SECRET && !char_in(*value, "/~!") &&
               !text_among(name, "*file *path *store *helper *command *cmd")) {
        /* As `git config --list` prints it, and as git writes it. */
        static const char separators[][4] = {"=", " = "};
        for (size_t i = 0; i < COUNT_OF(separators); i++) {
            const char *line = text_format("%s%s%s", name, separators[i], value);
            const char *line_end = strchr(line, '\0');
            add_secret_value(values, line, line_end - (end - value), line_end, NAME_SECRET);
        }
    }
}

static bool visit_once(struct git_credential_search *search, const char *path)
{
    size_t count = search->visited.count;
    strings_add_once(&search->visited, path);
    return search->visited.count > count;
}

static bool read_config_text(const struct git_credential_search *search, const char *path,
                             const char **text)
{
    for (size_t i = 0; search->loaded_config && i < search->loaded_config->files.count; i++) {
        const struct git_config_source *source = search->loaded_config->files.items[i];
        *text = source->text;
        if (text_equal(source->path, path))
            return true;
    }
    return git_file_read(path, text) == GIT_FILE_FOUND;
}

static void search_file(struct git_credential_search *search, const char *path, int depth)
{
    const char *text, *home = getenv("HOME");
    if (depth > INCLUDE_DEPTH_MAX || !visit_once(search, path) ||
        !read_config_text(search, path, &text))
        return;
    struct git_entries entries = {};
    /* `cat` prints escapes, comments and malformed lines as they are. */
    if (!git_config_parse(text, &entries) || strpbrk(text, "\\#;")) {
        struct strings lines = text_split(text, "\r\n");
        LIST_EACH (line, &lines)
            if (strpbrk(*line, "@\\") || strcasestr(*line, "authorization:"))
                add_embedded_credentials(search->values, *line);
    }
    LIST_EACH (entry, &entries) {
        if (!text_among(entry->key, "include.path includeif.*.path"))
            add_entry_credentials(search->values, entry);
        else if (text_starts(entry->value, "~/") && home)
            search_file(search, text_concat(home, entry->value + 1), depth + 1);
        else
            search_file(search, path_join(path_parent(path), entry->value), depth + 1);
    }
}

void search_git_config(struct git_credential_search *search, const char *path)
{
    search_file(search, path, 0);
}

/* A submodule's name can hold slashes, so a directory without HEAD is searched further. */
static void search_nested_directories(struct git_credential_search *search, const char *directory)
{
    struct directory_entries entries = {};
    if (!list_directory(directory, &entries))
        return;
    bool is_git_directory = false;
    LIST_EACH (entry, &entries)
        is_git_directory |= text_equal(entry->name, "HEAD");
    LIST_EACH (entry, &entries) {
        if (is_git_directory && text_among(entry->name, "config config.worktree"))
            search_git_config(search, path_join(directory, entry->name));
        else if ((entry->type == DT_DIR || entry->type == DT_UNKNOWN) &&
                 (!is_git_directory || text_equal(entry->name, "modules")))
            search_nested_directories(search, path_join(directory, entry->name));
    }
}

void search_repository_configs(struct git_credential_search *search,
                               const struct git_repository *repository)
{
    if (!repository->git_dir || !visit_once(search, repository->git_dir))
        return;
    search_git_config(search, path_join(repository->common_dir, "config"));
    search_git_config(search, path_join(repository->git_dir, "config.worktree"));
    if (repository->work_tree)
        search_git_config(search, path_join(repository->work_tree, ".gitmodules"));
    search_nested_directories(search, path_join(repository->git_dir, "modules"));
}
