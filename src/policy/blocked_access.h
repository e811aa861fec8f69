#pragma once

/* What a sandbox refused during one run. */

#include "base/text.h"

/* In ascending order of importance. */
enum blocked_kind : uint8_t {
    BLOCKED_DATAGRAM, /* a UDP socket, where user namespaces are unavailable */
    BLOCKED_SOCKET,   /* a Unix socket's path, or @NAME */
    BLOCKED_RELAY,    /* HOST:PORT, which is allowed, and why the relay got no connection to it */
    BLOCKED_HOST,     /* HOST:PORT, which may be followed by a space and a remark */
    BLOCKED_PORT,     /* of a loopback server outside the sandbox */
    BLOCKED_SIGNAL,   /* to a process that is no job of the workspace: PID (NAME) */
    BLOCKED_DEVICE,
    BLOCKED_WRITE,   /* to content or metadata, or the creation of a file */
    BLOCKED_DISCARD, /* a new directory in a private area, which was deleted at the end */
    BLOCKED_MKDIR,
    BLOCKED_REMOVAL, /* also a rename of the path or onto it */
    BLOCKED_READ,
    BLOCKED_SECRET_READ,
    BLOCKED_SECRET_CHANGE,
    BLOCKED_PROTECTED,
};

/* Of the process that made the attempt. Before Linux 6.15 it is always unknown. */
enum process_outcome : uint8_t { PROCESS_OUTCOME_UNKNOWN, PROCESS_SUCCEEDED, PROCESS_FAILED };

struct blocked_access {
    enum blocked_kind kind;
    const char *target; /* a canonical path, unless `kind` says otherwise; not escaped */
    bool is_by_git;
    enum process_outcome outcome;
    bool is_directory;   /* the target does not exist, and the command uses it as a directory */
    bool is_substantial; /* a discarded directory held a program or much data */
};

struct blocked_accesses {
    LIST_OF(struct blocked_access);
};

static inline bool is_outside_change(enum blocked_kind kind)
{
    return kind >= BLOCKED_WRITE && kind <= BLOCKED_REMOVAL;
}

/* The access met a guard, rather than the boundary of the sandbox. */
static inline bool is_guarded_kind(enum blocked_kind kind)
{
    return kind >= BLOCKED_SECRET_READ;
}

/* git stops at a refused control file, such as its config, and leaves nothing half done. */
static inline bool has_refused_checkout(const struct blocked_accesses *accesses)
{
    LIST_EACH (access, accesses)
        if (access->is_by_git &&
            (access->kind == BLOCKED_PROTECTED || access->kind == BLOCKED_SECRET_CHANGE) &&
            !text_among(access->target, "*/.git */.git/*"))
            return true;
    return false;
}
