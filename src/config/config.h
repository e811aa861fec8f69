#pragma once

/* The INI layers, merged. gatedsh.ini(5) describes each key. */

#include "base/text.h"
#include "network/rules.h"

enum mode { MODE_STRICT, MODE_PLAN, MODE_DEFAULT, MODE_ACCEPT_EDITS, MODE_AUTO, MODE_BYPASS };

#define MODE_CHOICES "strict, plan, default, accept-edits, auto or bypass"

enum rule_kind { RULE_DENY, RULE_ASK, RULE_ALLOW, RULE_ALLOW_EXACT };

struct rule {
    enum rule_kind kind;
    struct strings words; /* unquoted; never empty */
    const char *text;     /* as written */
    const char *file;
    int line;
};

struct rules {
    LIST_OF(struct rule);
};

struct config_layer {
    const char *file;
    bool only_tightens;     /* a workspace file that nobody has trusted */
    struct strings ignored; /* what it set in vain, as "FILE:LINE: key" */
};

/* A program named in the config is its argv. An empty list or NULL means not set. */
struct config {
    enum mode mode;
    struct rules rules; /* [rules], and [rules DIR] where DIR is the workspace */
    struct {
        struct strings read, write;  /* absolute and resolved */
        struct strings secret;       /* globs, with ~ expanded */
        struct strings linked;       /* as written: those of read and write that pass a link */
        struct strings created;      /* those of write that were written with a trailing slash */
        size_t trusted_secret_count; /* the globs before those of an untrusted workspace file */
    } paths;
    struct {
        struct strings keep, drop; /* globs on names */
    } env;
    struct {
        long timeout_ms;   /* `timeout`, in seconds; 0 for none */
        size_t max_output; /* bytes; 0 for none */
    } run;
    struct {
        struct rules exclude;
        struct strings allow_secret; /* globs, with ~ expanded and no link resolved */
        struct {
            LIST_OF(uint16_t);
        } ports;
    } sandbox;
    struct network_rules network;
    struct {
        bool prompt;
        bool unattended_denies; /* `unattended = ask | deny` */
        long timeout_ms;        /* `timeout`: for the prompt and the program */
        long wait_ms;           /* `wait` */
        long expiry_ms;         /* `expire`: of a request and of its grant */
        struct strings program;
    } approval;
    struct {
        bool enabled;
        struct strings verifier;
        long verifier_timeout_ms; /* `verifier_timeout` */
    } strict;
    struct {
        struct strings pre, post;
        long timeout_ms;
    } hooks;
    struct {
        const char *provider; /* anthropic or openai; NULL leaves it off */
        const char *url, *model;
        const char *key_variable; /* `key_env`; never passed on to a command */
        struct strings program;   /* in place of gatedsh-classify */
        long timeout_ms;
    } classifier;
    struct {
        bool enabled;
        size_t max_size; /* of one file */
        long keep;       /* rotated files */
    } audit;
    struct {
        bool enabled;
        size_t max_size; /* of the store */
        long max_age_ms; /* `max_age`, in seconds */
    } undo;
    struct {
        LIST_OF(struct config_layer);
    } layers;              /* those that exist, lowest first */
    struct strings notes;  /* on settings that are not in force, for a person */
    const char *user_file; /* where the user's own rules go, whether or not it exists yet */
};

const char *mode_name(enum mode mode);
const char *rule_kind_name(enum rule_kind kind); /* its key under [rules] */
bool mode_parse(const char *name, enum mode *mode);

/* Where the layers are. */
struct config_sources {
    const char *home, *state;
    const char *workspace;   /* may be NULL */
    const char *system_file; /* may be NULL */
    const char *user_file;
    bool user_file_required;
    const enum mode *mode; /* from the command line, which beats every layer; or NULL */
    bool mode_is_standing; /* it comes before the workspace's file instead */
};

/* Merges the layers. Returns a message for each bad line; if there is any, nothing may run. */
struct strings config_load(struct config *config, const struct config_sources *sources);

/* The same messages for a text that is about to be saved as `file`. */
struct strings config_check(const char *file, const char *text, size_t length);

/* Applies the INI `text` on top of the loaded layers. Returns the same messages. */
struct strings apply_config_text(struct config *config, const struct config_sources *sources,
                                 const char *name, const char *text);

/* "SECTION DIR", as it stands between the brackets of a header. */
const char *format_workspace_section(const char *section, const char *workspace);
/* The line "[rules DIR]", without a newline. NULL if the path holds a line break. */
const char *config_workspace_section(const char *workspace);

/* The parsers below return what is wrong with `text`, or NULL. */

/*
 * Splits a value at blanks, with the shell's quotes and backslashes, up to a # comment.
 * buffer_add_shell_word writes such words. A leading ~ becomes `home`, unless that is NULL.
 */
const char *config_split_words(const char *text, const char *home, struct strings *words);
/* The same for a rule, which must also be able to match some command. */
const char *config_split_rule(const char *text, const char *home, struct strings *words);
/* Seconds, with decimals if need be. */
const char *config_parse_duration(const char *text, long *milliseconds);
/* The same above 0, without the upper limit of a timeout. */
const char *config_parse_age(const char *text, long *milliseconds);
/* Bytes, or K, M or G. */
const char *config_parse_size(const char *text, size_t *bytes);
