/* The syntax of single values: words, rules, durations, sizes and modes. */

#include "config/keys.h"

#include "base/buffer.h"

#include <strings.h>

#define DIGITS "0123456789"
#define BLANKS " \t"

static const char MODE_NAMES[][13] = {
    [MODE_STRICT] = "strict",   [MODE_PLAN] = "plan",
    [MODE_DEFAULT] = "default", [MODE_ACCEPT_EDITS] = "accept-edits",
    [MODE_AUTO] = "auto",       [MODE_BYPASS] = "bypass",
};

const char *mode_name(enum mode mode)
{
    return MODE_NAMES[mode];
}

const char *rule_kind_name(enum rule_kind kind)
{
    static const char keys[][12] = {[RULE_DENY] = "deny",
                                    [RULE_ASK] = "ask",
                                    [RULE_ALLOW] = "allow",
                                    [RULE_ALLOW_EXACT] = "allow_exact"};
    return keys[kind];
}

bool mode_parse(const char *name, enum mode *mode)
{
    for (size_t i = 0; i < COUNT_OF(MODE_NAMES); i++) {
        if (strcasecmp(name, MODE_NAMES[i]) == 0) {
            *mode = (enum mode)i;
            return true;
        }
    }
    return false;
}

/* An unquoted character that would make a rule match nothing while it looks right. */
static const char *character_problem(const char *text, size_t *size)
{
    *size = 1;
    if (*text == ';')
        return "a value cannot hold an unquoted ;  (a comment after a value starts with #)";
    if (char_in(*text, "|&<>()`$"))
        return text_format("%c has no meaning here: a value is plain words; quote it if it is "
                           "part of one",
                           *text);
    if (*text > ' ' && *text < 0x7f)
        return NULL;
    uint32_t c;
    *size = utf8_decode(text, strnlen(text, 4), &c);
    if (!*size)
        return "the value is not UTF-8; save the file as UTF-8";
    if (c >= 0x2018 && c <= 0x201f)
        return "the value holds a typographic quote; use ' or \"";
    struct buffer shown = {0};
    buffer_add_visible(&shown, text, *size);
    return shown.data[0] == '\\'
               ? text_format("the value holds the hidden character %s", shown.data)
               : NULL;
}

static const char *take_quoted(const char **text, struct buffer *word)
{
    char quote = **text;
    const char *at = *text + 1;
    for (; *at != quote; at++) {
        if (!*at)
            return text_format("the quote %c is not closed", quote);
        if (quote == '"' && *at == '\\' && char_in(at[1], "\"\\$`"))
            at++;
        buffer_add_char(word, *at);
    }
    *text = at + 1;
    return NULL;
}

static size_t plain_length(const char *text)
{
    size_t length = 0;
    while ((text[length] >= 'a' && text[length] <= 'z') ||
           (text[length] >= '*' && text[length] <= '9'))
        length++;
    return length;
}

static const char *take_word(const char **text, struct buffer *word)
{
    const char *problem = NULL;
    while (!problem && **text && **text != ' ' && **text != '\t') {
        if (**text == '\'' || **text == '"') {
            problem = take_quoted(text, word);
            continue;
        }
        size_t size = plain_length(*text);
        if (**text == '\\') {
            size = 1;
            if (!*++*text)
                return "the line ends in a backslash, but a value cannot go on in the next line";
        } else if (!size) {
            problem = character_problem(*text, &size);
        }
        buffer_add_bytes(word, *text, size);
        *text += size;
    }
    return problem;
}

/* `*listed`: a word ends in a comma, as in a list, and is no option such as `-d,`. */
static const char *split(const char *text, const char *home, struct strings *words, bool *listed)
{
    *words = (struct strings){0};
    for (text += strspn(text, BLANKS); *text && *text != '#'; text += strspn(text, BLANKS)) {
        const char *start = text;
        struct buffer word = {0};
        if (home && text[0] == '~' && (!text[1] || char_in(text[1], "/" BLANKS))) {
            text++;
            buffer_add(&word, *text == '/' && !home[1] ? "" : home);
        }
        const char *problem = take_word(&text, &word);
        if (problem)
            return problem;
        *listed |=
            text[-1] == ',' && !text_among(text_copy(start, (size_t)(text - start)), "-* *\\,");
        LIST_ADD(words, buffer_text(&word));
    }
    return NULL;
}

const char *config_split_words(const char *text, const char *home, struct strings *words)
{
    bool listed = false;
    return split(text, home, words, &listed);
}

size_t config_value_length(const char *text)
{
    if (!strchr(text, '#'))
        return strlen(text);
    const char *end = text;
    for (const char *at = text; *at && *at != '#'; at += strspn(at, BLANKS)) {
        if (take_word(&at, &(struct buffer){0}))
            break;
        end = at;
    }
    return (size_t)(end - text);
}

const char *config_split_rule(const char *text, const char *home, struct strings *words)
{
    bool listed = false;
    const char *problem = split(text, home, words, &listed);
    if (problem)
        return problem;
    if (!words->count || !*words->items[0])
        return "the rule is empty";
    const char *program = words->items[0];
    if (listed || strchr(program, ','))
        return "a line holds one rule, not a list with commas; repeat the key for the next";
    size_t name_length = strcspn(program, "/= \t");
    if (program[name_length] == '=')
        return "a rule starts with the program's name, not with an assignment";
    if (char_in(program[name_length], BLANKS))
        return "quotes make one word, and no program has this name; leave out the outer quotes";
    return NULL;
}

/* Reads DIGITS[.DIGITS] times `unit`, rounded up so that a small limit does not become none. */
static bool take_number(const char *text, size_t length, uint64_t unit, uint64_t *number)
{
    enum { DIGITS_MAX = 10, DECIMALS_MAX = 9 };
    size_t digits = strspn(text, DIGITS);
    size_t decimals = text[digits] == '.' ? strspn(text + digits + 1, DIGITS) : 0;
    if (length != digits + (decimals ? decimals + 1 : 0) || !length || digits > DIGITS_MAX ||
        decimals > DECIMALS_MAX)
        return false;
    uint64_t whole = 0, fraction = 0, scale = 1;
    for (size_t i = 0; i < digits; i++)
        whole = whole * 10 + (uint64_t)(text[i] - '0');
    for (size_t i = digits + 1; i < length; i++, scale *= 10)
        fraction = fraction * 10 + (uint64_t)(text[i] - '0');
    *number = whole * unit + (fraction * unit + scale - 1) / scale;
    return true;
}

const char *config_parse_duration(const char *text, long *milliseconds)
{
    uint64_t number;
    size_t length = strlen(text);
    if (!take_number(text, length - text_ends(text, "s"), 1000, &number))
        return "expected seconds, such as 30 or 0.5";
    /* poll(2) takes an int. */
    if (number > INT32_MAX)
        return "the longest duration is 24 days";
    *milliseconds = (long)number;
    return NULL;
}

const char *config_parse_age(const char *text, long *milliseconds)
{
    uint64_t number;
    if (!take_number(text, strlen(text) - text_ends(text, "s"), 1000, &number) || !number)
        return "expected more than 0 seconds, such as 604800 for 7 days";
    *milliseconds = (long)number;
    return NULL;
}

const char *config_parse_size(const char *text, size_t *bytes)
{
    static const char units[] = "kmg";
    size_t length = strspn(text, DIGITS ".");
    const char *rest = text + length;
    const char *unit = *rest ? strchr(units, *rest | ' ') : NULL;
    rest += unit != NULL;
    uint64_t number;
    if ((*rest && strcasecmp(rest, "b") != 0 && !(unit && strcasecmp(rest, "ib") == 0)) ||
        !take_number(text, length, unit ? 1U << 10 * (unit - units + 1) : 1, &number) ||
        number > SIZE_MAX / 4)
        return "expected a size, such as 4096, 64K or 8M";
    *bytes = (size_t)number;
    return NULL;
}
