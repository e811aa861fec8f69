#include "signing/payload.h"

#include "base/text.h"

constexpr size_t SHA1_LENGTH = 40;
constexpr size_t SHA256_LENGTH = 64;

/* Advances past the header `name` and returns its value; NULL if the next line is another one. */
static const char *read_header(const char **cursor, const char *name)
{
    const char *end = strchr(*cursor, '\n');
    size_t name_length = strlen(name);
    if (!end || !text_starts(*cursor, name) || (*cursor)[name_length] != ' ')
        return NULL;
    const char *value = *cursor + name_length + 1;
    *cursor = end + 1;
    return text_copy(value, (size_t)(end - value));
}

static bool is_object_id(const char *value)
{
    size_t length = value ? strspn(value, "0123456789abcdef") : 0;
    return (length == SHA1_LENGTH || length == SHA256_LENGTH) && !value[length];
}

/* NAME <EMAIL> SECONDS +ZONE */
static bool is_identity(const char *value)
{
    const char *email_end = value && text_glob("*<*> *", value) ? strrchr(value, '>') : NULL;
    struct strings fields = text_split(email_end ? email_end + 1 : "", " ");
    return fields.count == 2 && text_is_digits(fields.items[0]) &&
           char_in(*fields.items[1], "+-") && text_is_digits(fields.items[1] + 1);
}

/* git keeps unknown headers when it amends a commit. A continuation line starts with a space. */
static bool has_message_after_headers(const char *cursor)
{
    while (*cursor != '\n') {
        const char *end = strchr(cursor, '\n');
        if (!end || cursor[strspn(cursor, "abcdefghijklmnopqrstuvwxyz0123456789-")] != ' ')
            return false;
        cursor = end + 1;
    }
    return true;
}

static bool is_commit(const char *cursor)
{
    if (!is_object_id(read_header(&cursor, "tree")))
        return false;
    for (const char *parent; (parent = read_header(&cursor, "parent"));)
        if (!is_object_id(parent))
            return false;
    return is_identity(read_header(&cursor, "author")) &&
           is_identity(read_header(&cursor, "committer")) && has_message_after_headers(cursor);
}

static bool is_tag(const char *cursor)
{
    return is_object_id(read_header(&cursor, "object")) &&
           text_among(read_header(&cursor, "type") ?: "", "commit tree blob tag") &&
           read_header(&cursor, "tag") && is_identity(read_header(&cursor, "tagger")) &&
           *cursor == '\n';
}

bool is_signable_payload(const char *payload, size_t length)
{
    return strlen(payload) == length && (is_commit(payload) || is_tag(payload));
}
