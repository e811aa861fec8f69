#pragma once

/* What gatedsh knows about each host. Other directories use only this interface. */

#include "base/json.h"
#include "paths/path_policy.h"

struct hook_call;
struct hook_reply;
struct host_rules;

struct host_capabilities {
    bool enforces_ask;       /* an ask reaches the user, and overrides no denial of the host's */
    bool prompts_by_default; /* without the hook's opinion, it asks unless its own rules allow */
    bool accepts_rewrite;
    bool accepts_rewrite_with_ask; /* the new text runs only if the user approves it */
    bool applies_patches;          /* it carries out a lone `apply_patch` itself, without a shell */
    bool allow_overrides_rules;    /* an allow also skips the host's own deny rules */
    bool reports_cwd;          /* the payload names the directory where the command will start */
    bool persists_cwd;         /* a `cd` lasts until the next command */
    bool persists_shell_state; /* so do variables, functions and options */
};

/* One kind of hook call. */
struct host_event {
    char name[24];
    char shell_tool[20];   /* empty if the event is only ever about a shell command */
    char matcher[92];      /* of a settings entry for the shell tool alone; may be empty */
    char full_matcher[92]; /* that adds the file tools; empty if the event does not see them */
    char implied_tool[12]; /* the file tool that every call of this event is about, or empty */
    struct host_capabilities capabilities;
    bool is_installed; /* `init` registers the hook for it */
    bool is_redundant; /* where `init` has run, another event sees the same command */
};

constexpr size_t HOST_EVENTS_MAX = 3;

enum file_operation : uint8_t {
    FILE_READ,
    FILE_WRITE,
    FILE_WRITE_GUESSED, /* if a relative path does not exist, it edits a file whose path ends so */
    FILE_DELETE,
    FILE_SEARCH, /* reads the files below a directory, which defaults to the working directory */
    FILE_READ_GLOBS, /* its paths may be globs or directories */
    FILE_PATCH,      /* its path member holds a patch in the `apply_patch` format */
};

/* A tool that accesses the content of files. Tools that only list names meet no guard. */
struct file_tool {
    char names[36]; /* separated by spaces */
    enum file_operation operation;
    char path_keys[28]; /* members of its input, each a string or a list of strings */
    char glob_key[16];  /* of a search: the member that selects files */
};

constexpr size_t FILE_TOOLS_MAX = 5;

/* How a host's search differs from `rg --hidden --glob GLOB`. */
struct search_behavior {
    bool skips_hidden_files;
    bool splits_globs;             /* at spaces and commas, so that one can be appended */
    bool has_gemini_settings;      /* `useRipgrep` and `respectGitIgnore` apply */
    bool needs_system_ripgrep;     /* without it, the search runs `git grep` or `grep -r` */
    bool covers_added_directories; /* if the call names no directory */
};

/* gatedsh's handler in a settings file. */
struct hook_entry {
    const char *file, *event_name;
    size_t group_index, handler_index;
    json_t *group, *handler; /* the same value where the host has no groups */
};

/* Under "hooks", each event has a list of entries. */
struct host_settings_format {
    char file[20];       /* in the user's or the project's directory */
    char local_file[20]; /* the project's private settings; empty if the host has none */
    bool allows_comments;
    bool is_versioned; /* "version" and "hooks" are required members */
    /* Returns a new entry that runs `command`, or NULL if that is not UTF-8. */
    json_t *(*create_entry)(const struct host_event *event, const char *command,
                            int timeout_seconds);
    /* Set where the file is a script of gatedsh's own: its text up to the JSON, which ends it. */
    const char *script;
    /* Whether the host would run `entry`. NULL if it needs no consent for that. */
    bool (*is_trusted)(const struct hook_entry *entry, const char *user_directory);
    const char *trust_hint;
    const char *limitation; /* shown by `init` and `doctor`; may be NULL */
};

/* Strings are arrays, since each pointer costs a relocation at every start. */
struct host_adapter {
    char name[12], title[16];
    char user_directory[20]; /* a row of the path table, which knows how it is relocated */
    char project_directory[12];
    char shell_function[4]; /* a program that the host's shell provides if it is not installed */
    struct host_event events[HOST_EVENTS_MAX];
    struct host_settings_format settings;
    struct file_tool file_tools[FILE_TOOLS_MAX];
    struct search_behavior search;

    /* Returns the event whose format `payload` has, or NULL if it is another host's. */
    const struct host_event *(*identify_event)(const json_t *payload);
    /* Fills in `call`, whose host, event and capabilities are set. */
    void (*read_payload)(json_t *payload, struct hook_call *call);
    /* Returns a new object, or NULL where the host expects no output. */
    json_t *(*create_reply)(const struct hook_call *call, const struct hook_reply *reply);

    /* Adds the rule files that the host may load. NULL if gatedsh reads none of its rules. */
    void (*list_rule_files)(struct strings *files, const char *user_directory,
                            const char *project_directory);
    char directories_file[12]; /* a further file that `import` passes to parse_rules, or empty */
    /* Returns an error message about `text` as a whole, or NULL. */
    const char *(*parse_rules)(struct host_rules *rules, const char *text, const char *file);
    /* In a hook, adds the rules on the host's command line. NULL if it takes none there. */
    void (*read_argument_rules)(struct host_rules *rules, const char *project);
    /* In a hook, the further working directories on the host's command line. May be NULL. */
    struct strings (*list_added_directories)(void);
    /* In a hook, whether a prompt may have no user to answer it. NULL if it enforces no ask. */
    bool (*is_headless)(void);
    /* Whether its own sandbox may be on, where gatedsh cannot write its state. NULL if never. */
    bool (*may_sandbox_commands)(const struct strings *rule_files);
    /* A file with a deny or ask rule holds one of these words. If empty, any file may have one. */
    char restriction_markers[32];
};

/*
 * The registry, in the order in which payloads are identified. Claude Code is last, because other
 * hosts extend its format and call the hooks in its settings.
 */
#define HOST_ADAPTERS(X) \
    X(CURSOR_ADAPTER) \
    X(CODEX_ADAPTER) \
    X(GEMINI_ADAPTER) \
    X(OPENCODE_ADAPTER) \
    X(QWEN_ADAPTER) \
    X(COPILOT_ADAPTER) \
    X(CLAUDE_ADAPTER)

#define DECLARE_ADAPTER(adapter) extern const struct host_adapter adapter;
HOST_ADAPTERS(DECLARE_ADAPTER)

/* Returns NULL when `index` is past the last adapter. */
[[nodiscard]] const struct host_adapter *get_host_adapter(size_t index);
[[nodiscard]] const struct host_adapter *find_host_adapter(const char *name);
/* "a, b or c", for the hosts that `filter` accepts. A NULL `filter` accepts all. */
const char *format_host_names(bool (*filter)(const struct host_adapter *host));

const char *host_user_directory(const struct host_adapter *host,
                                const struct path_policy *path_policy);
const char *host_project_directory(const struct host_adapter *host, const char *project);

/* The resolved path of the program `name` on PATH, or NULL. */
[[nodiscard]] const char *find_installed_program(const char *name);

/* The path by which a host is to start this program. */
const char *host_gatedsh_path(void);
