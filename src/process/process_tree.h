#pragma once

/* Everything that a command starts, whatever its process group or session. */

#include "base/arena.h"

#include <stdint.h>
#include <sys/types.h>

struct process_ids {
    LIST_OF(pid_t);
};

struct process {
    pid_t id, parent, group;
    uint64_t start_time; /* in clock ticks since boot; it tells apart processes that reuse an id */
    bool is_helper;      /* cloned without an exit signal, so its parent does not wait for it */
};

struct processes {
    LIST_OF(struct process);
};

struct process_tree {
    pid_t root;
    struct process_ids spared; /* gatedsh's own children, and those that it had before */
};

/* False if the process has ended. */
[[nodiscard]] bool read_process(pid_t id, struct process *process);
[[nodiscard]] struct processes list_processes(void);
/* Those of `all` that descend from tree->root, parents first. */
[[nodiscard]] struct processes select_descendants(const struct processes *all,
                                                  const struct process_tree *tree);

/* Call before starting the command: from now on its orphans become our children. */
struct process_tree process_tree_adopt(void);
/* Excludes a child and its descendants. Another thread may be reading `tree`; call it twice at
 * most. */
void spare_process(struct process_tree *tree, pid_t id);
/* Once a spared process has been reaped, since its id can be reused. */
void forget_spared_process(struct process_tree *tree, pid_t id);
[[nodiscard]] struct processes list_descendants(const struct process_tree *tree);
[[nodiscard]] bool is_spared_process(const struct process_tree *tree, pid_t id);

/*
 * Sends SIGTERM to each process that `list` returns, and SIGKILL to those that it still returns
 * after a grace period. False if some remain even then.
 */
bool end_processes(struct processes (*list)(const void *data), const void *data);
void process_tree_end(const struct process_tree *tree);
