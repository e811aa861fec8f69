#include "mcp/tools.h"

static const char RUN_DESCRIPTION[] =
    "Run a bash command and return its output and exit status. gatedsh judges it first: it runs at "
    "once if it is proved safe or allowed by rule, waits for the user's approval if not, and is "
    "refused with the reason if it is destructive. Each call starts a fresh shell with no input, "
    "so cd and variables do not carry over. The middle of long output is cut.";
static const char CHECK_DESCRIPTION[] = "Say whether run would allow a bash command, ask the user "
                                        "or deny it, and why. Runs nothing.";
static const char UNDO_DESCRIPTION[] =
    "Restore the files that a sandboxed command overwrote, deleted, renamed or created in the "
    "workspace, untracked and ignored ones too. If one of them has changed since, nothing is "
    "restored. An undo is itself an entry, so a second one without an id reverses the first.";

static json_t *create_property(const char *type, const char *description)
{
    return pack_json("{ss ss}", "type", type, "description", description);
}

/* `timeout` is the schema of that argument, or NULL for a tool that has none. */
static json_t *create_input_schema(json_t *timeout)
{
    json_t *command = create_property("string", "The bash command line");
    json_t *cwd = create_property(
        "string", "The directory to start in, absolute or relative to the server's own");
    json_t *no_sandbox = create_property(
        "boolean",
        "Ask a person for a run outside the sandbox, after the sandbox made the command fail");
    json_t *properties = pack_json("{so so so so*}", "command", command, "cwd", cwd, "no_sandbox",
                                   no_sandbox, "timeout", timeout);
    return pack_json("{ss so s[s] sb}", "type", "object", "properties", properties, "required",
                     "command", "additionalProperties", false);
}

static json_t *create_undo_tool(void)
{
    json_t *action = pack_json("{ss s[sss] ss}", "type", "string", "enum", "restore", "list",
                               "diff", "description",
                               "restore (the default), list the entries, or show "
                               "the diff of one");
    json_t *id = create_property("string", "An entry that list shows; by default the latest");
    json_t *cwd = create_property("string", "A directory in the workspace");
    json_t *schema = pack_json("{ss s{so so so} sb}", "type", "object", "properties", "action",
                               action, "id", id, "cwd", cwd, "additionalProperties", false);
    return pack_json("{ss ss ss so s{sb}}", "name", "undo", "title", "Undo a shell command",
                     "description", UNDO_DESCRIPTION, "inputSchema", schema, "annotations",
                     "openWorldHint", false);
}

json_t *create_tool_list(void)
{
    json_t *timeout =
        pack_json("{ss si ss}", "type", "number", "exclusiveMinimum", 0, "description",
                  "Seconds until the command is ended, up to the server's limit");
    json_t *run =
        pack_json("{ss ss ss so}", "name", "run", "title", "Run a shell command", "description",
                  RUN_DESCRIPTION, "inputSchema", create_input_schema(timeout));
    json_t *annotations = pack_json("{sb sb}", "readOnlyHint", true, "openWorldHint", false);
    json_t *check = pack_json("{ss ss ss so so}", "name", "check", "title", "Judge a shell command",
                              "description", CHECK_DESCRIPTION, "inputSchema",
                              create_input_schema(NULL), "annotations", annotations);
    return pack_json("{s[ooo]}", "tools", run, check, create_undo_tool());
}
