#include "unit.h"

#include "hosts/adapters/payload.h"
#include "hosts/hook/rewrite.h"
#include "hosts/import/import.h"
#include "hosts/install/document.h"
#include "mcp/message.h"

#define LAUNCHER "/bin/gatedsh --mode auto -- "

static const char PAYLOAD[] =
    "{\"hook_event_name\":\"BeforeTool\",\"tool_name\":\"run_shell_command\",\"cwd\":\"/p\","
    "\"tool_input\":{\"command\":\"ls\",\"dir_path\":\"a/../b\"}}";

START_TEST(a_payload_becomes_a_request)
{
    struct hook_call call = parse_hook_call(PAYLOAD, strlen(PAYLOAD));
    ck_assert_int_eq(call.kind, PAYLOAD_COMMAND);
    ck_assert_ptr_eq(call.host, &GEMINI_ADAPTER);
    ck_assert_str_eq(call.request.text, "ls");
    ck_assert(call.request.runs_in_host_shell);
    ck_assert_str_eq(call.cwd, "/p/b");
    ck_assert_str_eq(call.project, "/p");
}

START_TEST(every_cut_of_a_payload_is_broken)
{
    for (size_t length = 0; length < strlen(PAYLOAD); length++) {
        struct hook_call call = parse_hook_call(PAYLOAD, length);
        ck_assert_int_eq(call.kind, PAYLOAD_INVALID);
        ck_assert_ptr_nonnull(call.error_message);
    }
}

static const char *parse_inner_command(const char *text)
{
    /* LAUNCHER ends in " -- ". */
    struct rewriter rewriter = {.launcher = text_copy(LAUNCHER, strlen(LAUNCHER) - strlen(" -- "))};
    rewriter.policy =
        &(struct policy){.path_policy = {.home = "/nonexistent", .cwd = "/", .logical_cwd = "/"}};
    struct request request;
    return parse_rewrite(&rewriter, text, &request) ? request.text : nullptr;
}

START_TEST(only_an_exact_rewrite_is_undone)
{
    static const char *const look_alikes[] = {
        LAUNCHER "'a b'; c",        LAUNCHER "'a b",   LAUNCHER "a b", LAUNCHER "$(a)",
        LAUNCHER "\"a b\"",         LAUNCHER "'a'\nb", LAUNCHER "a\\", "X=1 " LAUNCHER "a",
        "cd $(a) && " LAUNCHER "b", "cd a && ",        LAUNCHER,
    };
    for (size_t i = 0; i < COUNT_OF(look_alikes); i++)
        ck_assert_msg(!parse_inner_command(look_alikes[i]), "%s", look_alikes[i]);
    ck_assert_str_eq(parse_inner_command(LAUNCHER "'a '\\''b'\\'''"), "a 'b'");
    ck_assert_str_eq(parse_inner_command("cd './a b' && " LAUNCHER "c"), "cd './a b' && c");
}

START_TEST(removal_keeps_neighbours_and_comments)
{
    static const char *const cases[][3] = {
        {"[1, 2, 3]", "1", "[1, 3]"},
        {"[1, 2]", "1", "[1]"},
        {"[\n  1,\n  2\n]", "0", "[\n  2\n]"},
        {"{\"a\": {\n  \"b\": \"}\"\n}}", "a/b", "{\"a\": {}}"},
        {"[1, // one\n 2]", "1", "[1 // one\n ]"},
        {"[ // one\n 1, 2]", "0", "[ // one\n  2]"},
        {"[ // none\n 1\n]", "0", "[ // none\n]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct document document = {cases[i][0], true};
        document_remove(&document, cases[i][1]);
        ck_assert_str_eq(document.text, cases[i][2]);
    }
}

static struct mcp_message message_of(struct mcp_client *client, const char *members)
{
    const char *line = text_format("{\"jsonrpc\":\"2.0\",%s}", members);
    return mcp_message_read(client, line, strlen(line));
}

START_TEST(an_mcp_call_is_only_described)
{
    struct mcp_client client = {.has_shaken_hands = true};
    struct mcp_message message = message_of(
        &client,
        "\"id\":\"a\",\"method\":\"tools/call\",\"params\":{\"name\":\"run\",\"arguments\":"
        "{\"command\":\"ls\",\"timeout\":1.5},\"requestState\":\"x\",\"inputResponses\":"
        "{\"approve\":{\"action\":\"accept\",\"content\":{\"approve\":true}}}}");
    ck_assert_int_eq(message.kind, MCP_CALL);
    ck_assert_str_eq(message.id, "\"a\"");
    ck_assert_str_eq(message.call.command, "ls");
    ck_assert_int_eq(message.call.timeout_ms, 1500);
    /* In the handshake generation a call cannot bring its own approval. */
    ck_assert_int_eq(message.call.approval, APPROVAL_UNREACHABLE);
    ck_assert_ptr_null(message.token);
}

static size_t count_allows(struct host_rules *rules)
{
    size_t count = 0;
    import_settle(rules);
    LIST_EACH (rule, rules)
        count += host_rule_allows(rule) && !rule->left_out;
    return count;
}

START_TEST(a_restriction_cut_short_never_becomes_an_allow)
{
    static const char codex[] = "prefix_rule(pattern=['a', [\"b\"]], decision='''forbidden''')";
    static const char gemini[] = "[[rule]]\ntoolName = ['run_shell_command']\npriority = 1\n"
                                 "commandRegex = \"a\\\\s\"\ndecision = 'deny'";
    for (size_t length = 0; length <= sizeof(gemini) - 1; length++) {
        struct host_rules rules = {0};
        if (!parse_gemini_policy(&rules, text_copy(gemini, length)))
            ck_assert_uint_eq(count_allows(&rules), 0);
    }
    for (size_t length = 0; length <= sizeof(codex) - 1; length++) {
        struct host_rules rules = {0};
        if (!parse_codex_rules(&rules, text_copy(codex, length), "/a.rules"))
            ck_assert_uint_eq(count_allows(&rules), 0);
    }
}

UNIT_SUITE(hosts)
{
    tcase_add_test(tests, a_payload_becomes_a_request);
    tcase_add_test(tests, every_cut_of_a_payload_is_broken);
    tcase_add_test(tests, only_an_exact_rewrite_is_undone);
    tcase_add_test(tests, removal_keeps_neighbours_and_comments);
    tcase_add_test(tests, an_mcp_call_is_only_described);
    tcase_add_test(tests, a_restriction_cut_short_never_becomes_an_allow);
}
