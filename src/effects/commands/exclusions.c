#include "effects/commands/exclusions.h"

#include "base/file.h"
#include "base/path.h"
#include "effects/commands/call.h"

#include <ctype.h>
#include <fnmatch.h>

struct rewrite {
    const struct skipped_files *skipped;
    const char *cwd;
    struct scan scan;
    enum exclusion exclusion;
    struct strings patterns; /* the values of the exclusion option, or a regex's alternatives */
    struct strings names;    /* the base names that `patterns` exclude everywhere */
    struct strings homonyms; /* as the program would print them */
    bool is_xargs_batch;
};

/* `?` stands for a byte that cannot be in a glob. */
static const char *escape_glob(const char *text)
{
    bool is_utf8 = utf8_is_valid(text, strlen(text));
    struct buffer glob = {};
    for (; *text; text++) {
        bool is_invalid = *text == '\n' || (!is_utf8 && *text & 0x80);
        if (char_in(*text, "*?[]{}\\ \t\r"))
            buffer_add_char(&glob, '\\');
        buffer_add_char(&glob, (char)(is_invalid ? '?' : *text));
    }
    return buffer_text(&glob);
}

/* ag removes a root's last slash, so a run of slashes matches one of any length. */
static const char *escape_regex(const char *path)
{
    struct buffer regex = {};
    for (; *path; path++) {
        if (isalnum((unsigned char)*path))
            buffer_add_char(&regex, *path);
        else if (*path != '/')
            buffer_format(&regex, "\\x%02x", (unsigned char)*path);
        else if (path[1] != '/')
            buffer_add(&regex, "/+");
    }
    return buffer_text(&regex);
}

/* rg matches a glob against the path that it prints, less a leading `./` or working directory. */
static void add_path_glob(struct rewrite *rewrite, const char *path)
{
    path += text_starts(path, "./") ? strlen("./") : 0;
    if (text_starts(path, rewrite->cwd)) {
        const char *rest = path + strlen(rewrite->cwd);
        add_path_glob(rewrite, rest + (*rest == '/'));
    }
    const char *relative = path;
    while (*relative == '/' || text_starts(relative, "./"))
        relative++;
    strings_add_once(&rewrite->patterns,
                     text_concat(relative == path ? "!/" : "!**/", escape_glob(relative)));
}

static void exclude_file(struct rewrite *rewrite, const char *printed_path)
{
    const char *name = path_base(printed_path);
    if (rewrite->exclusion == EXCLUSION_BY_PATH) {
        add_path_glob(rewrite, printed_path);
    } else if (rewrite->exclusion == EXCLUSION_BY_REGEX) {
        strings_add_once(&rewrite->patterns, escape_regex(printed_path));
    } else {
        strings_add_once(&rewrite->names, name);
        strings_add_once(&rewrite->patterns, escape_glob(name));
    }
}

static bool is_excluded_directory(const struct scan *scan, const char *name)
{
    LIST_EACH (given, &scan->options)
        if (given->value_count && given->option->roles[0] == ROLE_EXCLUDE_DIRECTORY &&
            text_is_ascii(name) &&
            fnmatch(path_without_last_slashes(given->values[0].text), name, 0) == 0)
            return true;
    return false;
}

static bool is_below_excluded_directory(const struct scan *scan, const char *relative_path)
{
    struct strings names = text_split(relative_path, "/");
    for (size_t i = 0; i + 1 < names.count; i++)
        if (is_excluded_directory(scan, names.items[i]))
            return true;
    return false;
}

/* The last pattern that matches decides. Without a match, a leading --include excludes the file. */
static bool is_included_name(const struct scan *scan, const char *name)
{
    bool is_included = true, is_first = true;
    LIST_EACH (given, &scan->options) {
        enum role role = given->value_count ? given->option->roles[0] : ROLE_TEXT;
        if (role != ROLE_INCLUDE && role != ROLE_EXCLUDE)
            continue;
        if (fnmatch(given->values[0].text, name, 0) == 0)
            is_included = role == ROLE_INCLUDE;
        else if (is_first)
            is_included = role == ROLE_EXCLUDE;
        is_first = false;
    }
    return is_included;
}

/* `operand` is NULL for the default root, whose files grep and rg print without a prefix. */
static void exclude_below(struct rewrite *rewrite, const char *operand)
{
    const char *root = path_resolve(rewrite->cwd, operand ?: ".", PATH_FOLLOW, NULL);
    const char *prefix = !operand ? (rewrite->exclusion == EXCLUSION_BY_REGEX ? "./" : "")
                         : text_ends(operand, "/") ? operand
                                                   : text_concat(operand, "/");
    bool is_searched =
        !operand ||
        !is_excluded_directory(&rewrite->scan, path_base(path_without_last_slashes(operand)));
    LIST_EACH (file, rewrite->skipped) {
        const char *rest = root ? path_below(root, file->path) : NULL;
        if (!rest || !*rest || is_below_excluded_directory(&rewrite->scan, rest))
            continue;
        if (file->kind != SKIP_HOMONYM)
            exclude_file(rewrite, text_concat(prefix, rest));
        else if (is_searched)
            LIST_ADD(&rewrite->homonyms, text_concat(prefix, rest));
    }
}

static bool skip_operand(struct rewrite *rewrite, const char *operand)
{
    const char *name = path_base(operand);
    LIST_EACH (file, rewrite->skipped)
        if ((file->kind == SKIP_OPERAND || file->kind == SKIP_XARGS_ITEM) &&
            text_equal(path_base(file->path), name) &&
            text_same(file->path, path_resolve(rewrite->cwd, operand, PATH_KEEP_LAST_LINK, NULL))) {
            rewrite->is_xargs_batch |= file->kind == SKIP_XARGS_ITEM;
            return true;
        }
    return false;
}

static bool is_recursive(const struct scan *scan)
{
    struct record_range forms = scan_command(scan)->forms;
    for (uint32_t i = 0; i < forms.count; i++) {
        const struct record_form *form = &record_forms[forms.first + i];
        if (!form->conditions.count && form->repeated != FORM_NO_REPEAT)
            return form->roles[form->repeated] == ROLE_READ_TREE || scan_find(scan, "recursive");
    }
    return false;
}

/* The words of `argv` that are neither operands nor the `--` before them. */
static struct strings collect_options(const struct scan *scan, const struct strings *argv)
{
    struct strings options = {};
    LIST_ADD(&options, argv->items[0]);
    for (size_t i = 1, operand_index = 0; i < argv->count; i++) {
        if (operand_index < scan->operand_words.count &&
            scan->operand_words.items[operand_index] == i)
            operand_index++;
        else
            LIST_ADD(&options, argv->items[i]);
    }
    const char *last = options.items[options.count - 1];
    bool is_value =
        scan->options.count && scan->options.items[scan->options.count - 1].values[0].text == last;
    if (text_equal(last, "--") && !is_value)
        options.items[--options.count] = NULL;
    return options;
}

static void add_exclusions(struct strings *argv, const struct rewrite *rewrite, const char *option)
{
    if (rewrite->exclusion != EXCLUSION_BY_REGEX) {
        LIST_EACH (pattern, &rewrite->patterns)
            LIST_ADD(argv, text_format("%s=%s", option, *pattern));
    } else if (rewrite->patterns.count) {
        LIST_ADD(argv,
                 text_format("%s=^(?!(?:%s)\\z)", option, strings_join(&rewrite->patterns, "|")));
    }
}

static void add_operands(struct strings *argv, const char *pattern, const struct strings *files)
{
    LIST_ADD(argv, "--");
    if (pattern)
        LIST_ADD(argv, pattern);
    LIST_EACH (file, files)
        LIST_ADD(argv, *file);
}

/* --exclude applies to file operands too, so those with an excluded name move to the second run. */
static struct strings take_homonyms(const struct rewrite *rewrite, struct strings *files)
{
    struct strings homonyms = {}, remaining = {};
    LIST_EACH (path, &rewrite->homonyms)
        if (strings_have(&rewrite->names, path_base(*path)))
            LIST_ADD(&homonyms, *path);
    LIST_EACH (file, files) {
        bool is_homonym =
            strings_have(&rewrite->names, path_base(*file)) && !file_is_directory(*file);
        struct strings *target = is_homonym ? &homonyms : &remaining;
        LIST_ADD(target, *file);
    }
    *files = remaining;
    struct strings included = {};
    LIST_EACH (path, &homonyms)
        if (is_included_name(&rewrite->scan, path_base(*path)))
            LIST_ADD(&included, *path);
    return included;
}

/* Only GNU grep excludes by name. A later -h overrides the -H. */
static struct strings build_homonym_command(const struct scan *scan, const struct strings *argv,
                                            const char *pattern, const struct strings *homonyms)
{
    struct strings options = collect_options(scan, argv), command = {};
    LIST_EACH (option, &options) {
        LIST_ADD(&command, *option);
        if (option == options.items)
            LIST_ADD(&command, "-H");
    }
    LIST_ADD(&command, "--include=*");
    add_operands(&command, pattern, homonyms);
    return command;
}

struct search_commands exclude_skipped_files(const struct strings *argv, const char *cwd,
                                             const struct skipped_files *skipped)
{
    const struct record *record = record_find_command(&record_root, argv->items[0]);
    struct values words = {};
    LIST_RESERVE(&words, argv->count + 1);
    LIST_EACH (word, argv)
        LIST_ADD(&words, value_known(*word));
    if (!record)
        return (struct search_commands){.main = *argv};
    struct rewrite rewrite = {.skipped = skipped, .cwd = cwd, .scan = scan_words(record, &words)};
    const struct scan *scan = &rewrite.scan;
    const struct record_option *option = find_exclusion_option(scan, &rewrite.exclusion);
    size_t first_file = scan_find(scan, "has-pattern") ? 0 : 1;
    if (!option || scan->operands.count < first_file || scan_find(scan, "lists-files"))
        return (struct search_commands){.main = *argv};

    bool descends = is_recursive(scan);
    size_t file_count = scan->operands.count - first_file;
    struct strings files = {};
    for (size_t i = first_file; i < scan->operands.count; i++) {
        const char *operand = scan->operands.items[i].text;
        if (descends && file_is_directory(operand))
            exclude_below(&rewrite, operand);
        if (!skip_operand(&rewrite, operand))
            LIST_ADD(&files, operand);
    }
    if (descends && !file_count)
        exclude_below(&rewrite, NULL);
    if (files.count == file_count && !rewrite.patterns.count)
        return (struct search_commands){.main = *argv};
    if (file_count && !files.count)
        return (struct search_commands){.is_xargs_batch = rewrite.is_xargs_batch};

    const char *pattern = first_file ? scan->operands.items[0].text : NULL;
    struct search_commands commands = {.main = collect_options(scan, argv),
                                       .is_quiet = scan_find(scan, "quiet")};
    struct strings homonyms = take_homonyms(&rewrite, &files);
    if (homonyms.count)
        commands.homonyms = build_homonym_command(scan, argv, pattern, &homonyms);
    add_exclusions(&commands.main, &rewrite, record_text(option->name));
    add_operands(&commands.main, pattern, &files);
    return commands;
}
