#pragma once

/* A command text as a small tree with decoded words. It all lives in the arena. */

#include "base/text.h"

enum { TEXT_SIZE_MAX = 1 << 20, NESTING_MAX = 64 };

enum part_kind {
    PART_TEXT,
    PART_OPAQUE, /* text that depends on the locale */
    PART_PARAMETER,
    PART_COMMAND, /* $(...), backticks, and the ${ ...; } and ${| ...; } of bash 5.3 */
    PART_PROCESS, /* <(...) and >(...) */
    PART_ARITHMETIC,
    PART_ARRAY, /* the (...) of an assignment */
};

struct parameter {
    char prefix;           /* `#` for the length, `!` for indirection, or 0 */
    const char *operation; /* as written: ":-", "%%", "/", ":", "@"; "" for none */
    struct word *subscript, *operand;
    bool braced;
    bool inexact; /* bash's quoting rules for this operand are not ours */
};

struct part {
    struct part *next;
    enum part_kind kind;
    bool quoted;
    /* Decoded text, a parameter's name, or the <, >, `, { or | that opens a substitution. */
    const char *text;
    union {
        struct parameter *parameter;
        struct node *script;
        struct word *words; /* an array's elements, or the one word of an expression */
    };
};

struct word {
    struct word *next;
    struct part *parts;
    const char *source; /* as written, without a NUL; NULL unless it is a whole token */
    uint32_t source_length;
    bool from_braces; /* one of the words that a {a,b} has become */
};

struct assignment {
    struct assignment *next;
    const char *name;
    struct word *value;
    bool appends, to_element;
};

enum redirect_kind {
    REDIRECT_READ,
    REDIRECT_WRITE,
    REDIRECT_READ_WRITE,
    REDIRECT_DUPLICATE,
    REDIRECT_HEREDOC, /* `word` is the body */
    REDIRECT_STRING,
};

struct redirect {
    struct redirect *next;
    enum redirect_kind kind;
    int descriptor;
    bool appends;
    struct word *word;
    const char *symbol;           /* the operator, such as ">>" or "&>" */
    const char *source;           /* where it starts in the text; NULL if `|&` implies it */
    const struct word *delimiter; /* of a heredoc */
    const char *body_end;         /* after the heredoc's delimiter line; NULL if that is missing */
};

enum node_kind {
    NODE_COMMAND,    /* assignments, words */
    NODE_TEST,       /* [[ words ]] */
    NODE_ARITHMETIC, /* (( word )) */
    NODE_SEQUENCE,
    NODE_CHAIN, /* children joined by && and || */
    NODE_PIPELINE,
    NODE_SUBSHELL, /* one child */
    NODE_IF,       /* condition, body, condition, body, ..., and perhaps a last body */
    NODE_WHILE,    /* condition, body */
    NODE_FOR,      /* name, words, one child */
    NODE_CASE,     /* one word; the children are items */
    NODE_CASE_ITEM,
    NODE_FUNCTION, /* name, one child */
};

struct node {
    struct node *next, *children;
    enum node_kind kind;
    bool negated, timed, background, starts_line, after_pipe;
    bool after_or;      /* in a chain, it follows || rather than && */
    bool falls_through; /* a case item that ends in ;& or ;;& */
    const char *name;
    struct assignment *assignments;
    struct word *words;
    struct redirect *redirects;
    struct span span;   /* in the outermost text */
    const char *source; /* its own text, which does not end in NUL */
    size_t source_length;
    struct subcommand *subcommand; /* for whoever walks the tree */
};

/* What the texts of one command line share, so that nesting cannot multiply the work. */
struct parse_budget {
    size_t tokens, brace_bytes;
};

struct script {
    struct node *root; /* a sequence */
    /*
     * Why bash may read the text otherwise, or NULL. The tree then still holds every command that
     * was found, so that guards can see them.
     */
    const char *problem;
    struct span problem_span;
    bool too_deep;
    bool needs_bash; /* a POSIX shell would read it otherwise */
};

struct script_source {
    const char *text; /* holds no NUL */
    size_t length;
    int depth;               /* of whatever holds this text */
    const struct span *span; /* for text that a command passes on: that command's */
};

struct script script_parse(const struct script_source *source, struct parse_budget *budget);

/* The text of a word that has no quotes and no expansions, or NULL. */
const char *word_bare_text(const struct word *word);
/* It is export or one of its kin, whose arguments may be assignments. */
bool name_declares(const char *command);
/* How many bytes at the start of `text` form a variable's name. */
size_t name_length(const char *text);
