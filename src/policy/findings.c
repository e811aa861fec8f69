#include "policy/findings.h"

struct wording {
    char id[24];
    enum stage stage;
    char summary[88];
    char advice[104];
};

#define BY_HAND "if it is really meant, a person has to run it outside gatedsh"

static const struct wording WORDINGS[FINDING_COUNT] = {
    [FINDING_READ_ONLY] = {"read-only", STAGE_ALLOWED, "is proved to only read", ""},
    [FINDING_EDITS] = {"edits", STAGE_ALLOWED,
                       "is proved to write only files in the workspace and temp", ""},
    [FINDING_SANDBOXED] = {"sandboxed", STAGE_ALLOWED, "runs in the workspace sandbox", ""},
    [FINDING_QUERY] = {"query", STAGE_ALLOWED, "is a read-only query by a known client", ""},
    [FINDING_BYPASS] = {"bypass", STAGE_ALLOWED, "meets no guard and no rule", ""},

    [FINDING_UNKNOWN_CODE] = {"unknown-code", STAGE_UNPROVED, "runs code that we cannot see", ""},
    [FINDING_UNPROVED_DATA] = {"unproved-data", STAGE_UNPROVED,
                               "lets bash evaluate a value that could hold code", ""},
    [FINDING_WRITE] = {"write", STAGE_UNPROVED, "changes files", ""},
    [FINDING_RECURSIVE_DELETE] = {"recursive-delete", STAGE_UNPROVED,
                                  "deletes a directory that may hold work", ""},
    [FINDING_OUTSIDE_READ] = {"outside-read", STAGE_UNPROVED, "reads outside the workspace", ""},
    [FINDING_OUTSIDE_WRITE] = {"outside-write", STAGE_UNPROVED,
                               "writes outside the workspace and temp", ""},
    [FINDING_UNKNOWN_PATH] = {"unknown-path", STAGE_UNPROVED, "uses a path that cannot be resolved",
                              "write the path out"},
    [FINDING_GIT_WRITE] = {"git-write", STAGE_UNPROVED, "changes a git repository", ""},
    [FINDING_GIT_CONFIG] = {"git-config", STAGE_UNPROVED,
                            "runs git where the repository could make it start a program", ""},
    [FINDING_NETWORK] = {"network", STAGE_UNPROVED, "uses the network", ""},
    [FINDING_SYSTEM] = {"system", STAGE_UNPROVED, "acts on the machine outside the workspace", ""},
    [FINDING_ENVIRONMENT] = {"environment", STAGE_UNPROVED,
                             "can print an environment that holds secrets", ""},
    [FINDING_MIXED] = {"mixed", STAGE_UNPROVED,
                       "cannot share one sandbox with the rest of the line",
                       "run it as a command of its own"},
    [FINDING_NO_SANDBOX_HERE] = {"no-sandbox-here", STAGE_UNPROVED,
                                 "needs a sandbox that this machine cannot give",
                                 "`gatedsh doctor` says what is missing"},

    [FINDING_EMPTY] = {"empty", STAGE_LIMIT, "the command is empty", ""},
    [FINDING_LIMIT] = {"limit", STAGE_LIMIT, "the command is over a limit",
                       "split it up, or put the data in a file"},
    [FINDING_NUL_BYTE] = {"nul-byte", STAGE_LIMIT,
                          "the command holds a NUL byte, which no shell can be given", ""},

    [FINDING_DENIED_HOST] = {"denied-host", STAGE_DENY_RULE, "names a host that [network] denies",
                             "do without it; only the user can change that line"},

    [FINDING_DELETE_ROOT] = {"delete-root", STAGE_DENY_GUARD,
                             "deletes the workspace, its .git, home or temp itself",
                             "name the directories inside it that should go"},
    [FINDING_DELETE_OUTSIDE] = {"delete-outside", STAGE_DENY_GUARD,
                                "deletes a tree outside the workspace and temp", BY_HAND},
    [FINDING_WINDOWS_DELETE] = {"windows-delete", STAGE_DENY_GUARD,
                                "deletes a tree, in the Windows form",
                                "use `rm -r` on a directory inside the workspace"},
    [FINDING_FORCE_PUSH] = {"force-push", STAGE_DENY_GUARD,
                            "force-pushes, which can erase commits on the remote",
                            "`git push --force-with-lease` can run with a person's approval"},
    [FINDING_RESET_HARD] =
        {"reset-hard", STAGE_DENY_GUARD, "resets the work tree, which erases uncommitted work",
         "`git stash` sets the work aside, and `git reset --keep` refuses to lose it"},
    [FINDING_GIT_CLEAN] = {"git-clean", STAGE_DENY_GUARD,
                           "deletes untracked files, which git cannot bring back",
                           "`git clean -n` lists them, and `git stash -u` sets them aside"},
    [FINDING_BRANCH_FORCE_DELETE] = {"branch-force-delete", STAGE_DENY_GUARD,
                                     "deletes a branch even if it is not merged",
                                     "`git branch -d` deletes it once it is merged"},
    [FINDING_DISK_FORMAT] = {"disk-format", STAGE_DENY_GUARD, "formats, partitions or wipes a disk",
                             BY_HAND},
    [FINDING_DEVICE_WRITE] = {"device-write", STAGE_DENY_GUARD, "writes to a device",
                              "write to a file in the workspace"},
    [FINDING_SHUTDOWN] = {"shutdown", STAGE_DENY_GUARD, "shuts down or restarts the machine",
                          BY_HAND},
    [FINDING_FORK_BOMB] = {"fork-bomb", STAGE_DENY_GUARD, "starts copies of itself without end",
                           ""},
    [FINDING_PRIVILEGE] = {"privilege", STAGE_DENY_GUARD, "runs as another user", BY_HAND},
    [FINDING_SETUID] = {"setuid", STAGE_DENY_GUARD, "sets a setuid or setgid bit",
                        "leave that bit out of the mode"},
    [FINDING_RUN_DOWNLOAD] = {"run-download", STAGE_DENY_GUARD,
                              "runs downloaded or decoded text as code",
                              "save the text to a file, so that it can be read before it is run"},
    [FINDING_CREDENTIAL_READ] =
        {"credential-read", STAGE_DENY_GUARD, "reads a key or a credential store",
         "let the program that owns it use it; it never needs to be printed"},
    [FINDING_SELF_CHANGE] = {"self-change", STAGE_DENY_GUARD,
                             "changes gatedsh's config, state or binary", BY_HAND},
    [FINDING_SELF_APPROVAL] = {"self-approval", STAGE_DENY_GUARD,
                               "would let the caller approve its own commands",
                               "a person runs this in their own terminal"},
    [FINDING_ZSH_MODULE] = {"zsh-module", STAGE_DENY_GUARD,
                            "uses a zsh module that opens files or sockets unseen",
                            "use ordinary redirects and programs"},

    [FINDING_UNRESOLVED_DELETE] = {"unresolved-delete", STAGE_CONFIRM_GUARD,
                                   "deletes a tree that cannot be resolved", "write the path out"},
    [FINDING_DROPPED_VARIABLE] = {"dropped-variable", STAGE_CONFIRM_GUARD,
                                  "expands a variable that gatedsh drops",
                                  "a person can pass it on with `keep` under [env]"},
    [FINDING_FORCE_WITH_LEASE] = {"force-with-lease", STAGE_CONFIRM_GUARD,
                                  "rewrites a branch on the remote", ""},
    [FINDING_GIT_DISCARD] = {"git-discard", STAGE_CONFIRM_GUARD,
                             "discards uncommitted work, a stash or a reflog", ""},
    [FINDING_REMOTE_REF_DELETE] = {"remote-ref-delete", STAGE_CONFIRM_GUARD,
                                   "deletes refs on the remote", ""},
    [FINDING_DATA_LOSS] = {"data-loss", STAGE_CONFIRM_GUARD, "drops or resets stored data", ""},
    [FINDING_SELF_TRUNCATION] = {"self-truncation", STAGE_CONFIRM_GUARD,
                                 "empties a file that it reads",
                                 "write to a temporary file, then move that over the original"},
    [FINDING_CLOUD_DELETE] = {"cloud-delete", STAGE_CONFIRM_GUARD,
                              "deletes something in a cloud or a cluster", ""},
    [FINDING_PUBLISH] = {"publish", STAGE_CONFIRM_GUARD, "publishes, which cannot be taken back",
                         ""},
    [FINDING_RISKY_VARIABLE] = {"risky-variable", STAGE_CONFIRM_GUARD,
                                "sets a variable that changes what later words run", ""},
    [FINDING_UNRESOLVED_COMMAND] = {"unresolved-command", STAGE_CONFIRM_GUARD,
                                    "runs a command that cannot be resolved",
                                    "write the command out"},
    [FINDING_UNRESOLVED_ARGUMENT] =
        {"unresolved-argument", STAGE_CONFIRM_GUARD,
         "has a word that cannot be resolved and could make it destructive", "write the word out"},
    [FINDING_CODE_FROM_DATA] = {"code-from-data", STAGE_CONFIRM_GUARD,
                                "makes bash run code from data", ""},
    [FINDING_UNPARSED] = {"unparsed", STAGE_CONFIRM_GUARD,
                          "cannot be read for certain as bash would read it",
                          "write it in a plainer way"},
    [FINDING_TOO_MANY] = {"too-many", STAGE_CONFIRM_GUARD, "has more than 50 subcommands",
                          "split it into several commands"},
    [FINDING_SECRET_READ] = {"secret-read", STAGE_CONFIRM_GUARD,
                             "reads one of the project's secrets", ""},
    [FINDING_SECRET_CHANGE] = {"secret-change", STAGE_CONFIRM_GUARD,
                               "overwrites, moves or deletes a secret", ""},
    [FINDING_TOKEN_PRINT] = {"token-print", STAGE_CONFIRM_GUARD, "prints a token or another secret",
                             ""},
    [FINDING_PROTECTED_WRITE] = {"protected-write", STAGE_CONFIRM_GUARD,
                                 "changes a file that steers what runs later", ""},
    [FINDING_GIT_PROGRAM_SETTING] = {"git-program-setting", STAGE_CONFIRM_GUARD,
                                     "sets a git setting that names a program", ""},
    [FINDING_DEV_TCP] = {"dev-tcp", STAGE_CONFIRM_GUARD,
                         "opens a network connection through /dev/tcp or /dev/udp", ""},
    [FINDING_ZSH_EQUALS] = {"zsh-equals", STAGE_CONFIRM_GUARD, "names a program in zsh's =cmd form",
                            "leave out the `=`"},
    [FINDING_NO_SANDBOX] = {"no-sandbox", STAGE_CONFIRM_GUARD, "asks to run outside the sandbox",
                            ""},

    [FINDING_STRICT_OFF] = {"strict-off", STAGE_MODE,
                            "strict mode runs nothing until it is turned on",
                            "a person sets `enabled = true` under [strict]"},
    [FINDING_STRICT_DELETE] = {"strict-delete", STAGE_MODE,
                               "deletes recursively, which strict mode never allows", ""},
    [FINDING_STRICT_DD] = {"strict-dd", STAGE_MODE,
                           "writes with dd, which strict mode never allows", ""},
    [FINDING_STRICT_PIPE] = {"strict-pipe", STAGE_MODE,
                             "pipes into an interpreter, which strict mode never allows", ""},
    [FINDING_STRICT_METACHARACTER] = {"strict-metacharacter", STAGE_MODE,
                                      "holds a shell metacharacter, which strict mode never allows",
                                      "give one command of plain words"},
    [FINDING_STRICT_UNLISTED] = {"strict-unlisted", STAGE_MODE, "is not on the allow list",
                                 "a person adds an `allow` rule under [rules]"},
    [FINDING_STRICT] = {"strict", STAGE_STRICT,
                        "is allow-listed, and waits for the verifier and a person", ""},
};

const char *find_rule_summary(const char *rule)
{
    for (enum finding_id id = FINDING_NONE + 1; id < FINDING_COUNT; id++)
        if (text_equal(WORDINGS[id].id, rule))
            return WORDINGS[id].summary;
    return NULL;
}

struct finding create_finding(enum finding_id id, const char *reason)
{
    const struct wording *wording = &WORDINGS[id];
    if (!*wording->id)
        fail("internal error: finding_id %d has no entry in WORDINGS", id);
    enum stage stage = wording->stage;
    return (struct finding){
        .decision = stage == STAGE_ALLOWED ? DECISION_ALLOW
                    : stage > STAGE_MODE   ? DECISION_ASK
                                           : DECISION_DENY,
        .stage = stage,
        .rule = wording->id,
        .reason = reason ? reason : wording->summary,
        .advice = *wording->advice ? wording->advice : NULL,
        .id = id,
    };
}

bool is_uncertainty_guard(enum finding_id id)
{
    return id == FINDING_UNRESOLVED_COMMAND || id == FINDING_UNRESOLVED_ARGUMENT ||
           id == FINDING_UNRESOLVED_DELETE || id == FINDING_RISKY_VARIABLE ||
           id == FINDING_DROPPED_VARIABLE || id == FINDING_CODE_FROM_DATA || id == FINDING_TOO_MANY;
}

const char *decision_name(enum decision decision)
{
    return decision == DECISION_ALLOW ? "allow" : decision == DECISION_ASK ? "ask" : "deny";
}
