#include "git/effective_config.h"

#include "base/buffer.h"
#include "base/path.h"
#include "git/control_files.h"
#include "git/ignore.h"

#include <stdlib.h>

constexpr int SCOPE_FILES_MAX = 64;
constexpr size_t ENVIRONMENT_PAIRS_MAX = 1000;

const char *interpolate_git_path(const char *directory, const char *value)
{
    value += text_starts(value, ":(optional)") ? strlen(":(optional)") : 0;
    if (*value == '~') {
        const char *home = getenv("HOME"), *rest = strchrnul(value, '/');
        const char *user = text_copy(value + 1, (size_t)(rest - value - 1));
        bool is_own_home = home && *home == '/' && (!*user || text_same(user, getenv("USER")));
        return is_own_home ? text_concat(home, rest) : NULL;
    }
    if (!*value || text_starts(value, "%(prefix)/") || (*value != '/' && !directory))
        return NULL;
    return path_join(directory, value);
}

const char *expand_git_path(const char *directory, const char *value)
{
    /* Releases differ on these prefixes, and on whether a tab in a value becomes a space. */
    if (text_among(value, "%(* :(*") || (*value == '~' && value[1] != '/') ||
        strpbrk(value, "\t\r"))
        return NULL;
    const char *path = interpolate_git_path(directory, *value ? value : ".");
    const char *resolved = path ? path_resolve("/", path, PATH_FOLLOW, NULL) : NULL;
    return resolved && !text_among(resolved, "/proc/* /dev/fd*") ? path : NULL;
}

bool parse_git_boolean(const char *value)
{
    return *value && !text_among(text_lower(value), "false no off 0");
}

static const char *get_include_condition(const char *key)
{
    const char *start = strchr(key, '.') + 1, *end = strrchr(key, '.');
    return end < start ? NULL : text_copy(start, (size_t)(end - start));
}

static void read_source(struct git_config *config, struct git_config_source source,
                        int *remaining_files);

static void add_entries(struct git_config *config, struct git_config_source *source,
                        const struct git_entries *entries, int *remaining_files)
{
    LIST_EACH (entry, entries) {
        LIST_ADD(&config->entries, {entry->key, entry->value, source});
        if (*entry->key != 'i' || !text_among(entry->key, "include.path includeif.*.path"))
            continue;
        const char *path =
            interpolate_git_path(source->path ? path_parent(source->path) : NULL, entry->value);
        if (path)
            read_source(config,
                        (struct git_config_source){path, source, get_include_condition(entry->key),
                                                   .scope = source->scope},
                        remaining_files);
    }
}

static void read_source(struct git_config *config, struct git_config_source source,
                        int *remaining_files)
{
    const char *text;
    if (*remaining_files <= 0 || git_file_read(source.path, &text) != GIT_FILE_FOUND)
        return;
    --*remaining_files;
    struct git_config_source *stored = NEW(struct git_config_source);
    *stored = source;
    stored->text = text;
    LIST_ADD(&config->files, stored);
    struct git_entries entries = {};
    git_config_parse(text, &entries);
    add_entries(config, stored, &entries, remaining_files);
}

static void read_scope_file(struct git_config *config, const char *path, enum git_scope scope)
{
    read_source(config, (struct git_config_source){path, .scope = scope}, &(int){SCOPE_FILES_MAX});
}

static void add_variable_entry(struct git_entries *entries, const char *key, const char *value)
{
    char *normalized = text_lower(key);
    const char *first = strchr(key, '.'), *last = strrchr(key, '.');
    if (!first)
        return;
    memcpy(normalized + (first - key), first, (size_t)(last - first));
    LIST_ADD(entries, {normalized, value, NULL});
}

/* One word as git quotes it: 'it'\''s'. NULL if `*cursor` is not at one. */
static const char *read_quoted_word(const char **cursor)
{
    struct buffer word = {};
    for (const char *end; **cursor == '\'' && (end = strchr(*cursor + 1, '\''));) {
        buffer_add_bytes(&word, *cursor + 1, (size_t)(end - *cursor - 1));
        *cursor = end + 1;
        if (**cursor != '\\' || !(*cursor)[1])
            return buffer_text(&word);
        buffer_add_char(&word, (*cursor)[1]);
        *cursor += 2;
    }
    return NULL;
}

/* git passes its -c options to hooks and aliases as 'key'='value', and formerly as 'key=value'. */
static void parse_parameters(const char *cursor, struct git_entries *entries)
{
    for (const char *key; (key = read_quoted_word(&cursor)); cursor += strspn(cursor, " ")) {
        const char *value = NULL, *equals = strchr(key, '=');
        if (*cursor == '=') {
            cursor++;
            value = read_quoted_word(&cursor);
        } else if (equals) {
            value = equals + 1;
            key = text_copy(key, (size_t)(equals - key));
        }
        add_variable_entry(entries, key, value ?: "true");
    }
}

static void read_environment(struct git_config *config)
{
    struct git_entries entries = {};
    size_t pair_count = strtoul(getenv("GIT_CONFIG_COUNT") ?: "0", NULL, 10);
    for (size_t i = 0; i < pair_count && i < ENVIRONMENT_PAIRS_MAX; i++) {
        const char *key = getenv(text_format("GIT_CONFIG_KEY_%zu", i));
        const char *value = getenv(text_format("GIT_CONFIG_VALUE_%zu", i));
        if (key && value)
            add_variable_entry(&entries, key, value);
    }
    parse_parameters(getenv("GIT_CONFIG_PARAMETERS") ?: "", &entries);
    struct git_config_source *source = NEW(struct git_config_source);
    source->scope = GIT_SCOPE_ENVIRONMENT;
    add_entries(config, source, &entries, &(int){SCOPE_FILES_MAX});
}

static bool has_worktree_config(const struct git_config *config)
{
    LIST_EACH (entry, &config->entries)
        if (text_equal(entry->key, "extensions.worktreeconfig"))
            return true;
    return false;
}

const struct git_config *read_effective_git_config(const struct git_repository *repository)
{
    if (repository && repository->config)
        return repository->config;
    struct git_config *config = NEW(struct git_config);
    config->repository = repository;
    struct strings user_files = list_user_git_configs();
    bool skips_system = parse_git_boolean(getenv("GIT_CONFIG_NOSYSTEM") ?: "");
    for (size_t i = skips_system; i < user_files.count; i++)
        read_scope_file(config, user_files.items[i], GIT_SCOPE_USER);
    if (repository) {
        ((struct git_repository *)repository)->config = config;
        read_scope_file(config, path_join(repository->common_dir, "config"), GIT_SCOPE_REPOSITORY);
        if (has_worktree_config(config))
            read_scope_file(config, path_join(repository->git_dir, "config.worktree"),
                            GIT_SCOPE_REPOSITORY);
    }
    read_environment(config);
    return config;
}

/* A pattern that ends in a slash matches everything below it. */
static bool matches_condition_pattern(const char *pattern, const char *text)
{
    return matches_path_glob(text_ends(pattern, "/") ? text_concat(pattern, "**") : pattern, text);
}

static bool matches_git_directory(const struct git_config_source *includer, const char *pattern,
                                  const char *git_dir, bool ignores_case)
{
    const char *base = NULL;
    if (text_starts(pattern, "~/"))
        base = getenv("HOME");
    else if (text_starts(pattern, "./") && includer->path)
        base = path_parent(path_resolve("/", includer->path, PATH_FOLLOW, NULL) ?: includer->path);
    if (base)
        pattern = path_join(path_resolve("/", base, PATH_FOLLOW, NULL) ?: base, pattern + 2);
    else if (*pattern != '/')
        pattern = text_concat("**/", pattern);
    return ignores_case ? matches_condition_pattern(text_lower(pattern), text_lower(git_dir))
                        : matches_condition_pattern(pattern, git_dir);
}

static bool has_remote_url(const struct git_config *config, const char *pattern)
{
    LIST_EACH (entry, &config->entries)
        if (text_glob("remote.*.url", entry->key) && matches_path_glob(pattern, entry->value))
            return true;
    return false;
}

static bool is_condition_true(const struct git_config *config,
                              const struct git_config_source *source)
{
    static const char url_prefix[] = "hasconfig:remote.*.url:";
    const char *condition = source->condition, *colon = strchr(condition, ':');
    if (text_starts(condition, url_prefix))
        return has_remote_url(config, condition + strlen(url_prefix));
    if (!config->repository || !colon)
        return false;
    if (text_among(condition, "gitdir:* gitdir/i:*"))
        return matches_git_directory(source->includer, colon + 1, config->repository->git_dir,
                                     text_starts(condition, "gitdir/i:"));
    const char *head =
        text_starts(condition, "onbranch:") ? read_symbolic_ref(config->repository, "HEAD") : NULL;
    return head && matches_condition_pattern(colon + 1, shorten_git_ref(head));
}

bool is_git_source_active(const struct git_config *config, const struct git_config_source *source)
{
    for (; source; source = source->includer)
        if (source->condition && !is_condition_true(config, source))
            return false;
    return true;
}
