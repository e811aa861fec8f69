#include "hosts/install/document.h"

#include "base/saved_text.h"
#include "hosts/adapters/settings_file.h"

#include <stdlib.h>

static const char SPACE[] = " \t\r\n";

/* A member or an element, as offsets. For an element, `start` and `value` are the same. */
struct item {
    size_t start, value, end;
    const char *key;
};

struct items {
    LIST_OF(struct item);
};

/* The text with spaces in place of comments and a byte order mark, so offsets hold for both. */
static const char *bare_text(const struct document *document)
{
    size_t length = strlen(document->text);
    char *bare = text_copy(document->text, length);
    memset(bare, ' ', saved_text_mark_length(bare, length));
    if (document->may_have_comments)
        blank_json_comments(bare);
    return bare;
}

json_t *document_parse(const struct document *document, const char **problem)
{
    const char *bare = bare_text(document);
    return parse_json(bare, strlen(bare), problem);
}

static size_t after_space(const char *bare, size_t at)
{
    return at + strspn(bare + at, SPACE);
}

static size_t before_space(const char *text, size_t at)
{
    while (at && char_in(text[at - 1], SPACE))
        at--;
    return at;
}

/* Where the value at `at` ends. If it is a string, `text` may receive it. */
static size_t value_end(const char *bare, size_t at, const char **text)
{
    json_error_t error;
    json_t *value =
        json_loads(bare + at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &error);
    if (!value)
        fail("cannot edit the JSON: %s", error.text);
    if (text)
        *text = get_string_value(value);
    return at + (size_t)error.position;
}

static struct items items_of(const char *bare, size_t container)
{
    struct items items = {0};
    for (size_t at = after_space(bare, container + 1); !char_in(bare[at], "]}");) {
        struct item item = {.start = at, .value = at};
        if (bare[container] == '{')
            item.value = after_space(bare, after_space(bare, value_end(bare, at, &item.key)) + 1);
        item.end = value_end(bare, item.value, NULL);
        LIST_ADD(&items, item);
        at = after_space(bare, item.end);
        at = bare[at] == ',' ? after_space(bare, at + 1) : at;
    }
    return items;
}

static struct item child_of(const char *bare, size_t container, const char *step)
{
    struct items items = items_of(bare, container);
    for (size_t i = 0; i < items.count; i++)
        if (items.items[i].key ? text_equal(items.items[i].key, step)
                               : i == strtoul(step, NULL, 10))
            return items.items[i];
    fail("cannot edit the JSON: it has no '%s'", step);
}

static struct item item_at(const char *bare, const char *path)
{
    size_t start = after_space(bare, 0);
    struct item item = {start, start, before_space(bare, strlen(bare)), NULL};
    struct strings steps = text_split(path, "/");
    LIST_EACH (step, &steps)
        item = child_of(bare, item.value, *step);
    return item;
}

static void splice(struct document *document, size_t start, size_t end, const char *text)
{
    const char *head = text_concat(text_copy(document->text, start), text);
    document->text = text_concat(head, document->text + end);
}

static const char *indentation_at(const char *text, size_t at)
{
    while (at && text[at - 1] != '\n')
        at--;
    return text_copy(text + at, strspn(text + at, " \t"));
}

/* One level of indentation, as the file has it. NULL for a file that is all on one line. */
static const char *indentation_unit(const char *text, const char *bare)
{
    size_t start = after_space(bare, 0), first = after_space(bare, start + 1);
    if (bare[first] == '}')
        return "  ";
    if (!memchr(bare + start, '\n', before_space(bare, strlen(bare)) - start))
        return NULL;
    const char *unit = indentation_at(text, first);
    return *unit ? unit : "  ";
}

void document_add(struct document *document, const char *path, const char *key, const json_t *value)
{
    const char *text = document->text, *bare = bare_text(document);
    struct item container = item_at(bare, path);
    size_t closer = container.end - 1, last_end = before_space(bare, closer);
    /* After any comment that follows the last item. */
    size_t at = before_space(text, closer);
    const char *unit = indentation_unit(text, bare);
    const char *outer =
        text_concat(strstr(text, "\r\n") ? "\r\n" : "\n", indentation_at(text, container.value));
    const char *inner = unit ? text_concat(outer, unit) : "";

    struct buffer item = {0};
    buffer_add(&item, inner);
    if (key) {
        buffer_add(&item, format_json(create_json_string(key)));
        buffer_add(&item, unit ? ": " : ":");
    }
    struct json_writer writer = {&item, .line_prefix = unit ? inner : NULL, .indentation = unit};
    write_json_value(&writer, NULL, value);
    bool was_empty = last_end == container.value + 1;
    if (unit && was_empty && !memchr(text + at, '\n', closer - at))
        buffer_add(&item, outer);
    splice(document, at, at, buffer_text(&item));
    if (!was_empty)
        splice(document, last_end, last_end, ",");
}

void replace_document_value(struct document *document, const char *path, const json_t *value)
{
    const char *text = document->text, *bare = bare_text(document);
    struct item item = item_at(bare, path);
    const char *unit = indentation_unit(text, bare);
    const char *line_prefix =
        text_concat(strstr(text, "\r\n") ? "\r\n" : "\n", indentation_at(text, item.start));
    struct buffer replacement = {};
    struct json_writer writer = {&replacement, .line_prefix = unit ? line_prefix : nullptr,
                                 .indentation = unit};
    write_json_value(&writer, nullptr, value);
    splice(document, item.value, item.end, buffer_text(&replacement));
}

void document_remove(struct document *document, const char *path)
{
    const char *text = document->text, *bare = bare_text(document);
    struct item item = item_at(bare, path);
    size_t next = after_space(bare, item.end), previous = before_space(bare, item.start) - 1;
    size_t start = before_space(text, item.start);
    /* The line break that ends a comment has to stay. */
    if (start > previous + 1 && !char_in(text[item.end + (text[item.end] == ',')], "\r\n"))
        start = item.start;
    bool is_alone = bare[next] != ',' && bare[previous] != ',';
    if (bare[next] == ',')
        splice(document, next, next + 1, "");
    bool empties = is_alone && start == previous + 1;
    splice(document, start, empties ? after_space(text, item.end) : item.end, "");
    if (bare[next] != ',' && bare[previous] == ',')
        splice(document, previous, previous + 1, "");
}
