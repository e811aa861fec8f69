#pragma once

/*
 * The walk follows a script through every state that the shell may be in, and notes effects on the
 * way. Only effects/ includes this.
 */

#include "effects/model/effects.h"
#include "effects/model/state.h"
#include "parse/script.h"

/* A write that may alter what a later path, glob or program name leads to. */
struct change {
    const char *path; /* NULL: anywhere */
    const struct subcommand *made_by;
    bool relinks, creates, deletes;
    bool is_area;          /* it stands for any name below `path` */
    bool is_foreseen;      /* known from an earlier walk of the same text */
    bool out_of_order;     /* in a pipeline, a loop or beside a background job */
    uint32_t serial;       /* of the start of a program that makes it; 0 for a redirect */
    uint64_t only_once_at; /* names its subcommand across walks; 0 if that repeats */
};

struct changes {
    LIST_OF(struct change);
};

struct function {
    const struct node *node;
    const struct state *defined_in;
    bool called, active, in_posix_shell;
    /* While it is active: */
    struct {
        const struct state *state;
        int branch_depth, fork_depth;
        size_t exit_count;
    } entry;
    const struct subcommand *first_forked_recursion;
};

/* A file that a command reads, or truncates as it opens it. */
struct file_access {
    struct value name;
    const struct state *state; /* has the directory that `name` is relative to */
    uint32_t start_count;      /* walk->starts at the time of the access */
    bool truncates;
};

/* The accesses in walk->accesses[start, end) may still be in progress. */
struct concurrent_accesses {
    size_t start, end;
    bool has_truncation;
    const struct concurrent_accesses *next;
};

/* The commands from `first` up to `end` precede this one in a chain of `&&`, so they succeeded. */
struct succeeded_commands {
    const struct node *first, *end;
};

/* A command that may change which branch is checked out. */
struct branch_switch {
    struct value branch;
    const struct subcommand *subcommand;
    const struct git_repository *repository;
};

struct trap {
    struct value text;
    struct subcommand *set_by;
    bool in_posix_shell;
    bool comes_back; /* the script goes on after it */
};

/* What makes an output differ from what its commands print. A rise during a node concerns it. */
struct output_doubts {
    size_t side_prints; /* by >(...), or to /dev/stdout by name */
    size_t foreign_side_prints;
    size_t early_ends; /* exit, or a variable that `set -u` may find unset */
};

struct walk {
    const struct effects_input *input;
    const struct path_policy *path_policy;
    struct effects *effects;
    struct parse_budget budget;
    size_t work; /* roughly in bytes; see walk_is_exhausted */
    uint32_t starts;
    size_t entries_seen; /* in walks of directory trees */
    struct changes changes;
    bool consulted_changes;
    struct {
        LIST_OF(struct function *);
    } functions;
    struct {
        LIST_OF(struct trap);
    } traps;
    struct states trap_states; /* every state since the first trap was set */
    struct program_memo *programs;
    const struct state *latest; /* for code that cannot be reached, which is judged all the same */
    bool has_background, ran_unknown_code;
    struct output_doubts doubts;
    size_t exit_count; /* of the `exit` and `return` commands walked so far */
    struct {
        LIST_OF(struct file_access);
    } accesses;
    struct {
        LIST_OF(struct branch_switch);
    } branch_switches;
    bool may_have_new_branch, may_have_new_config; /* from an earlier git command */
    struct strings *tracked;                 /* the index of `repository`, once it has been read */
    const struct git_repository *repository; /* the latest that was looked for, or NULL */
    const char *repository_directory;
    bool streams_rewired; /* stdout or stderr may be a file that was opened for reading */
    struct subcommand *opens_stream; /* writes to /dev/stdout or /dev/stderr by name */
};

/* A host's shell has variables and positional parameters that gatedsh cannot see. */
static inline bool walk_runs_in_host_shell(const struct walk *walk)
{
    walk->effects->depends_on_host_shell = true;
    return walk->input->runs_in_host_shell;
}

/* What a command finds on stdin. */
struct stream {
    enum { STREAM_INHERITED, STREAM_FILE, STREAM_TEXT, STREAM_PIPE } kind;
    struct value content;
    bool was_read, was_replaced;
    bool is_certain; /* that it is a pipe or a file with content, which makes rg read it */
};

struct loop {
    struct loop *outer;
    struct states broken, continued;
};

struct call_frame {
    struct states returned;
    struct strings locals;
};

/* Where the walk stands. Copied for whatever is nested. */
struct context {
    struct walk *walk;
    const struct state *state;
    struct subcommand *subcommand;
    struct invocation *by; /* whose effects are being noted; NULL for the shell's own */
    const struct invocation *wrapper;
    struct stream *input;
    struct loop *loop;
    struct call_frame *frame;
    struct states *aborted; /* an expansion error skips to the next line in one of these */
    uint32_t serial;        /* numbers the start of a program whose effects are being noted */
    int depth;              /* of substitutions, wrappers, shells and function calls */
    int frames;             /* of the tree's nodes, through all of those */
    int branch_depth;       /* of enclosing constructs that may skip this node */
    int fork_depth;         /* of enclosing pipelines, background jobs and process substitutions */
    const struct concurrent_accesses *concurrent;
    const struct succeeded_commands *succeeded;
    const struct invocation *shell; /* that reads this text; NULL for the outermost one */
    bool in_condition, out_of_order, repeats, in_posix_shell;
};

/* The states after a command, by its status, and what it printed. */
struct flow {
    struct states succeeded, failed;
    struct value output;
};

/* NULL if they are unknown, as the initial ones are in a host's shell. */
static inline const struct values *get_positional_parameters(const struct context *context)
{
    context->walk->effects->depends_on_host_shell = true;
    return context->state->arguments;
}

/* Call it for an effect whose path comes from the state's cwd. */
static inline void record_cwd_dependency(const struct context *context)
{
    struct walk *walk = context->walk;
    walk->effects->depends_on_cwd |= context->state->cwd == walk->path_policy->cwd;
}

struct flow flow_of(const struct state *state);
struct states flow_states(const struct flow *flow);
void flow_merge(struct flow *flow, const struct flow *more);
/* A copy of the shell: nothing that it changes comes back. */
struct context context_forked(const struct context *context, struct states *aborted);
/* Someone may have read part of it, so what is left is not known. */
void stream_disturb(struct stream *stream);
/* The statement may be abandoned here. */
void note_possible_abort(const struct context *context);
