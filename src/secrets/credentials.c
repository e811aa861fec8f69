#include "secrets/credentials.h"

#include "secrets/formats.h"
#include "secrets/names.h"

/* In code these are ordinary arguments, so they count only in a URL's query. */
static const char QUERY_NAMES[] = "key sig";
/* After these, a quoted `NAME=VALUE` is one setting, and no command follows the value. */
static const char TAKES_SETTING[] =
    "env export make -e --env -d --data* -F --form --build-arg --set";
static const char SCHEMES[] = "bearer basic token digest negotiate apikey";

/* Options that take a credential only after certain words. */
static const struct {
    char after[48], options[48];
    bool attached_only; /* `mysql -p db` prompts for the password */
    bool has_user;      /* USER:PASSWORD */
} CLIENT_OPTIONS[] = {
    {"curl", "-u -U --user --proxy-user", false, true},
    {"curl", "-b", false, false},
    {"http https xh", "-a --auth", false, true},
    {"mysql* mariadb* 7z 7za", "-p", true, false},
    {"sshpass login mongo*", "-p", false, false},
    {"redis-cli valkey-cli", "-a --pass", false, false},
    {"sqlcmd zip unzip", "-P", false, false},
    {"openssl", "-k -pass -passin -passout", false, false},
    {"secret", "-b --body", false, false},
};

enum { NAME_MAX_LENGTH = 63 };

struct name {
    char text[NAME_MAX_LENGTH + 1];
};

struct scan {
    const char *text;
    struct spans found;
    const char *previous;        /* the last word that a blank followed */
    const char *counted;         /* quotes have been counted up to here */
    bool odd_single, odd_double; /* on this line */
    unsigned clients;            /* a bit for each row of CLIENT_OPTIONS that this command meets */
    bool sets;                   /* `set` has occurred in this command */
};

static const char *word_end(const char *at)
{
    while (is_word_char(*at))
        at++;
    return at;
}

static const char *skip_blanks(const char *at)
{
    while (*at == ' ' || *at == '\t' || (*at == '\\' && at[1] == '\n'))
        at += *at == '\\' ? 2 : 1;
    return at;
}

/* Of a long name, the end says most. */
static struct name folded(const char *start, const char *end)
{
    struct name name = {0};
    if (end - start > NAME_MAX_LENGTH)
        start = end - NAME_MAX_LENGTH;
    while (start < end && *start == '-')
        start++;
    for (char *to = name.text; start < end; start++)
        *to++ = (char)(*start == '-'                    ? '_'
                       : *start >= 'A' && *start <= 'Z' ? *start | 0x20
                                                        : *start);
    return name;
}

static struct name spelled(const char *start, const char *end)
{
    struct name name = {0};
    memcpy(name.text, start,
           end - start > NAME_MAX_LENGTH ? NAME_MAX_LENGTH : (size_t)(end - start));
    return name;
}

static const char *mark(struct scan *scan, const char *start, const char *end)
{
    if (end > start)
        LIST_ADD(&scan->found, {(uint32_t)(start - scan->text), (uint32_t)(end - scan->text)});
    return end;
}

/* Counted afresh on each line, so that an apostrophe in a heredoc misleads no further. */
static bool is_within(struct scan *scan, const char *at, char quote)
{
    for (; scan->counted < at; scan->counted++) {
        if (*scan->counted == '\n')
            scan->odd_single = scan->odd_double = false;
        scan->odd_single ^= *scan->counted == '\'';
        scan->odd_double ^= *scan->counted == '"';
    }
    return quote == '"' ? scan->odd_double : scan->odd_single;
}

static bool ends_word(char c)
{
    return !c || char_in(c, " \t\r\n;&|<>()`");
}

static bool starts_substitution(const char *at)
{
    return *at == '`' || (*at == '$' && at[1] == '(');
}

/* The closing quote, or the substitution or line end that comes before it. */
static const char *quoted_end(const char *at, char quote, bool quote_is_escaped, bool spans_lines)
{
    for (; *at && (spans_lines || *at != '\n') && *at != quote; at++) {
        if (quote == '"' && starts_substitution(at))
            break;
        if (quote == '"' && *at == '\\' && at[1]) {
            if (quote_is_escaped && at[1] == quote)
                break;
            at++;
        }
    }
    return at;
}

/* `$TOKEN` and `${TOKEN}` say where a credential is kept, which is worth reading. */
static const char *mark_unless_reference(struct scan *scan, const char *start, const char *end)
{
    if (*start == '$' && (start[1] < '0' || start[1] > '9')) {
        const char *name = start + 1 + (start[1] == '{'), *after = word_end(name);
        if (after + (*after == '}') >= end)
            return end;
    }
    return mark(scan, start, end);
}

static const char *bare_end(const char *at)
{
    while (!ends_word(*at) && !starts_substitution(at) && !char_in(*at, "'\"")) {
        if (*at == '\\' && at[1] == '"')
            break;
        at += *at == '\\' && at[1] ? 2 : 1;
    }
    return at;
}

/* Marks one shell word or JSON string, piece by piece, and leaves its quotes standing. */
static const char *mark_value(struct scan *scan, const char *at)
{
    while (!ends_word(*at) && !starts_substitution(at)) {
        bool escaped = *at == '\\' && at[1] == '"';
        const char *opening = at + (escaped || (*at == '$' && at[1] == '\''));
        char quote = *opening;
        if (!char_in(quote, "'\"")) {
            at = mark_unless_reference(scan, at, bare_end(at));
            continue;
        }
        bool may_close = ends_word(opening[1]) || char_in(opening[1], ",}]'\"");
        if (may_close && is_within(scan, opening, quote))
            break;
        bool spans_lines = at[-1] == '=' && strchr(opening + 1, quote);
        const char *end = quoted_end(opening + 1, quote, escaped, spans_lines);
        bool expands = quote == '"' || is_within(scan, opening, quote);
        at = (expands ? mark_unless_reference : mark)(scan, opening + 1, end);
        at += *at == '\\';
        if (*at != quote)
            break;
        if (char_in(*++at, ",}]"))
            break;
    }
    return at;
}

/* The value of a setting that a quote opens just before `name`. */
static const char *mark_to_quote(struct scan *scan, const char *name, const char *value)
{
    char quote = (char)(name > scan->text ? name[-1] : 0);
    if (char_in(quote, "'\"") && is_within(scan, value, quote)) {
        const char *end =
            quoted_end(value, quote, name - scan->text > 1 && name[-2] == '\\', false);
        value = mark_unless_reference(scan, value, end);
    }
    return mark_value(scan, value);
}

/* After `NAME:`. `Bearer` and its kin are kept; an unknown scheme goes with the word after it. */
static const char *mark_header(struct scan *scan, const char *name, const char *value)
{
    const char *scheme_end = word_end(value);
    if (*scheme_end == ' ' && text_among(folded(value, scheme_end).text, SCHEMES))
        return mark_to_quote(scan, name, skip_blanks(scheme_end));
    const char *end = mark_to_quote(scan, name, value);
    bool goes_on = *end == ' ' && value[-1] == ' ' &&
                   text_ends(folded(name, word_end(name)).text, "authorization");
    return goes_on ? mark_value(scan, skip_blanks(end)) : end;
}

/* `NAME=VALUE`, `NAME: VALUE` and `"NAME": "VALUE"`. NULL, here and below, if it is not one. */
static const char *mark_named(struct scan *scan, const char *start, const char *end)
{
    if (*end == ' ' && is_word_char(end[1]))
        return NULL;
    const char *after = end + (*end == '\\' && end[1] == '"');
    after += char_in(*after, "'\"");
    after += *after == ']';
    const char *separator = skip_blanks(after);
    separator += *separator == '+';
    if (!char_in(*separator, "=:") || (*separator == ':' && separator[1] == ':'))
        return NULL;
    bool is_assignment = *separator == '=' && separator <= end + 1 && *end != ' ';
    if (!is_assignment && *separator == '=' && separator[1] == '=')
        return NULL;
    bool in_query = is_assignment && start > scan->text && char_in(start[-1], "?&") &&
                    text_among(folded(start, end).text, QUERY_NAMES);
    if (is_assignment && !in_query && classify_name(start, (size_t)(end - start)) < NAME_LIKELY)
        return NULL;
    if (is_assignment)
        return text_among(spelled(scan->previous, word_end(scan->previous)).text, TAKES_SETTING)
                   ? mark_to_quote(scan, start, separator + 1)
                   : mark_value(scan, separator + 1);
    if (classify_name(start, (size_t)(end - start)) != NAME_SECRET)
        return NULL;
    const char *value = skip_blanks(separator + 1);
    return separator == end ? mark_header(scan, start, value) : mark_value(scan, value);
}

/* After `://`. A user name alone is a token only if it is long. */
static const char *mark_url(struct scan *scan, const char *authority)
{
    const char *at_sign = NULL, *colon = NULL;
    bool has_port = false;
    for (const char *at = authority; (unsigned char)*at > ' '; at++) {
        /* People forget to encode a slash in a password. */
        bool ends_host = *at == '/' && (!colon || has_port || at_sign);
        if (ends_host || char_in(*at, "'\"") || starts_substitution(at) || text_starts(at, "://") ||
            (at_sign && ends_word(*at)))
            break;
        if (*at == ':' && !colon && !at_sign) {
            colon = at;
            has_port = at[1] == '$' || at[1 + strspn(at + 1, "0123456789")] == '/';
        }
        at_sign = *at == '@' ? at : at_sign;
    }
    if (!at_sign)
        return NULL;
    const char *user_end = colon ? colon : at_sign;
    if ((size_t)(user_end - authority) >= TOKEN_LENGTH_MIN || user_end + 1 == at_sign)
        mark_unless_reference(scan, authority, user_end);
    return colon ? mark_unless_reference(scan, colon + 1, at_sign) : at_sign;
}

/* `curl -su` ends in `-u`, and `-pSECRET` starts with `-p`. */
static const char *client_option_value(const char *start, const char *end, size_t row)
{
    const char *options = CLIENT_OPTIONS[row].options;
    bool may_follow = !CLIENT_OPTIONS[row].attached_only;
    if (text_among(spelled(start, end).text, options))
        return *end == '=' ? end + 1 : may_follow ? skip_blanks(end) : end;
    if (start[1] == '-')
        return NULL;
    if (text_among((char[]){'-', start[1], '\0'}, options))
        return start + 2;
    bool bundled = may_follow && *end == ' ' && text_among((char[]){'-', end[-1], '\0'}, options);
    return bundled ? skip_blanks(end) : NULL;
}

static const char *mark_client_option(struct scan *scan, const char *start, const char *end)
{
    for (size_t row = 0; row < COUNT_OF(CLIENT_OPTIONS); row++) {
        const char *value = scan->clients >> row & 1 ? client_option_value(start, end, row) : NULL;
        if (!value)
            continue;
        const char *user_end = value;
        while (!ends_word(*user_end) && !char_in(*user_end, ":'\""))
            user_end++;
        bool skips_user =
            CLIENT_OPTIONS[row].has_user && *user_end == ':' && !ends_word(user_end[1]);
        return mark_value(scan, skips_user ? user_end + 1 : value);
    }
    return NULL;
}

/* `--password VALUE`, `config set token VALUE` and `Bearer VALUE`. */
static const char *mark_next_word(struct scan *scan, const char *start, const char *end)
{
    if (*start != '-' && !scan->sets && end - start != (ptrdiff_t)strlen("bearer"))
        return NULL;
    const char *after = end + (*start == '-' && char_in(*end, "'\""));
    const char *value = skip_blanks(after + (after > end && *after == ','));
    if (value == after || *value == '-')
        return NULL;
    struct name name = folded(start, end);
    if (text_equal(name.text, "bearer") && strcspn(value, " \t\n'\"") >= TOKEN_LENGTH_MIN / 2)
        return mark_value(scan, value);
    bool takes_value = (*start == '-' || scan->sets) &&
                       classify_name(start, (size_t)(end - start)) == NAME_SECRET &&
                       !text_among(name.text, "no_* with_* *_stdin *_file *_jar *_name *_id");
    return takes_value ? mark_value(scan, value) : NULL;
}

static const char *mark_known_shape(struct scan *scan, const char *start, const char *end)
{
    while (text_starts(start, "eyJ") && *end == '.' && is_word_char(end[1]))
        end = word_end(end + 1);
    if (!may_be_token(start, (size_t)(end - start)) || text_starts(start, "npm_config_"))
        return NULL;
    return mark(scan, start, end);
}

/* The lines of base64 after `-----BEGIN ... PRIVATE KEY-----`, real or written `\n`. */
static const char *mark_private_key(struct scan *scan, const char *start, const char *end)
{
    if (!text_starts(start, "KEY-----") || start - scan->text < 8 ||
        !text_starts(start - 8, "PRIVATE "))
        return NULL;
    const char *body = start + strlen("KEY-----"), *at = body;
    for (; !text_starts(at, "-----"); at++)
        if (!is_word_char(*at) && !char_in(*at, "+/=\\:, \t\r\n"))
            return end;
    return mark(scan, body, at);
}

/* Nearly every word is passed over by its first two bytes, without a look at each row. */
static bool may_name_client(const char *word)
{
    static uint32_t seconds[32];
    static bool is_built;
    for (size_t row = 0; !is_built && row < COUNT_OF(CLIENT_OPTIONS); row++)
        for (const char *name = CLIENT_OPTIONS[row].after; name; name = strchr(name, ' ')) {
            name += *name == ' ';
            seconds[name[0] & 31] |= 1U << (name[1] & 31);
        }
    is_built = true;
    return seconds[word[0] & 31] >> (word[1] & 31) & 1;
}

static void note_word(struct scan *scan, const char *start, const char *end)
{
    if (*end != ' ' && *end != '\t')
        return;
    scan->previous = start;
    scan->sets |= (end - start == 3 && text_starts(start, "set")) ||
                  (end - start == 6 && text_starts(start, "config"));
    for (size_t row = 0; row < COUNT_OF(CLIENT_OPTIONS) && may_name_client(start); row++)
        if (text_among(spelled(start, end).text, CLIENT_OPTIONS[row].after))
            scan->clients |= 1U << row;
}

static const char *scan_word(struct scan *scan, const char *start)
{
    const char *end = word_end(start), *next = NULL;
    if (text_starts(end, "://"))
        next = mark_url(scan, end + 3);
    else if (*start == '-')
        next = mark_client_option(scan, start, end);
    next = next ?: mark_private_key(scan, start, end);
    next = next ?: mark_known_shape(scan, start, end);
    next = next ?: mark_named(scan, start, end);
    next = next ?: mark_next_word(scan, start, end);
    note_word(scan, start, end);
    return next && next > end ? next : end;
}

struct spans credentials_find(const char *text)
{
    struct scan scan = {.text = text, .previous = "", .counted = text};
    for (const char *at = text; *at;) {
        if (is_word_char(*at)) {
            at = scan_word(&scan, at);
            continue;
        }
        /* `&` is left out: in a URL, it does not end the command. */
        if (*at == ';' || *at == '|' || *at == '\n' || (*at == '&' && at[1] == '&'))
            scan.clients = scan.sets = 0;
        at += *at == '\\' && at[1] == '\n' ? 2 : 1;
    }
    return scan.found;
}
