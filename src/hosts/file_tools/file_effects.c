#include "hosts/file_tools/file_effects.h"

#include "base/file.h"
#include "base/path.h"
#include "effects/languages/patch.h"
#include "hosts/adapters/host_rules.h"
#include "hosts/file_tools/path_spellings.h"
#include "hosts/file_tools/search_filter.h"
#include "hosts/install/settings.h"
#include "paths/tree_cache.h"

struct analysis {
    const struct hook_call *call;
    const struct path_policy *path_policy;
    struct file_effects result;
    struct strings hook_files;  /* resolved; filled in at the first change */
    struct strings directories; /* resolved; those that the call reads recursively */
};

static struct effect *record_effect(struct analysis *analysis, enum effect_kind kind,
                                    const char *path)
{
    struct effect *effect = NEW(struct effect);
    *effect = (struct effect){.kind = kind, .path = path};
    if (path)
        effect->class = classify_path(analysis->path_policy, path);
    LIST_ADD(&analysis->result.subcommand.effects, effect);
    return effect;
}

/* Settings are protected by their name, which the target of a linked settings file lacks. */
static bool is_hook_file(struct analysis *analysis, const char *path)
{
    if (!analysis->hook_files.count) {
        struct strings files = list_settings_paths(analysis->call->host, analysis->path_policy);
        LIST_EACH (file, &files)
            LIST_ADD(&analysis->hook_files,
                     path_resolve("/", *file, PATH_FOLLOW, nullptr) ?: *file);
    }
    return strings_have(&analysis->hook_files, path);
}

/* Returns the file that `path` leads to, or NULL. */
static const char *record_spelling(struct analysis *analysis, enum effect_kind kind,
                                   const char *path)
{
    const char *link = path_resolve("/", path, PATH_KEEP_LAST_LINK, nullptr);
    const char *target =
        link ? path_resolve(path_parent(link), path_base(link), PATH_FOLLOW, nullptr) : nullptr;
    if (!target)
        return nullptr;
    struct effect *effect = record_effect(analysis, kind, target);
    if (kind != EFFECT_READ && !effect->class.sensitivity && is_hook_file(analysis, target))
        effect->class.sensitivity = SENSITIVITY_PROTECTED;
    /* A name is secret or protected wherever it leads, and a tool may replace the link itself. */
    if (!text_equal(link, target))
        record_effect(analysis, kind, link);
    if (!text_equal(path, link) && !strstr(path, "/../"))
        record_effect(analysis, kind, path_clean(path));
    return target;
}

/* Returns the files that `argument` may lead to. */
static struct strings record_argument(struct analysis *analysis, enum effect_kind kind,
                                      const char *argument)
{
    struct strings targets = {};
    struct strings paths =
        list_path_spellings(argument, analysis->call->cwd, analysis->path_policy->home);
    bool is_resolved = paths.count;
    LIST_EACH (path, &paths) {
        const char *target = record_spelling(analysis, kind, *path);
        if (target)
            strings_add_once(&targets, target);
        else
            is_resolved = false;
    }
    if (!is_resolved)
        analysis->result.unresolved_path = argument;
    return targets;
}

static void record_deletion(struct analysis *analysis, const char *argument)
{
    struct strings targets = record_argument(analysis, EFFECT_DELETE, argument);
    LIST_EACH (target, &targets) {
        if (!file_is_directory(*target))
            continue;
        record_effect(analysis, EFFECT_DELETE, *target)->recursive = true;
        const char *sensitive_path =
            find_sensitive_path_below(analysis->path_policy, *target, SENSITIVITY_PROTECTED);
        if (sensitive_path)
            record_effect(analysis, EFFECT_DELETE, sensitive_path);
    }
}

static void record_patch(struct analysis *analysis, const char *patch)
{
    struct patch_files files = parse_patch_files(patch);
    LIST_EACH (file, &files) {
        if (file->operation == PATCH_UPDATE)
            record_argument(analysis, EFFECT_READ, file->path);
        record_argument(analysis, file->operation == PATCH_DELETE ? EFFECT_DELETE : EFFECT_WRITE,
                        file->path);
    }
}

static void record_search_root(struct analysis *analysis, const char *argument)
{
    struct strings targets = record_argument(analysis, EFFECT_READ, argument);
    LIST_EACH (target, &targets)
        if (file_is_directory(*target))
            strings_add_once(&analysis->directories, *target);
}

/* The part before the first wildcard is the root of a search. */
static void record_glob(struct analysis *analysis, const char *glob)
{
    size_t length = strcspn(glob, "*?[{(");
    if (strstr(glob + length, ".."))
        analysis->result.unresolved_path = glob;
    while (glob[length] && length && glob[length] != '/')
        length--;
    record_search_root(analysis, text_copy(glob, length + (glob[length] == '/')));
}

static void record_operation(struct analysis *analysis, const char *argument)
{
    switch (analysis->call->file_tool->operation) {
    case FILE_READ:
        record_argument(analysis, EFFECT_READ, argument);
        break;
    case FILE_WRITE_GUESSED:
        if (*argument != '/' && !is_member_equal(analysis->call->input, "old_string", "") &&
            !file_exists(path_clean_from(analysis->call->cwd, argument)))
            analysis->result.unresolved_path = argument;
        [[fallthrough]];
    case FILE_WRITE:
        record_argument(analysis, EFFECT_WRITE, argument);
        break;
    case FILE_DELETE:
        record_deletion(analysis, argument);
        break;
    case FILE_SEARCH:
        record_search_root(analysis, argument);
        break;
    case FILE_READ_GLOBS:
        record_glob(analysis, argument);
        break;
    case FILE_PATCH:
        record_patch(analysis, argument);
        break;
    }
}

static struct effect *record_incidental_read(struct analysis *analysis, const char *path)
{
    struct effect *effect = record_effect(analysis, EFFECT_READ, path);
    effect->is_incidental = true;
    effect->advice = "search a narrower directory, or give a glob that matches only other files";
    return effect;
}

/* Adds the secret files that a search of `root` reads to `paths`. */
static void find_searched_secrets(struct analysis *analysis, const struct search_filter *filter,
                                  const char *root, struct strings *paths)
{
    const struct path_policy *path_policy = analysis->path_policy;
    const char *credential = find_sensitive_path_below(path_policy, root, SENSITIVITY_CREDENTIAL);
    if (credential) {
        record_incidental_read(analysis, credential);
        return;
    }
    struct secret_files secrets =
        find_secret_files(path_policy, open_tree_cache(path_policy), root, SEARCH_ALL_DIRECTORIES);
    if (!secrets.is_complete) {
        struct effect *effect = record_incidental_read(analysis, nullptr);
        effect->class.sensitivity = SENSITIVITY_SECRET;
        effect->detail = text_format("files below %s that cannot be listed", root);
    }
    LIST_EACH (path, &secrets.paths)
        if (is_searched(filter, root, *path))
            LIST_ADD(paths, *path);
}

static void record_searched_secrets(struct analysis *analysis, const struct strings *arguments)
{
    const struct hook_call *call = analysis->call;
    struct search_filter filter = {};
    if (call->file_tool->operation == FILE_SEARCH)
        filter = create_search_filter(call, analysis->path_policy);
    else
        LIST_EACH (glob, arguments)
            LIST_ADD(&filter.globs,
                     strchr(path_base(*glob), '*') && !strpbrk(*glob, "(!#") ? *glob : "*");
    struct strings paths = {}, names = {};
    LIST_EACH (directory, &analysis->directories)
        find_searched_secrets(analysis, &filter, *directory, &paths);
    LIST_EACH (path, &paths)
        strings_add_once(&names, path_base(*path));
    analysis->result.narrowed_input =
        names.count ? create_narrowed_input(call, &filter, &names) : nullptr;
    if (analysis->result.narrowed_input)
        analysis->result.skipped_names = names;
    else
        LIST_EACH (path, &paths)
            record_incidental_read(analysis, *path);
}

static struct strings list_default_search_roots(const struct hook_call *call,
                                                const struct path_policy *path_policy)
{
    struct strings roots = {};
    LIST_ADD(&roots, ".");
    if (!call->host->search.covers_added_directories)
        return roots;
    struct strings arguments = call->host->list_added_directories();
    LIST_EACH (argument, &arguments)
        LIST_ADD(&roots, *argument);
    struct host_rules rules = host_rules_in_force(call->host, path_policy, call->project);
    LIST_EACH (rule, &rules)
        if (rule->directory)
            LIST_ADD(&roots, rule->directory);
    return roots;
}

struct file_effects analyze_file_tool(const struct hook_call *call,
                                      const struct path_policy *path_policy)
{
    struct analysis analysis = {call, path_policy, .result.subcommand.text = call->tool_name};
    struct strings arguments = {};
    LIST_EACH (argument, &call->path_arguments)
        LIST_ADD(&arguments, *argument);
    if (!arguments.count || (call->file_tool->operation == FILE_SEARCH && !*arguments.items[0])) {
        struct strings roots = list_default_search_roots(call, path_policy);
        LIST_EACH (root, &roots)
            LIST_ADD(&arguments, *root);
    }
    LIST_EACH (argument, &arguments)
        record_operation(&analysis, *argument);
    if (analysis.directories.count)
        record_searched_secrets(&analysis, &arguments);
    return analysis.result;
}
