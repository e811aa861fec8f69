/* Redirects, and the bodies of heredocs. */

#include "parse/reader.h"

#include <stdlib.h>

static const struct redirect_operator {
    char text[4];
    enum redirect_kind kind;
    bool needs_bash;
} OPERATORS[] = {
    {"<<<", REDIRECT_STRING, true},     {"<<-", REDIRECT_HEREDOC, false},
    {"<<", REDIRECT_HEREDOC, false},    {"<&", REDIRECT_DUPLICATE, false},
    {"<>", REDIRECT_READ_WRITE, false}, {"<", REDIRECT_READ, false},
    {"&>>", REDIRECT_WRITE, true},      {"&>", REDIRECT_WRITE, true},
    {">>", REDIRECT_WRITE, false},      {">|", REDIRECT_WRITE, false},
    {">&", REDIRECT_DUPLICATE, false},  {">", REDIRECT_WRITE, false},
};

static const struct redirect_operator *read_operator(struct reader *reader, bool after_number)
{
    if (word_starts_here(reader) || !char_in(reader_peek(reader), after_number ? "<>" : "<>&"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++)
        if (reader_take(reader, OPERATORS[i].text))
            return &OPERATORS[i];
    return NULL;
}

static void await_heredoc(struct reader *reader, struct redirect *redirect, bool strips_tabs)
{
    size_t start = reader->at;
    struct heredoc heredoc = {.redirect = redirect, .strips_tabs = strips_tabs};
    struct buffer delimiter = {0};
    redirect->delimiter = word_read(reader);
    for (const struct part *part = redirect->delimiter->parts; part; part = part->next) {
        buffer_add(&delimiter, part->text);
        heredoc.quoted |= part->quoted;
    }
    for (size_t at = start; at < reader->at; at++)
        if (char_in(reader->text[at], "$`(\n\t"))
            reader_doubt(reader, "a heredoc's delimiter is not a plain word");
    heredoc.delimiter = buffer_text(&delimiter);
    redirect->word = NEW(struct word);
    LIST_ADD(&reader->waiting, heredoc);
}

static struct word *read_target(struct reader *reader, enum redirect_kind kind)
{
    /* After >& a dash is a token of its own: `>&-x` closes stdout and passes x. */
    if (kind == REDIRECT_DUPLICATE && reader_take(reader, "-")) {
        struct word_builder dash = word_begin();
        word_add_text(&dash, "-", 1, false);
        reader->script->needs_bash |= word_starts_here(reader);
        return dash.word;
    }
    struct word *word = word_read(reader);
    if (kind != REDIRECT_STRING)
        word = braces_expand(reader, word);
    if (word->next)
        reader_doubt(reader, "a redirect has several targets");
    return word;
}

bool redirect_read(struct reader *reader, struct redirect ***tail)
{
    size_t start = reader->at;
    struct buffer number = {0};
    while (reader_peek(reader) >= '0' && reader_peek(reader) <= '9')
        buffer_add_char(&number, reader->text[reader->at++]);
    const struct redirect_operator *found = read_operator(reader, number.length);
    if (!found) {
        reader->at = start;
        return false;
    }
    if (number.length > 3)
        reader_doubt(reader, "a redirect names a very large descriptor");
    reader->script->needs_bash |= found->needs_bash || number.length > 1;

    struct redirect *redirect = **tail = NEW(struct redirect);
    *tail = &redirect->next;
    redirect->kind = found->kind;
    redirect->symbol = found->text;
    redirect->source = reader->text + start;
    redirect->appends = text_ends(found->text, ">>");
    redirect->descriptor = number.length ? (int)strtol(number.data, NULL, 10) : *found->text != '<';
    reader_skip_blanks(reader);
    if (!word_starts_here(reader) || reader_peek(reader) == '#')
        reader_doubt(reader, "a redirect has no target");
    if (found->kind == REDIRECT_HEREDOC)
        await_heredoc(reader, redirect, found->text[2] == '-');
    else
        redirect->word = read_target(reader, found->kind);
    return true;
}

void redirect_add_stderr(struct node *node)
{
    struct word_builder target = word_begin();
    word_add_text(&target, "1", 1, false);
    struct redirect **tail = &node->redirects;
    while (*tail)
        tail = &(*tail)->next;
    *tail = NEW(struct redirect);
    **tail = (struct redirect){
        .kind = REDIRECT_DUPLICATE, .descriptor = 2, .word = target.word, .symbol = ">&"};
}

static bool ends_in_open_backslash(const char *line, size_t length)
{
    size_t backslashes = 0;
    while (backslashes < length && line[length - 1 - backslashes] == '\\')
        backslashes++;
    return backslashes % 2;
}

/* Without quotes on the delimiter, continued lines are joined before they are compared with it. */
static void read_body_line(struct reader *reader, const struct heredoc *heredoc,
                           struct buffer *body)
{
    size_t start = body->length;
    for (bool continued = true; continued;) {
        while (heredoc->strips_tabs && body->length == start && reader->at < reader->end &&
               reader->text[reader->at] == '\t')
            reader->at++;
        size_t end = reader_find(reader, '\n');
        const char *line = reader->text + reader->at;
        continued =
            !heredoc->quoted && end < reader->end && ends_in_open_backslash(line, end - reader->at);
        reader->script->needs_bash |= continued;
        buffer_add_bytes(body, line, end - reader->at - continued);
        reader->at = end + (end < reader->end);
    }
}

static void read_body(struct reader *reader, const struct heredoc *heredoc)
{
    struct buffer body = {0};
    size_t start = reader->at, end = start;
    while (reader->at < reader->end) {
        size_t line_start = body.length;
        read_body_line(reader, heredoc, &body);
        const char *line = body.data + line_start;
        if (text_equal(line, heredoc->delimiter)) {
            body.length = line_start;
            heredoc->redirect->body_end = reader->text + reader->at;
            break;
        }
        /* Inside $( ), bash also ends the body at a line such as `EOF)`. */
        if (reader->substitutions && text_starts(line, heredoc->delimiter) && strchr(line, ')'))
            reader_doubt(reader, "a heredoc line starts with its delimiter and holds a `)`");
        buffer_add_char(&body, '\n');
        end = reader->at;
    }
    if (heredoc->quoted) {
        struct word_builder builder = word_begin();
        word_add_text(&builder, buffer_text(&body), body.length, true);
        heredoc->redirect->word = builder.word;
        return;
    }
    struct reader inside = reader_for_piece(reader, start, end, &body);
    struct word *word = heredoc->redirect->word = word_read_to_end(&inside, IN_HEREDOC);
    /* dash looks for the delimiter only outside substitutions. */
    for (const struct part *part = word->parts; part; part = part->next)
        reader->script->needs_bash |= part->kind == PART_COMMAND;
}

void heredoc_read_newline(struct reader *reader)
{
    if (reader->outer_heredoc_waits)
        reader_doubt(reader, "a substitution spans lines between a heredoc and its body");
    reader->at++;
    LIST_EACH (heredoc, &reader->waiting)
        read_body(reader, heredoc);
    reader->waiting.count = 0;
}
