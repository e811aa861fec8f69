#include "process/process_tree.h"

#include "base/directory.h"
#include "base/file.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STEP_MS = 20, GRACE_STEPS = 50, KILL_STEPS = 100, STAT_SIZE_MAX = 4096 };
constexpr size_t SPARE_SLOT_COUNT = 2;

/* Indices of the fields that follow the name in /proc/ID/stat. */
enum stat_field : uint8_t {
    STAT_STATE,
    STAT_PARENT,
    STAT_GROUP,
    STAT_THREAD_COUNT = 17,
    STAT_START_TIME = 19,
    STAT_EXIT_SIGNAL = 35,
    STAT_FIELD_COUNT,
};

/* /proc/ID/stat reads "ID (NAME) STATE PARENT ...", and NAME may hold anything. */
bool read_process(pid_t id, struct process *process)
{
    struct buffer stat = {};
    const char *field = file_read(text_format("/proc/%d/stat", id), STAT_SIZE_MAX, &stat)
                            ? strrchr(buffer_text(&stat), ')')
                            : nullptr;
    bool is_zombie = field && text_starts(field, ") Z");
    int64_t fields[STAT_FIELD_COUNT] = {};
    for (size_t i = 0; field && i < COUNT_OF(fields); i++) {
        field = strchr(field + 1, ' ');
        fields[i] = field ? strtoll(field, nullptr, 10) : 0;
    }
    *process = (struct process){id, (pid_t)fields[STAT_PARENT], (pid_t)fields[STAT_GROUP],
                                (uint64_t)fields[STAT_START_TIME], !fields[STAT_EXIT_SIGNAL]};
    /* A zombie that has other threads is still running. */
    return field && (!is_zombie || fields[STAT_THREAD_COUNT] > 1);
}

struct processes list_processes(void)
{
    struct directory_entries entries = {};
    struct processes all = {};
    list_directory("/proc", &entries);
    LIST_EACH (entry, &entries) {
        struct process process;
        if (text_is_digits(entry->name) &&
            read_process((pid_t)strtol(entry->name, nullptr, 10), &process))
            LIST_ADD(&all, process);
    }
    return all;
}

bool is_spared_process(const struct process_tree *tree, pid_t id)
{
    LIST_EACH (spared, &tree->spared)
        if (*spared == id)
            return true;
    return false;
}

struct processes select_descendants(const struct processes *all, const struct process_tree *tree)
{
    struct processes found = {};
    for (size_t i = 0; i <= found.count && i <= all->count; i++) {
        pid_t parent = i ? found.items[i - 1].id : tree->root;
        LIST_EACH (process, all)
            if (process->parent == parent &&
                (i || !(process->is_helper || is_spared_process(tree, process->id))))
                LIST_ADD(&found, *process);
    }
    return found;
}

struct processes list_descendants(const struct process_tree *tree)
{
    struct processes all = list_processes();
    return select_descendants(&all, tree);
}

struct process_tree process_tree_adopt(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct process_tree tree = {.root = getpid()};
    struct processes inherited = {};
    siginfo_t unused;
    if (waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0)
        inherited = list_descendants(&tree);
    LIST_RESERVE(&tree.spared, inherited.count + SPARE_SLOT_COUNT + 1);
    LIST_EACH (process, &inherited)
        LIST_ADD(&tree.spared, process->id);
    return tree;
}

/* process_tree_adopt has reserved the slot, so the list does not move. */
void spare_process(struct process_tree *tree, pid_t id)
{
    tree->spared.items[tree->spared.count] = id;
    __atomic_add_fetch(&tree->spared.count, 1, __ATOMIC_RELEASE);
}

void forget_spared_process(struct process_tree *tree, pid_t id)
{
    LIST_EACH (spared, &tree->spared)
        if (*spared == id)
            __atomic_store_n(spared, 0, __ATOMIC_RELAXED);
}

bool end_processes(struct processes (*list)(const void *data), const void *data)
{
    for (int step = 0; step <= GRACE_STEPS + KILL_STEPS; step++) {
        struct arena_mark mark = arena_mark();
        struct processes processes = list(data);
        LIST_EACH (process, &processes) {
            if (step > GRACE_STEPS)
                kill(process->id, SIGKILL);
            else if (!step && kill(process->id, SIGTERM) == 0)
                kill(process->id, SIGCONT);
        }
        arena_release(mark);
        if (!processes.count)
            return true;
        poll(nullptr, 0, STEP_MS);
    }
    return false;
}

static struct processes list_tree(const void *tree)
{
    return list_descendants(tree);
}

void process_tree_end(const struct process_tree *tree)
{
    end_processes(list_tree, tree);
}
