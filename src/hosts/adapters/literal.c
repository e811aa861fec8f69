#include "hosts/adapters/literal.h"

#include "base/buffer.h"

#include <ctype.h>

enum { LIST_DEPTH_MAX = 8 };

void literal_skip_space(struct literal_reader *reader)
{
    for (reader->at += strspn(reader->at, " \t\r\n"); *reader->at == '#';) {
        reader->at += strcspn(reader->at, "\n");
        reader->at += strspn(reader->at, " \t\r\n");
    }
}

bool literal_take(struct literal_reader *reader, char c)
{
    literal_skip_space(reader);
    bool is_next = *reader->at == c;
    reader->at += is_next;
    return is_next;
}

const char *literal_word(struct literal_reader *reader)
{
    literal_skip_space(reader);
    const char *from = reader->at;
    while (isalnum((unsigned char)*reader->at) || char_in(*reader->at, "_-."))
        reader->at++;
    return text_copy(from, (size_t)(reader->at - from));
}

static struct literal read_string(struct literal_reader *reader, bool is_raw)
{
    static const char escapes[] = "\\\"'nrt", meanings[] = "\\\"'\n\r\t";
    const char *at = reader->at;
    const char *quote = text_copy(at, at[1] == at[0] && at[2] == at[0] ? 3 : 1);
    bool has_escapes = reader->syntax == SYNTAX_STARLARK || *quote == '"';
    enum literal_kind kind = LITERAL_STRING;
    struct buffer text = {0};
    for (at += strlen(quote); !text_starts(at, quote); at++) {
        if (!*at || (*at == '\n' && !quote[1])) {
            reader->is_lost = true;
            reader->at = at + strlen(at);
            return (struct literal){.kind = LITERAL_OTHER};
        }
        char c = *at;
        if (c == '\\' && has_escapes && at[1]) {
            const char *escape = strchr(escapes, *++at);
            if (is_raw || !escape)
                kind = LITERAL_OTHER;
            else
                c = meanings[escape - escapes];
        }
        buffer_add_char(&text, c);
    }
    reader->at = at + strlen(quote);
    return (struct literal){kind, .text = buffer_text(&text)};
}

/* True if there was anything but space and comments to pass. */
static bool skip_until(struct literal_reader *reader, const char *enders)
{
    bool passed = false;
    size_t depth = 0;
    while (*reader->at && (depth || !char_in(*reader->at, enders))) {
        char c = *reader->at;
        passed |= !char_in(c, " \t\r\n#");
        if (c == '#')
            reader->at += strcspn(reader->at, "\n");
        else if (char_in(c, "\"'"))
            read_string(reader, false);
        else
            reader->at += c == '\\' && reader->at[1] ? 2 : 1;
        if (char_in(c, "([{"))
            depth++;
        else if (char_in(c, ")]}") && depth-- == 0)
            break;
    }
    reader->is_lost |= depth != 0;
    return passed;
}

static struct literal read_at_depth(struct literal_reader *reader, const char *enders, int depth);

static struct literal read_list(struct literal_reader *reader, int depth)
{
    struct literal list = {.kind = LITERAL_LIST};
    for (reader->at++; !reader->is_lost && !literal_take(reader, ']'); literal_take(reader, ',')) {
        reader->is_lost = !*reader->at;
        LIST_ADD(&list, read_at_depth(reader, ",]", depth + 1));
    }
    return list;
}

static struct literal read_at_depth(struct literal_reader *reader, const char *enders, int depth)
{
    if (!strchr(enders, '\n'))
        literal_skip_space(reader);
    reader->at += strspn(reader->at, " \t");
    bool is_raw = *reader->at == 'r' && char_in(reader->at[1], "\"'");
    reader->at += is_raw;
    struct literal literal = {.kind = LITERAL_OTHER};
    if (char_in(*reader->at, "\"'"))
        literal = read_string(reader, is_raw);
    else if (*reader->at == '[' && depth < LIST_DEPTH_MAX)
        literal = read_list(reader, depth);
    else if (isalnum((unsigned char)*reader->at))
        literal = (struct literal){LITERAL_WORD, .text = literal_word(reader)};
    return skip_until(reader, enders) ? (struct literal){.kind = LITERAL_OTHER} : literal;
}

struct literal literal_read(struct literal_reader *reader, const char *enders)
{
    return read_at_depth(reader, enders, 0);
}

const char *literal_source(const struct literal_reader *reader, const char *from)
{
    struct strings words = text_split(text_copy(from, (size_t)(reader->at - from)), " \t\r\n");
    return strings_join(&words, " ");
}

const char *literal_problem(const struct literal_reader *reader, const char *at,
                            const char *problem)
{
    size_t line = 1;
    for (const char *c = reader->start; c < at; c++)
        line += *c == '\n';
    return text_format("line %zu: %s", line, problem);
}

bool literal_strings(const struct literal *literal, struct strings *strings)
{
    if (literal->kind == LITERAL_STRING)
        LIST_ADD(strings, literal->text);
    LIST_EACH (item, literal) {
        if (item->kind != LITERAL_STRING)
            return false;
        LIST_ADD(strings, item->text);
    }
    return literal->kind == LITERAL_STRING || literal->kind == LITERAL_LIST;
}
