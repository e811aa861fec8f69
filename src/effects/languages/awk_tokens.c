#include "effects/languages/awk_tokens.h"

#include "effects/languages/language.h"

#include <ctype.h>

#define DIGITS "0123456789"

static const char MALFORMED[] = "the awk program is malformed";
static const char AMBIGUOUS[] = "versions of awk read this program differently";

/* What a slash would be at this point. */
enum slash { SLASH_OPENS_REGEX, SLASH_DIVIDES, SLASH_EITHER };

struct lexer {
    const char *at;
    struct awk_tokens *tokens;
    enum slash slash;
    uint8_t depth;
    enum slash after_closing[AWK_NESTING_MAX];
};

bool awk_token_is(const struct awk_token *token, const char *choices)
{
    if (token->kind != AWK_SYMBOL && token->kind != AWK_WORD)
        return false;
    size_t length = strlen(token->text);
    for (const char *at = choices; (at = strstr(at, token->text)); at++)
        if ((at == choices || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

static const struct awk_token *last_token(const struct lexer *lexer)
{
    return &lexer->tokens->items[lexer->tokens->count - 1];
}

static void add_token(struct lexer *lexer, enum awk_token_kind kind, const char *text)
{
    LIST_ADD(lexer->tokens, {.text = text, .kind = kind, .depth = lexer->depth});
}

static void take_token(struct lexer *lexer, enum awk_token_kind kind, const char *end)
{
    add_token(lexer, kind, text_copy(lexer->at, (size_t)(end - lexer->at)));
    lexer->at = end;
}

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* With no slash left on the line, an awk that is still in a regex stops with a syntax error. */
static bool no_regex_can_end(const char *at)
{
    at += strcspn(at, "/\n");
    return !*at || (*at == '\n' && !char_in(at[-1], "\\\r"));
}

static const char *read_string(struct lexer *lexer)
{
    const char *end = ++lexer->at;
    for (; *end != '"'; end += *end == '\\' && end[1] ? 2 : 1)
        if (!*end || *end == '\n')
            return MALFORMED;
    take_token(lexer, AWK_STRING, end);
    lexer->at++;
    lexer->slash = SLASH_DIVIDES;
    return NULL;
}

/* The length of a bracket expression whose end every awk finds in the same place, or 0. */
static size_t plain_brackets_length(const char *start)
{
    const char *at = start + (start[1] == '^' ? 2 : 1);
    do {
        size_t length = *at == '\\' ? 2 : *at == '[' ? language_class_length(at) : 1;
        char last = at[*at == '\\'];
        if (!length || !last || char_in(last, "]\n") || (*at == '\\' && last == '['))
            return 0;
        at += length;
    } while (*at != ']');
    return (size_t)(at + 1 - start);
}

/*
 * Some awks end /[^/]/ at its second slash, but they then reject the open bracket and run nothing.
 * After a bracket that they count in different ways, only the last slash of the line is certain.
 */
static const char *read_regex(struct lexer *lexer)
{
    bool brackets_are_plain = true;
    const char *end = lexer->at + 1;
    while (*end != '/') {
        char last = end[*end == '\\'];
        if (!last || last == '\n')
            return MALFORMED;
        size_t length = *end == '\\' ? 2 : 1;
        if (brackets_are_plain && char_in(*end, "[]")) {
            length = *end == '[' ? plain_brackets_length(end) : 0;
            brackets_are_plain = length > 0;
        }
        end += length ? length : 1;
    }
    take_token(lexer, AWK_REGEX, end + 1);
    lexer->slash = SLASH_EITHER;
    return brackets_are_plain || no_regex_can_end(lexer->at) ? NULL : AMBIGUOUS;
}

static const char *read_number(struct lexer *lexer)
{
    const char *end = lexer->at + strspn(lexer->at, DIGITS ".");
    bool is_hexadecimal = char_in(*end, "xX");
    if (is_hexadecimal || char_in(*end, "eE")) {
        end += !is_hexadecimal && char_in(end[1], "+-") ? 2 : 1;
        size_t digits = strspn(end, is_hexadecimal ? DIGITS "abcdefABCDEF" : DIGITS);
        end += digits;
        /* They differ on where the name begins in 0xAsystem and 1ENVIRON. */
        if (!digits || is_word_character(*end) || *end == '.')
            return AMBIGUOUS;
    }
    take_token(lexer, AWK_NUMBER, end);
    lexer->slash = SLASH_DIVIDES;
    return NULL;
}

static void read_word(struct lexer *lexer)
{
    const char *end = lexer->at;
    while (is_word_character(*end))
        end++;
    take_token(lexer, AWK_WORD, end);
    const struct awk_token *word = last_token(lexer);
    if (awk_token_is(word, "print printf return exit else do"))
        lexer->slash = SLASH_OPENS_REGEX;
    else if (awk_token_is(word, "getline length case default in delete next nextfile break "
                                "continue BEGIN END BEGINFILE ENDFILE"))
        lexer->slash = SLASH_EITHER;
    else
        lexer->slash = SLASH_DIVIDES;
}

static size_t symbol_length(const char *at)
{
    bool doubled = at[1] == at[0] && char_in(*at, "&|+->");
    bool with_equals = at[1] == '=' && char_in(*at, "<>=!+-*/%^");
    return doubled || with_equals ? 2 : 1;
}

static const char *read_symbol(struct lexer *lexer)
{
    char c = *lexer->at;
    if (c == '@')
        return "awk's @ loads code or calls a function by name";
    if (!char_in(c, "{}()[];,+-*/%^<>=!~?:&|$"))
        return MALFORMED;
    bool opens = char_in(c, "(["), closes = char_in(c, ")]");
    if ((closes && !lexer->depth) || (char_in(c, "{}") && lexer->depth))
        return MALFORMED;
    if (opens && lexer->depth == AWK_NESTING_MAX)
        return "the awk program is nested too deeply";
    if (opens) {
        bool is_header = awk_token_is(last_token(lexer), "if while for switch");
        lexer->after_closing[lexer->depth] = is_header ? SLASH_EITHER : SLASH_DIVIDES;
    }
    lexer->depth -= closes;
    take_token(lexer, AWK_SYMBOL, lexer->at + symbol_length(lexer->at));
    lexer->depth += opens;
    if (closes)
        lexer->slash = lexer->after_closing[lexer->depth];
    else
        lexer->slash =
            awk_token_is(last_token(lexer), "++ -- $") ? SLASH_EITHER : SLASH_OPENS_REGEX;
    return NULL;
}

static const char *read_slash(struct lexer *lexer)
{
    if (lexer->slash == SLASH_OPENS_REGEX)
        return read_regex(lexer);
    /* To gawk, /=/ is a regex wherever no assignment can stand. */
    const struct awk_token *last = last_token(lexer);
    bool may_assign = last->kind == AWK_WORD && awk_token_is(last - 1, "{ ;");
    bool divides = lexer->slash == SLASH_DIVIDES && (lexer->at[1] != '=' || may_assign);
    return divides || no_regex_can_end(lexer->at + 1) ? read_symbol(lexer) : AMBIGUOUS;
}

/* busybox passes over a newline wherever a statement cannot end. */
static void read_newline(struct lexer *lexer)
{
    const struct awk_token *last = last_token(lexer);
    lexer->at++;
    bool is_operator = last->kind == AWK_SYMBOL && !awk_token_is(last, ") ] ++ --");
    if (lexer->depth || is_operator || awk_token_is(last, "in"))
        return;
    add_token(lexer, AWK_SYMBOL, ";");
    lexer->slash = SLASH_OPENS_REGEX;
}

static const char *read_next(struct lexer *lexer)
{
    const char *at = lexer->at;
    if (*at == '"')
        return read_string(lexer);
    if (*at == '/')
        return read_slash(lexer);
    if (char_in(*at, DIGITS) || (*at == '.' && char_in(at[1], DIGITS)))
        return read_number(lexer);
    if (is_word_character(*at))
        read_word(lexer);
    else if (*at == '\n')
        read_newline(lexer);
    else if (*at == '#')
        lexer->at = strchrnul(at, '\n');
    else if (char_in(*at, " \t\r"))
        lexer->at++;
    else if (text_starts(at, "\\\n"))
        lexer->at += 2;
    else
        return read_symbol(lexer);
    return NULL;
}

static void add_margin(struct lexer *lexer)
{
    for (int i = 0; i < AWK_MARGIN; i++)
        add_token(lexer, AWK_SYMBOL, ";");
}

const char *awk_tokens_read(const char *program, struct awk_tokens *tokens)
{
    struct lexer lexer = {.at = program, .tokens = tokens};
    const char *problem = NULL;
    if (!utf8_is_valid(program, strlen(program)))
        problem = "the awk program is not valid UTF-8";
    add_margin(&lexer);
    while (*lexer.at && !problem)
        problem = read_next(&lexer);
    add_margin(&lexer);
    return problem || !lexer.depth ? problem : MALFORMED;
}
