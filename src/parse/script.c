#include "parse/reader.h"

struct script script_parse(const struct script_source *source, struct parse_budget *budget)
{
    struct script script = {0};
    struct reader reader = {
        .text = source->text,
        .end = source->length,
        .pinned = source->span,
        .depth = source->depth,
        .script = &script,
        .budget = budget,
    };
    if (memchr(source->text, 0x01, source->length) || memchr(source->text, 0x7f, source->length))
        reader_doubt(&reader, "it holds a control byte that bash uses to mark its own quoting");
    if (!utf8_is_valid(source->text, source->length))
        reader_doubt(&reader, "it is not valid UTF-8");
    script.root = tokens_read_script(&reader, END);
    return script;
}

const char *word_bare_text(const struct word *word)
{
    const struct part *part = word->parts;
    return part && !part->next && part->kind == PART_TEXT && !part->quoted ? part->text : NULL;
}

bool name_declares(const char *command)
{
    return text_among(command, "declare typeset local export readonly");
}

size_t name_length(const char *text)
{
    size_t length = 0;
    for (;; length++) {
        char c = text[length];
        bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
        if (!is_letter && !(length && c >= '0' && c <= '9'))
            return length;
    }
}
