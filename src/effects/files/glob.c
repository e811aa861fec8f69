/* Globs, matched against the file system as bash would with its default options. */

#include "base/buffer.h"
#include "base/directory.h"
#include "base/file.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"
#include "parse/bash_version.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

enum { ENTRY_WORK = 24, DIRECTORY_WORK = 1000, MATCHES_MAX = 10000 };

static const char *unescaped(const char *pattern)
{
    struct buffer text = {0};
    for (; *pattern; pattern++) {
        pattern += *pattern == '\\' && pattern[1];
        buffer_add_char(&text, *pattern);
    }
    return buffer_text(&text);
}

bool glob_is_pattern(const char *pattern)
{
    const char *last_close = strrchr(pattern, ']');
    for (const char *c = pattern; *c; c++) {
        if (*c == '*' || *c == '?' || (*c == '[' && last_close && c < last_close))
            return true;
        c += *c == '\\' && c[1];
    }
    return false;
}

const char *glob_whole_directory(const char *pattern)
{
    size_t length = strlen(pattern);
    const char *trimmed = text_copy(pattern, length - (length > 1 && pattern[length - 1] == '/'));
    const char *last = path_base(trimmed), *directory = path_parent(trimmed);
    bool is_everything = !last[strspn(last, "*?.")] && strchr(last, '*') && !strchr(last + 1, '.');
    return is_everything && !glob_is_pattern(directory) ? unescaped(directory) : NULL;
}

/* dash, and bash before 5.2, let a pattern such as `.*` match `.` and `..`. */
static bool may_match_dot_entries(const struct context *context)
{
    constexpr size_t VERSION_WORK = 20000;
    if (context->in_posix_shell || walk_runs_in_host_shell(context->walk))
        return true;
    const char *program = context->shell ? context->shell->program : BASH_PROGRAM;
    walk_charge(context, VERSION_WORK);
    return !program || read_bash_version(program) < BASH_VERSION_WITH_GLOBSKIPDOTS;
}

static bool list_matches(const struct context *context, const char *prefix, const char *pattern,
                         bool is_last_component, struct strings *found)
{
    struct value name = value_known(*prefix ? prefix : ".");
    struct context shell = *context;
    shell.by = NULL;
    const char *directory = path_note(&shell, (struct effect){.kind = EFFECT_LIST}, &name);
    walk_charge(context, DIRECTORY_WORK);
    if (!directory || path_within("/proc", directory) || path_within("/dev", directory) ||
        changes_add_name(context, directory, pattern, false))
        return false;
    alignas(struct dirent64) char buffer[8192];
    struct directory_reader reader = {open_directory(AT_FDCWD, directory), buffer, sizeof(buffer),
                                      .includes_dot_entries = true};
    if (reader.descriptor < 0)
        return true;
    /* `?` and `[...]` take one character, and what that is depends on the locale. */
    bool counts_characters = strpbrk(pattern, "?["), is_certain = true;
    for (struct directory_entry entry; is_certain && read_directory_entry(&reader, &entry);) {
        const char *entry_name = entry.name;
        walk_charge(context, ENTRY_WORK);
        is_certain = found->count < MATCHES_MAX && !walk_is_exhausted(context->walk) &&
                     (!counts_characters || text_is_ascii(entry_name));
        /* A path through `..` leaves the directory, so that is judged for every version. */
        if (fnmatch(pattern, entry_name, FNM_PERIOD) == 0 &&
            (!text_among(entry_name, ". ..") || !is_last_component ||
             may_match_dot_entries(context)))
            LIST_ADD(found, text_concat(prefix, entry_name));
    }
    close(reader.descriptor);
    return is_certain && !reader.error;
}

static bool extend(const struct context *context, struct strings *paths, const char *component,
                   bool is_last_component)
{
    struct strings longer = {0};
    LIST_EACH (prefix, paths) {
        if (!glob_is_pattern(component))
            LIST_ADD(&longer, text_concat(*prefix, unescaped(component)));
        else if (!list_matches(context, *prefix, component, is_last_component, &longer))
            return false;
    }
    *paths = longer;
    return true;
}

/* Shells differ on these: [^a] in sh, and classes that are misspelled or depend on the locale. */
static bool is_read_alike(const struct context *context, const char *pattern)
{
    return !context->state->unusual_globs && !strstr(pattern, "[.") && !strstr(pattern, "[=") &&
           !strstr(pattern, "[:") && !strstr(pattern, "//") &&
           !(context->in_posix_shell && strstr(pattern, "[^"));
}

bool glob_expand(const struct context *context, const char *pattern, struct values *matches)
{
    if (walk_is_exhausted(context->walk) || !is_read_alike(context, pattern) ||
        strlen(pattern) >= PATH_MAX)
        return false;
    if (context->walk->path_policy->is_disposable)
        return true;
    struct strings paths = {0};
    LIST_ADD(&paths, "");
    for (const char *rest = pattern; *rest;) {
        size_t length = *rest == '/' ? 1 : strcspn(rest, "/");
        if (!extend(context, &paths, text_copy(rest, length),
                    !rest[length + strspn(rest + length, "/")]))
            return false;
        rest += length;
    }
    strings_sort(&paths);
    bool ends_in_pattern = glob_is_pattern(path_base(pattern));
    LIST_EACH (path, &paths) {
        struct value name = value_known(*path);
        const char *full = path_join(context->state->cwd ? context->state->cwd : "/", *path);
        if (ends_in_pattern || file_exists(full)) {
            LIST_ADD(matches, name);
            continue;
        }
        const char *resolved = path_of(context, &name, PATH_FOLLOW).path;
        if (!resolved || changes_write(context, resolved))
            return false;
    }
    return true;
}
