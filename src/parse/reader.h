#pragma once

/* Reads text by bash's lexical rules. Only parse/ includes this. */

#include "base/buffer.h"
#include "parse/script.h"

enum { END = -1 };

struct heredoc {
    struct redirect *redirect;
    const char *delimiter;
    bool quoted, strips_tabs;
};

struct heredocs {
    LIST_OF(struct heredoc);
};

struct reader {
    const char *text;
    size_t at, end;
    const struct span *pinned; /* for decoded text, which has no offsets in the outermost one */
    int depth;
    int substitutions;       /* how many $( are open */
    struct heredocs waiting; /* for the next newline */
    bool outer_heredoc_waits;
    struct script *script;
    struct parse_budget *budget;
};

/* The next byte, past any backslash-newline, which bash removes before it looks. */
static inline int reader_peek(struct reader *reader)
{
    while (reader->at + 1 < reader->end && reader->text[reader->at] == '\\' &&
           reader->text[reader->at + 1] == '\n')
        reader->at += 2;
    return reader->at < reader->end ? (unsigned char)reader->text[reader->at] : END;
}

bool reader_take(struct reader *reader, const char *expected);
bool reader_sees(struct reader *reader, const char *expected);
void reader_skip_blanks(struct reader *reader);
/* The offset of the next `c`, or the end. */
size_t reader_find(const struct reader *reader, char c);
struct span reader_span(const struct reader *reader, size_t start, size_t end);
/* A reader for a part of the same text; or, if `decoded` is given, for what that part stands for.
 */
struct reader reader_for_piece(const struct reader *outer, size_t start, size_t end,
                               struct buffer *decoded);
/* Notes that bash may read the text otherwise. Reading goes on. */
void reader_doubt(struct reader *reader, const char *problem);
/* False, with the rest of the text given up, when nesting passes the limit. */
bool reader_descend(struct reader *reader);

static inline bool ends_word(int c)
{
    return c == END || c == ' ' || c == '\t' || c == '\n' || c == ';' || c == '&' || c == '|' ||
           c == '(' || c == ')' || c == '<' || c == '>';
}

/* words.c */

struct word_builder {
    struct word *word;
    struct part *last;
    struct buffer text; /* of `last`, while that is text */
};

enum quoting { UNQUOTED, IN_DOUBLE_QUOTES, IN_HEREDOC, IN_QUOTED_OPERAND };

struct word_builder word_begin(void);
void word_add_text(struct word_builder *builder, const char *text, size_t length, bool quoted);
struct part *word_add_part(struct word_builder *builder, enum part_kind kind, bool quoted);
/* $NAME, with no operation. */
void word_add_parameter(struct word_builder *builder, const char *name, bool quoted);
/* Reads one escape, quotation, expansion or plain byte. */
void word_read_piece(struct reader *reader, struct word_builder *builder, enum quoting quoting);
bool word_starts_here(struct reader *reader);
struct word *word_read(struct reader *reader);
/* The right side of == or =~ in [[ ]], where parentheses belong to the word. */
struct word *word_read_pattern(struct reader *reader, bool is_regex);
struct word *word_read_to_end(struct reader *reader, enum quoting quoting);

/* expansions.c */

void expansion_read_dollar(struct reader *reader, struct word_builder *builder,
                           enum quoting quoting);
void expansion_read_backticks(struct reader *reader, struct word_builder *builder,
                              enum quoting quoting);
void expansion_read_process(struct reader *reader, struct word_builder *builder);
/* At `((`: the expression, or NULL with nothing read if these are two plain parentheses. */
struct word *expansion_read_arithmetic(struct reader *reader);

/* parameter.c: after `${` */
void parameter_read(struct reader *reader, struct part *part, enum quoting quoting);
/* A name, a digit or a special parameter; "" if there is none. */
const char *parameter_read_name(struct reader *reader, bool braced);

/* ansi_c.c: after `$'` */
void ansi_c_read(struct reader *reader, struct word_builder *builder);

/* braces.c: the words that `word` expands to, linked */
struct word *braces_expand(struct reader *reader, struct word *word);

/* redirects.c */

/* Appends to `*list` if a redirect is next. */
bool redirect_read(struct reader *reader, struct redirect ***tail);
/* The 2>&1 that `|&` stands for. */
void redirect_add_stderr(struct node *node);
/* Takes a newline, and the bodies of the heredocs that wait for it. */
void heredoc_read_newline(struct reader *reader);

/* commands.c */

/* Takes `keyword` if it is next and a whole word. */
bool keyword_take(struct reader *reader, const char *keyword);
/* Skips blanks and comments, and newlines too if asked. */
void gap_skip(struct reader *reader, bool newlines);
/* Appends the next word, with its braces expanded. Returns the new tail. */
struct word **command_read_word(struct reader *reader, struct word **tail);
void command_read_simple(struct reader *reader, struct node *node);
/* After `[[`. */
void command_read_test(struct reader *reader, struct node *node);

/* tokens.c: up to `closer`, which is END, or the `)` or `}` that closes a substitution */
struct node *tokens_read_script(struct reader *reader, int closer);
