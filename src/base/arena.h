#pragma once

/*
 * One arena holds everything that a thread allocates. Nothing is freed singly: a loop takes a
 * mark and releases back to it. After a release, a list or buffer from before the mark must not
 * have grown in between.
 */

#include <stdbool.h>
#include <stddef.h>

struct arena_mark {
    struct arena_block *block;
    size_t used;
};

/* Zeroed memory. Exits when there is none. */
__attribute__((returns_nonnull)) void *arena_alloc(size_t size);
__attribute__((returns_nonnull)) void *arena_resize(void *old, size_t old_size, size_t size);
struct arena_mark arena_mark(void);
void arena_release(struct arena_mark mark);
/*
 * Calls `work` and subtracts its allocations from `available_size`. If they exceed it, `work` is
 * aborted, its memory is released and the result is false.
 */
[[nodiscard]] bool arena_run_bounded(size_t *available_size, void (*work)(void *), void *data);

#define NEW(type) ((type *)arena_alloc(sizeof(type)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The members of a growing array: `struct names { LIST_OF(const char *); }`. Zero is empty. */
#define LIST_OF(type) \
    __typeof__(type) *items; \
    size_t count, capacity

#define LIST_ADD(list, ...) \
    do { \
        __typeof__(*(list)->items) added_ = __VA_ARGS__; \
        (list)->items = \
            arena_make_room((list)->items, (list)->count, &(list)->capacity, sizeof(added_)); \
        (list)->items[(list)->count++] = added_; \
    } while (0)

/* Gives an empty list room for `room` items. */
#define LIST_RESERVE(list, room) \
    do { \
        (list)->capacity = (room); \
        (list)->items = arena_alloc((list)->capacity * sizeof(*(list)->items)); \
    } while (0)

/* `item` points at each element in turn. The list must not grow meanwhile. */
#define LIST_EACH(item, list) \
    for (__typeof__(*(list)->items) *(item) = (list)->items; \
         (item) && (item) < (list)->items + (list)->count; (item)++)

/* A list of pointers keeps one spare, so that it ends in NULL as argv does. */
__attribute__((returns_nonnull)) void *arena_make_room(void *items, size_t count, size_t *capacity,
                                                       size_t item_size);
