/* Quotes and escapes: from the bytes of a word to its parts. */

#include "parse/reader.h"

struct word_builder word_begin(void)
{
    return (struct word_builder){.word = NEW(struct word)};
}

struct part *word_add_part(struct word_builder *builder, enum part_kind kind, bool quoted)
{
    struct part *part = NEW(struct part);
    *part = (struct part){.kind = kind, .quoted = quoted, .text = ""};
    *(builder->last ? &builder->last->next : &builder->word->parts) = part;
    builder->last = part;
    builder->text = (struct buffer){0};
    return part;
}

void word_add_text(struct word_builder *builder, const char *text, size_t length, bool quoted)
{
    struct part *part = builder->last;
    if (!part || part->kind != PART_TEXT || part->quoted != quoted)
        part = word_add_part(builder, PART_TEXT, quoted);
    buffer_add_bytes(&builder->text, text, length);
    part->text = builder->text.data;
}

void word_add_parameter(struct word_builder *builder, const char *name, bool quoted)
{
    struct part *part = word_add_part(builder, PART_PARAMETER, quoted);
    part->text = name;
    part->parameter = NEW(struct parameter);
    part->parameter->operation = "";
}

static void read_single_quotes(struct reader *reader, struct word_builder *builder)
{
    reader->at++;
    size_t close = reader_find(reader, '\'');
    if (close == reader->end)
        reader_doubt(reader, "a single quote is not closed");
    word_add_text(builder, reader->text + reader->at, close - reader->at, true);
    reader->at = close + (close < reader->end);
}

static void read_double_quotes(struct reader *reader, struct word_builder *builder,
                               enum quoting inside)
{
    reader->at++;
    /* Only "" gets an empty part: "$@" must be able to yield no word at all. */
    if (reader_peek(reader) == '"')
        word_add_text(builder, "", 0, true);
    while (!reader_take(reader, "\"")) {
        if (reader_peek(reader) == END) {
            reader_doubt(reader, "a double quote is not closed");
            return;
        }
        word_read_piece(reader, builder, inside);
    }
}

static void read_escape(struct reader *reader, struct word_builder *builder, enum quoting quoting)
{
    reader->at++;
    if (reader->at == reader->end) {
        reader_doubt(reader, "it ends in a backslash");
        word_add_text(builder, "\\", 1, true);
        return;
    }
    const char *escaped = reader->text + reader->at++;
    if (quoting != UNQUOTED && !char_in(*escaped, quoting == IN_HEREDOC ? "$`\\" : "$`\\\""))
        word_add_text(builder, "\\", 1, true);
    word_add_text(builder, escaped, 1, true);
}

/* Bytes that mean nothing special anywhere, so that a run of them can be copied at once. */
static bool is_inert(unsigned char c, enum quoting quoting)
{
    if (quoting == IN_DOUBLE_QUOTES || quoting == IN_HEREDOC)
        return c != '$' && c != '`' && c != '\\' && c != '"';
    return (c >= 'a' && c <= 'z') || (c >= '+' && c <= '9') || (c >= 'A' && c <= 'Z') || c == '_' ||
           c >= 0x80;
}

void word_read_piece(struct reader *reader, struct word_builder *builder, enum quoting quoting)
{
    int c = reader_peek(reader);
    if (c == '\\') {
        read_escape(reader, builder, quoting);
    } else if (c == '$') {
        expansion_read_dollar(reader, builder, quoting);
    } else if (c == '`') {
        expansion_read_backticks(reader, builder, quoting);
    } else if (c == '\'' && quoting == UNQUOTED) {
        read_single_quotes(reader, builder);
    } else if (c == '"' && (quoting == UNQUOTED || quoting == IN_QUOTED_OPERAND)) {
        read_double_quotes(reader, builder, quoting == UNQUOTED ? IN_DOUBLE_QUOTES : quoting);
    } else if (c != END) {
        size_t start = reader->at++;
        while (reader->at < reader->end && is_inert(reader->text[reader->at], quoting))
            reader->at++;
        word_add_text(builder, reader->text + start, reader->at - start, quoting != UNQUOTED);
    }
}

static bool process_starts_here(struct reader *reader)
{
    int c = reader_peek(reader);
    return (c == '<' && reader_sees(reader, "<(")) || (c == '>' && reader_sees(reader, ">("));
}

bool word_starts_here(struct reader *reader)
{
    return !ends_word(reader_peek(reader)) || process_starts_here(reader);
}

struct word *word_read(struct reader *reader)
{
    struct word_builder builder = word_begin();
    size_t start = reader->at;
    while (word_starts_here(reader)) {
        if (process_starts_here(reader))
            expansion_read_process(reader, &builder);
        else
            word_read_piece(reader, &builder, UNQUOTED);
    }
    builder.word->source = reader->text + start;
    builder.word->source_length = (uint32_t)(reader->at - start);
    return builder.word;
}

struct word *word_read_pattern(struct reader *reader, bool is_regex)
{
    struct word_builder builder = word_begin();
    int open = 0;
    for (int c = reader_peek(reader); c != END; c = reader_peek(reader)) {
        bool after_glob = builder.text.length && !builder.last->quoted &&
                          char_in(builder.text.data[builder.text.length - 1], "?*+@!");
        if (process_starts_here(reader)) {
            reader_doubt(reader, "a pattern holds a process substitution");
            expansion_read_process(reader, &builder);
            continue;
        }
        if (c == '(' && (open || is_regex || after_glob))
            open++;
        else if (c == ')' && open)
            open--;
        else if (!open && ends_word(c) && !(is_regex && c == '|'))
            break;
        /* Inside parentheses bash pairs them up without looking into expansions. */
        if (open && (reader_sees(reader, "$(") || reader_sees(reader, "${")))
            reader_doubt(reader, "a pattern holds an expansion inside parentheses");
        word_read_piece(reader, &builder, UNQUOTED);
    }
    return builder.word;
}

struct word *word_read_to_end(struct reader *reader, enum quoting quoting)
{
    struct word_builder builder = word_begin();
    while (reader_peek(reader) != END)
        word_read_piece(reader, &builder, quoting);
    return builder.word;
}
