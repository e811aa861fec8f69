/* Decides by content whether a file with a suspect name is secret. */

#include "base/buffer.h"
#include "secrets/credentials.h"
#include "secrets/file_names.h"

#include <ctype.h>

constexpr size_t RANDOM_STRING_LENGTH_MIN = 16;
constexpr size_t BINARY_KEY_SIZE_MAX = 8192;

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define ENCODED_CHARACTERS LETTERS DIGITS "+/=_-"

/* Values, in lower case, that say where a credential is, or that stand in for one. */
static const char REFERENCE_VALUES[] =
    "$* *${* *{{* *<%* <* %*% ./* ../* ~/* [* {* enc[* op://* vault:* var.* true false yes no on "
    "off null none 0 1 your* xxx* ...* changeme todo";
/* Settings, in lower case, that describe a credential and do not hold it. */
static const char DESCRIPTIVE_SETTINGS[] = "*name *type *file *path *dir *ref *sock *method "
                                           "*provider *helper *domain *timeout *ttl *length";

static bool has_private_key(const char *text)
{
    return strstr(text, "PRIVATE KEY-----") || strstr(text, "PRIVATE KEY BLOCK-----") ||
           strstr(text, "BEGIN OpenVPN Static key") || strstr(text, "AGE-SECRET-KEY-") ||
           (strstr(text, "\"private_key\"") && strstr(text, "\"service_account\""));
}

static bool has_public_key(const char *text)
{
    return strstr(text, "-----BEGIN ") || text_among(text, "ssh-* ecdsa-*");
}

/* The name before the `=` or `:` that precedes `value`, in lower case. */
static const char *get_setting_name(const char *text, const char *value)
{
    const char *end = value;
    while (end > text && char_in(end[-1], " \t\"'=:"))
        end--;
    const char *start = end;
    while (start > text && char_in(start[-1], LETTERS DIGITS "_-"))
        start--;
    return text_lower(text_copy(start, (size_t)(end - start)));
}

/* A label in a translation file: "Password", "Mot de passe", "Contraseña". */
static bool is_prose(const char *value)
{
    return strchr(value, ' ') || !text_is_ascii(value) ||
           (isupper((unsigned char)value[0]) &&
            !value[1 + strspn(value + 1, "abcdefghijklmnopqrstuvwxyz:")]);
}

static bool is_absolute_path(const char *value)
{
    size_t length = value[0] == '/' ? strspn(value + 1, "abcdefghijklmnopqrstuvwxyz") : 0;
    return length >= 3 && value[1 + length] == '/';
}

static bool is_literal_credential(const char *value)
{
    return *value && !is_absolute_path(value) && !text_among(text_lower(value), REFERENCE_VALUES);
}

static bool has_credential_setting(const char *text, bool may_be_translation)
{
    struct spans spans = credentials_find(text);
    LIST_EACH (span, &spans) {
        const char *start = text + span->start, *value = text_copy(start, span->end - span->start);
        if (is_literal_credential(value) && !(may_be_translation && is_prose(value)) &&
            !text_among(get_setting_name(text, start), DESCRIPTIVE_SETTINGS))
            return true;
    }
    return false;
}

/* Maven's <password> and <passphrase>, and NuGet's <add key="Password" value="...">. */
static bool has_xml_credential(const char *text)
{
    static const char markers[][18] = {"<password>", "<passphrase>", "password\" value=\""};
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        for (const char *at = text; (at = strcasestr(at, markers[i]));) {
            at += strlen(markers[i]);
            if (is_literal_credential(text_copy(at, strcspn(at, "<\""))))
                return true;
        }
    return false;
}

/* A long run of letters and digits. Slashes end a run, so URLs and paths rarely hold one. */
static bool has_random_string(const char *text)
{
    while (*(text += strcspn(text, LETTERS DIGITS))) {
        size_t length = strspn(text, LETTERS DIGITS "+_-");
        bool has_letter = false, has_digit = false;
        for (const char *end = text + length; text < end; text++) {
            has_letter |= isalpha((unsigned char)*text) != 0;
            has_digit |= isdigit((unsigned char)*text) != 0;
        }
        if (length >= RANDOM_STRING_LENGTH_MIN && has_letter && has_digit)
            return true;
    }
    return false;
}

static bool is_bare_key(const char *text)
{
    return !text[strspn(text, ENCODED_CHARACTERS ".:\r\n")] &&
           strcspn(text, "\r\n") >= RANDOM_STRING_LENGTH_MIN / 2;
}

/*
 * Removes NUL bytes and a byte order mark, which turns UTF-16 into ASCII, and the blanks around
 * each `=`, which turns an INI setting into an assignment for the scanner.
 */
static const char *convert_to_text(const char *content, size_t length)
{
    char *text = arena_alloc(length + 1), *end = text;
    for (size_t i = 0; i < length; i++) {
        while (content[i] == '=' && end > text && isblank((unsigned char)end[-1]))
            end--;
        if (content[i] && !(end > text && end[-1] == '=' && isblank((unsigned char)content[i])))
            *end++ = content[i];
    }
    *end = '\0';
    return text + strspn(text, "\xef\xbb\xbf\xfe\xff");
}

bool has_secret_content(enum secret_file_kind kind, const char *content, size_t length)
{
    if (kind <= SECRET_FILE_OPAQUE)
        return kind == SECRET_FILE_ALWAYS || (kind == SECRET_FILE_OPAQUE && length);
    const char *text = convert_to_text(content, length);
    if (has_private_key(text))
        return true;
    const char *first = text + strspn(text, " \t\r\n");
    if (!*first || kind == SECRET_FILE_PEM)
        return false;
    if (kind == SECRET_FILE_PRIVATE_KEY)
        return !has_public_key(first) && !text_starts(first, "PK\3\4");
    if (kind == SECRET_FILE_KEY)
        return utf8_is_valid(content, length)
                   ? !has_public_key(first) && is_bare_key(first)
                   : length <= BINARY_KEY_SIZE_MAX && !text_starts(first, "PK\3\4");
    bool may_be_translation = kind == SECRET_FILE_CREDENTIALS || *first == '{';
    return has_credential_setting(text, may_be_translation) || has_xml_credential(text) ||
           (kind == SECRET_FILE_CREDENTIALS && has_random_string(text));
}
