#include "mcp/message.h"

#include "base/json.h"
#include "mcp/reply.h"
#include "mcp/tools.h"

#define STATELESS_VERSION "2026-07-28"
#define NEWEST_HANDSHAKE "2025-11-25"
#define HANDSHAKE_VERSIONS NEWEST_HANDSHAKE " 2025-06-18 2025-03-26 2024-11-05"
#define META "io.modelcontextprotocol/"

static const char FIRST_WITH_ELICITATION[] = "2025-06-18";
static const char ONLY_WITH_BATCHES[] = "2025-03-26";
enum { TIMEOUT_SECONDS_MAX = 24 * 60 * 60, CACHE_TTL_MS = 60 * 60 * 1000 };

static void reject(struct mcp_message *message, enum mcp_error code, const char *text)
{
    message->reply = mcp_reply_error(message->id, code, text, NULL);
}

static void resolve(struct mcp_message *message, const json_t *result)
{
    message->reply = mcp_reply_result(message->id, message->is_stateless, result);
}

static void resolve_cacheable(struct mcp_message *message, json_t *result)
{
    json_object_update(result, pack_json("{si ss}", "ttlMs", CACHE_TTL_MS, "cacheScope", "public"));
    resolve(message, result);
}

static const char *id_as_json(const json_t *id)
{
    return json_is_string(id) || json_is_integer(id) ? format_json(id) : NULL;
}

static json_t *create_version_list(void)
{
    struct strings versions = text_split(STATELESS_VERSION " " HANDSHAKE_VERSIONS, " ");
    return create_json_strings(&versions);
}

static json_t *create_capabilities(void)
{
    return pack_json("{s{}}", "tools");
}

static json_t *create_server_info(void)
{
    return pack_json("{ss ss}", "name", "gatedsh", "version", GATEDSH_VERSION);
}

/* An empty object means forms. A client that declares only `url` cannot show one. */
static bool can_show_forms(const json_t *capabilities)
{
    const json_t *elicitation = json_object_get(capabilities, "elicitation");
    return json_is_object(elicitation) &&
           (json_object_size(elicitation) == 0 || has_member(elicitation, "form"));
}

static enum mcp_approval approval_in(const json_t *result)
{
    const json_t *approve = json_object_get(json_object_get(result, "content"), MCP_QUESTION_KEY);
    if (is_member_equal(result, "action", "accept"))
        return json_is_true(approve) ? APPROVAL_GIVEN : APPROVAL_DECLINED;
    return is_member_equal(result, "action", "decline") ? APPROVAL_DECLINED : APPROVAL_UNREACHABLE;
}

static void shake_hands(struct mcp_client *client, const json_t *params,
                        struct mcp_message *message)
{
    const char *version = get_string_member(params, "protocolVersion");
    if (!version) {
        reject(message, MCP_BAD_PARAMETERS, "initialize needs a protocolVersion");
        return;
    }
    if (!text_among(version, HANDSHAKE_VERSIONS))
        version = NEWEST_HANDSHAKE;
    client->has_shaken_hands = true;
    client->can_batch = text_equal(version, ONLY_WITH_BATCHES);
    client->can_elicit = strcmp(version, FIRST_WITH_ELICITATION) >= 0 &&
                         can_show_forms(json_object_get(params, "capabilities"));
    resolve(message, pack_json("{ss so so}", "protocolVersion", version, "capabilities",
                               create_capabilities(), "serverInfo", create_server_info()));
}

/* NULL if the action or the id is invalid. */
static const char *format_undo_arguments(const json_t *arguments)
{
    const char *action =
        has_member(arguments, "action") ? get_string_member(arguments, "action") : "restore";
    const char *id = has_member(arguments, "id") ? get_string_member(arguments, "id") : "";
    if (!action || !id || !text_among(action, "restore list diff") ||
        id[strspn(id, "0123456789abcdefghijklmnopqrstuvwxyz")])
        return NULL;
    return text_format("%s%s%s", text_equal(action, "restore") ? "" : text_concat(" --", action),
                       *id ? " " : "", id);
}

/* What is wrong with them, or NULL. A misspelt `cwd` must not run the command somewhere else. */
static const char *read_arguments(json_t *arguments, struct mcp_call *call)
{
    static const char known_by_tool[][32] = {[MCP_RUN] = "command cwd no_sandbox timeout",
                                             [MCP_CHECK] = "command cwd no_sandbox",
                                             [MCP_UNDO] = "action id cwd"};
    const char *known = known_by_tool[call->tool];
    for (void *at = json_object_iter(arguments); at; at = json_object_iter_next(arguments, at))
        if (!text_among(json_object_iter_key(at), known))
            return text_format("unknown argument '%s'; the arguments are: %s",
                               json_object_iter_key(at), known);
    call->command = call->tool == MCP_UNDO ? format_undo_arguments(arguments)
                                           : get_string_member(arguments, "command");
    if (!call->command && call->tool == MCP_UNDO)
        return "action must be restore, list or diff, and id one that list shows";
    if (!call->command)
        return "command must be a string, without NUL characters";
    call->cwd = get_string_member(arguments, "cwd");
    if (!call->cwd && has_member(arguments, "cwd"))
        return "cwd must be a string";
    const json_t *no_sandbox = json_object_get(arguments, "no_sandbox");
    if (has_member(arguments, "no_sandbox") && !json_is_boolean(no_sandbox))
        return "no_sandbox must be true or false";
    call->no_sandbox = json_is_true(no_sandbox);
    double seconds = json_number_value(json_object_get(arguments, "timeout"));
    if (has_member(arguments, "timeout") && seconds < 0.001)
        return "timeout must be a positive number of seconds";
    call->timeout_ms =
        (long)(1000 * (seconds < TIMEOUT_SECONDS_MAX ? seconds : TIMEOUT_SECONDS_MAX));
    return NULL;
}

static void read_call(const json_t *params, bool can_elicit, struct mcp_message *message)
{
    struct mcp_call *call = &message->call;
    const char *name = get_string_member(params, "name");
    if (!name || !text_among(name, "run check undo")) {
        reject(message, MCP_BAD_PARAMETERS, "unknown tool; the tools are run, check and undo");
        return;
    }
    call->tool = text_equal(name, "run")    ? MCP_RUN
                 : text_equal(name, "undo") ? MCP_UNDO
                                            : MCP_CHECK;
    const char *problem = read_arguments(json_object_get(params, "arguments"), call);
    if (problem) {
        message->reply = mcp_reply_tool_error(message->id, message->is_stateless,
                                              text_concat("gatedsh: ", problem));
        return;
    }
    message->kind = MCP_CALL;
    call->approval = can_elicit ? APPROVAL_NOT_ASKED : APPROVAL_UNREACHABLE;
    const json_t *answer =
        json_object_get(json_object_get(params, "inputResponses"), MCP_QUESTION_KEY);
    message->token =
        message->is_stateless && answer ? get_string_member(params, "requestState") : NULL;
    if (message->token)
        call->approval = approval_in(answer);
}

static void reject_version(struct mcp_message *message, const char *version)
{
    json_t *data = pack_json("{so ss}", "supported", create_version_list(), "requested", version);
    message->reply =
        mcp_reply_error(message->id, MCP_BAD_VERSION, "unsupported protocol version", data);
}

static void read_stateless(const char *method, const json_t *params, struct mcp_message *message)
{
    const json_t *meta = json_object_get(params, "_meta");
    const json_t *capabilities = json_object_get(meta, META "clientCapabilities");
    const char *version = get_string_member(meta, META "protocolVersion");
    message->is_stateless = true;
    if (version && !text_equal(version, STATELESS_VERSION))
        reject_version(message, version);
    else if (!version || !json_is_object(capabilities))
        reject(message, MCP_BAD_PARAMETERS,
               "send initialize first, or give " META "protocolVersion and " META
               "clientCapabilities in _meta");
    else if (text_equal(method, "server/discover"))
        resolve_cacheable(message,
                          pack_json("{so so s{so}}", "supportedVersions", create_version_list(),
                                    "capabilities", create_capabilities(), "_meta",
                                    META "serverInfo", create_server_info()));
    else if (text_equal(method, "tools/list"))
        resolve_cacheable(message, create_tool_list());
    else if (text_equal(method, "tools/call"))
        read_call(params, can_show_forms(capabilities), message);
    else
        reject(message, MCP_UNKNOWN_METHOD, "unknown method");
}

static void read_request(struct mcp_client *client, const char *method, const json_t *params,
                         struct mcp_message *message)
{
    const char *version =
        get_string_member(json_object_get(params, "_meta"), META "protocolVersion");
    bool names_other_version = version && !text_among(version, HANDSHAKE_VERSIONS);
    if (text_equal(method, "initialize"))
        shake_hands(client, params, message);
    else if (text_equal(method, "ping") && !names_other_version)
        resolve(message, json_object());
    else if (names_other_version || !client->has_shaken_hands)
        read_stateless(method, params, message);
    else if (text_equal(method, "tools/list"))
        resolve(message, create_tool_list());
    else if (text_equal(method, "tools/call"))
        read_call(params, client->can_elicit, message);
    else
        reject(message, MCP_UNKNOWN_METHOD, "unknown method");
}

static struct mcp_message read_message(struct mcp_client *client, const json_t *root,
                                       bool is_in_batch)
{
    struct mcp_message message = {0};
    const json_t *id = json_object_get(root, "id"), *params = json_object_get(root, "params");
    const char *method = get_string_member(root, "method");
    message.id = id_as_json(id);
    if (!method && (json_object_get(root, "result") || json_object_get(root, "error"))) {
        message.token = get_string_value(id);
        message.kind = message.token ? MCP_ANSWER : MCP_DONE;
        message.call.approval = approval_in(json_object_get(root, "result"));
    } else if (!method || !is_member_equal(root, "jsonrpc", "2.0") || (id && !message.id)) {
        reject(&message, MCP_BAD_REQUEST, "not a JSON-RPC 2.0 message");
    } else if (id && is_in_batch && text_equal(method, "initialize")) {
        reject(&message, MCP_BAD_REQUEST, "initialize must not be part of a batch");
    } else if (id) {
        read_request(client, method, params, &message);
    } else if (text_equal(method, "notifications/cancelled")) {
        message.id = id_as_json(json_object_get(params, "requestId"));
        message.kind = message.id ? MCP_CANCEL : MCP_DONE;
    }
    return message;
}

static struct mcp_message read_batch(struct mcp_client *client, const json_t *array)
{
    struct mcp_message batch = {0};
    size_t size = json_array_size(array);
    if (!client->can_batch) {
        reject(&batch, MCP_BAD_REQUEST,
               text_concat("a batch requires protocol version ", ONLY_WITH_BATCHES));
    } else if (size == 0 || size > MCP_MAX_BATCH_SIZE) {
        reject(
            &batch, MCP_BAD_REQUEST,
            text_format("the batch has %zu messages, expected 1 to %zu", size, MCP_MAX_BATCH_SIZE));
    } else {
        batch.kind = MCP_BATCH;
        for (size_t i = 0; i < size; i++) {
            struct mcp_message *element = NEW(struct mcp_message);
            *element = read_message(client, json_array_get(array, i), true);
            LIST_ADD(&batch.elements, element);
        }
    }
    return batch;
}

struct mcp_message mcp_message_read(struct mcp_client *client, const char *bytes, size_t length)
{
    const char *error_message = NULL;
    const json_t *root = parse_json(bytes, length, &error_message);
    if (!root)
        return (struct mcp_message){
            .reply = mcp_reply_error(NULL, MCP_PARSE_ERROR, error_message, NULL)};
    return json_is_array(root) ? read_batch(client, root) : read_message(client, root, false);
}
