#pragma once

/*
 * The table of fixed paths. classify_path reads it and so does build_sandbox_plan, so a verdict and
 * its sandbox cannot disagree. A row also covers everything below its path; one
 * that ends in a slash covers only that.
 */

#include "base/text.h"

enum row_base : uint8_t {
    BASE_ROOT,
    BASE_HOME, /* a path that starts with `$` has no default: only its variable locates it */
    BASE_ANY,  /* the path matches below every directory */
};

enum row_class : uint8_t {
    CLASS_NEUTRAL, /* no effect on a verdict; cancels a shorter CLASS_PROTECTED row */
    CLASS_SYSTEM,
    CLASS_TOOLCHAIN,
    CLASS_STREAM,     /* a device without state */
    CLASS_TERMINAL,   /* a device that a write cannot damage */
    CLASS_PROTECTED,  /* selects code that runs later */
    CLASS_CREDENTIAL, /* never readable, even below a readable row */
};

/* What a sandbox grants on a path. A later value includes ACCESS_READ, up to ACCESS_WRITE. */
enum path_access : uint8_t {
    ACCESS_NONE,
    ACCESS_READ,
    ACCESS_CONNECT, /* to a Unix socket */
    ACCESS_DEVICE,  /* read and write an existing device */
    ACCESS_WRITE,
    ACCESS_PRIVATE, /* only the entries that the command creates, for the duration of the command */
};

/* Why a sandbox needs a row. Each Landlock rule costs time, so a proved command gets few. */
enum path_need : uint8_t {
    NEED_ALWAYS,
    NEED_USER_NAMES,
    NEED_GIT_SETTINGS,
    NEED_IGNORE_FILES,
    NEED_TOOLCHAINS, /* any program whose record does not narrow its needs */
};

struct path_row {
    char path[40];
    enum row_class class;
    enum path_access access;
    enum path_need need;
    char variable[31]; /* NAME or NAME/SUFFIX: where the row and the rows below it move to */
    char program[8];   /* of a build cache: the program that expects to be able to create it */
};

/* LIST_EACH iterates over it. */
struct path_rows {
    const struct path_row *items;
    size_t count;
};

[[nodiscard]] struct path_rows get_path_rows(enum row_base base);
