#include "hosts/file_tools/search_filter.h"

#include "base/file.h"
#include "base/path.h"
#include "git/ignore.h"
#include "git/repository.h"
#include "hosts/adapters/host_rules.h"
#include "hosts/adapters/settings_file.h"

#include <fnmatch.h>
#include <stdlib.h>

constexpr size_t ALTERNATIVES_MAX = 256;
constexpr size_t SKIPPED_NAMES_MAX = 64;

/* Claude Code splits at white space, and then at the commas of a word that has no braces. */
static struct strings split_globs(const char *text)
{
    struct strings words = text_split(text, " \t\n\v\f\r"), globs = {};
    LIST_EACH (word, &words) {
        struct strings parts =
            text_split(*word, strchr(*word, '{') && strchr(*word, '}') ? "" : ",");
        LIST_EACH (part, &parts)
            LIST_ADD(&globs, *part);
    }
    /* It also splits at white space outside ASCII. */
    if (!text_is_ascii(text))
        LIST_ADD(&globs, "*");
    return globs;
}

static bool has_false_setting(const struct strings *files, const char *quoted_name)
{
    LIST_EACH (file, files) {
        struct buffer content = {};
        if (read_settings_file(*file, &content))
            continue;
        for (const char *at = buffer_text(&content); (at = strstr(at, quoted_name));) {
            at += strlen(quoted_name);
            if (text_starts(at + strspn(at, ": \t\r\n"), "false"))
                return true;
        }
    }
    return false;
}

struct search_filter create_search_filter(const struct hook_call *call,
                                          const struct path_policy *path_policy)
{
    const struct search_behavior *behavior = &call->host->search;
    /* ripgrep's config file can hold --hidden and --no-ignore. */
    bool has_defaults = !getenv("RIPGREP_CONFIG_PATH");
    struct search_filter filter = {
        /* A file type selects hidden files too. */
        .skips_hidden_files =
            has_defaults && behavior->skips_hidden_files && !has_member(call->input, "type"),
        .obeys_ignore_files =
            has_defaults && !json_is_true(json_object_get(call->input, "no_ignore")),
        .runs_grep = behavior->needs_system_ripgrep &&
                     !path_within("/usr", find_installed_program("rg") ?: "/"),
    };
    const char *glob = get_string_member(call->input, call->file_tool->glob_key);
    if (glob && behavior->splits_globs)
        filter.globs = split_globs(glob);
    else if (glob && *glob)
        LIST_ADD(&filter.globs, glob);
    else if (!glob && has_member(call->input, call->file_tool->glob_key))
        LIST_ADD(&filter.globs, "*");
    if (behavior->has_gemini_settings) {
        struct strings files = host_rules_files(call->host, path_policy, call->project);
        filter.runs_grep |= has_false_setting(&files, "\"useRipgrep\"");
        filter.obeys_ignore_files &= !has_false_setting(&files, "\"respectGitIgnore\"");
    }
    return filter;
}

/* Adds each expansion of the braces in `glob`. False if they are too many or too complex. */
static bool expand_braces(const char *glob, struct strings *alternatives)
{
    const char *open = strchr(glob, '{'), *close = open ? strchr(open, '}') : nullptr;
    if (!open) {
        LIST_ADD(alternatives, glob);
        return alternatives->count <= ALTERNATIVES_MAX;
    }
    if (!close || strpbrk(glob, "[\\") || strlen(glob) >= PATH_MAX ||
        memchr(open + 1, '{', (size_t)(close - open - 1)))
        return false;
    for (const char *start = open + 1; start <= close;) {
        size_t length = strcspn(start, ",}");
        if (!expand_braces(
                text_format("%.*s%.*s%s", (int)(open - glob), glob, (int)length, start, close + 1),
                alternatives))
            return false;
        start += length + 1;
    }
    return true;
}

/* Only the last component of the glob is tested, since hosts differ in where the rest starts. */
static bool may_match_name(const char *glob, const char *name)
{
    struct strings alternatives = {};
    if (!expand_braces(glob, &alternatives) || strpbrk(glob, "[\\ \t\n\v\f\r") ||
        !text_is_ascii(glob) || !text_is_ascii(name))
        return true;
    LIST_EACH (alternative, &alternatives)
        if (fnmatch(path_base(path_without_last_slashes(*alternative)), name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool must_match_name(const char *glob, const char *name)
{
    struct strings alternatives = {};
    if (strpbrk(glob, "[\\?") || !expand_braces(glob, &alternatives))
        return false;
    LIST_EACH (alternative, &alternatives) {
        const char *pattern = *alternative + (text_starts(*alternative, "**/") ? 3 : 0);
        if (text_glob(pattern, name))
            return true;
    }
    return false;
}

enum glob_decision : uint8_t { GLOB_UNDECIDED, GLOB_INCLUDES, GLOB_EXCLUDES };

static enum glob_decision apply_globs(const struct strings *globs, const char *name,
                                      bool is_directory)
{
    bool has_inclusion = false;
    for (size_t i = globs->count; i-- > 0;) {
        const char *glob = globs->items[i];
        if (*glob == '!' ? must_match_name(glob + 1, name) : may_match_name(glob, name))
            return *glob == '!' ? GLOB_EXCLUDES : GLOB_INCLUDES;
        /* ripgrep takes `#` for the start of a comment. */
        has_inclusion |= !char_in(*glob, "!#");
    }
    return has_inclusion && !is_directory ? GLOB_EXCLUDES : GLOB_UNDECIDED;
}

/* In a pathspec, `*` also matches slashes, and a directory stands for all below it. */
static bool may_match_pathspec(const char *glob, const char *relative_path)
{
    if (strpbrk(glob, ":?[\\(") || text_among(glob, "*. */ !*"))
        return true;
    const char *last_star = strrchr(glob, '*');
    if (last_star)
        return memchr(glob, '{', (size_t)(last_star - glob)) ||
               may_match_name(last_star, path_base(relative_path));
    struct strings names = text_split(relative_path, "/");
    LIST_EACH (name, &names)
        if (may_match_name(glob, *name))
            return true;
    return *glob == '/';
}

/* Whether a `!` line of an ignore file at or above `path` could restore one of its components. */
static bool may_be_restored(const char *path, const char *file_names, bool needs_braces)
{
    struct strings files = text_split(file_names, " "), names = text_split(path, "/");
    const char *directory = path;
    while (directory[1]) {
        directory = path_parent(directory);
        LIST_EACH (file, &files) {
            const struct ignore_file *patterns = read_ignore_file(directory, *file, nullptr);
            for (size_t i = 0; patterns && i < patterns->count; i++) {
                const struct ignore_pattern *pattern = &patterns->items[i];
                if (!pattern->is_negated || (needs_braces && !strpbrk(pattern->glob, "{\t")))
                    continue;
                LIST_EACH (name, &names)
                    if (may_match_name(pattern->glob, *name))
                        return true;
            }
        }
    }
    return false;
}

static bool is_tracked(const struct git_repository *repository, const char *path)
{
    struct strings tracked_paths = {};
    if (!git_index_paths(repository, &tracked_paths))
        return true;
    LIST_EACH (tracked_path, &tracked_paths)
        if (path_within(path, path_join(repository->work_tree, *tracked_path)))
            return true;
    return false;
}

/* `grep -r` ignores nothing, and `git grep` reads a tracked file even if it is ignored. */
static bool is_searched_by_grep(const struct search_filter *filter, const char *root,
                                const char *path)
{
    if (filter->globs.count && !file_is_directory(path) &&
        !may_match_pathspec(filter->globs.items[0], path_below(root, path)))
        return false;
    struct git_repository repository;
    return !filter->obeys_ignore_files || !git_repository_find(root, &repository) ||
           !repository.work_tree || !is_ignored_file(repository.work_tree, path) ||
           is_tracked(&repository, path);
}

/*
 * ripgrep can misplace the anchor of a pattern in a directory above the search's root. So there,
 * such a pattern ignores nothing, and its negation restores its last component at any depth.
 */
static const struct ignore_file *add_ignore_file(const char *directory, const char *name,
                                                 const char *root, const struct ignore_file *outer)
{
    const struct ignore_file *file = read_ignore_file(directory, name, outer);
    if (file == outer || path_within(root, directory))
        return file;
    struct ignore_file *unanchored = NEW(struct ignore_file);
    unanchored->outer = outer;
    LIST_EACH (pattern, file) {
        if (!pattern->is_anchored)
            LIST_ADD(unanchored, *pattern);
        else if (pattern->is_negated)
            LIST_ADD(unanchored, {path_base(pattern->glob), .is_negated = true});
    }
    return unanchored;
}

/* ripgrep tests each entry below `root` against the globs, the ignore files and then its dot. */
static bool is_searched_by_ripgrep(const struct search_filter *filter, const char *root,
                                   const char *path)
{
    struct git_repository repository;
    const char *work_tree =
        git_repository_find(path_parent(path), &repository) ? repository.work_tree : nullptr;
    bool is_restored = may_be_restored(path, ".ignore .rgignore .geminiignore .qwenignore", false);
    /* Unlike git, ripgrep expands braces in .gitignore. */
    bool obeys_git = work_tree && filter->obeys_ignore_files && !is_restored &&
                     !may_be_restored(path, ".gitignore", true);
    bool skips_hidden = filter->skips_hidden_files && !is_restored &&
                        !may_be_restored(path, ".gitignore .git/info/exclude", false);

    const struct ignore_file *ignores = nullptr;
    struct strings names = text_split(path, "/");
    const char *current = "/";
    for (size_t i = 0; i < names.count; i++) {
        if (obeys_git && text_equal(current, work_tree))
            ignores = add_ignore_file(current, ".git/info/exclude", root, nullptr);
        if (obeys_git && path_within(work_tree, current))
            ignores = add_ignore_file(current, ".gitignore", root, ignores);
        bool is_below_root = path_within(root, current);
        current = path_join(current, names.items[i]);
        if (!is_below_root)
            continue;
        bool is_directory = i + 1 < names.count || file_is_directory(path);
        enum glob_decision decision = apply_globs(&filter->globs, names.items[i], is_directory);
        if (decision == GLOB_EXCLUDES ||
            (decision == GLOB_UNDECIDED && (is_ignored(ignores, current, is_directory) ||
                                            (skips_hidden && *names.items[i] == '.'))))
            return false;
    }
    return true;
}

bool is_searched(const struct search_filter *filter, const char *root, const char *path)
{
    return (filter->runs_grep ? is_searched_by_grep : is_searched_by_ripgrep)(filter, root, path);
}

json_t *create_narrowed_input(const struct hook_call *call, const struct search_filter *filter,
                              const struct strings *names)
{
    if (!call->capabilities.accepts_rewrite || filter->runs_grep || !*call->file_tool->glob_key ||
        names->count > SKIPPED_NAMES_MAX ||
        (filter->globs.count && !call->host->search.splits_globs))
        return nullptr;
    LIST_EACH (name, names)
        if (!text_is_ascii(*name) || !text_is_visible(*name) || strpbrk(*name, " ,{}[]*?\\"))
            return nullptr;
    const char *glob = text_format("!{%s}", strings_join(names, ","));
    const char *earlier_globs = get_string_member(call->input, call->file_tool->glob_key);
    json_t *input = json_copy(call->input);
    if (json_object_set_new(input, call->file_tool->glob_key,
                            create_json_string(filter->globs.count && earlier_globs
                                                   ? text_format("%s %s", earlier_globs, glob)
                                                   : glob)) != 0)
        fail_out_of_memory();
    return input;
}
