/* ${name[subscript]OPERATIONoperand} */

#include "parse/reader.h"

static bool is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static bool is_name_byte(int c)
{
    return c != END && (is_digit(c) || name_length((char[]){(char)c, '\0'}));
}

const char *parameter_read_name(struct reader *reader, bool braced)
{
    struct buffer name = {0};
    int first = reader_peek(reader);
    if (char_in(first, "@*#?-$!") || (is_digit(first) && !braced))
        return text_copy(reader->text + reader->at++, 1);
    bool (*continues)(int) = is_digit(first) ? is_digit : is_name_byte;
    while (continues(reader_peek(reader)))
        buffer_add_char(&name, reader->text[reader->at++]);
    return name.length ? name.data : "";
}

static const char *read_operation(struct reader *reader)
{
    static const char operations[][3] = {":-", ":=", ":?", ":+", "##", "%%", "//", "^^", ",,", "-",
                                         "=",  "?",  "+",  "#",  "%",  "/",  "^",  ",",  ":",  "@"};
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        if (reader_take(reader, operations[i]))
            return operations[i];
    if (reader_peek(reader) != '}')
        reader_doubt(reader, "`${` holds something that is no parameter");
    return "";
}

/* In "${v:-'...'}" the quotes hide a `}` from bash, but what is between them is still expanded. */
static void read_idle_single_quotes(struct reader *reader, struct word_builder *builder)
{
    size_t start = ++reader->at, close = reader_find(reader, '\'');
    for (size_t at = start; at < close; at++)
        if (char_in(reader->text[at], "\"\\}"))
            reader_doubt(reader, "quotes inside `${` are read in two ways");
    struct reader inside = reader_for_piece(reader, start, close, NULL);
    while (reader_peek(&inside) != END)
        word_read_piece(&inside, builder, IN_HEREDOC);
    reader->at = close + (close < reader->end);
    reader->script->needs_bash = true;
}

/* bash strips the inner quotes of such an operand first, so "$"(x) would become $(x). */
static void doubt_literal_dollars(struct reader *reader, const struct word *operand)
{
    for (const struct part *part = operand->parts; part; part = part->next)
        if (part->kind == PART_TEXT && strpbrk(part->text, "$`{"))
            reader_doubt(reader, "quotes inside `${` are read in two ways");
}

static struct word *read_until(struct reader *reader, int close, enum quoting quoting,
                               struct parameter *parameter)
{
    struct word_builder builder = word_begin();
    enum quoting inside = quoting == UNQUOTED ? UNQUOTED : IN_QUOTED_OPERAND;
    for (int c; (c = reader_peek(reader)) != END && c != close && c != '}';) {
        if (inside != UNQUOTED && char_in(c, "'\"\\"))
            parameter->inexact = true;
        /* If a double quote is open anywhere further out, bash expands what this decodes to. */
        if (reader_sees(reader, "$'") || reader_sees(reader, "$\""))
            reader_doubt(reader, "quotes inside `${` are read in two ways");
        if (reader_sees(reader, "<(") || reader_sees(reader, ">(")) {
            reader_doubt(reader, "`${` holds a process substitution");
            expansion_read_process(reader, &builder);
        } else if (c == '\'' && inside != UNQUOTED) {
            read_idle_single_quotes(reader, &builder);
        } else {
            word_read_piece(reader, &builder, inside);
        }
    }
    if (parameter->inexact)
        doubt_literal_dollars(reader, builder.word);
    return builder.word;
}

void parameter_read(struct reader *reader, struct part *part, enum quoting quoting)
{
    struct parameter *parameter = part->parameter = NEW(struct parameter);
    parameter->braced = true;
    reader_descend(reader);
    if (char_in(reader_peek(reader), "#!") && !reader_sees(reader, "#}") &&
        !reader_sees(reader, "!}"))
        parameter->prefix = reader->text[reader->at++];
    part->text = parameter_read_name(reader, true);
    bool is_special = !is_name_byte((unsigned char)*part->text);
    if (!*part->text || (is_special && !char_in(*part->text, "@*") && reader_peek(reader) != '}'))
        reader_doubt(reader, "`${` holds something that is no parameter");
    if (reader_take(reader, "[")) {
        parameter->subscript = read_until(reader, ']', IN_QUOTED_OPERAND, parameter);
        if (!reader_take(reader, "]"))
            reader_doubt(reader, "a subscript is not closed");
    }
    parameter->operation = read_operation(reader);
    /* An offset is arithmetic, where single quotes protect nothing. */
    if (text_equal(parameter->operation, ":"))
        quoting = IN_QUOTED_OPERAND;
    parameter->operand = read_until(reader, '}', quoting, parameter);
    if (!reader_take(reader, "}"))
        reader_doubt(reader, "`${` is not closed");
    reader->depth--;
}
