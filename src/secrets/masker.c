#include "secrets/masker.h"

#include "secrets/redact.h"

/* A prefix of one or more values. Index 0 is the empty prefix, and means "none" in the links. */
struct node {
    uint32_t first_child, next_sibling;
    uint32_t fallback;     /* the longest proper suffix that is a node too */
    uint32_t match_length; /* of the longest value that ends here, without its context */
    uint32_t hold_length;  /* how many of the last bytes an incomplete value may yet cover */
    unsigned char byte;
};

struct mask_automaton {
    LIST_OF(struct node);
    uint32_t root_children[256];
};

enum byte_mark : char {
    MARK_PLAIN,
    MARK_ESCAPE,
    MARK_VALUE_START,
    MARK_VALUE_REST,
};

enum escape_state : uint8_t { ESCAPE_NONE, ESCAPE_STARTED, ESCAPE_PARAMETERS };

static uint32_t find_child(const struct mask_automaton *automaton, uint32_t parent,
                           unsigned char byte)
{
    if (!parent)
        return automaton->root_children[byte];
    uint32_t child = automaton->items[parent].first_child;
    while (child && automaton->items[child].byte != byte)
        child = automaton->items[child].next_sibling;
    return child;
}

static uint32_t get_next_state(const struct mask_automaton *automaton, uint32_t state,
                               unsigned char byte)
{
    uint32_t child;
    while (!(child = find_child(automaton, state, byte)) && state)
        state = automaton->items[state].fallback;
    return child;
}

static void raise_to(uint32_t *maximum, size_t candidate)
{
    if (candidate > *maximum)
        *maximum = (uint32_t)candidate;
}

static void insert_value(struct mask_automaton *automaton, const struct secret_value *value)
{
    uint32_t state = 0;
    size_t depth = 0;
    for (; value->text[depth]; depth++) {
        unsigned char byte = (unsigned char)value->text[depth];
        if (depth > value->context_length)
            raise_to(&automaton->items[state].hold_length, depth - value->context_length);
        uint32_t child = find_child(automaton, state, byte);
        if (!child) {
            child = (uint32_t)automaton->count;
            LIST_ADD(automaton,
                     {.next_sibling = automaton->items[state].first_child, .byte = byte});
            automaton->items[state].first_child = child;
            if (!state)
                automaton->root_children[byte] = child;
        }
        state = child;
    }
    raise_to(&automaton->items[state].match_length, depth - value->context_length);
}

/* Breadth first, so that each node's fallback is complete before the node. */
static void link_fallbacks(struct mask_automaton *automaton)
{
    struct node *nodes = automaton->items;
    uint32_t *queue = arena_alloc(automaton->count * sizeof(*queue));
    for (size_t head = 0, tail = 1; head < tail; head++) {
        uint32_t parent = queue[head];
        for (uint32_t child = nodes[parent].first_child; child; child = nodes[child].next_sibling) {
            struct node *node = &nodes[child];
            if (parent)
                node->fallback = get_next_state(automaton, nodes[parent].fallback, node->byte);
            raise_to(&node->match_length, nodes[node->fallback].match_length);
            raise_to(&node->hold_length, nodes[node->fallback].hold_length);
            queue[tail++] = child;
        }
    }
}

const struct mask_automaton *compile_mask_automaton(const struct secret_values *values)
{
    struct mask_automaton *automaton = NEW(struct mask_automaton);
    LIST_ADD(automaton, {});
    LIST_EACH (value, values)
        insert_value(automaton, value);
    link_fallbacks(automaton);
    return automaton;
}

/* Whether `byte` belongs to ESC [ PARAMETERS m, or to the ESC [ K that grep adds to it. */
static bool consume_escape(struct masker *masker, char byte)
{
    enum escape_state previous = masker->escape_state;
    if (byte == '\x1b')
        masker->escape_state = ESCAPE_STARTED;
    else if (previous == ESCAPE_NONE)
        return false;
    else if (char_in(byte, previous == ESCAPE_STARTED ? "[" : "0123456789;:"))
        masker->escape_state = ESCAPE_PARAMETERS;
    else
        masker->escape_state = ESCAPE_NONE;
    return masker->escape_state != ESCAPE_NONE ||
           (previous == ESCAPE_PARAMETERS && char_in(byte, "mK"));
}

/* Marks the `length` bytes before `end`, not counting escape sequences. */
static void mark_value(char *end, size_t length)
{
    while (length) {
        if (*--end == MARK_ESCAPE)
            continue;
        if (--length)
            *end = MARK_VALUE_REST;
        else if (*end == MARK_PLAIN)
            *end = MARK_VALUE_START;
    }
}

static void release_bytes(struct masker *masker, size_t count, struct buffer *output)
{
    const char *marks = masker->marks.data;
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && marks[end] < MARK_VALUE_START)
            end++;
        buffer_add_bytes(output, masker->held.data + start, end - start);
        if (end == count)
            break;
        if (marks[end++] == MARK_VALUE_START) {
            buffer_add(output, REDACTED);
            masker->has_masked = true;
        }
    }
    buffer_drop_front(&masker->held, count);
    buffer_drop_front(&masker->marks, count);
}

void mask_bytes(struct masker *masker, const char *bytes, size_t length, struct buffer *output)
{
    const struct mask_automaton *automaton = masker->automaton;
    size_t held_count = masker->held.length;
    buffer_add_bytes(&masker->held, bytes, length);
    buffer_add_bytes(&masker->marks, bytes, length); /* only to grow it */
    char *marks = memset(masker->marks.data + held_count, MARK_PLAIN, length);
    uint32_t state = masker->state;
    for (size_t i = 0; i < length; i++) {
        if (consume_escape(masker, bytes[i])) {
            marks[i] = MARK_ESCAPE;
            continue;
        }
        state = get_next_state(automaton, state, (unsigned char)bytes[i]);
        mark_value(marks + i + 1, automaton->items[state].match_length);
    }
    masker->state = state;
    size_t count = masker->held.length;
    for (size_t left = automaton->items[state].hold_length; left;)
        left -= masker->marks.data[--count] != MARK_ESCAPE;
    release_bytes(masker, count, output);
}

void flush_masker(struct masker *masker, struct buffer *output)
{
    release_bytes(masker, masker->held.length, output);
    masker->state = 0;
}
