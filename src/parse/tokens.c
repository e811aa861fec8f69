/* Cuts a script into commands, reserved words and operators. */

#include "parse/outline.h"
#include "parse/reader.h"

/* Beyond this many, the text is far over the cap on subcommands and is only searched for denials.
 */
enum { OUTLINED_TOKENS_MAX = 20000 };

struct tokenizer {
    struct reader *reader;
    struct tokens tokens;
    size_t start; /* of the token being read */
    int open_parens, open_braces;
    int outer_depth;
    bool expects_pattern;
    bool has_prefix, negated, timed; /* after `!` or `time` */
    bool after_newline;
    bool has_heredoc, has_more_than_chains;
};

static const struct {
    char text[6];
    enum token_kind kind;
    enum { OPENS, DIVIDES, CLOSES } place;
} KEYWORDS[] = {
    {"if", TOKEN_IF, OPENS},        {"while", TOKEN_WHILE, OPENS},    {"until", TOKEN_UNTIL, OPENS},
    {"{", TOKEN_OPEN_BRACE, OPENS}, {"then", TOKEN_THEN, DIVIDES},    {"elif", TOKEN_ELIF, DIVIDES},
    {"else", TOKEN_ELSE, DIVIDES},  {"do", TOKEN_DO, DIVIDES},        {"fi", TOKEN_FI, CLOSES},
    {"done", TOKEN_DONE, CLOSES},   {"}", TOKEN_CLOSE_BRACE, CLOSES}, {"esac", TOKEN_ESAC, CLOSES},
};

static const struct {
    char text[4];
    enum token_kind kind;
} OPERATORS[] = {
    {";;&", TOKEN_FALL_THROUGH},
    {";;", TOKEN_END_ITEM},
    {";&", TOKEN_FALL_THROUGH},
    {";", TOKEN_SEMICOLON},
    {"&&", TOKEN_AND},
    {"&", TOKEN_AMPERSAND},
    {"||", TOKEN_OR},
    {"|&", TOKEN_PIPE},
    {"|", TOKEN_PIPE},
};

static enum token_kind last_kind(const struct tokenizer *tokenizer)
{
    const struct tokens *tokens = &tokenizer->tokens;
    return tokens->count ? tokens->items[tokens->count - 1].kind : TOKEN_SEMICOLON;
}

static bool after_command(const struct tokenizer *tokenizer)
{
    enum token_kind kind = last_kind(tokenizer);
    return kind == TOKEN_COMMAND || kind == TOKEN_CLOSE_PAREN || kind == TOKEN_CLOSE_BRACE ||
           kind == TOKEN_FI || kind == TOKEN_DONE || kind == TOKEN_ESAC || kind == TOKEN_FOR;
}

static void add_token(struct tokenizer *tokenizer, enum token_kind kind, struct node *node)
{
    struct reader *reader = tokenizer->reader;
    if (node) {
        node->span = reader_span(reader, tokenizer->start, reader->at);
        node->source = reader->text + tokenizer->start;
        node->source_length = reader->at - tokenizer->start;
        node->negated = tokenizer->negated;
        node->timed = tokenizer->timed;
        node->starts_line = tokenizer->after_newline;
        tokenizer->after_newline = false;
    } else if (tokenizer->has_prefix) {
        reader_doubt(reader, "`!` or `time` has no command");
    }
    tokenizer->has_prefix = tokenizer->negated = tokenizer->timed = false;
    tokenizer->has_more_than_chains |= kind == TOKEN_AMPERSAND || kind > TOKEN_PIPE;
    tokenizer->expects_pattern =
        kind == TOKEN_CASE || kind == TOKEN_END_ITEM || kind == TOKEN_FALL_THROUGH;
    tokenizer->open_braces += (kind == TOKEN_OPEN_BRACE) - (kind == TOKEN_CLOSE_BRACE);
    reader->budget->tokens++;
    LIST_ADD(&tokenizer->tokens, {.kind = kind, .node = node});
}

/* Also where bash needs no separator and the grammar does: `{ (a) }`. */
static void end_statement(struct tokenizer *tokenizer)
{
    if (after_command(tokenizer))
        add_token(tokenizer, TOKEN_SEMICOLON, NULL);
    else if (tokenizer->has_prefix)
        reader_doubt(tokenizer->reader, "`!` or `time` has no command");
}

static struct node *new_node(enum node_kind kind)
{
    struct node *node = NEW(struct node);
    node->kind = kind;
    return node;
}

static struct node *with_redirects(struct reader *reader, struct node *node)
{
    struct redirect **tail = &node->redirects;
    size_t end;
    do {
        end = reader->at;
        reader_skip_blanks(reader);
    } while (redirect_read(reader, &tail));
    reader->at = end;
    return node;
}

static void open_compound(struct tokenizer *tokenizer, enum token_kind kind, struct node *head)
{
    add_token(tokenizer, kind, head);
    reader_descend(tokenizer->reader);
}

static void close_compound(struct tokenizer *tokenizer, enum token_kind kind)
{
    struct reader *reader = tokenizer->reader;
    end_statement(tokenizer);
    add_token(tokenizer, kind, with_redirects(reader, new_node(NODE_SEQUENCE)));
    if (reader->depth > tokenizer->outer_depth)
        reader->depth--;
}

static bool read_arithmetic(struct tokenizer *tokenizer, bool heads_loop)
{
    struct word *expression = expansion_read_arithmetic(tokenizer->reader);
    if (!expression)
        return false;
    struct node *node = new_node(NODE_ARITHMETIC);
    node->words = expression;
    tokenizer->reader->script->needs_bash = true;
    if (heads_loop)
        open_compound(tokenizer, TOKEN_WHILE, new_node(NODE_WHILE));
    add_token(tokenizer, TOKEN_COMMAND, with_redirects(tokenizer->reader, node));
    return true;
}

static const char *read_name(struct reader *reader)
{
    reader_skip_blanks(reader);
    const char *name = word_bare_text(word_read(reader));
    if (!name || strpbrk(name, "#=$"))
        reader_doubt(reader, "a loop or function has no plain name");
    return name ? name : "";
}

static struct word *all_arguments(void)
{
    struct word_builder builder = word_begin();
    word_add_parameter(&builder, "@", true);
    return builder.word;
}

static void read_for(struct tokenizer *tokenizer)
{
    struct reader *reader = tokenizer->reader;
    reader_skip_blanks(reader);
    if (read_arithmetic(tokenizer, true))
        return;
    struct node *node = new_node(NODE_FOR);
    node->name = read_name(reader);
    if (node->name[name_length(node->name)])
        reader_doubt(reader, "bash skips a loop over a name that no variable can have");
    gap_skip(reader, true);
    if (keyword_take(reader, "in")) {
        struct word **tail = &node->words;
        for (gap_skip(reader, false); word_starts_here(reader); gap_skip(reader, false))
            tail = command_read_word(reader, tail);
    } else {
        node->words = all_arguments();
    }
    open_compound(tokenizer, TOKEN_FOR, node);
}

static void read_case(struct tokenizer *tokenizer)
{
    struct reader *reader = tokenizer->reader;
    struct node *node = new_node(NODE_CASE);
    gap_skip(reader, false);
    node->words = word_read(reader);
    gap_skip(reader, true);
    if (!keyword_take(reader, "in"))
        reader_doubt(reader, "`case` has no `in`");
    open_compound(tokenizer, TOKEN_CASE, node);
}

static void read_pattern(struct tokenizer *tokenizer)
{
    struct reader *reader = tokenizer->reader;
    struct node *node = new_node(NODE_CASE_ITEM);
    struct word **tail = &node->words;
    reader_take(reader, "(");
    do {
        gap_skip(reader, false);
        if (keyword_take(reader, "esac"))
            reader_doubt(reader, "`esac` stands as a pattern");
        *tail = word_read(reader);
        tail = &(*tail)->next;
        reader_skip_blanks(reader);
    } while (reader_take(reader, "|"));
    if (!reader_take(reader, ")"))
        reader_doubt(reader, "a pattern of `case` has no `)`");
    add_token(tokenizer, TOKEN_PATTERN, node);
}

static bool take_empty_parens(struct reader *reader)
{
    size_t start = reader->at;
    reader_skip_blanks(reader);
    if (reader_take(reader, "(")) {
        reader_skip_blanks(reader);
        if (reader_take(reader, ")"))
            return true;
    }
    reader->at = start;
    return false;
}

static void add_function(struct tokenizer *tokenizer, const char *name)
{
    struct node *node = new_node(NODE_FUNCTION);
    node->name = name;
    add_token(tokenizer, TOKEN_FUNCTION, node);
}

static void read_simple_or_function(struct tokenizer *tokenizer)
{
    struct reader *reader = tokenizer->reader;
    struct node *node = new_node(NODE_COMMAND);
    command_read_simple(reader, node);
    bool is_one_word = node->words && !node->words->next && !node->assignments && !node->redirects;
    const char *name = is_one_word ? word_bare_text(node->words) : NULL;
    if (name && take_empty_parens(reader))
        add_function(tokenizer, name);
    else
        add_token(tokenizer, TOKEN_COMMAND, node);
}

static bool read_prefix(struct tokenizer *tokenizer)
{
    struct reader *reader = tokenizer->reader;
    if (last_kind(tokenizer) == TOKEN_PIPE)
        return false;
    if (keyword_take(reader, "!")) {
        tokenizer->negated = !tokenizer->negated;
        if (reader_peek(reader) == '(')
            reader_doubt(reader, "`!(` is a glob when extglob is on");
    } else if (keyword_take(reader, "time")) {
        reader->script->needs_bash = tokenizer->timed = true;
        reader_skip_blanks(reader);
        keyword_take(reader, "-p");
        reader_skip_blanks(reader);
        keyword_take(reader, "--");
    } else {
        return false;
    }
    return tokenizer->has_prefix = true;
}

static bool read_keyword(struct tokenizer *tokenizer)
{
    int first = reader_peek(tokenizer->reader);
    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++) {
        if (KEYWORDS[i].text[0] != first || !keyword_take(tokenizer->reader, KEYWORDS[i].text))
            continue;
        if (KEYWORDS[i].place == OPENS) {
            open_compound(tokenizer, KEYWORDS[i].kind, new_node(NODE_SEQUENCE));
        } else if (KEYWORDS[i].place == CLOSES) {
            close_compound(tokenizer, KEYWORDS[i].kind);
        } else {
            end_statement(tokenizer);
            add_token(tokenizer, KEYWORDS[i].kind, NULL);
        }
        return true;
    }
    return false;
}

static void read_command(struct tokenizer *tokenizer)
{
    struct reader *reader = tokenizer->reader;
    if (read_keyword(tokenizer) || read_prefix(tokenizer))
        return;
    if (keyword_take(reader, "for")) {
        read_for(tokenizer);
    } else if (keyword_take(reader, "case")) {
        read_case(tokenizer);
    } else if (keyword_take(reader, "[[")) {
        struct node *node = new_node(NODE_TEST);
        reader->script->needs_bash = true;
        command_read_test(reader, node);
        add_token(tokenizer, TOKEN_COMMAND, with_redirects(reader, node));
    } else if (keyword_take(reader, "function")) {
        const char *name = read_name(reader);
        reader->script->needs_bash = true;
        take_empty_parens(reader);
        add_function(tokenizer, name);
    } else if (keyword_take(reader, "select")) {
        reader_doubt(reader, "it uses `select`");
        read_for(tokenizer);
    } else if (keyword_take(reader, "coproc")) {
        reader_doubt(reader, "it uses `coproc`");
    } else {
        read_simple_or_function(tokenizer);
    }
}

static bool read_operator(struct tokenizer *tokenizer)
{
    struct reader *reader = tokenizer->reader;
    if (!char_in(reader_peek(reader), ";&|") || reader_sees(reader, "&>"))
        return false;
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++) {
        if (!reader_take(reader, OPERATORS[i].text))
            continue;
        enum token_kind kind = OPERATORS[i].kind;
        if (kind == TOKEN_END_ITEM || kind == TOKEN_FALL_THROUGH)
            end_statement(tokenizer);
        else if (!after_command(tokenizer))
            reader_doubt(reader, "an operator has no command before it");
        else if (text_equal(OPERATORS[i].text, "|&"))
            redirect_add_stderr(tokenizer->tokens.items[tokenizer->tokens.count - 1].node);
        tokenizer->has_more_than_chains |= kind == TOKEN_SEMICOLON;
        add_token(tokenizer, kind, NULL);
        break;
    }
    return true;
}

/* False at the end of the text, and at a `closer` that this script did not open. */
static bool read_token(struct tokenizer *tokenizer, int closer)
{
    struct reader *reader = tokenizer->reader;
    gap_skip(reader, false);
    int c = reader_peek(reader);
    tokenizer->start = reader->at;
    tokenizer->has_heredoc |= reader->waiting.count > 0;
    if (c == END || reader->script->too_deep ||
        (c == '}' && closer == '}' && !tokenizer->open_braces))
        return false;
    if (c == '\n') {
        end_statement(tokenizer);
        heredoc_read_newline(reader);
        tokenizer->after_newline = true;
    } else if (tokenizer->expects_pattern) {
        if (keyword_take(reader, "esac"))
            close_compound(tokenizer, TOKEN_ESAC);
        else
            read_pattern(tokenizer);
    } else if (c == ')') {
        if (closer == ')' && !tokenizer->open_parens)
            return false;
        reader->at++;
        tokenizer->open_parens--;
        close_compound(tokenizer, TOKEN_CLOSE_PAREN);
    } else if (c == '(' && !read_arithmetic(tokenizer, false)) {
        reader->at++;
        tokenizer->open_parens++;
        open_compound(tokenizer, TOKEN_OPEN_PAREN, new_node(NODE_SUBSHELL));
    } else if (c != '(' && !read_operator(tokenizer)) {
        read_command(tokenizer);
    }
    return true;
}

/* With no structure, each command still stands in a row for the guards. */
static struct node *flat_sequence(const struct tokens *tokens)
{
    struct node *sequence = new_node(NODE_SEQUENCE), **tail = &sequence->children;
    struct node *pipeline = NULL, *previous = NULL;
    LIST_EACH (token, tokens) {
        struct node *node = token->node;
        if (!node || token->kind == TOKEN_FUNCTION ||
            !(node->words || node->redirects || node->assignments))
            continue;
        node->kind = token->kind == TOKEN_COMMAND ? node->kind : NODE_TEST;
        node->children = node->next = NULL;
        if (previous && token[-1].kind == TOKEN_PIPE) {
            previous->next = node;
        } else {
            pipeline = *tail = new_node(NODE_PIPELINE);
            pipeline->children = node;
            tail = &pipeline->next;
        }
        previous = node;
    }
    return sequence;
}

struct node *tokens_read_script(struct reader *reader, int closer)
{
    bool in_substitution = closer != END;
    struct tokenizer tokenizer = {.reader = reader, .outer_depth = reader->depth};
    while (read_token(&tokenizer, closer))
        continue;
    end_statement(&tokenizer);
    reader->depth = tokenizer.outer_depth;
    if (reader->script->too_deep)
        return new_node(NODE_SEQUENCE);
    if (in_substitution &&
        (reader->waiting.count || !reader_take(reader, closer == ')' ? ")" : "}")))
        reader_doubt(reader, "a substitution is not closed, or closes before its heredoc");
    /* bash 5.2 prints such a script and reads it again, and can lose a `;` on the way. */
    if (in_substitution && tokenizer.has_heredoc && tokenizer.has_more_than_chains)
        reader_doubt(reader, "a substitution mixes a heredoc with `;` or a compound command");

    bool is_huge = reader->budget->tokens > OUTLINED_TOKENS_MAX;
    struct node *sequence = is_huge ? NULL : outline_parse(&tokenizer.tokens);
    if (sequence)
        return sequence;
    reader_doubt(reader, is_huge ? "it has too many commands to follow" : "it has a syntax error");
    return flat_sequence(&tokenizer.tokens);
}
