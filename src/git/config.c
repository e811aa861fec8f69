/* The syntax of git's config files. */

#include "base/buffer.h"
#include "base/saved_text.h"
#include "git/files.h"

#include <ctype.h>

#define BLANKS " \t\r"

/* Each key repeats its section, so a long one would make the entries far larger than the file. */
enum { SECTION_MAX = 1024, ENTRIES_MAX = 20000 };

/* The end of the text reads as a newline, as does CRLF. */
static char next(const char **at)
{
    if (text_starts(*at, "\r\n"))
        ++*at;
    if (!**at)
        return '\n';
    return *(*at)++;
}

static void read_name(const char **at, const char *punctuation, struct buffer *name)
{
    while (isalnum((unsigned char)**at) || char_in(**at, punctuation))
        buffer_add_char(name, (char)tolower(next(at)));
}

static bool read_subsection(const char **at, struct buffer *section)
{
    *at += strspn(*at, BLANKS);
    if (next(at) != '"')
        return false;
    buffer_add_char(section, '.');
    for (char c; (c = next(at)) != '"'; buffer_add_char(section, c)) {
        if (c == '\\')
            c = next(at);
        if (c == '\n')
            return false;
    }
    return true;
}

/* What follows a `[`, as the start of its keys; or NULL. */
static const char *read_section(const char **at)
{
    struct buffer section = {0};
    read_name(at, "-.", &section);
    if (!section.length || (char_in(**at, BLANKS) && !read_subsection(at, &section)))
        return NULL;
    buffer_add_char(&section, '.');
    return next(at) == ']' && section.length <= SECTION_MAX ? buffer_text(&section) : NULL;
}

static bool read_escape(const char **at, struct buffer *value)
{
    static const char escapes[] = "tbn\\\"", meanings[] = "\t\b\n\\\"";
    char c = next(at);
    const char *escape = strchr(escapes, c);
    if (escape)
        buffer_add_char(value, meanings[escape - escapes]);
    return escape || c == '\n';
}

/* What follows a `=`, or NULL. */
static const char *read_value(const char **at)
{
    struct buffer value = {0};
    size_t length = 0; /* without trailing blanks */
    bool quoted = false;
    for (char c; (c = next(at)) != '\n';) {
        if (!quoted && char_in(c, "#;")) {
            *at = strchrnul(*at, '\n');
        } else if (!quoted && char_in(c, BLANKS)) {
            if (value.length)
                buffer_add_char(&value, c);
        } else {
            if (c == '"')
                quoted = !quoted;
            else if (c != '\\')
                buffer_add_char(&value, c);
            else if (!read_escape(at, &value))
                return NULL;
            length = value.length;
        }
    }
    return quoted ? NULL : text_copy(value.data, length);
}

static bool read_entry(const char **at, const char *section, struct git_entries *entries)
{
    struct buffer key = {0};
    buffer_add(&key, section);
    read_name(at, "-", &key);
    *at += strspn(*at, " \t");
    char c = next(at);
    const char *value = c == '\n' ? "true" : c == '=' ? read_value(at) : NULL;
    if (value)
        LIST_ADD(entries, {buffer_text(&key), value, NULL});
    return value && entries->count <= ENTRIES_MAX;
}

bool git_config_parse(const char *text, struct git_entries *entries)
{
    const char *at = text + saved_text_mark_length(text, strlen(text));
    const char *section = "";
    while (*(at += strspn(at, BLANKS "\n"))) {
        if (char_in(*at, "#;")) {
            at = strchrnul(at, '\n');
        } else if (*at == '[') {
            at++;
            section = read_section(&at);
            if (!section)
                return false;
        } else if (!isalpha((unsigned char)*at) || !read_entry(&at, section, entries)) {
            return false;
        }
    }
    return true;
}
