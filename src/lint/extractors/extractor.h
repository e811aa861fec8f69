#pragma once

/*
 * An extractor finds the commands in one input format. To add a format, write its function in a
 * file of its own, declare it in formats.h and add a row to the table in extractor.c.
 */

#include "lint/extractors/source.h"

/* Shells whose syntax is not analyzed, and interpreters of other languages. For text_among. */
#define OTHER_SHELLS "pwsh powershell cmd fish csh tcsh nu"
#define SCRIPT_INTERPRETERS "python* node deno perl ruby php rscript julia lua tclsh"
/* Stands for a working directory that the file does not determine. */
#define UNKNOWN_DIRECTORY "/unknown/working/directory"

/* Where and how an embedded command runs. Zero is a POSIX shell in the workspace's root. */
struct run_context {
    bool is_disposable;  /* in an image, a container or a hosted runner, not on this machine */
    bool is_beside_file; /* `directory` starts from that of the input */
    bool exits_on_error;
    const char *directory;   /* absolute or relative; or NULL */
    const char *interpreter; /* that runs the text, unless it is a POSIX shell */
};

/* How a record's text was derived from a file of another format. */
struct embedding {
    struct source *source;
    const struct mapped_text *text;
    size_t offset; /* in the source, of the instruction, key or recipe line */
    struct run_context context;
};

/* One command text, and where it is in the input. */
struct lint_record {
    const char *text; /* has a NUL at `length` */
    size_t length;
    size_t line;               /* on which it starts */
    bool is_script;            /* see struct request */
    const char *comment_above; /* the previous line, if it is a comment that is not in `text` */
    /* If set, `text` was decoded from this line: it has no columns, and suppresses nothing. */
    const char *encoded_line;
    const struct embedding *embedding; /* or NULL */
};

/* One input, and the callbacks that receive what is extracted from it. */
struct lint_input {
    int descriptor;
    const char *name;
    const char *path;         /* absolute if it names a file; selects the format */
    bool has_explicit_format; /* --input chose the extractor */
    bool is_discovered;       /* it is skipped unless it is of a format that holds commands */

    void *context;
    /* The arena may be released after the call. */
    void (*on_record)(void *context, const struct lint_record *record);
    void (*on_invalid_record)(void *context, size_t line, const char *error_message);
    void (*before_read)(void *context);    /* which may block */
    void (*before_message)(void *context); /* on stderr */
};

struct extractor;

/* The names for --input, separated by spaces. */
const char *list_extractor_names(void);
/* `index` is a position in list_extractor_names. */
const struct extractor *get_extractor(size_t index);
/* False if the name alone shows that a discovered file is to be skipped. */
bool may_contain_records(const char *path);
/*
 * Runs `extractor`; or, if that is NULL, the one that the input's name and first bytes select.
 * False if the input is unreadable or its format unsupported, which it has reported on stderr.
 */
bool extract_records(const struct extractor *extractor, const struct lint_input *input);
