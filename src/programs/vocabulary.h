#pragma once

/* The words of the record format. README.md beside this file says what each means. */

#include <stdint.h>

#define ROLES(X) \
    X(TEXT, "text") \
    X(LIST, "list") \
    X(LIST_TREE, "list-tree") \
    X(READ, "read") \
    X(READ_TREE, "read-tree") \
    X(WRITE, "write") \
    X(TRUNCATE, "truncate") \
    X(OUTPUT, "output") \
    X(WRITE_TREE, "write-tree") \
    X(EDIT, "edit") \
    X(EDIT_TREE, "edit-tree") \
    X(DELETE, "delete") \
    X(DELETE_TREE, "delete-tree") \
    X(COPY, "copy") \
    X(COPY_TREE, "copy-tree") \
    X(MOVE, "move") \
    X(LINK, "link") \
    X(TARGET, "target") \
    X(DIRECTORY, "directory") \
    X(INCLUDE, "include") \
    X(EXCLUDE, "exclude") \
    X(EXCLUDE_DIRECTORY, "exclude-directory") \
    X(GLOB, "glob") \
    X(COMMAND, "command") \
    X(SHELL, "shell") \
    X(SHELL_WORDS, "shell-words") \
    X(CODE, "code") \
    X(CODE_FILE, "code-file") \
    X(ARGUMENT, "argument") \
    X(VARIABLE, "variable") \
    X(KEYED, "keyed") \
    X(DATA, "data") \
    X(MODE, "mode") \
    X(GIT_SETTING, "git-setting") \
    X(GIT_KEY, "git-key") \
    X(GIT_REMOTE, "git-remote") \
    X(GIT_URL, "git-url") \
    X(GIT_PATH, "git-path") \
    X(ADDED_WORKTREE, "added-worktree") \
    X(REMOVED_WORKTREE, "removed-worktree")

#define ACTIONS(X) \
    X(RUN, "run") \
    X(RUN_INPUT, "run-input") \
    X(QUERY, "query") \
    X(NETWORK, "network") \
    X(DOWNLOAD, "download") \
    X(SYSTEM, "system") \
    X(SERVE, "serve") \
    X(ENVIRONMENT, "environment") \
    X(REPO_READ, "repo-read") \
    X(REPO_WRITE, "repo-write") \
    X(REPO_CONFIG, "repo-config") \
    X(SHOW_EDITS, "show-edits") \
    X(SHOW_BLOBS, "show-blobs") \
    X(INSPECT, "inspect") \
    X(UNDO, "undo") \
    X(STOP_JOBS, "stop-jobs") \
    X(SIGNAL, "signal") \
    X(OPEN_FILES, "open-files") \
    X(DETACH, "detach") \
    X(URL_CLIENT, "url-client") \
    X(SERVICE_CLIENT, "service-client") \
    X(LOOPBACK_DEFAULT, "loopback-default") \
    X(DECODE, "decode") \
    X(TRY_SUFFIXES, "try-suffixes") \
    X(DROP_SUFFIX, "drop-suffix") \
    X(FOLLOW_LINKS, "follow-links") \
    X(SKIP_HIDDEN, "skip-hidden") \
    X(PRINT_NUMBER, "print-number") \
    X(PRINT_NAME, "print-name") \
    X(PRINT_INPUT, "print-input") \
    X(PRINT_LINES, "print-lines") \
    X(PRINT_CWD, "print-cwd") \
    X(PRINT_TOPLEVEL, "print-toplevel") \
    X(PRINT_TEMP, "print-temp") \
    X(PRINT_TRACKED, "print-tracked") \
    X(PRINT_FILES, "print-files") \
    X(PRINT_PATH, "print-path") \
    X(PRINT_NUL, "print-nul") \
    X(PRINT_OTHER, "print-other")

#define STYLES(X) \
    X(ORDERED, "ordered") \
    X(SINGLE_DASH, "single-dash") \
    X(NUMERIC, "numeric") \
    X(OPEN, "open") \
    X(INHERIT, "inherit") \
    X(PLAIN, "plain") \
    X(DASHLESS, "dashless") \
    X(NEGATABLE, "negatable") \
    X(BOOLEAN, "boolean") \
    X(NO_CASE, "no-case")

#define PROGRAM_NEEDS(X) \
    X(LIBRARIES, "libraries") \
    X(USER_NAMES, "user-names") \
    X(TEMP, "temp") \
    X(GIT_SETTINGS, "git-settings") \
    X(IGNORE_FILES, "ignore-files") \
    X(PAGER, "pager")

#define READERS(X) \
    X(NONE, "none") \
    X(BASH, "bash") \
    X(SH, "sh") \
    X(OTHER_SHELL, "other-shell") \
    X(SED, "sed") \
    X(AWK, "awk") \
    X(FIND, "find") \
    X(XARGS, "xargs") \
    X(PATCH, "patch") \
    X(ENV, "env")

/* Each is also the id of the guard that stops it; policy/findings.c has the level and wording. */
#define HAZARDS(X) \
    X(WINDOWS_DELETE, "windows-delete") \
    X(FORCE_PUSH, "force-push") \
    X(RESET_HARD, "reset-hard") \
    X(GIT_CLEAN, "git-clean") \
    X(BRANCH_FORCE_DELETE, "branch-force-delete") \
    X(DISK_FORMAT, "disk-format") \
    X(SHUTDOWN, "shutdown") \
    X(FORK_BOMB, "fork-bomb") \
    X(PRIVILEGE, "privilege") \
    X(SETUID, "setuid") \
    X(RUN_DOWNLOAD, "run-download") \
    X(CREDENTIAL_READ, "credential-read") \
    X(SELF_APPROVAL, "self-approval") \
    X(ZSH_MODULE, "zsh-module") \
    X(FORCE_WITH_LEASE, "force-with-lease") \
    X(GIT_DISCARD, "git-discard") \
    X(REMOTE_REF_DELETE, "remote-ref-delete") \
    X(GIT_PROGRAM_SETTING, "git-program-setting") \
    X(DATA_LOSS, "data-loss") \
    X(SELF_TRUNCATION, "self-truncation") \
    X(CLOUD_DELETE, "cloud-delete") \
    X(PUBLISH, "publish") \
    X(TOKEN_PRINT, "token-print") \
    X(RISKY_VARIABLE, "risky-variable") \
    X(DROPPED_VARIABLE, "dropped-variable") \
    X(UNRESOLVED_COMMAND, "unresolved-command") \
    X(UNRESOLVED_ARGUMENT, "unresolved-argument") \
    X(CODE_FROM_DATA, "code-from-data") \
    X(UNPROVED_DATA, "unproved-data") \
    X(UNPARSED, "unparsed") \
    X(DEV_TCP, "dev-tcp") \
    X(ZSH_EQUALS, "zsh-equals")

#define AS_ROLE(name, word) ROLE_##name,
#define AS_ACTION(name, word) ACTION_##name,
#define AS_STYLE(name, word) STYLE_##name,
#define AS_READER(name, word) READER_##name,
#define AS_HAZARD(name, word) HAZARD_##name,
#define AS_PROGRAM_NEED(name, word) PROGRAM_NEEDS_##name,
#define AS_WORD(name, word) word,

enum role { ROLES(AS_ROLE) ROLE_COUNT };
enum action { ACTIONS(AS_ACTION) ACTION_COUNT };
enum style { STYLES(AS_STYLE) STYLE_COUNT };
enum program_need : uint8_t { PROGRAM_NEEDS(AS_PROGRAM_NEED) };
enum reader { READERS(AS_READER) READER_COUNT };
enum hazard { HAZARDS(AS_HAZARD) HAZARD_COUNT };
