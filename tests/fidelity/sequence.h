#pragma once

/*
 * One sequence of random file operations. It works in SCRATCH/parent/d, and cannot leave it:
 * `..` is either followed by `d` and another component, or ends the path of a call that cannot use
 * it to obtain a descriptor. Symbolic links are relative and obey the same rule.
 */

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))
#define CHOOSE(sequence, ...) \
    ((const long[]){__VA_ARGS__})[draw_below(sequence, COUNT_OF(((const long[]){__VA_ARGS__})))]

constexpr size_t SLOT_COUNT = 6;
constexpr int CLOSED_DESCRIPTOR = 999;
constexpr uid_t OTHER_ID = 60'001;
/* Explicit timestamps lie before this one, and those from the clock after it. */
constexpr time_t EXPLICIT_TIME_MAX = 1'000'000'000;

struct sequence {
    uint64_t random_state;
    const char *root_path; /* absolute */
    ino_t parent_inode;
    int descriptors[SLOT_COUNT]; /* CLOSED_DESCRIPTOR if unused */
};

enum path_option : uint8_t {
    PATH_HAS_BASE = 1,    /* the call takes a directory descriptor */
    PATH_IS_FOLLOWED = 2, /* the last component may then be a link in /proc */
};

struct path {
    int base;
    char text[PATH_MAX + 64];
};

/* paths.c */
unsigned draw_below(struct sequence *sequence, size_t limit);
bool draw_percent(struct sequence *sequence, unsigned percent);
int draw_descriptor(struct sequence *sequence);
/* Both print the result. */
struct path draw_path(struct sequence *sequence, unsigned options);
struct path draw_link_text(struct sequence *sequence);

/* operations.c */
void run_random_operation(struct sequence *sequence);

/* tree.c */
void print_result(long result);
void print_status(int base, const char *path, int flags);
/* Prints every entry below and including `name`, and deletes it. */
void print_and_delete_tree(int base, const char *name, int depth);
