/* Random numbers and paths. */

#include "sequence.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

constexpr int PRINTED_LENGTH_MAX = 100;

/* SplitMix64. */
unsigned draw_below(struct sequence *sequence, size_t limit)
{
    uint64_t value = sequence->random_state += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return (unsigned)((value ^ value >> 31) % limit);
}

bool draw_percent(struct sequence *sequence, unsigned percent)
{
    return draw_below(sequence, 100) < percent;
}

int draw_descriptor(struct sequence *sequence)
{
    return sequence->descriptors[draw_below(sequence, SLOT_COUNT)];
}

static void append_text(struct path *path, const char *text)
{
    size_t length = strlen(path->text);
    snprintf(path->text + length, sizeof(path->text) - length, "%s", text);
}

static void append_repeated(struct path *path, char character, size_t count)
{
    size_t length = strlen(path->text);
    memset(path->text + length, character, count);
    path->text[length + count] = '\0';
}

static void append_name(struct sequence *sequence, struct path *path)
{
    static const char *const common[] = {"a", "b", "c", "d", "e", "f"};
    static const char *const unusual[] = {"a (deleted)", "...", "\xff\t", "A", "self"};
    unsigned kind = draw_below(sequence, 100);
    if (kind < 3)
        append_repeated(path, 'n', NAME_MAX + (kind == 0));
    else if (kind < 7)
        append_text(path, unusual[draw_below(sequence, COUNT_OF(unusual))]);
    else
        append_text(path, common[draw_below(sequence, COUNT_OF(common))]);
}

static void append_relative_path(struct sequence *sequence, struct path *path)
{
    for (long depth = CHOOSE(sequence, 0, 0, 0, 0, 0, 0, 1, 1, 1, 2); depth; depth--) {
        unsigned kind = draw_below(sequence, 10);
        if (kind < 6)
            append_text(path, kind < 3 ? "d" : kind < 5 ? "../d" : ".");
        else
            append_name(sequence, path);
        append_text(path, draw_percent(sequence, 5) ? "//" : "/");
    }
    if (draw_percent(sequence, 3))
        append_text(path, ".");
    else
        append_name(sequence, path);
}

static void append_descriptor_link(struct sequence *sequence, struct path *path)
{
    static const char *const directories[] = {"/proc/self", "/proc/thread-self", "/dev"};
    const char *directory = directories[draw_below(sequence, COUNT_OF(directories))];
    snprintf(path->text, sizeof(path->text), "%s/fd/%d", directory, draw_descriptor(sequence));
}

/* Repeats the last slash until the path is just below or at PATH_MAX. */
static void pad_path(struct sequence *sequence, struct path *path)
{
    char *slash = strrchr(path->text, '/');
    if (!slash)
        return;
    size_t padding = PATH_MAX - draw_below(sequence, 2) - strlen(path->text);
    memmove(slash + padding, slash, strlen(slash) + 1);
    memset(slash, '/', padding);
}

static void print_path(const struct path *path)
{
    if (path->base != AT_FDCWD)
        printf(" @%d", path->base);
    printf(" \"%.*s\"", PRINTED_LENGTH_MAX, path->text);
    if (strlen(path->text) > PRINTED_LENGTH_MAX)
        printf("(%zu bytes)", strlen(path->text));
}

struct path draw_path(struct sequence *sequence, unsigned options)
{
    struct path path = {.base = AT_FDCWD};
    if ((options & PATH_HAS_BASE) && draw_percent(sequence, 25))
        path.base =
            draw_percent(sequence, 70) ? sequence->descriptors[0] : draw_descriptor(sequence);
    unsigned kind = draw_below(sequence, 100);
    if (kind < 8 && (options & PATH_IS_FOLLOWED)) {
        append_descriptor_link(sequence, &path);
    } else if (kind < 97) {
        if (kind < 5)
            append_descriptor_link(sequence, &path);
        else if (kind >= 85)
            append_text(&path, kind < 95 ? sequence->root_path : "/proc/self/cwd");
        append_text(&path, *path.text ? "/" : "");
        append_relative_path(sequence, &path);
        append_text(&path, draw_percent(sequence, 2) ? "/.." : "");
    }
    if (*path.text && draw_percent(sequence, 7))
        append_text(&path, "/");
    if (draw_percent(sequence, 1))
        pad_path(sequence, &path);
    print_path(&path);
    return path;
}

struct path draw_link_text(struct sequence *sequence)
{
    struct path path = {.base = AT_FDCWD};
    if (!draw_percent(sequence, 2)) {
        append_relative_path(sequence, &path);
        append_text(&path, draw_percent(sequence, 10) ? "/" : "");
    }
    if (draw_percent(sequence, 2))
        pad_path(sequence, &path);
    print_path(&path);
    return path;
}
