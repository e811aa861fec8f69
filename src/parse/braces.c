/* {a,b} and {1..3}. bash expands these on raw text, before anything else. */

#include "parse/reader.h"

#include <ctype.h>
#include <stdlib.h>

enum { BRACES_MAX = 64, BRACE_BYTES_MAX = 1 << 18, NOT_FOUND = 0 };

/* One unquoted byte, or one whole part of any other kind. */
struct atom {
    char byte;
    const struct part *part;
};

struct atoms {
    LIST_OF(struct atom);
};

struct expansion {
    struct reader *reader;
    struct word **tail;
    bool has_expanded;
};

static struct atoms atoms_of(const struct word *word)
{
    struct atoms atoms = {0};
    for (const struct part *part = word->parts; part; part = part->next) {
        if (part->kind != PART_TEXT || part->quoted)
            LIST_ADD(&atoms, {.part = part});
        else
            for (const char *c = part->text; *c; c++)
                LIST_ADD(&atoms, {.byte = *c});
    }
    return atoms;
}

static bool over_budget(struct expansion *expansion, size_t bytes)
{
    expansion->reader->budget->brace_bytes += bytes;
    if (expansion->reader->budget->brace_bytes <= BRACE_BYTES_MAX)
        return false;
    reader_doubt(expansion->reader, "its braces expand to too many words");
    return true;
}

/* `$x{a,b}` yields `$xa`, and `{$,}x` yields `$x`: the pieces fuse into a new expansion. */
static bool fuses(const struct atom *left, const struct atom *right)
{
    const struct part *part = left->part;
    bool open_name = part && part->kind == PART_PARAMETER && !part->quoted &&
                     !part->parameter->braced && name_length(part->text);
    return left->byte == '$' || (open_name && (isalnum(right->byte) || right->byte == '_'));
}

static void emit(struct expansion *expansion, const struct atoms *atoms)
{
    struct word_builder builder = word_begin();
    LIST_EACH (atom, atoms) {
        if (atom > atoms->items && fuses(atom - 1, atom))
            reader_doubt(expansion->reader, "its braces build a new expansion");
        if (atom->part) {
            struct part *copy = word_add_part(&builder, atom->part->kind, atom->part->quoted);
            *copy = *atom->part;
            copy->next = NULL;
            over_budget(expansion, strlen(copy->text));
        } else {
            word_add_text(&builder, &atom->byte, 1, false);
        }
    }
    builder.word->from_braces = expansion->has_expanded;
    *expansion->tail = builder.word;
    expansion->tail = &builder.word->next;
}

/* As bash does, passes over a `}` until a comma or `..` has been seen. */
static size_t find_close(const struct atoms *atoms, size_t open, bool *has_comma)
{
    bool has_dots = false;
    *has_comma = false;
    for (size_t at = open + 1, level = 0; at < atoms->count; at++) {
        const struct atom *atom = &atoms->items[at];
        if (atom->byte == '}' && !level && (*has_comma || has_dots))
            return at;
        level += atom->byte == '{';
        level -= atom->byte == '}' && level;
        *has_comma |= !level && atom->byte == ',';
        has_dots |= !level && at + 2 < atoms->count && atom[0].byte == '.' && atom[1].byte == '.' &&
                    atom[2].byte != '}';
    }
    return NOT_FOUND;
}

static void expand(struct expansion *expansion, const struct atoms *atoms, size_t from);

static void expand_with(struct expansion *expansion, const struct atoms *atoms, size_t open,
                        size_t close, const struct atom *middle, size_t middle_count)
{
    size_t rest = atoms->count - close - 1;
    expansion->has_expanded = true;
    struct atoms result = {.count = open + middle_count + rest};
    if (over_budget(expansion, result.count + 1))
        return;
    result.items = arena_alloc((result.count + 1) * sizeof(struct atom));
    struct atom *end = mempcpy(result.items, atoms->items, open * sizeof(struct atom));
    for (size_t i = 0; i < middle_count; i++)
        *end++ = middle[i];
    memcpy(end, atoms->items + close + 1, rest * sizeof(struct atom));
    expand(expansion, &result, open);
}

static void expand_list(struct expansion *expansion, const struct atoms *atoms, size_t open,
                        size_t close)
{
    size_t start = open + 1, level = 0;
    for (size_t at = start; at <= close; at++) {
        char byte = atoms->items[at].byte;
        if (at == close || (byte == ',' && !level)) {
            expand_with(expansion, atoms, open, close, atoms->items + start, at - start);
            start = at + 1;
        } else if (byte == '}' && !level) {
            reader_doubt(expansion->reader, "its braces do not pair up");
        } else {
            level += (size_t)((byte == '{') - (byte == '}'));
        }
    }
}

static bool is_small_integer(const char *text)
{
    return text_is_digits(text + (*text == '-')) && strlen(text) < 10;
}

static int padded_width(const char *number)
{
    const char *digits = number + (*number == '-');
    return digits[0] == '0' && digits[1] ? (int)strlen(number) : 0;
}

static bool expand_range(struct expansion *expansion, const struct atoms *atoms, size_t open,
                         size_t close)
{
    struct buffer text = {0};
    for (size_t at = open + 1; at < close; at++)
        buffer_add_char(&text, (char)(atoms->items[at].part ? '?' : atoms->items[at].byte));
    struct strings fields = text_split(buffer_text(&text), ".");
    if (fields.count < 2 || fields.count > 3 || !text_equal(strings_join(&fields, ".."), text.data))
        return false;
    const char *first = fields.items[0], *last = fields.items[1];
    const char *stride = fields.count == 3 ? fields.items[2] : "1";
    bool letters = !first[1] && !last[1] &&
                   ((islower(*first) && islower(*last)) || (isupper(*first) && isupper(*last)));
    if (!is_small_integer(stride) ||
        (!letters && !(is_small_integer(first) && is_small_integer(last))))
        return false;

    long from = letters ? *first : atol(first), to = letters ? *last : atol(last);
    long step = atol(stride) ? labs(atol(stride)) : 1;
    int width = 0;
    if (padded_width(first) || padded_width(last))
        width = (int)(strlen(first) > strlen(last) ? strlen(first) : strlen(last));
    for (long done = 0; done <= labs(to - from) && !over_budget(expansion, 1); done += step) {
        long value = from <= to ? from + done : from - done;
        const char *item =
            letters ? text_format("%c", (int)value) : text_format("%0*ld", width, value);
        struct atoms middle = atoms_of(&(struct word){.parts = &(struct part){.text = item}});
        expand_with(expansion, atoms, open, close, middle.items, middle.count);
    }
    return true;
}

static void expand(struct expansion *expansion, const struct atoms *atoms, size_t from)
{
    for (size_t open = from; open + 1 < atoms->count; open++) {
        bool has_comma = false;
        size_t close = atoms->items[open].byte == '{' ? find_close(atoms, open, &has_comma) : 0;
        if (close == NOT_FOUND)
            continue;
        expansion->reader->script->needs_bash = true;
        if (has_comma) {
            expand_list(expansion, atoms, open, close);
            return;
        }
        if (expand_range(expansion, atoms, open, close))
            return;
        reader_doubt(expansion->reader, "its braces hold a range that we do not expand");
    }
    emit(expansion, atoms);
}

struct word *braces_expand(struct reader *reader, struct word *word)
{
    size_t opens = 0;
    bool has_separator = false, has_operand = false;
    for (const struct part *part = word->parts; part; part = part->next) {
        has_operand |= (part->kind == PART_PARAMETER && *part->parameter->operation) ||
                       (part->kind == PART_COMMAND && *part->text == '`');
        if (part->kind != PART_TEXT || part->quoted)
            continue;
        for (const char *c = part->text; *c; c++) {
            opens += *c == '{';
            has_separator |= opens && (*c == ',' || (c[0] == '.' && c[1] == '.'));
        }
    }
    /* bash looks for braces in the raw text of operands and backticks, where it may see other
     * quotes. */
    if (opens > BRACES_MAX || (opens && has_operand))
        reader_doubt(reader, "its braces are too involved to expand");
    if (!has_separator || opens > BRACES_MAX)
        return word;
    struct word *words = NULL;
    struct atoms atoms = atoms_of(word);
    expand(&(struct expansion){.reader = reader, .tail = &words}, &atoms, 0);
    /* The original has its source. */
    return words && words->from_braces ? words : word;
}
