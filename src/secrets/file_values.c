/* Finds the values in a secret file line by line, so that malformed files and diffs work too. */

#include "base/buffer.h"
#include "base/saved_text.h"
#include "secrets/formats.h"
#include "secrets/values.h"

constexpr size_t SENTENCE_LENGTH_MIN = 24;

static const char BASE64_ALPHABET[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, " \t");
}

static bool is_quote(char c)
{
    return char_in(c, "\"'`");
}

/* The closing quote, or the end of the line. */
static const char *find_closing_quote(const char *opening)
{
    const char *at = opening + 1;
    while (*at && *at != *opening)
        at += *opening == '"' && *at == '\\' && at[1] ? 2 : 1;
    return at;
}

/* A program that loads the file prints the decoded value, line by line. */
static void add_unescaped(struct secret_values *values, const char *text)
{
    struct buffer decoded = {};
    for (; *text; text++) {
        bool is_escape = *text == '\\' && char_in(text[1], "nr\\\"/$");
        text += is_escape;
        buffer_add_char(&decoded, is_escape && char_in(*text, "nr") ? '\n' : *text);
    }
    add_file_values(values, decoded.data, decoded.length);
}

static void add_value(struct secret_values *values, const char *context, const char *start,
                      const char *end, enum name_class class)
{
    add_secret_value(values, context, start, end, class);
    const char *text = text_copy(start, (size_t)(end - start));
    add_embedded_credentials(values, text);
    if (strstr(text, "\\n") || strstr(text, "\\\"") || strstr(text, "\\/"))
        add_unescaped(values, text);
}

static const char *find_unquoted_end(const char *value, bool is_json)
{
    if (is_json)
        return value + strcspn(value, ",}]");
    const char *end = value;
    while (*end && !(char_in(*end, " \t") && char_in(end[1], "#;")))
        end++;
    return end;
}

/* Adds the value if a separator follows the key, and returns where it ends. Otherwise NULL. */
static const char *add_pair(struct secret_values *values, const char *key, const char *key_end,
                            bool is_quoted)
{
    const char *separator = skip_blanks(key_end + (is_quoted && *key_end));
    bool is_xml = *separator == '>' && strstr(separator, "</");
    if (!is_xml && *separator != '=' &&
        !(*separator == ':' && (is_quoted || !separator[1] || char_in(separator[1], " \t\""))))
        return NULL;
    enum name_class class = classify_name(key, (size_t)(key_end - key));
    const char *value = skip_blanks(separator + 1);
    if (char_in(*value, "{[") && (!value[1] || strpbrk(value, "\"'")))
        return value;
    const char *end = is_xml             ? strchr(value, '<')
                      : is_quote(*value) ? find_closing_quote(value)
                                         : find_unquoted_end(value, is_quoted);
    bool has_quotes = !is_xml && is_quote(*value);
    add_value(values, key, value + has_quotes, end, class);
    return end + (has_quotes && *end);
}

/* Returns false if the line has no KEY=VALUE, KEY: VALUE, <KEY>VALUE or quoted string. */
static bool add_pairs(struct secret_values *values, const char *line)
{
    bool has_found = false;
    for (const char *at = line; *at;) {
        bool is_quoted = is_quote(*at) && (at == line || !is_word_char(at[-1]));
        const char *key = at + is_quoted, *key_end = is_quoted ? find_closing_quote(at) : at;
        while (!is_quoted && is_word_char(*key_end))
            key_end++;
        const char *end = key_end > key ? add_pair(values, key, key_end, is_quoted) : NULL;
        if (!end && is_quoted)
            add_value(values, key, key, key_end, NAME_ORDINARY);
        has_found |= end || is_quoted;
        at = end ?: key_end + (*key_end && (is_quoted || key_end == at));
    }
    return has_found;
}

/* With its padding, it would pass for a key without a value. */
static bool is_base64(const char *line)
{
    size_t length = strspn(line, BASE64_ALPHABET), padding = strspn(line + length, "=");
    return !line[length + padding] && (length + padding) % 4 == 0 && padding <= 2 &&
           (!padding || strpbrk(line, "abcdefghijklmnopqrstuvwxyz"));
}

static void add_bare_line(struct secret_values *values, const char *line)
{
    /* The last line of a quoted value that spans lines ends in the quote. */
    const char *end = strchr(line, '\0');
    end -= is_quote(end[-1]);
    add_embedded_credentials(values, line);
    if (char_in(*line, "#;[<") || text_starts(line, "//"))
        return;
    struct strings words = text_split(line, " \t");
    for (size_t i = 0; i + 1 < words.count; i++) {
        if (!text_among(words.items[i], "password account")) /* netrc */
            continue;
        const char *pair = text_format("%s %s", words.items[i], words.items[i + 1]);
        add_secret_value(values, pair, strchr(pair, ' '), strchr(pair, '\0'), NAME_SECRET);
    }
    if (words.count == 1 || (size_t)(end - line) >= SENTENCE_LENGTH_MIN)
        add_secret_value(values, line, line, end, NAME_LIKELY);
}

static void add_line(struct secret_values *values, const char *line)
{
    if (text_starts(line, "- ")) /* a YAML list item */
        line = skip_blanks(line + 1);
    bool is_url = text_starts(line + strcspn(line, ":= \t"), "://");
    if (is_url || is_base64(line) || !add_pairs(values, line))
        add_bare_line(values, line);
}

void add_file_values(struct secret_values *values, const char *content, size_t length)
{
    bool is_public = false; /* inside a PEM certificate or public key */
    for (size_t start = saved_text_mark_length(content, length), end; start < length;
         start = end + 1) {
        for (end = start; end < length && content[end] && !char_in(content[end], "\r\n");)
            end++;
        size_t trimmed_end = end;
        while (trimmed_end > start && char_in(content[trimmed_end - 1], " \t"))
            trimmed_end--;
        const char *line = skip_blanks(text_copy(content + start, trimmed_end - start));
        if (text_among(line, "-----BEGIN*----- -----END*----- -----END*-----\" -----END*-----'") &&
            !strchr(line, '\\') && !strstr(line + 1, "-----END"))
            is_public = text_among(line, "-----BEGIN*CERTIFICATE* -----BEGIN*PUBLIC*");
        else if (*line && !is_public)
            add_line(values, line);
    }
}
