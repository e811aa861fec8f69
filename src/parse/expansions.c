/* What starts with `$`, a backtick, `<(` or `>(`. */

#include "parse/reader.h"

enum { ARITHMETIC_LENGTH_MAX = 1024 };

static struct node *read_substitution(struct reader *reader, int closer)
{
    struct reader outer = *reader;
    reader->outer_heredoc_waits |= reader->waiting.count > 0;
    reader->waiting = (struct heredocs){0};
    reader->substitutions++;
    reader_descend(reader);
    struct node *script = tokens_read_script(reader, closer);
    outer.at = reader->at;
    *reader = outer;
    return script;
}

void expansion_read_process(struct reader *reader, struct word_builder *builder)
{
    const char *direction = reader_peek(reader) == '<' ? "<" : ">";
    reader->at++;
    reader_take(reader, "(");
    reader->script->needs_bash = true;
    if (reader_peek(reader) == '(')
        reader_doubt(reader, "`((` could be arithmetic or two subshells");
    struct part *part = word_add_part(builder, PART_PROCESS, true);
    part->text = direction;
    part->script = read_substitution(reader, ')');
    if (!part->script->children)
        reader_doubt(reader, "a process substitution is empty, so bash leaves it out");
}

/* bash takes `((` for arithmetic only if the parenthesis that closes the second is doubled. */
static bool closes_as_arithmetic(struct reader ahead)
{
    size_t limit = ahead.at + ARITHMETIC_LENGTH_MAX;
    for (int open = 0, c; ahead.at < limit && (c = reader_peek(&ahead)) != END; ahead.at++) {
        if (c == ')' && !open)
            return reader_sees(&ahead, "))");
        open += (c == '(') - (c == ')');
    }
    return false;
}

struct word *expansion_read_arithmetic(struct reader *reader)
{
    size_t start = reader->at;
    if (!reader_take(reader, "(("))
        return NULL;
    if (!closes_as_arithmetic(*reader)) {
        reader->at = start;
        reader_doubt(reader, "`((` could be arithmetic or two subshells");
        return NULL;
    }
    struct word_builder builder = word_begin();
    reader_descend(reader);
    for (int open = 0, c; (c = reader_peek(reader)) != END && (open || c != ')');) {
        open += (c == '(') - (c == ')');
        if (char_in(c, "'\\#"))
            reader_doubt(reader, "arithmetic holds a quote, a backslash or a `#`");
        size_t piece = reader->at;
        word_read_piece(reader, &builder, IN_QUOTED_OPERAND);
        const char *text = reader->text + piece;
        if (c == '$' && (memmem(text, reader->at - piece, "case", 4) ||
                         memmem(text, reader->at - piece, "<<", 2)))
            reader_doubt(reader, "a command inside arithmetic may unbalance its parentheses");
    }
    reader->depth--;
    if (!reader_take(reader, "))"))
        reader_doubt(reader, "`((` is not closed");
    return builder.word;
}

void expansion_read_backticks(struct reader *reader, struct word_builder *builder,
                              enum quoting quoting)
{
    size_t start = ++reader->at;
    struct buffer decoded = {0};
    int c;
    while ((c = reader_peek(reader)) != END && c != '`') {
        reader->at++;
        if (c == '\\' && reader->at < reader->end) {
            c = (unsigned char)reader->text[reader->at++];
            if (c == '"' && (quoting == IN_HEREDOC || quoting == IN_QUOTED_OPERAND))
                reader_doubt(reader, "backticks hold an escaped quote");
            if (!char_in(c, quoting == IN_DOUBLE_QUOTES ? "$`\\\"" : "$`\\"))
                buffer_add_char(&decoded, '\\');
        }
        buffer_add_char(&decoded, (char)c);
    }
    struct reader inside = reader_for_piece(reader, start, reader->at, &decoded);
    if (!reader_take(reader, "`"))
        reader_doubt(reader, "a backtick is not closed");
    reader_descend(&inside);
    struct part *part = word_add_part(builder, PART_COMMAND, quoting != UNQUOTED);
    part->text = "`";
    part->script = tokens_read_script(&inside, END);
    /* When bash looks for braces to expand, it takes an inner quote for the end of the outer. */
    if (quoting != UNQUOTED && quoting != IN_HEREDOC && strchr(buffer_text(&decoded), '"') &&
        strchr(decoded.data, '{'))
        reader_doubt(reader, "quoted backticks hold both quotes and braces");
}

/* After the `${` of `${ command; }` or `${| command; }`. */
static void read_brace_substitution(struct reader *reader, struct part *part)
{
    reader_doubt(reader,
                 "`${ ...; }` runs a command in bash 5.3, and is an error in earlier versions");
    part->text = reader_take(reader, "|") ? "|" : "{";
    part->script = read_substitution(reader, '}');
}

static void read_bare_parameter(struct reader *reader, struct word_builder *builder, bool quoted)
{
    const char *name = parameter_read_name(reader, false);
    if (!*name) {
        word_add_text(builder, "$", 1, quoted);
        return;
    }
    /* bash's own passes disagree on whether the second `$` of `$$(` opens a substitution. */
    if (*name == '$' && char_in(reader_peek(reader), "({['"))
        reader_doubt(reader, "`$$` stands right before a bracket or a quote");
    word_add_parameter(builder, name, quoted);
}

void expansion_read_dollar(struct reader *reader, struct word_builder *builder,
                           enum quoting quoting)
{
    bool quoted = quoting != UNQUOTED;
    reader->at++;
    int c = reader_peek(reader);
    struct word *expression = c == '(' ? expansion_read_arithmetic(reader) : NULL;
    if (expression) {
        word_add_part(builder, PART_ARITHMETIC, quoted)->words = expression;
    } else if (reader_take(reader, "(")) {
        struct part *part = word_add_part(builder, PART_COMMAND, quoted);
        part->script = read_substitution(reader, ')');
    } else if (reader_take(reader, "{")) {
        if (char_in(reader_peek(reader), " \t\n|"))
            read_brace_substitution(reader, word_add_part(builder, PART_COMMAND, quoted));
        else
            parameter_read(reader, word_add_part(builder, PART_PARAMETER, quoted), quoting);
    } else if (!quoted && (c == '\'' || c == '"')) {
        reader->script->needs_bash = true;
        if (reader_take(reader, "'"))
            ansi_c_read(reader, builder);
    } else {
        if (c == '[')
            reader_doubt(reader, "it uses the old `$[...]` arithmetic");
        read_bare_parameter(reader, builder, quoted);
    }
}
