#include "hosts/adapters/host_rules.h"

#include "base/directory.h"
#include "base/file.h"
#include "base/path.h"
#include "base/saved_text.h"
#include "hosts/adapters/settings_file.h"

void add_rule_file(struct strings *files, const char *directory, const char *name)
{
    const char *path = path_join(directory, name);
    if (file_exists(path))
        strings_add_once(files, path);
}

void add_rule_directory(struct strings *files, const char *directory, const char *suffix)
{
    struct directory_entries entries = {0};
    if (!list_directory(directory, &entries))
        return;
    struct strings paths = {0};
    LIST_EACH (entry, &entries)
        if (text_ends(entry->name, suffix))
            LIST_ADD(&paths, path_join(directory, entry->name));
    strings_sort(&paths);
    LIST_EACH (path, &paths)
        strings_add_once(files, *path);
}

struct strings host_rules_files(const struct host_adapter *host,
                                const struct path_policy *path_policy, const char *project)
{
    struct strings files = {0};
    const char *user_directory = host_user_directory(host, path_policy);
    if (host->list_rule_files)
        host->list_rule_files(&files, user_directory,
                              project ? host_project_directory(host, project) : user_directory);
    return files;
}

/* The project whose settings directory holds `file`, or NULL for a file of the user's. */
static const char *project_of(const struct host_adapter *host, const char *file,
                              const struct path_policy *path_policy)
{
    const char *directory = path_parent(file);
    if (path_policy->workspace && text_equal(directory, path_policy->workspace) &&
        text_starts(path_base(file), host->name))
        return directory;
    if (!text_equal(path_base(directory), host->project_directory))
        directory = path_parent(directory);
    const char *owner = path_parent(directory);
    if (!text_equal(directory, host_project_directory(host, owner)) ||
        text_equal(directory, host_user_directory(host, path_policy)))
        return NULL;
    const char *resolved = path_resolve("/", owner, PATH_FOLLOW, NULL);
    return resolved && text_equal(resolved, path_policy->home) ? NULL : owner;
}

static bool may_hold_restriction(const struct host_adapter *host, const char *text)
{
    struct strings markers = text_split(host->restriction_markers, " ");
    LIST_EACH (marker, &markers)
        if (strstr(text, *marker))
            return true;
    return !markers.count || strstr(text, "\\u00"); /* a JSON escape can spell a marker */
}

static const char *read_file(struct host_rules *rules, const struct host_adapter *host,
                             const char *file)
{
    struct buffer content = {0};
    const char *problem = read_settings_file(file, &content);
    if (problem)
        return problem;
    if (rules->only_restrictions && !may_hold_restriction(host, content.data))
        return NULL;
    /* With line ends of CR alone, the first comment would swallow the whole file. */
    for (char *at = content.data; (at = strchr(at, '\r')); at++)
        if (at[1] != '\n')
            *at = '\n';
    const char *text = content.data + saved_text_mark_length(content.data, content.length);
    if (!text[strspn(text, " \t\r\n")])
        return NULL;
    return host->parse_rules(rules, text, file);
}

void host_rules_read(struct host_rules *rules, const struct host_adapter *host, const char *file,
                     const struct path_policy *path_policy)
{
    size_t first = rules->count;
    const char *problem = read_file(rules, host, file);
    if (problem)
        LIST_ADD(&rules->unreadable, text_format("%s: %s", file, problem));
    const char *project = first == rules->count ? NULL : project_of(host, file, path_policy);
    for (size_t i = first; i < rules->count; i++) {
        rules->items[i].file = file;
        rules->items[i].project = project;
    }
}

struct host_rules host_rules_in_force(const struct host_adapter *host,
                                      const struct path_policy *path_policy, const char *project)
{
    struct host_rules rules = {0};
    struct strings files = host_rules_files(host, path_policy, project);
    LIST_EACH (file, &files)
        host_rules_read(&rules, host, *file, path_policy);
    return rules;
}

bool host_may_sandbox_commands(const struct host_adapter *host,
                               const struct path_policy *path_policy, const char *project)
{
    struct strings files = host_rules_files(host, path_policy, project);
    return host->may_sandbox_commands && host->may_sandbox_commands(&files);
}

const char *get_rule_base(const struct host_rule *rule, const char *home)
{
    if (rule->path.anchor == ANCHOR_ROOT)
        return "/";
    if (rule->path.anchor == ANCHOR_HOME)
        return home;
    if (rule->project || rule->path.anchor == ANCHOR_CWD)
        return rule->project;
    return *rule->file == '/' ? path_parent(rule->file) : NULL;
}

void set_argument_origin(struct host_rules *rules, size_t first_index, const char *file)
{
    for (size_t i = first_index; i < rules->count; i++)
        rules->items[i].file = file ?: "the agent's command line";
}

struct rules host_rules_restrictions(const struct host_rules *rules)
{
    struct rules restrictions = {0};
    struct strings everything = text_split("*", " ");
    if (rules->unreadable.count)
        LIST_ADD(&restrictions, {RULE_ASK, everything, "*", rules->unreadable.items[0], 0});
    LIST_EACH (rule, rules)
        if (!host_rule_allows(rule) && !rule->is_irrelevant)
            LIST_ADD(&restrictions, {RULE_ASK, rule->words.count ? rule->words : everything,
                                     rule->source, rule->file, 0});
    return restrictions;
}

struct strings host_rules_plain_words(const char *text, const char **rest)
{
    struct strings words = {0};
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        size_t length = strcspn(text, " ");
        bool is_assignment = !words.count && memchr(text, '=', length);
        if (strcspn(text, "\t\r\n\"'\\`$;&|<>()[]{}*?~#") < length || is_assignment)
            break;
        LIST_ADD(&words, text_copy(text, length));
        text += length;
    }
    *rest = text;
    return words;
}
