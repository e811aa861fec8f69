#include "secrets/formats.h"

#include "secrets/names.h"

constexpr size_t RANDOM_RUN_MIN = 16;
constexpr size_t CREDENTIAL_LENGTH_MIN = 8;

static const char TOKEN_PREFIXES[][12] = {
    "ghp_",     "gho_",    "ghu_",     "ghs_",      "ghr_",     "github_pat_", "glpat-",
    "glrt-",    "gldt-",   "glptt-",   "sk_live_",  "sk_test_", "rk_live_",    "rk_test_",
    "whsec_",   "xoxb-",   "xoxp-",    "xoxa-",     "xoxr-",    "xoxs-",       "xapp-",
    "AKIA",     "AIza",    "GOCSPX-",  "dckr_pat_", "dop_v1_",  "shpat_",      "sk-ant-",
    "sk-proj-", "sntrys_", "lin_api_", "tskey-",    "ATATT",    "AGE-SECRET-", "eyJ"};
/* These also start ordinary identifiers, such as npm_config_registry. */
static const char AMBIGUOUS_PREFIXES[][12] = {"sk-",  "npm_", "hf_", "pypi-",
                                              "gsk_", "xai-", "ASIA"};

static bool has_any_prefix(const char *word, const char (*prefixes)[12], size_t prefix_count)
{
    for (size_t i = 0; i < prefix_count; i++)
        if (memcmp(word, prefixes[i], 2) == 0 && text_starts(word, prefixes[i]))
            return true;
    return false;
}

static bool has_long_alphanumeric_run(const char *word, size_t length)
{
    size_t run = 0;
    for (size_t i = 0; i < length && run < RANDOM_RUN_MIN; i++)
        run = is_alphanumeric(word[i]) ? run + 1 : 0;
    return run == RANDOM_RUN_MIN;
}

bool may_be_token(const char *word, size_t length)
{
    return length >= TOKEN_LENGTH_MIN &&
           (has_any_prefix(word, TOKEN_PREFIXES, COUNT_OF(TOKEN_PREFIXES)) ||
            has_any_prefix(word, AMBIGUOUS_PREFIXES, COUNT_OF(AMBIGUOUS_PREFIXES)));
}

/* Stricter than may_be_token, because a dropped variable can change a command's result. */
static bool is_known_token(const char *word, size_t length)
{
    return may_be_token(word, length) &&
           (has_long_alphanumeric_run(word, length) ||
            !has_any_prefix(word, AMBIGUOUS_PREFIXES, COUNT_OF(AMBIGUOUS_PREFIXES)));
}

/* Tests the last byte of each window first, so that text of short words is mostly skipped. */
static bool contains_known_token(const char *value, size_t length)
{
    for (size_t start = 0; start + TOKEN_LENGTH_MIN <= length;) {
        size_t end = start + TOKEN_LENGTH_MIN, word_start = end;
        while (word_start > start && is_word_char(value[word_start - 1]))
            word_start--;
        if (word_start > start) {
            start = word_start;
            continue;
        }
        while (is_word_char(value[end]))
            end++;
        /* A directory's name must not cost the user PATH. */
        bool is_in_path = *value == '/' && value[start - 1] == '/';
        if (!is_in_path && is_known_token(value + start, end - start))
            return true;
        start = end + 1;
    }
    return false;
}

/* `url` starts after the `://`. */
static bool url_has_password(const char *url)
{
    const char *colon = url + strcspn(url, ":/[ \t\n");
    if (*colon != ':')
        return false;
    /* host:80/@scope/name has a port, but user:a/b@host has a password. */
    const char *after_digits = colon + 1 + strspn(colon + 1, "0123456789");
    if (after_digits > colon + 1 && char_in(*after_digits, "/,"))
        return false;
    size_t length = strcspn(colon + 1, "@ \t\n");
    return length && colon[1 + length] == '@';
}

static bool contains_secret_url(const char *value)
{
    for (const char *url = value; (url = strstr(url, "://"));) {
        url += strlen("://");
        size_t user_length = strcspn(url, "@/ \t\n");
        if (url_has_password(url) || strcasestr(url, "password=") ||
            (url[user_length] == '@' && has_long_alphanumeric_run(url, user_length)) ||
            text_among(url, "hooks.slack.com/*/* discord*.com/api/webhooks/* "
                            "*.webhook.office.com/*/* *?sig=* *&sig=*"))
            return true;
    }
    return false;
}

/* Unlike the word after "basic" in prose, it has a digit, a symbol or a later capital. */
static bool is_encoded_credential(const char *word)
{
    size_t length = strcspn(word, " '\"");
    return length >= CREDENTIAL_LENGTH_MIN &&
           1 + strspn(word + 1, "abcdefghijklmnopqrstuvwxyz.,") < length;
}

static bool ends_with_word(const char *value, const char *end, const char *word)
{
    size_t length = strlen(word);
    return (size_t)(end - value) >= length && strncasecmp(end - length, word, length) == 0;
}

/* `Bearer X`, `Basic X`, `Private-Token: X`, or the first line of a PEM private key. */
static bool contains_header_or_key(const char *value)
{
    for (const char *space = value; (space = strchr(space, ' ')); space++) {
        if (ends_with_word(value, space, "bearer") ||
            (ends_with_word(value, space, "basic") && is_encoded_credential(space + 1)) ||
            (ends_with_word(value, space, "private") &&
             text_among(space + 1, "KEY--* KEY*BLOCK--*")))
            return space[1];
        if (!ends_with_word(value, space, ":"))
            continue;
        const char *name = space - 1;
        while (name > value && is_word_char(name[-1]))
            name--;
        if (classify_name(name, (size_t)(space - 1 - name)) == NAME_SECRET)
            return true;
    }
    return false;
}

/* In a connection string, a list of options or JSON: `Password=X`, `-Ddb.secret=X`, `"token":"X"`.
 */
static bool contains_secret_setting(const char *value)
{
    constexpr ptrdiff_t NAME_LENGTH_MIN = 3;
    for (const char *at = value; (at = strpbrk(at, "=\"")); at++) {
        const char *name = at;
        while (name > value && is_word_char(name[-1]))
            name--;
        if (at - name < NAME_LENGTH_MIN || (*at == '"' && at[1] != ':'))
            continue;
        size_t length = (size_t)(at - name);
        bool is_odbc_password =
            name > value && name[-1] == ';' && strncasecmp(name, "pwd=", 4) == 0;
        if (!is_odbc_password && classify_name(name, length) != NAME_SECRET)
            continue;
        const char *start = at + 1 + strspn(at + 1, ":\"' ");
        const char *setting = text_lower(text_copy(start, strcspn(start, " \"';,")));
        /* "changeit" is the published password of Java's trust store. */
        if (*setting && !text_among(setting, "/* ./* ~* $* true false yes no 0 1 changeit") &&
            !text_among(text_lower(text_copy(name, length)), "*file *path *dir *name *provider*"))
            return true;
    }
    return false;
}

bool has_secret_format(const char *value)
{
    size_t length = strlen(value);
    return length >= CREDENTIAL_LENGTH_MIN &&
           (contains_known_token(value, length) ||
            (strchr(value, ':') && contains_secret_url(value)) || contains_header_or_key(value) ||
            contains_secret_setting(value) || text_glob("*:*@tcp(*", value));
}
