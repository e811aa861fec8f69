#include "git/ignore.h"

#include "base/path.h"
#include "git/files.h"

#include <fnmatch.h>

static void add_pattern(struct ignore_file *file, const char *line)
{
    struct ignore_pattern pattern = {.is_negated = *line == '!'};
    line += pattern.is_negated;
    size_t length = strlen(line);
    while (length && line[length - 1] == ' ' && (length < 2 || line[length - 2] != '\\'))
        length--;
    pattern.is_directory_only = length && line[length - 1] == '/';
    length -= pattern.is_directory_only;
    pattern.is_anchored = memchr(line, '/', length) != NULL;
    size_t start = length && *line == '/';
    if (start == length)
        return;
    pattern.glob = text_copy(line + start, length - start);
    pattern.last_byte = (char)(char_in(line[length - 1], "*?]") ? 0 : line[length - 1]);
    LIST_ADD(file, pattern);
}

const struct ignore_file *parse_ignore_file(const char *text, const char *directory,
                                            const struct ignore_file *outer)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct ignore_file *file = NEW(struct ignore_file);
    *file = (struct ignore_file){.outer = outer,
                                 .directory_length = directory[1] ? strlen(directory) : 0};
    text += text_starts(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    struct strings lines = text_split(text, "\r\n");
    LIST_EACH (line, &lines)
        if (**line != '#')
            add_pattern(file, *line);
    return file->count ? file : outer;
}

const struct ignore_file *read_ignore_file(const char *directory, const char *name,
                                           const struct ignore_file *outer)
{
    const char *text;
    return git_file_read(path_join(directory, name), &text) == GIT_FILE_FOUND
               ? parse_ignore_file(text, directory, outer)
               : outer;
}

static bool matches_component(const char *glob, size_t glob_length, const char *name,
                              size_t name_length)
{
    char glob_copy[PATH_MAX], name_copy[PATH_MAX];
    if (glob_length >= PATH_MAX || name_length >= PATH_MAX)
        return false;
    *(char *)mempcpy(glob_copy, glob, glob_length) = '\0';
    *(char *)mempcpy(name_copy, name, name_length) = '\0';
    return fnmatch(glob_copy, name_copy, 0) == 0;
}

static const char *skip_component(const char *path)
{
    path = strchrnul(path, '/');
    return path + (*path != '\0');
}

/* `**` matches any number of components. Only the latest one is retried, which bounds the time. */
bool matches_path_glob(const char *glob, const char *path)
{
    const char *retry_glob = NULL, *retry_path = NULL;
    while (*path) {
        if (text_equal(glob, "**"))
            return true;
        if (text_starts(glob, "**/")) {
            retry_glob = glob += strlen("**/");
            retry_path = path;
        } else if (*glob && matches_component(glob, strcspn(glob, "/"), path, strcspn(path, "/"))) {
            glob = skip_component(glob);
            path = skip_component(path);
        } else if (retry_glob) {
            glob = retry_glob;
            path = retry_path = skip_component(retry_path);
        } else {
            return false;
        }
    }
    return !*glob;
}

/* Rejects most patterns without fnmatch, by the literal bytes at each end. */
static bool may_match(const struct ignore_pattern *pattern, const char *text, char last_byte)
{
    if (pattern->last_byte && pattern->last_byte != last_byte)
        return false;
    const char *glob = pattern->glob;
    if (glob[0] == '*' && glob[1] == '.' && !strchr(text, '.'))
        return false;
    return *glob == *text || *glob == '*' || *glob == '?' || *glob == '[' || *glob == '\\';
}

bool is_ignored(const struct ignore_file *innermost, const char *path, bool is_directory)
{
    const char *name = path_base(path);
    char last_byte = path[strlen(path) - 1];
    for (const struct ignore_file *file = innermost; file; file = file->outer)
        for (size_t i = file->count; i-- > 0;) {
            const struct ignore_pattern *pattern = &file->items[i];
            const char *text = pattern->is_anchored ? path + file->directory_length + 1 : name;
            if ((is_directory || !pattern->is_directory_only) &&
                may_match(pattern, text, last_byte) &&
                (pattern->is_anchored ? matches_path_glob(pattern->glob, text)
                                      : fnmatch(pattern->glob, text, 0) == 0))
                return !pattern->is_negated;
        }
    return false;
}

bool is_ignored_directory(const struct ignore_file *innermost, const char *path)
{
    return is_ignored(innermost, path, true);
}

bool is_ignored_file(const char *work_tree, const char *path)
{
    const struct ignore_file *files = read_ignore_file(work_tree, ".git/info/exclude", NULL);
    struct strings names = text_split(path_below(work_tree, path) ?: "", "/");
    const char *current = work_tree;
    for (size_t i = 0; i < names.count; i++) {
        files = read_ignore_file(current, ".gitignore", files);
        current = path_join(current, names.items[i]);
        if (is_ignored(files, current, i + 1 < names.count))
            return true;
    }
    return false;
}
