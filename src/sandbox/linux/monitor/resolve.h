#pragma once

/* Path resolution on behalf of a task, by descriptors, so that a later swap cannot redirect it. */

#include "sandbox/linux/monitor/call.h"

enum lookup : uint8_t {
    LOOKUP_FOLLOW,    /* as stat does */
    LOOKUP_CREATE,    /* as O_CREAT does: the same, but a trailing slash gives EISDIR */
    LOOKUP_NO_FOLLOW, /* as lstat does */
    LOOKUP_ENTRY,     /* as unlink and mkdir do: not even a trailing slash follows a link */
};

struct target {
    int directory;    /* O_PATH; AT_FDCWD if `is_object` */
    const char *name; /* one component, or with `is_object` a link in /proc/self/fd */
    const char *path; /* canonical; for a pipe or the like, not absolute */
    struct stat status;
    bool exists;
    bool is_object;    /* reached by a descriptor or as a directory, so `name` must be followed */
    bool is_dot_entry; /* LOOKUP_ENTRY of `.`, `..` or `/`, for which every such call fails */
    bool has_trailing_slash;
    bool has_long_name; /* the error is ENAMETOOLONG, and only the last component caused it */
};

/* Each returns 0 or a negated errno. A missing last component is no error. */
[[nodiscard]] int resolve_target(struct call *call, int base, const char *path, enum lookup lookup,
                                 struct target *target);
/* For a path in the task's memory. With `allows_empty`, "" means `base` itself. */
[[nodiscard]] int resolve_argument(struct call *call, int base, uint64_t address,
                                   enum lookup lookup, bool allows_empty, struct target *target);
[[nodiscard]] int resolve_descriptor(struct call *call, int descriptor, struct target *target);
/* 0 unless the task's `descriptor` is a socket. */
[[nodiscard]] ino_t get_socket_inode(struct call *call, int descriptor);
/* Turns an existing entry into an object, which a rename or a new link cannot replace. */
[[nodiscard]] int pin_target(struct call *call, struct target *target);

/* A pipe, a socket or a memfd: it has no path for a rule to cover. */
[[nodiscard]] bool is_anonymous(const struct target *target);
[[nodiscard]] bool is_in_monitor_process(const struct monitor *monitor, const char *path);
