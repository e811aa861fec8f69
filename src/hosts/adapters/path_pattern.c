#include "hosts/adapters/path_pattern.h"

#include "base/buffer.h"
#include "base/path.h"

#include <ctype.h>

static bool is_globstar(const char *component)
{
    return text_equal(component, "**");
}

struct path_pattern parse_path_pattern(const char *text, enum path_anchor slash_anchor)
{
    struct path_pattern pattern = {.anchor = ANCHOR_CWD};
    if (*text == '/') {
        pattern.anchor = text[1] == '/' ? ANCHOR_ROOT : slash_anchor;
    } else if (text_among(text, "~ ~/*")) {
        pattern.anchor = ANCHOR_HOME;
        text++;
    }
    struct strings names = text_split(text, "/"), kept = {0};
    LIST_EACH (name, &names)
        if (!text_equal(*name, "."))
            LIST_ADD(&kept, *name);
    while (kept.count && is_globstar(kept.items[kept.count - 1]))
        kept.count--;
    /* A single relative name matches at any depth, even after `./` or before a final `**`. */
    if (pattern.anchor == ANCHOR_CWD && kept.count == 1 && !text_equal(kept.items[0], ".."))
        LIST_ADD(&pattern.components, "**");
    LIST_EACH (name, &kept)
        LIST_ADD(&pattern.components, *name);
    return pattern;
}

static const char *fold_component_case(const char *component)
{
    struct buffer folded = {0};
    for (const char *at = component; *at;) {
        const char *bracket_end = *at == '[' ? strchr(at, ']') : NULL;
        size_t length = bracket_end ? (size_t)(bracket_end - at) + 1 : *at == '\\' && at[1] ? 2 : 1;
        unsigned char c = (unsigned char)*at;
        if (isalpha(c))
            buffer_add_bytes(&folded, (char[]){'[', (char)tolower(c), (char)toupper(c), ']'}, 4);
        else
            buffer_add_bytes(&folded, at, length);
        at += length;
    }
    return buffer_text(&folded);
}

struct path_pattern fold_pattern_case(const struct path_pattern *pattern)
{
    struct path_pattern folded = {.anchor = pattern->anchor};
    LIST_EACH (component, &pattern->components)
        LIST_ADD(&folded.components, fold_component_case(*component));
    return folded;
}

/* Each `**` becomes a `*` before the next name, but for the first, which becomes `replacement`. */
static const char *format_absolute_glob(const struct path_pattern *pattern, const char *directory,
                                        const char *replacement)
{
    struct buffer glob = {0};
    for (const char *at = directory; *at; at++) {
        if (char_in(*at, "*?[\\"))
            buffer_add_char(&glob, '\\');
        buffer_add_char(&glob, *at);
    }
    buffer_add_char(&glob, '/');
    LIST_EACH (component, &pattern->components) {
        if (is_globstar(*component)) {
            buffer_add(&glob, replacement);
            replacement = "*";
        } else {
            buffer_add(&glob, *component);
            buffer_add_char(&glob, '/');
        }
    }
    const char *clean = path_clean(buffer_text(&glob));
    return clean[1] ? clean : "/*";
}

void add_absolute_globs(struct strings *globs, const struct path_pattern *pattern,
                        const char *directory)
{
    strings_add_once(globs, format_absolute_glob(pattern, directory, ""));
    if (strings_have(&pattern->components, "**"))
        strings_add_once(globs, format_absolute_glob(pattern, directory, "*/"));
}

const char *format_relative_glob(const struct path_pattern *pattern)
{
    /* No relative glob spans a varying number of directories, so only the last part is kept. */
    struct strings tail = {0};
    LIST_EACH (component, &pattern->components) {
        if (is_globstar(*component) || text_equal(*component, ".."))
            tail.count = 0;
        else
            LIST_ADD(&tail, *component);
    }
    const char *glob = strings_join(&tail, "/");
    return glob[strspn(glob, "*/")] ? glob : "";
}
