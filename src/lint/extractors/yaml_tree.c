#include "lint/extractors/yaml_tree.h"

#include "base/json.h"

#include <yaml.h>

constexpr size_t MAX_DEPTH = 100;
static const struct yaml_node NULL_NODE = {.type = TREE_NULL, .text = ""};

struct tree_builder {
    struct extraction *extraction;
    yaml_parser_t parser;
    yaml_event_t event;
    size_t character_index, offset; /* of one position, from which the next is converted */
    json_t *anchor_indexes;         /* into `anchored_nodes`, by name */
    struct {
        LIST_OF(const struct yaml_node *);
    } anchored_nodes;
    bool has_failed;
    const char *error_message; /* NULL if the failure has been reported */
    size_t error_offset;
};

/* libyaml counts characters. */
static size_t convert_mark(struct tree_builder *builder, yaml_mark_t mark)
{
    const struct source *source = builder->extraction->source;
    for (; builder->character_index < mark.index && builder->offset < source->length;
         builder->character_index++)
        while ((source->text[++builder->offset] & 0xc0) == 0x80)
            continue;
    while (builder->character_index > mark.index && builder->offset) {
        builder->offset--;
        builder->character_index -= (source->text[builder->offset] & 0xc0) != 0x80;
    }
    return builder->offset;
}

static const struct yaml_node *fail_at(struct tree_builder *builder, size_t offset,
                                       const char *error_message)
{
    if (!builder->has_failed) {
        builder->error_message = error_message;
        builder->error_offset = offset;
    }
    builder->has_failed = true;
    return &NULL_NODE;
}

static bool read_event(struct tree_builder *builder)
{
    yaml_parser_t *parser = &builder->parser;
    yaml_event_delete(&builder->event);
    if (!builder->has_failed && !yaml_parser_parse(parser, &builder->event)) {
        if (parser->error == YAML_MEMORY_ERROR)
            fail_out_of_memory();
        size_t offset = parser->error == YAML_READER_ERROR
                            ? parser->problem_offset
                            : convert_mark(builder, parser->problem_mark);
        size_t length = builder->extraction->source->length;
        offset = offset < length ? offset : length;
        fail_at(builder, offset,
                builder->extraction->source->text[offset] == '\t'
                    ? "a tab is not allowed here; indent with spaces"
                    : text_format("%s %s", parser->problem, parser->context ?: "in the input"));
    }
    return !builder->has_failed;
}

static const char *copy_property(const yaml_char_t *text)
{
    return text ? text_concat((const char *)text, "") : NULL;
}

/* An event's range includes the anchor, the tag and the comments that follow them. */
static size_t skip_properties(struct slice encoded)
{
    size_t index = encoded.start;
    while (char_in(get_byte(encoded, index), "&!#")) {
        index = find_bytes(encoded, index, get_byte(encoded, index) == '#' ? "\r\n" : " \t\r\n");
        index = skip_bytes(encoded, index, " \t\r\n");
    }
    return index;
}

static void build_scalar(struct tree_builder *builder, struct yaml_node *node, size_t start)
{
    auto scalar = &builder->event.data.scalar;
    struct slice encoded = {&builder->extraction->text, start,
                            convert_mark(builder, builder->event.end_mark)};
    encoded.start = skip_properties(encoded);
    node->text = text_copy((const char *)scalar->value, scalar->length);
    if (strlen(node->text) != scalar->length)
        fail_at(builder, start, "a string contains a NUL character");
    bool is_plain = scalar->style == YAML_PLAIN_SCALAR_STYLE;
    bool is_null = is_plain && (!*node->text || text_among(node->text, "~ null Null NULL"));
    node->type = is_null ? TREE_NULL : TREE_SCALAR;
    if (scalar->style == YAML_LITERAL_SCALAR_STYLE || scalar->style == YAML_FOLDED_SCALAR_STYLE) {
        encoded.start = find_bytes(encoded, encoded.start, "\r\n");
    } else if (!is_plain && encoded.end - encoded.start >= 2) {
        node->quote = get_byte(encoded, encoded.start++);
        encoded.end--;
    }
    node->span = get_origin(encoded);
}

static void merge_entries(struct tree_builder *builder, struct yaml_node *merged,
                          const struct yaml_node *source, size_t offset)
{
    if (source->type != TREE_MAPPING)
        fail_at(builder, offset, "expected a mapping after the merge key <<");
    else if (!charge_work(builder->extraction, 1 + 4 * source->count, offset))
        fail_at(builder, offset, NULL);
    else
        LIST_EACH (entry, source)
            LIST_ADD(merged, *entry);
}

static const struct yaml_node *build_node(struct tree_builder *builder, size_t depth);

static void build_mapping(struct tree_builder *builder, struct yaml_node *node, size_t depth)
{
    struct yaml_node merged = {0};
    while (read_event(builder) && builder->event.type != YAML_MAPPING_END_EVENT) {
        size_t offset = convert_mark(builder, builder->event.start_mark);
        const struct yaml_node *key = build_node(builder, depth + 1);
        if (!read_event(builder))
            return;
        const struct yaml_node *value = build_node(builder, depth + 1);
        if (key->quote || !text_equal(key->text, "<<"))
            LIST_ADD(node, {key->text, offset, value});
        else if (value->type != TREE_SEQUENCE)
            merge_entries(builder, &merged, value, offset);
        else
            for (size_t i = value->count; i-- > 0 && !builder->has_failed;)
                merge_entries(builder, &merged, value->items[i].value, offset);
    }
    if (!merged.count)
        return;
    LIST_EACH (entry, node)
        LIST_ADD(&merged, *entry);
    node->items = merged.items;
    node->count = merged.count;
    node->capacity = merged.capacity;
}

static void build_sequence(struct tree_builder *builder, struct yaml_node *node, size_t depth)
{
    while (read_event(builder) && builder->event.type != YAML_SEQUENCE_END_EVENT) {
        size_t offset = convert_mark(builder, builder->event.start_mark);
        const struct yaml_node *item = build_node(builder, depth + 1);
        LIST_ADD(node, {NULL, offset, item});
    }
}

/* Builds the node that starts with the current event. */
static const struct yaml_node *build_node(struct tree_builder *builder, size_t depth)
{
    const yaml_event_t *event = &builder->event;
    size_t offset = convert_mark(builder, event->start_mark);
    if (depth > MAX_DEPTH)
        return fail_at(builder, offset, "it is nested more than 100 levels deep");
    if (event->type == YAML_ALIAS_EVENT) {
        const char *name = (const char *)event->data.alias.anchor;
        const json_t *index = json_object_get(builder->anchor_indexes, name);
        return index ? builder->anchored_nodes.items[json_integer_value(index)]
                     : fail_at(builder, offset, text_format("the alias *%s has no anchor", name));
    }
    struct yaml_node *node = NEW(struct yaml_node);
    *node = NULL_NODE;
    /* The three event types start with the same two members. */
    const char *anchor = copy_property(event->data.scalar.anchor);
    node->tag = copy_property(event->data.scalar.tag);
    if (event->type == YAML_SCALAR_EVENT) {
        build_scalar(builder, node, offset);
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        node->type = TREE_SEQUENCE;
        build_sequence(builder, node, depth);
        node->span =
            (struct span){(uint32_t)offset, (uint32_t)convert_mark(builder, event->end_mark)};
    } else {
        node->type = TREE_MAPPING;
        build_mapping(builder, node, depth);
    }
    /* Only a complete node can be aliased, so the tree has no cycle. */
    if (anchor) {
        json_object_set_new_nocheck(builder->anchor_indexes, anchor,
                                    json_integer((json_int_t)builder->anchored_nodes.count));
        LIST_ADD(&builder->anchored_nodes, node);
    }
    return node;
}

const struct yaml_node *parse_yaml(struct extraction *extraction, bool is_quiet)
{
    struct tree_builder builder = {.extraction = extraction, .anchor_indexes = json_object()};
    if (!yaml_parser_initialize(&builder.parser))
        fail_out_of_memory();
    yaml_parser_set_encoding(&builder.parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)extraction->text.data,
                                 extraction->text.length);
    struct yaml_node *documents = NEW(struct yaml_node);
    while (read_event(&builder) && builder.event.type != YAML_STREAM_END_EVENT) {
        if (builder.event.type != YAML_DOCUMENT_START_EVENT || !read_event(&builder))
            continue;
        size_t offset = convert_mark(&builder, builder.event.start_mark);
        LIST_ADD(documents, {"the document", offset, build_node(&builder, 0)});
    }
    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
    if (builder.error_message && !is_quiet)
        report_syntax_error(extraction, builder.error_offset,
                            text_concat("invalid YAML: ", builder.error_message));
    return builder.has_failed ? NULL : documents;
}

struct yaml_entry find_entry(const struct yaml_node *mapping, const char *key)
{
    for (size_t i = mapping->type == TREE_MAPPING ? mapping->count : 0; i-- > 0;)
        if (text_equal(mapping->items[i].key, key))
            return mapping->items[i];
    return (struct yaml_entry){key, 0, &NULL_NODE};
}

const struct yaml_node *get_value(const struct yaml_node *mapping, const char *key)
{
    return find_entry(mapping, key).value;
}

bool has_value(const struct yaml_node *mapping, const char *key)
{
    return get_value(mapping, key)->type != TREE_NULL;
}

const struct yaml_node *require_type(struct extraction *extraction, struct yaml_entry entry,
                                     enum node_type type)
{
    static const char names[][12] = {"null", "a string", "a list", "a mapping"};
    if (entry.value->type == TREE_NULL ||
        !charge_work(extraction, 1 + entry.value->count, entry.offset))
        return &NULL_NODE;
    if (entry.value->type == type)
        return entry.value;
    bool may_lack_quotes = type == TREE_SCALAR && entry.value->type == TREE_MAPPING;
    report_syntax_error(extraction, entry.offset,
                        text_format("expected %s for %.80s, found %s%s", names[type],
                                    entry.key ?: "a list item", names[entry.value->type],
                                    may_lack_quotes ? "; quote text that contains \": \"" : ""));
    return &NULL_NODE;
}

struct slice map_scalar(struct extraction *extraction, const struct yaml_node *node)
{
    struct slice encoded = {&extraction->text, node->span.start, node->span.end};
    bool is_mapped = node->type == TREE_SCALAR &&
                     charge_work(extraction, encoded.end - encoded.start, encoded.start);
    return slice_whole(map_decoded_text(encoded, node->quote, is_mapped ? node->text : ""));
}
