#pragma once

/* Records as they were written: parse.c builds them, resolve.c completes them, emit.c prints them.
 */

#include "programs/compiler/source.h"
#include "programs/table.h"

/* Where a draft holds a row of table.h, the row's strings and ranges are left for emit.c. */
struct draft_outcome {
    struct record_outcome row;
    const char *text;
};

struct draft_outcomes {
    LIST_OF(struct draft_outcome);
};

struct draft_option {
    const struct line *line;
    struct record_option row;
    const char *name;
    struct draft_outcomes outcomes;
};

struct draft_options {
    LIST_OF(struct draft_option);
};

struct draft_condition {
    struct record_condition row;
    const char *mark, *globs;
};

struct draft_form {
    const struct line *line;
    struct record_form row;
    struct {
        LIST_OF(struct draft_condition);
    } conditions;
    struct draft_outcomes outcomes;
};

struct draft_status {
    unsigned status;
    const char *meaning;
};

struct draft_name {
    const char *name;
    struct draft *draft;
};

/* A program, a command or a set. */
struct draft {
    const struct line *line; /* NULL for a parent that is only implied */
    const char *name;
    unsigned styles, reader, needs;
    struct draft_options options;
    struct {
        LIST_OF(const struct line *);
    } uses;
    struct {
        LIST_OF(struct draft_form);
    } forms;
    struct {
        LIST_OF(struct draft_name);
    } commands;
    struct {
        LIST_OF(struct draft_status);
    } statuses;
    struct strings client, credentials, cache, helpers, needs_exceptions;
    bool has_example;
    enum { DRAFT_WRITTEN, DRAFT_RESOLVING, DRAFT_RESOLVED } progress;
    uint32_t index; /* in `records` */
};

struct drafts {
    LIST_OF(struct draft *);
};

struct example {
    const struct line *line;
    const char *class, *command;
    const struct draft *program, *record;
};

struct catalog {
    struct draft root; /* its commands are the programs */
    struct drafts records, sets;
    struct {
        LIST_OF(struct example);
    } examples;
};

void parse_file(struct catalog *catalog, const char *file);
/* Expands each `use`, sorts what table.h wants sorted, and checks what spans several lines. */
void resolve_catalog(struct catalog *catalog);
void emit_tables(const struct catalog *catalog);

struct draft *draft_find_command(const struct draft *parent, const char *name);
const struct draft_option *draft_find_option(const struct draft *draft, const char *name);
struct draft *catalog_find_set(const struct catalog *catalog, const char *file, const char *name);
