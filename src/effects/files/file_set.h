#pragma once

/* The files below some directories: what a recursive search reads, or what `find` prints. */

#include "effects/model/context.h"
#include "paths/tree_cache.h"

/* The last pattern that matches a name decides. Without one, it is in unless `only_included`. */
struct name_pattern {
    const char *glob;
    bool includes, of_directories;
};

struct file_set {
    struct strings roots; /* resolved */
    const char *start;    /* of every name, as it is printed; may be NULL */
    const char *cwd;      /* from which the names are relative; NULL if they are absolute */
    struct {
        LIST_OF(struct name_pattern);
    } patterns;
    bool only_included;
    bool only_directories;
    bool has_bare_names;   /* printed without ./ in front, so one may look like an option */
    bool stops_at_newline; /* a walk gives up at any name with one, in the set or not */
    bool is_narrowed;      /* by a test on the path that the patterns do not capture */
    bool is_listing;       /* its names are passed on to another program */
    bool only_files;       /* no links and no directories */
    bool skips_hidden;     /* and what ignore files name, as rg does */
    bool follows_links;
    bool is_tracked;                 /* only what git's index lists */
    size_t max_depth;                /* 0 for any */
    const char *advice;              /* how to leave out a file; `%s` would be its name */
    const char *directory_advice;    /* the same for a directory, if it differs */
    const struct invocation *search; /* that prints the names and may skip secret files; or NULL */
    enum { NAMES_UNCHECKED, NAMES_PLAIN, NAMES_ODD } names;
};

void file_set_add_pattern(struct file_set *set, const char *glob, bool includes,
                          bool of_directories);

/* Notes `effect` on the roots, and on whatever among the files is sensitive or leads elsewhere. */
void file_set_note(const struct context *context, struct effect effect, const struct file_set *set);

/* A secret file or a config of gatedsh's below `directory`, but not among packages; or NULL. */
const char *file_set_find_secret(const struct context *context, const char *directory);

/* Every name survives word splitting, globs and xargs as itself, and none is an option. */
bool file_set_has_plain_names(const struct context *context, struct file_set *set);

/* tree.c */

struct tree_entry {
    const char *path, *name; /* valid only during the visit */
    bool is_link, is_directory;
    bool may_be_secret; /* by its name or a `[paths] secret` glob */
};

enum visit_scope : uint8_t {
    VISIT_NOTABLE_ENTRIES, /* see struct notable_entry; costs one stat for each directory */
    VISIT_ALL_ENTRIES,
};

[[nodiscard]] struct tree_cache *get_tree_cache(const struct context *context);
/* Whether an inclusion such as `-name .env` or `--include='*.key'` asks for the file `name`. */
[[nodiscard]] bool selects_secret_name(const struct file_set *set, const char *name);

/* Return false to stop. */
typedef bool tree_visitor(const struct tree_entry *entry, void *data);

/* Visits the set's files below `root`. False if it was stopped or there are too many. */
bool tree_visit(const struct context *context, const struct file_set *set, const char *root,
                enum visit_scope scope, tree_visitor *visitor, void *data);
