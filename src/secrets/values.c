#include "secrets/values.h"

#include "secrets/credentials.h"
#include "secrets/formats.h"

#include <ctype.h>

constexpr size_t SHORT_SECRET_LENGTH_MIN = 6;
constexpr size_t VALUE_LENGTH_MIN = 8;
constexpr size_t PHRASE_LENGTH_MIN = 16;
constexpr size_t CONTEXT_LENGTH_MAX = 64;

static const char SWITCH_VALUES[] = "true false yes no on off null none nil 0 1";
static const char COMMON_VALUES[] =
    "localhost localhost:* 127.0.0.1 127.0.0.1:* 0.0.0.0 production development staging testing "
    "test debug default enabled disabled database password secret changeme example postgres "
    "postgresql mysql mariadb mongodb redis sqlite3 utf8mb4 undefined";

/* What tells a generated secret from a word, a number, a path or a host name. */
struct value_shape {
    size_t length, longest_run; /* of letters and digits */
    bool has_random_run;        /* a run of VALUE_LENGTH_MIN that mixes letters and digits */
    bool has_letter, is_word, is_address;
};

static struct value_shape measure_value(const char *value)
{
    struct value_shape shape = {.length = strlen(value),
                                .is_word = true,
                                .is_address = *value == '/' || *value == '~' ||
                                              text_starts(value, "./") || strstr(value, "://")};
    size_t run = 0, digit_count = 0;
    for (const char *at = value; *at; at++) {
        bool is_digit = isdigit((unsigned char)*at);
        run = is_alphanumeric(*at) ? run + 1 : 0;
        digit_count = run ? digit_count + is_digit : 0;
        shape.longest_run = run > shape.longest_run ? run : shape.longest_run;
        shape.has_random_run |= run >= VALUE_LENGTH_MIN && digit_count && digit_count < run;
        shape.has_letter |= (run && !is_digit) || *at & 0x80;
        shape.is_word &= run && !is_digit && (at == value || islower((unsigned char)*at));
    }
    return shape;
}

/* Whether `value` is unlikely to occur in output for any other reason. */
static bool is_distinctive(const char *value, enum name_class class)
{
    struct value_shape shape = measure_value(value);
    if (shape.has_random_run || shape.longest_run >= TOKEN_LENGTH_MIN || has_secret_format(value))
        return true;
    if (shape.is_address)
        return false;
    if (class == NAME_SECRET)
        return shape.length >=
               (shape.is_word || !shape.has_letter ? VALUE_LENGTH_MIN : SHORT_SECRET_LENGTH_MIN);
    if (class == NAME_LIKELY)
        return shape.length >= (shape.is_word ? PHRASE_LENGTH_MIN : VALUE_LENGTH_MIN);
    return shape.length >= PHRASE_LENGTH_MIN && shape.has_letter && !strpbrk(value, " ./@");
}

static bool is_variable_reference(const char *value)
{
    return (text_starts(value, "${") && strchr(value, '}') == strchr(value, '\0') - 1 &&
            !strchr(value, ':')) ||
           (*value == '$' && !value[1 + strspn(value + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")]);
}

void add_secret_value(struct secret_values *values, const char *context, const char *start,
                      const char *end, enum name_class class)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    size_t length = (size_t)(end - start), context_length = (size_t)(start - context);
    const char *value = text_copy(start, length), *lower = text_lower(value);
    /* One repeated byte is a placeholder or a ruler: xxxxxxxx. */
    if (strspn(value, (char[]){*value, '\0'}) == length || is_variable_reference(value) ||
        text_among(lower, SWITCH_VALUES))
        return;
    bool is_common = text_among(lower, COMMON_VALUES);
    if (!is_common && is_distinctive(value, class)) {
        LIST_ADD(values, {value, 0});
        return;
    }
    bool is_sensitive =
        class == NAME_SECRET || (!is_common && (length >= VALUE_LENGTH_MIN ||
                                                (class == NAME_LIKELY && !text_is_digits(value))));
    if (is_sensitive && context_length > strspn(context, " \t"))
        LIST_ADD(values, {text_copy(context, context_length + length), context_length});
}

/* The log keeps a short user name in a URL, but a generated one is a token. */
static void add_url_tokens(struct secret_values *values, const char *text)
{
    for (const char *user = text; (user = strstr(user, "://"));) {
        user += strlen("://");
        size_t length = strcspn(user, ":@/ \t");
        bool is_alone = user[length] == '@' || text_starts(user + length, ":x-oauth-basic@");
        if (is_alone)
            add_secret_value(values, user, user, user + length, NAME_ORDINARY);
    }
}

/* The start of the word before `value`, as in `user:` or `--password "`. */
static const char *find_context(const char *text, const char *value)
{
    const char *limit =
        (size_t)(value - text) > CONTEXT_LENGTH_MAX ? value - CONTEXT_LENGTH_MAX : text;
    const char *context = value;
    while (context > limit && !is_word_char(context[-1]))
        context--;
    while (context > limit && is_word_char(context[-1]))
        context--;
    return context;
}

void add_embedded_credentials(struct secret_values *values, const char *text)
{
    struct spans credentials = credentials_find(text);
    LIST_EACH (span, &credentials) {
        const char *start = text + span->start;
        add_secret_value(values, find_context(text, start), start, text + span->end, NAME_SECRET);
    }
    add_url_tokens(values, text);
}
