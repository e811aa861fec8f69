#pragma once

/* The hosts' rules for commands and files, read into one shape. */

#include "base/buffer.h"
#include "config/config.h"
#include "hosts/adapters/host.h"
#include "hosts/adapters/path_pattern.h"

struct host_rule {
    enum rule_kind kind;
    /*
     * What an allow rule admits is at most what the original did. What a deny or ask rule meets is
     * at least what the original did, so one that could not be read has no words: it meets all.
     */
    struct strings words;
    const char *left_out; /* why it has no counterpart in INI, or NULL */
    bool is_irrelevant;   /* says nothing about command text, so it holds no allow rule back */
    long priority;        /* Gemini's; an allow rule beats any rule of a lower one */
    const char *source;   /* as written */
    const char *file;
    const char *project; /* the only workspace that it applies to, or NULL */
    /* Of a deny or ask rule for files, which is_irrelevant to command text. */
    struct path_pattern path;
    bool restricts_reads; /* as well as writes */
    /* Of an allow rule for a directory: absolute, below `~`, or relative to the project. */
    const char *directory;
    bool allows_writes; /* as well as reads */
};

struct host_rules {
    LIST_OF(struct host_rule);
    struct strings unreadable; /* "FILE: cause" */
    bool only_restrictions; /* set by the caller: a file without deny or ask rules is not parsed */
};

/* Those of the host's rule files that exist. `project` may be NULL. */
struct strings host_rules_files(const struct host_adapter *host,
                                const struct path_policy *path_policy, const char *project);
void host_rules_read(struct host_rules *rules, const struct host_adapter *host, const char *file,
                     const struct path_policy *path_policy);
struct host_rules host_rules_in_force(const struct host_adapter *host,
                                      const struct path_policy *path_policy, const char *project);

/* Whether the host's own sandbox may be on, which makes gatedsh's state read-only for a run. */
[[nodiscard]] bool host_may_sandbox_commands(const struct host_adapter *host,
                                             const struct path_policy *path_policy,
                                             const char *project);

/* The directory from which rule->path starts. NULL if that is whichever project is open. */
const char *get_rule_base(const struct host_rule *rule, const char *home);

/* Ask rules that meet every command that the host would deny or ask about by rule. */
struct rules host_rules_restrictions(const struct host_rules *rules);

/* For adapters. */

void add_rule_file(struct strings *files, const char *directory, const char *name);
/* Adds the files in `directory` whose names end in `suffix`, sorted. */
void add_rule_directory(struct strings *files, const char *directory, const char *suffix);

/* Sets the file of the rules from `first_index` on. NULL stands for the command line itself. */
void set_argument_origin(struct host_rules *rules, size_t first_index, const char *file);

/* A rule of the form `Tool` or `Tool(argument)`. */
struct tool_rule {
    const char *tool;
    const char *argument; /* `*` if there is none; NULL if the parenthesis is not closed */
};

struct tool_rule split_tool_rule(const char *source);
/* A deny or ask rule for the commands that start with `prefix`, in which `:` starts a wildcard. */
struct host_rule create_prefix_restriction(enum rule_kind kind, const char *source,
                                           const char *prefix);
struct host_rule create_path_restriction(enum rule_kind kind, const char *source,
                                         struct path_pattern path, bool restricts_reads);

struct host_rule create_directory_rule(const char *source, const char *directory,
                                       bool allows_writes);
/* An allow rule for the files that `path` matches. It is left out unless they are a whole tree. */
struct host_rule create_path_permission(const char *source, struct path_pattern path,
                                        bool allows_writes);
void add_working_directories(struct host_rules *rules, struct strings directories);

typedef struct host_rule rule_parser(enum rule_kind kind, const char *source);

/* Reads JSON whose "permissions" has the lists "deny", "ask", "allow" and "additionalDirectories".
 */
const char *parse_permission_lists(struct host_rules *rules, const char *text,
                                   rule_parser *parse_rule);
struct host_rule parse_claude_rule(enum rule_kind kind, const char *source);

/* Each format's parser returns an error message about the text as a whole, or NULL. */
const char *parse_codex_rules(struct host_rules *rules, const char *text, const char *file);
const char *parse_gemini_settings(struct host_rules *rules, const char *text);
const char *parse_gemini_policy(struct host_rules *rules, const char *text);

/*
 * The leading words of `text` that mean the same to a shell as they do to a rule. If anything
 * follows them, `rest` points at it; otherwise at the end.
 */
struct strings host_rules_plain_words(const char *text, const char **rest);

static inline bool host_rule_allows(const struct host_rule *rule)
{
    return rule->kind == RULE_ALLOW || rule->kind == RULE_ALLOW_EXACT;
}
