#include "secrets/settings_filter.h"

#include "base/buffer.h"
#include "secrets/file_names.h"
#include "secrets/formats.h"
#include "secrets/names.h"

/* Names that only mention a credential, in lower case. */
static const char DESCRIPTIVE_NAMES[] = "*author *type *provider *providers *timeout";

static bool is_credential_name(const char *name, size_t length)
{
    const char *lowered = text_lower(text_copy(name, length));
    return !text_among(lowered, DESCRIPTIVE_NAMES) &&
           (classify_name(name, length) >= NAME_LIKELY || text_among(lowered, "*key *pass *pwd"));
}

/* `NAME=VALUE`, `NAME: VALUE`, `"NAME" "VALUE"` or `<NAME>VALUE`, anywhere in the line. */
static bool has_credential_assignment(const char *line)
{
    for (const char *name = line; *name;) {
        const char *end = name;
        while (is_word_char(*end))
            end++;
        const char *separator = end + strspn(end, "\"' \t");
        const char *value = separator + strspn(separator, "=:>\"' \t");
        bool is_assignment =
            char_in(*separator, "=:>") || memchr(end, '"', (size_t)(separator - end));
        bool is_closing_tag = name - line >= 2 && name[-1] == '/' && name[-2] == '<';
        if (end > name && is_assignment && !is_closing_tag &&
            !text_among(text_lower(value), "true false true\" false\" true<* false<*") &&
            is_credential_name(name, (size_t)(end - name)))
            return true;
        name = end + (*end != '\0');
    }
    return false;
}

/* A token can also stand in the place of the user name. */
static const char *remove_url_users(const char *line)
{
    struct buffer result = {};
    for (const char *scheme_end; (scheme_end = strstr(line, "://"));) {
        const char *authority = scheme_end + strlen("://");
        const char *at = memrchr(authority, '@', strcspn(authority, "/ \t\r\n\"'<"));
        bool is_ssh = scheme_end - line >= 3 && text_starts(scheme_end - 3, "ssh");
        buffer_add_bytes(&result, line, (size_t)(authority - line));
        line = at && (!is_ssh || memchr(authority, ':', (size_t)(at - authority))) ? at + 1
                                                                                   : authority;
    }
    buffer_add(&result, line);
    return buffer_text(&result);
}

static bool has_credential_in_line(const char *line)
{
    return has_credential_assignment(line) || has_secret_format(line) ||
           !text_equal(remove_url_users(line), line);
}

bool has_credential_in_settings(const char *text)
{
    struct strings lines = text_split(text, "\r\n");
    LIST_EACH (line, &lines)
        if (has_credential_in_line(*line))
            return true;
    return strstr(text, "<httpHeaders>") ||
           has_secret_content(SECRET_FILE_SETTINGS, text, strlen(text));
}

/* The line may also hold a registry's URL, or the value may go on in the next line. */
static bool is_removable(const char *line)
{
    bool is_comment = char_in(line[strspn(line, " \t")], "#;");
    return is_comment ||
           (!strstr(line, "://") && !text_among(line, "*\\ *| *> *|- *>- *[ *{ *\"\"\"* *''''*"));
}

static const char *remove_credential_lines(const char *text)
{
    struct strings lines = text_split(text, "\r\n");
    struct buffer result = {};
    size_t removed_indent = SIZE_MAX;
    LIST_EACH (line, &lines) {
        const char *cleaned = remove_url_users(*line);
        /* In INI and YAML files, a deeper indented line continues the value above it. */
        size_t indent = strspn(cleaned, " \t");
        if (indent > removed_indent)
            continue;
        removed_indent = has_credential_in_settings(cleaned) ? indent : SIZE_MAX;
        if (removed_indent == SIZE_MAX)
            buffer_format(&result, "%s\n", cleaned);
        else if (!is_removable(cleaned))
            return NULL;
    }
    return buffer_text(&result);
}

static const char *remove_credential_elements(const char *text)
{
    struct buffer result = {};
    for (const char *tag; (tag = strchr(text, '<'));) {
        buffer_add_bytes(&result, text, (size_t)(tag - text));
        const char *name = text_copy(tag + 1, strcspn(tag + 1, "<>/! \t\r\n"));
        const char *closing =
            text_starts(tag, "<!--") ? "-->"
            : text_equal(name, "httpHeaders") || is_credential_name(name, strlen(name))
                ? text_format("</%s>", name)
                : NULL;
        const char *end = closing ? strstr(tag, closing) : NULL;
        if (!end)
            buffer_add_char(&result, '<');
        text = end ? end + strlen(closing) : tag + 1;
    }
    buffer_add(&result, text);
    return remove_url_users(buffer_text(&result));
}

const char *remove_credential_settings(const char *text)
{
    bool is_xml = text[strspn(text, "\xef\xbb\xbf \t\r\n")] == '<';
    const char *filtered =
        is_xml ? remove_credential_elements(text) : remove_credential_lines(text);
    bool has_key_block = strstr(text, "PRIVATE KEY") && !strstr(text, "-----\\n");
    return filtered && !has_key_block && !has_credential_in_settings(filtered) ? filtered : NULL;
}
