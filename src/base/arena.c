#include "base/arena.h"

#include "base/fail.h"

#include <setjmp.h>
#include <stdckdint.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define BLOCK_PER_ALLOCATION
#endif
#elif defined(__SANITIZE_ADDRESS__)
#define BLOCK_PER_ALLOCATION
#endif

#ifdef BLOCK_PER_ALLOCATION
/* The sanitizer can then see each allocation's bounds. */
enum { BLOCK_SIZE = 0, ALIGNMENT = 1 };
#else
enum { BLOCK_SIZE = 120 * 1024, ALIGNMENT = alignof(uint64_t) };
#endif

struct arena_block {
    struct arena_block *previous;
    size_t size, used;
    alignas(max_align_t) char data[];
};

struct bound {
    size_t *available_size;
    jmp_buf exit;
};

static thread_local struct arena_block *current;
static thread_local struct bound *bound;

static size_t aligned(size_t size)
{
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static void add_block(size_t size, bool zeroed)
{
    if (bound && ckd_sub(bound->available_size, *bound->available_size, size))
        longjmp(bound->exit, 1);
    size_t block_size;
    if (ckd_add(&block_size, sizeof(struct arena_block), size))
        fail_out_of_memory();
    struct arena_block *block = zeroed ? calloc(1, block_size) : malloc(block_size);
    if (!block)
        fail_out_of_memory();
    *block = (struct arena_block){.previous = current, .size = size};
    current = block;
}

void *arena_alloc(size_t size)
{
    size = aligned(size);
    /* calloc leaves fresh pages untouched, so a long list's spare room costs nothing. */
    bool is_large = size > BLOCK_SIZE;
    if (is_large || !current || current->size - current->used < size)
        add_block(is_large ? size : BLOCK_SIZE, is_large);
    char *memory = current->data + current->used;
    current->used += size;
    return is_large ? memory : memset(memory, 0, size);
}

void *arena_resize(void *old, size_t old_size, size_t size)
{
    void *memory = arena_alloc(size);
    if (old)
        memcpy(memory, old, old_size < size ? old_size : size);
    return memory;
}

void *arena_make_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
    size_t spare = item_size == sizeof(void *);
    if (items && count + spare < *capacity) {
        memset((char *)items + (count + 1) * item_size, 0, spare * item_size);
        return items;
    }
    *capacity = 2 * count + 2;
    size_t size;
    if (ckd_mul(&size, *capacity, item_size))
        fail_out_of_memory();
    return arena_resize(items, count * item_size, size);
}

struct arena_mark arena_mark(void)
{
    return (struct arena_mark){current, current ? current->used : 0};
}

void arena_release(struct arena_mark mark)
{
    while (current != mark.block) {
        struct arena_block *released = current;
        current = current->previous;
        free(released);
    }
    if (current)
        current->used = mark.used;
}

bool arena_run_bounded(size_t *available_size, void (*work)(void *), void *data)
{
    struct arena_mark mark = arena_mark();
    struct bound own = {.available_size = available_size};
    if (setjmp(own.exit)) {
        bound = NULL;
        arena_release(mark);
        return false;
    }
    bound = &own;
    work(data);
    bound = NULL;
    return true;
}
