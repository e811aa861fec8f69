#pragma once

/* Landlock rules. Listing directories and reading metadata are never restricted. */

#include "paths/table.h"

/* The version of Landlock that brought each feature. */
enum {
    LANDLOCK_ABI_FILES = 1,
    LANDLOCK_ABI_RENAME = 2, /* across directories */
    LANDLOCK_ABI_TRUNCATE = 3,
    LANDLOCK_ABI_SIGNALS = 6,
    LANDLOCK_ABI_SOCKET_FILES = 9,
};

enum ruleset_kind : uint8_t {
    RULESET_COMMAND,
    RULESET_SEARCH,  /* a command that changes nothing, and whose filter refuses truncation */
    RULESET_CLIENT,  /* a command that may connect to any Unix socket */
    RULESET_MONITOR, /* restricts only changes */
    RULESET_MONITOR_WITH_READS,
};

struct ruleset {
    int descriptor;
    uint64_t handled;
    const struct ruleset *outer; /* of an enclosing domain, which gets each rule too; or NULL */
};

/* 0 without Landlock, with the cause in errno. */
int landlock_abi(void);

/* The rest exit if the kernel refuses. */
struct ruleset ruleset_create(enum ruleset_kind kind);
/* The file, or all below the directory. A path that cannot be reached is passed over. */
void ruleset_allow(const struct ruleset *ruleset, const char *path, enum path_access access);
/* The same for a path relative to `directory`, where a link grants nothing. */
void ruleset_allow_exactly(const struct ruleset *ruleset, int directory, const char *path,
                           enum path_access access);
/* Removing empty directories below `path`, and nothing else. */
void ruleset_allow_directory_removal(const struct ruleset *ruleset, const char *path);
/* Every change below the open directory, but no read. */
void ruleset_allow_write_only(const struct ruleset *ruleset, int directory);
/* Lets /dev/stdin, /dev/stdout and /dev/stderr be opened again as they are open now. */
void ruleset_allow_streams(const struct ruleset *ruleset);
void ruleset_enforce(const struct ruleset *ruleset);
