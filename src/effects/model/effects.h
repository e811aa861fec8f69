#pragma once

/* What a command text would do. Nothing here decides whether it may. */

#include "base/environment.h"
#include "effects/model/value.h"
#include "paths/path_policy.h"
#include "programs/table.h"

enum effect_kind {
    EFFECT_RUN,  /* runs code that we cannot see */
    EFFECT_LIST, /* shows a path's name or metadata */
    EFFECT_READ,
    EFFECT_WRITE,
    EFFECT_DELETE,
    EFFECT_MENTION,   /* hands a path to unknown code */
    EFFECT_REPO_READ, /* git, in the directory `path` */
    EFFECT_REPO_WRITE,
    EFFECT_REPO_CONFIG, /* git changing that repository's settings */
    EFFECT_QUERY,
    EFFECT_NETWORK,
    EFFECT_SYSTEM,
    EFFECT_SERVE,
    EFFECT_INSPECT,     /* looks at other processes or their sockets */
    EFFECT_ENVIRONMENT, /* can print the environment */
    EFFECT_HAZARD,
};

/* An effect outside the files that the workspace sandbox limits to the workspace's own jobs. */
enum containment : uint8_t {
    NOT_CONTAINED,
    CONTAINED_SERVER,
    CONTAINED_INSPECTION,
    CONTAINED_SIGNAL,
    CONTAINED_CONNECTION, /* to a loopback server */
    CONTAINED_SERVICE, /* to a loopback database or the like, which `[sandbox] ports` must list */
};

/* What a `git push` may update, however its arguments spell that. */
struct push_target {
    struct value name; /* a remote; or a ref without refs/heads/ or refs/tags/; or a raw refspec */
    bool is_certain;
};

struct push_targets {
    LIST_OF(struct push_target);
};

struct push_destinations {
    struct push_targets remotes, refs;
};

/* What the words of a network client say about the other end. */
struct remote_use {
    struct strings urls; /* each may lack its end; for git, remotes in any of their forms */
    bool is_git;
    bool is_download;                        /* it changes nothing there */
    const struct git_repository *repository; /* whose config defines git's remotes; or NULL */
};

/* How a search program is told to skip a file. */
enum exclusion : uint8_t {
    EXCLUSION_NONE,
    EXCLUSION_BY_NAME,
    EXCLUSION_BY_PATH,
    EXCLUSION_BY_REGEX,
};

enum skip_kind : uint8_t {
    SKIP_IN_TREE = 'T',    /* a secret file below a directory that is searched */
    SKIP_OPERAND = 'O',    /* the same, which find or a glob may also pass as an operand */
    SKIP_XARGS_ITEM = 'X', /* the same, where skipping a whole batch must not make xargs fail */
    SKIP_HOMONYM = 'H',    /* an ordinary file that shares a base name with one, and is searched */
};

struct skipped_file {
    const char *path;
    enum skip_kind kind;
};

/* The secret files that searches would read. The verdict holds only if a run skips them. */
struct skipped_files {
    LIST_OF(struct skipped_file);
    struct strings program_names;
    size_t size; /* in bytes, once encoded in SKIPPED_FILES_VARIABLE */
};

#define SKIPPED_FILES_VARIABLE "GATEDSH_SKIPPED_FILES"

/* The versions of tracked files that a git command can print. */
enum git_content : uint8_t {
    GIT_CONTENT_NONE,
    GIT_CONTENT_INDEX, /* those in the index and the work tree */
    GIT_CONTENT_HISTORY,
};

/* One start of a program or builtin. `timeout 5 ls` is two. */
struct invocation {
    struct values words;
    struct values normalised; /* for rules: the bare name, its commands, then the rest */
    const char *program;      /* the file that it resolves to; NULL if builtin or not installed */
    const struct record *record, *command; /* the program and its command; NULL if unknown */
    const struct invocation *wrapper;
    const char *cwd;                /* NULL if unknown */
    struct push_destinations *push; /* NULL unless it is `git push` */
    struct remote_use *remote;      /* NULL unless it uses the network beyond loopback */
    size_t command_count;  /* how many words of `normalised` name the program and command */
    bool has_odd_prefix;   /* `normalised` leaves out an option that is not harmless */
    uint32_t effect_kinds; /* a bit for each kind of effect that it has */
    bool runs_unknown;     /* has an EFFECT_RUN */
    enum git_content git_content;
    bool is_builtin;
    bool is_impostor;                      /* a file in the workspace or temp, whatever its name */
    bool reads_pipe;                       /* is an interpreter whose stdin is a pipe */
    bool may_reset_environment;            /* for the commands that it starts */
    bool limits_batch_size;                /* is xargs with -I, -n or the like */
    enum exclusion exclusion;              /* of a search that a shim on PATH would catch */
    struct searched_trees *searched_trees; /* of a search that excludes by name; or NULL */
};

/* It has an effect of a kind from `first` to `last`. */
static inline bool invocation_has(const struct invocation *invocation, enum effect_kind first,
                                  enum effect_kind last)
{
    return invocation && invocation->effect_kinds & ((2U << last) - (1U << first));
}

static inline bool is_download(const struct invocation *invocation)
{
    return invocation && invocation->remote && invocation->remote->is_download;
}

struct effect {
    enum effect_kind kind;
    enum hazard hazard;
    const struct invocation *by; /* NULL for what the shell does itself, such as a redirect */
    const char *detail;          /* in plain words; may be NULL where the path says it all */
    const char *path;            /* resolved, with `*` for an unknown number or ending; or NULL */
    struct path_class class;
    const char *advice; /* what would avoid it, if we know */
    enum containment containment;
    uint16_t port; /* for CONTAINED_SERVICE; 0 if it is not known */
    bool recursive;
    bool contents_only; /* a recursive delete of some of what is below `path` */
    bool relinks;       /* a write after which the path may be a link, or hold some */
    bool moved;         /* a delete whose file lives on in the workspace */
    bool rebuildable;   /* a recursive delete of a cache that git does not track */
    bool leaves;        /* a delete that is a move to somewhere else than the workspace */
    bool is_incidental; /* found below a directory that the command names */
    bool is_sourced;    /* a read by the shell's `source`, which prints nothing */
    bool after_failed_cd;
    const struct git_repository *repository; /* that git would find at `path`, if any */
    bool repository_unsettled;               /* an earlier write may alter what git finds */
};

static inline bool effect_is_of_git(const struct effect *effect)
{
    return effect->kind >= EFFECT_REPO_READ && effect->kind <= EFFECT_REPO_CONFIG;
}

struct subcommand {
    struct span span; /* in the whole text; inside `bash -c` and the like, that of the caller */
    const char *text;
    struct {
        LIST_OF(struct invocation *);
    } invocations;
    struct {
        LIST_OF(struct effect *);
    } effects;
    size_t order;           /* in which the walk met it */
    bool is_structure;      /* the head of a loop or the like, kept only if it has effects */
    size_t function_number; /* of the function that it defines, counted from 1 */
    struct script *nested;  /* the last text that it passed to a shell, parsed */
    const char *nested_text;
};

enum analysis_error : uint8_t {
    ANALYSIS_OK,
    ANALYSIS_EMPTY,
    ANALYSIS_NUL_BYTE,
    ANALYSIS_TOO_LARGE,
    ANALYSIS_OUT_OF_MEMORY,
    ANALYSIS_OVER_LIMIT, /* see effects.over_limit */
};

struct effects {
    enum analysis_error error; /* unless it is ANALYSIS_OK, the subcommands are incomplete */
    size_t memory_size;        /* arena bytes that the analysis allocated */
    struct {
        LIST_OF(struct subcommand *);
    } subcommands;
    const char *over_limit;   /* names the limit that the text is over, or NULL */
    size_t largest_statement; /* in subcommands */
    const struct subcommand *largest_at;
    bool is_from_text; /* analyze_command has derived them */
    bool starts_job;   /* with `&` or setsid */
    bool leaves_job;   /* it starts a background job and never waits */
    bool sends_signal, inspects_open_files;
    bool changes_variables;     /* the outermost shell ends with other variables or functions */
    const struct node *root;    /* of the parsed text; NULL if bash may read it otherwise */
    bool changes_directory;     /* the outermost shell ends somewhere else than it began */
    bool depends_on_host_shell; /* if false, runs_in_host_shell had no influence on the analysis */
    bool depends_on_cwd;        /* if true, the path of an effect comes from the initial cwd */
    const struct invocation *last; /* whose status becomes the text's, if that is certain */
    struct skipped_files skipped_files;
    struct strings added_worktrees, removed_worktrees; /* those outside the workspace's own tree */
    struct strings traversed_git_directories; /* each .git that a recursive operation enters */
    struct tree_cache
        *tree_cache; /* that the analysis used, for a run to reuse and save; or NULL */
};

struct program_place {
    char name[19];
    bool is_impostor;
    uint32_t entry; /* the offset in PATH of its directory; PATH's length if there is none */
};

enum { PROGRAM_MEMO_SLOTS = 61 };

/* Where the caller's PATH has led so far. Zero is empty. */
struct program_memo {
    struct program_place slots[PROGRAM_MEMO_SLOTS];
};

/* In embedded text, this and digits and underscores stand for a template expression. */
#define TEMPLATE_PLACEHOLDER "GATEDSH_TEMPLATE_"

struct effects_input {
    const struct path_policy *path_policy;
    const struct environment *environment;
    const char *text;
    size_t length;
    struct strings arguments; /* $0, $1, ... */
    bool
        runs_in_host_shell; /* read it with walk_runs_in_host_shell, which records the dependency */
    bool is_embedded, exits_on_error; /* see struct request */
    struct program_memo *programs;    /* shared with other texts, or NULL */
};

/* read, write, delete, run, network, ... */
const char *effect_kind_name(enum effect_kind kind);
const char *hazard_id(enum hazard hazard);
/* One line for a person: "writes /w/out.txt (workspace)". Not yet escaped. */
const char *effect_describe(const struct effect *effect);
