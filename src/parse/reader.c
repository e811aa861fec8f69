#include "parse/reader.h"

bool reader_take(struct reader *reader, const char *expected)
{
    size_t start = reader->at;
    for (; *expected; expected++, reader->at++) {
        if (reader_peek(reader) != *expected) {
            reader->at = start;
            return false;
        }
    }
    return true;
}

bool reader_sees(struct reader *reader, const char *expected)
{
    size_t start = reader->at;
    bool seen = reader_take(reader, expected);
    reader->at = start;
    return seen;
}

void reader_skip_blanks(struct reader *reader)
{
    for (int c = reader_peek(reader); c == ' ' || c == '\t'; c = reader_peek(reader))
        reader->at++;
}

size_t reader_find(const struct reader *reader, char c)
{
    const char *found = memchr(reader->text + reader->at, c, reader->end - reader->at);
    return found ? (size_t)(found - reader->text) : reader->end;
}

struct span reader_span(const struct reader *reader, size_t start, size_t end)
{
    return reader->pinned ? *reader->pinned : (struct span){(uint32_t)start, (uint32_t)end};
}

struct reader reader_for_piece(const struct reader *outer, size_t start, size_t end,
                               struct buffer *decoded)
{
    struct reader piece = {
        .text = outer->text,
        .at = start,
        .end = end,
        .pinned = outer->pinned,
        .depth = outer->depth,
        .script = outer->script,
        .budget = outer->budget,
    };
    /* Decoding only removes bytes, so the same length means the same text. */
    if (decoded && decoded->length != end - start) {
        struct span *whole = NEW(struct span);
        *whole = reader_span(outer, start, end);
        piece.pinned = whole;
        piece.text = buffer_text(decoded);
        piece.at = 0;
        piece.end = decoded->length;
    }
    return piece;
}

void reader_doubt(struct reader *reader, const char *problem)
{
    if (reader->script->problem)
        return;
    size_t at = reader->at < reader->end || !reader->end ? reader->at : reader->end - 1;
    reader->script->problem = problem;
    reader->script->problem_span = reader_span(reader, at, at < reader->end ? at + 1 : at);
}

bool reader_descend(struct reader *reader)
{
    if (++reader->depth <= NESTING_MAX && !reader->script->too_deep)
        return true;
    reader->script->too_deep = true;
    reader->at = reader->end;
    return false;
}
