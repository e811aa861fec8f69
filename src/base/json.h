#pragma once

/*
 * Reading and writing JSON.
 *
 * jansson parses JSON and holds its values. It allocates from the arena, so a value needs no
 * json_decref, and is invalid after arena_release of an earlier mark.
 *
 * All output goes through struct json_writer, either member by member or as a jansson value. It is
 * safe to print: control, bidi and invisible characters are escaped, and invalid UTF-8 becomes
 * U+FFFD.
 */

#include "base/buffer.h"

#include <jansson.h>

/*
 * Parses any JSON value, after an optional byte order mark. Duplicate keys are an error. On an
 * error it returns NULL and sets `*error_message`, unless that pointer is NULL.
 */
[[nodiscard]] json_t *parse_json(const char *bytes, size_t length, const char **error_message);

/* The accessors accept NULL, and treat a missing member as one of the wrong type. */

/* NULL unless `value` is a string that contains no NUL. */
const char *get_string_value(const json_t *value);
const char *get_string_member(const json_t *object, const char *key);
/* The strings in an array member. */
struct strings get_strings_member(const json_t *object, const char *key);
/* 0 unless the member is an integer. */
int64_t get_integer_member(const json_t *object, const char *key);
bool is_member_equal(const json_t *object, const char *key, const char *expected);
/* The member is present and not null. */
bool has_member(const json_t *object, const char *key);

/* json_pack that exits on an error. Its `s` rejects invalid UTF-8. */
__attribute__((returns_nonnull)) json_t *pack_json(const char *format, ...);
/* Unlike json_string, these accept any bytes. A NULL `text` gives null. */
json_t *create_json_string(const char *text);
json_t *create_json_strings(const struct strings *strings);

/* Appends JSON to `output`, which may be replaced between calls. The other members start as 0. */
struct json_writer {
    struct buffer *output;
    /* Optional: written before each element, followed by `indentation` once for each level. */
    const char *line_prefix, *indentation;
    size_t depth;
    bool needs_comma;
};

/*
 * `key` names the member inside an object, and is NULL elsewhere. It is not escaped, so it must be
 * a constant of the program.
 */
void begin_json_object(struct json_writer *writer, const char *key);
void end_json_object(struct json_writer *writer);
void begin_json_array(struct json_writer *writer, const char *key);
void end_json_array(struct json_writer *writer);
/* A NULL `text` gives null. */
void write_json_string(struct json_writer *writer, const char *key, const char *text);
void write_json_bytes(struct json_writer *writer, const char *key, const char *bytes,
                      size_t length);
void write_json_strings(struct json_writer *writer, const char *key, const struct strings *strings);
void write_json_integer(struct json_writer *writer, const char *key, int64_t number);
void write_json_boolean(struct json_writer *writer, const char *key, bool value);
/* A NULL `value` gives null. */
void write_json_value(struct json_writer *writer, const char *key, const json_t *value);
/* Writes each member of `object` into the object that is open. */
void write_json_members(struct json_writer *writer, const json_t *object);
/* Inserts `json`, one value that a json_writer has produced. */
void write_serialized_json(struct json_writer *writer, const char *key, const char *json);
/* Ends a top-level value with a newline, as JSON Lines requires. */
void end_json_line(struct json_writer *writer);

/* The compact form of `value`, without or with a newline. */
const char *format_json(const json_t *value);
const char *format_json_line(const json_t *value);
