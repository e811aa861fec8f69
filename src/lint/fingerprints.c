#include "lint/fingerprints.h"

#include "base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr off_t MAX_FILE_SIZE = 8 << 20;
/* The parameters of GitHub's hash. */
constexpr size_t WINDOW_LENGTH = 100;
constexpr uint64_t MULTIPLIER = 37;
constexpr uint16_t END_OF_FILE = 0xffff;

struct code_units {
    LIST_OF(uint16_t);
};

/* Valid UTF-8 as UTF-16, without spaces and tabs, with LF for CR and CRLF, and END_OF_FILE last. */
static struct code_units normalize_text(const struct buffer *text)
{
    struct code_units units = {0};
    LIST_RESERVE(&units, text->length + 2);
    for (size_t offset = 0; offset < text->length;) {
        uint32_t c;
        offset += utf8_decode(text->data + offset, text->length - offset, &c);
        if (c == ' ' || c == '\t' || (c == '\r' && text->data[offset] == '\n'))
            continue;
        if (c > 0xffff) {
            LIST_ADD(&units, (uint16_t)(0xd7c0 + (c >> 10)));
            c = 0xdc00 + (c & 0x3ff);
        }
        LIST_ADD(&units, (uint16_t)(c == '\r' ? '\n' : c));
    }
    LIST_ADD(&units, END_OF_FILE);
    return units;
}

static uint64_t hash_window(const struct code_units *units, size_t start)
{
    uint64_t hash = 0;
    for (size_t i = start; i < start + WINDOW_LENGTH; i++)
        hash = hash * MULTIPLIER + (i < units->count ? units->items[i] : 0);
    return hash;
}

/* By hash, then by line. */
static int compare_fingerprints(const void *first, const void *second)
{
    const struct line_fingerprint *a = *(struct line_fingerprint *const *)first;
    const struct line_fingerprint *b = *(struct line_fingerprint *const *)second;
    if (a->hash != b->hash)
        return a->hash < b->hash ? -1 : 1;
    return (a > b) - (a < b);
}

static void count_occurrences(const struct line_fingerprints *fingerprints)
{
    struct line_fingerprint **sorted = arena_alloc(fingerprints->count * sizeof(void *));
    for (size_t i = 0; i < fingerprints->count; i++)
        sorted[i] = &fingerprints->items[i];
    qsort(sorted, fingerprints->count, sizeof(void *), compare_fingerprints);
    for (size_t i = 1; i < fingerprints->count; i++)
        if (sorted[i]->hash == sorted[i - 1]->hash)
            sorted[i]->occurrence = sorted[i - 1]->occurrence + 1;
}

struct line_fingerprints read_line_fingerprints(int descriptor)
{
    struct line_fingerprints fingerprints = {0};
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size > MAX_FILE_SIZE)
        return fingerprints;
    struct buffer text = {0};
    bool is_complete = file_read_descriptor(descriptor, MAX_FILE_SIZE, &text);
    if (lseek(descriptor, 0, SEEK_SET) != 0)
        fail("cannot rewind the input: %s", strerror(errno));
    if (!is_complete || !utf8_is_valid(text.data, text.length))
        return fingerprints;
    struct code_units units = normalize_text(&text);
    for (size_t i = 0; i < units.count; i++)
        if (i == 0 || units.items[i - 1] == '\n')
            LIST_ADD(&fingerprints, {hash_window(&units, i), .occurrence = 1});
    count_occurrences(&fingerprints);
    return fingerprints;
}

const char *get_line_fingerprint(const struct line_fingerprints *fingerprints, size_t line)
{
    if (line > fingerprints->count)
        return NULL;
    const struct line_fingerprint *fingerprint = &fingerprints->items[line - 1];
    return text_format("%" PRIx64 ":%" PRIu32, fingerprint->hash, fingerprint->occurrence);
}
