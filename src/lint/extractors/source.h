#pragma once

/* A file in which commands are embedded, and text that keeps the origin of each of its bytes. */

#include "base/buffer.h"
#include "report/annotation.h"

struct source {
    const char *text; /* without a byte order mark; has no NUL before `length` */
    size_t length;
    struct position *checkpoints; /* at regular offsets, for locate_offset */
    bool may_have_suppressions;
    /* For each offset, the last finding reported there. An alias or a macro can repeat one. */
    uint16_t *reported_findings;
};

[[nodiscard]] struct source *create_source(const char *text, size_t length);
[[nodiscard]] struct position locate_offset(const struct source *source, size_t offset);

/* Zero is empty. */
struct mapped_text {
    char *data;
    size_t length, capacity;
    struct span *origins; /* in the source, for each byte; NULL if `data` is the source itself */
};

/* The bytes text->data[start, end). */
struct slice {
    const struct mapped_text *text;
    size_t start, end;
};

static inline struct slice slice_whole(const struct mapped_text *text)
{
    return (struct slice){text, 0, text->length};
}

static inline struct slice slice_range(struct slice slice, size_t start, size_t end)
{
    return (struct slice){slice.text, start, end};
}

/* The byte at `index` of slice.text, or NUL at and after slice.end. */
static inline char get_byte(struct slice slice, size_t index)
{
    return index < slice.end ? slice.text->data[index] : '\0';
}

/* The first index from `index` whose byte is not in `set`, or is in it; slice.end if none. */
size_t skip_bytes(struct slice slice, size_t index, const char *set);
size_t find_bytes(struct slice slice, size_t index, const char *set);
bool has_prefix_at(struct slice slice, size_t index, const char *prefix);
struct slice trim_slice(struct slice slice);
char *copy_slice(struct slice slice);
/* Removes the first line from `*rest`, and returns it without its LF or CRLF. */
struct slice take_line(struct slice *rest);
/* Removes the first word and the blanks around it from `*rest`, and returns the word. */
struct slice take_word(struct slice *rest);
/* From the origin of the first byte to that of the last. */
struct span get_origin(struct slice slice);

void append_slice(struct mapped_text *output, struct slice slice);
/* Appends bytes that the source does not contain, and attributes them to `origin`. */
void append_generated(struct mapped_text *output, const char *text, struct span origin);
/* The same, attributed to the end of `output`. */
void append_separator(struct mapped_text *output, const char *text);
/* Appends a word that the analysis treats as unknown, for the template expression at `origin`. */
void append_placeholder(struct mapped_text *output, struct span origin);
/* Replaces each expression from `opening` to `closing` with a placeholder. */
struct mapped_text *replace_templates(struct slice slice, const char *opening, const char *closing);
/* Replaces each placeholder with the source text that it stands for. `text` may be NULL. */
const char *restore_templates(const struct source *source, const char *text);

/*
 * Aligns `decoded`, the value of a JSON or YAML string, with its encoded form. `quote` is the
 * string's delimiter, which `encoded` excludes, or NUL.
 */
struct mapped_text *map_decoded_text(struct slice encoded, char quote, const char *decoded);
