#pragma once

/* YAML documents as trees in the arena, with aliases and merge keys resolved. */

#include "lint/extractors/extraction.h"

enum node_type : uint8_t { TREE_NULL, TREE_SCALAR, TREE_SEQUENCE, TREE_MAPPING };

struct yaml_entry {
    const char *key; /* NULL in a sequence */
    size_t offset;   /* of the key or the item */
    const struct yaml_node *value;
};

struct yaml_node {
    enum node_type type;
    const char *tag;  /* or NULL */
    const char *text; /* of a scalar; otherwise "" */
    struct span span; /* of a sequence; or of a scalar without its quotes and block header */
    char quote;
    LIST_OF(struct yaml_entry); /* merged entries come first; the last one of a key counts */
};

/* A sequence of the documents' roots. On an error it returns NULL, and reports it unless
 * `is_quiet`. */
[[nodiscard]] const struct yaml_node *parse_yaml(struct extraction *extraction, bool is_quiet);

/* A missing entry, or one of a node that is no mapping, has a value of TREE_NULL. */
struct yaml_entry find_entry(const struct yaml_node *mapping, const char *key);
const struct yaml_node *get_value(const struct yaml_node *mapping, const char *key);
bool has_value(const struct yaml_node *mapping, const char *key);
/* Returns the value if it is of `type`. Any other but null is reported, and replaced with null. */
const struct yaml_node *require_type(struct extraction *extraction, struct yaml_entry entry,
                                     enum node_type type);
/* The scalar's value with its origins; empty for other types. */
struct slice map_scalar(struct extraction *extraction, const struct yaml_node *node);
