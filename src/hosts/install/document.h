#pragma once

/* A JSON file edited in place, so that every byte outside the change stays as it was. */

#include "base/json.h"

struct document {
    const char *text;
    bool may_have_comments;
};

/* NULL leaves the cause in `problem`. */
json_t *document_parse(const struct document *document, const char **problem);

/*
 * The document must parse. `path` is keys and array indexes between slashes, such as
 * "hooks/Stop/0", and must exist.
 */

/* Adds a last member to the object at `path` or, with a NULL key, a last element to the array. */
void document_add(struct document *document, const char *path, const char *key,
                  const json_t *value);
void replace_document_value(struct document *document, const char *path, const json_t *value);
void document_remove(struct document *document, const char *path);
