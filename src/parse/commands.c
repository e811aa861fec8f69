/* Commands that hold no other commands: simple ones and [[ ]]. */

#include "parse/reader.h"

static const char RESERVED_WORDS[] =
    "if then elif else fi for select while until do done case esac "
    "in function time coproc ! { } [[ ]]";

bool keyword_take(struct reader *reader, const char *keyword)
{
    size_t start = reader->at;
    if (reader_take(reader, keyword) && !word_starts_here(reader))
        return true;
    reader->at = start;
    return false;
}

void gap_skip(struct reader *reader, bool newlines)
{
    for (;;) {
        reader_skip_blanks(reader);
        if (reader_peek(reader) == '#')
            reader->at = reader_find(reader, '\n');
        if (!newlines || reader_peek(reader) != '\n')
            return;
        heredoc_read_newline(reader);
    }
}

static struct word **append_expanded(struct reader *reader, struct word *word, struct word **tail)
{
    for (*tail = braces_expand(reader, word); *tail; tail = &(*tail)->next)
        continue;
    return tail;
}

struct word **command_read_word(struct reader *reader, struct word **tail)
{
    return append_expanded(reader, word_read(reader), tail);
}

static const char *leading_bare_text(const struct word *word)
{
    const struct part *first = word->parts;
    return first && first->kind == PART_TEXT && !first->quoted ? first->text : "";
}

/* Appends the `(...)` of `name=(...)` to the word, if it follows. */
static void read_array(struct reader *reader, struct word *word)
{
    const char *text = word_bare_text(word);
    if (!text || !name_length(text) || !text_among(text + name_length(text), "= +=") ||
        !reader_take(reader, "("))
        return;
    struct part *array = word->parts->next = NEW(struct part);
    *array = (struct part){.kind = PART_ARRAY, .text = ""};
    reader->script->needs_bash = true;
    if (reader->waiting.count)
        reader_doubt(reader, "an array stands between a heredoc and its body");
    size_t start = reader->at;
    struct word **tail = &array->words;
    for (gap_skip(reader, true); word_starts_here(reader); gap_skip(reader, true)) {
        if (reader_peek(reader) == '[')
            reader_doubt(reader, "an array has subscripts, which bash evaluates");
        tail = command_read_word(reader, tail);
    }
    if (!reader_take(reader, ")") || word_starts_here(reader))
        reader_doubt(reader, "an array does not end at its `)`");
    /* There bash 5.2 lets a backslash quote nothing, and then reads what it made of that again. */
    if (reader->substitutions && memchr(reader->text + start, '\\', reader->at - start))
        reader_doubt(reader, "an array inside a substitution holds a backslash");
}

static struct assignment *as_assignment(struct reader *reader, struct word *word)
{
    const char *text = leading_bare_text(word);
    size_t length = name_length(text);
    const char *rest = text + length;
    bool to_element = length && *rest == '[';
    if (to_element) {
        rest += 1 + strspn(rest + 1, "0123456789");
        /* Here bash reads on to the `]`, across blanks and `;`, and evaluates what it finds. */
        if (*rest != ']' || rest[-1] == '[') {
            reader_doubt(reader, "a command starts with a subscript, which bash evaluates");
            return NULL;
        }
        rest++;
    }
    if (!length || !text_among(rest, "=* +=*"))
        return NULL;
    read_array(reader, word);
    struct assignment *assignment = NEW(struct assignment);
    *assignment = (struct assignment){
        .name = text_copy(text, length),
        .value = word,
        .appends = *rest == '+',
        .to_element = to_element,
    };
    reader->script->needs_bash |= assignment->appends || to_element;
    word->parts->text = strchr(rest, '=') + 1;
    if (!*word->parts->text)
        word->parts = word->parts->next;
    return assignment;
}

static bool ends_in_brace(const struct word *word)
{
    const struct part *last = word->parts;
    while (last->next)
        last = last->next;
    return text_ends(last->text, "}");
}

void command_read_simple(struct reader *reader, struct node *node)
{
    struct assignment **assignments = &node->assignments;
    struct redirect **redirects = &node->redirects;
    struct word **words = &node->words;
    bool declares = false;
    for (size_t end = reader->at;; end = reader->at) {
        reader_skip_blanks(reader);
        if (redirect_read(reader, &redirects))
            continue;
        if (!word_starts_here(reader) || reader_peek(reader) == '#') {
            reader->at = end;
            return;
        }
        struct word *word = word_read(reader);
        const char *start = leading_bare_text(word);
        if (*start == '{' && char_in(reader_peek(reader), "<>") && ends_in_brace(word))
            reader_doubt(reader, "a redirect stores its descriptor in a variable");
        if (!node->words && (*assignments = as_assignment(reader, word))) {
            assignments = &(*assignments)->next;
            continue;
        }
        if (!node->words && word_bare_text(word)) {
            declares = name_declares(start);
            /* Inside $( ), bash moves redirects to the end and reads the result again. */
            if (node->redirects && text_among(start, RESERVED_WORDS))
                reader_doubt(reader, "a reserved word follows a redirect");
            else if (!node->assignments && text_among(start, "! in ]]"))
                reader_doubt(reader, "a reserved word stands where bash refuses it");
        }
        if (declares)
            read_array(reader, word);
        words = append_expanded(reader, word, words);
    }
}

static struct word *read_test_operator(struct reader *reader)
{
    static const char operators[][3] = {"&&", "||", "(", ")", "<", ">"};
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (reader_take(reader, operators[i])) {
            struct word_builder builder = word_begin();
            word_add_text(&builder, operators[i], strlen(operators[i]), false);
            return builder.word;
        }
    }
    return NULL;
}

void command_read_test(struct reader *reader, struct node *node)
{
    const char *previous = "";
    for (struct word **tail = &node->words;; tail = &(*tail)->next) {
        gap_skip(reader, true);
        if (keyword_take(reader, "]]"))
            return;
        bool is_regex = text_equal(previous, "=~");
        if (word_starts_here(reader) || (is_regex && char_in(reader_peek(reader), "(|")))
            *tail = is_regex || text_among(previous, "= == !=")
                        ? word_read_pattern(reader, is_regex)
                        : word_read(reader);
        else
            *tail = read_test_operator(reader);
        if (!*tail) {
            reader_doubt(reader, "`[[` is not closed");
            return;
        }
        previous = word_bare_text(*tail) ? word_bare_text(*tail) : "";
    }
}
