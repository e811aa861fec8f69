/* Rules of the form `Tool(argument)`, which several hosts have. */

#include "hosts/adapters/host_rules.h"

struct tool_rule split_tool_rule(const char *source)
{
    size_t name_length = strcspn(source, "(");
    struct tool_rule rule = {text_copy(source, name_length), source[name_length] ? NULL : "*"};
    if (source[name_length] && text_ends(source, ")"))
        rule.argument = text_copy(source + name_length + 1, strlen(source) - name_length - 2);
    return rule;
}

struct host_rule create_prefix_restriction(enum rule_kind kind, const char *source,
                                           const char *prefix)
{
    size_t length = strcspn(prefix, ":");
    const char *rest;
    struct host_rule rule = {kind, host_rules_plain_words(text_copy(prefix, length), &rest),
                             .source = source};
    if (strspn(rest, "*") != strlen(rest) || (prefix[length] && !text_equal(prefix + length, ":*")))
        rule.left_out = "it is not a prefix of plain words";
    return rule;
}

struct host_rule create_path_restriction(enum rule_kind kind, const char *source,
                                         struct path_pattern path, bool restricts_reads)
{
    return (struct host_rule){
        kind,
        .left_out =
            restricts_reads ? NULL : "gatedsh.ini cannot restrict only writes; the hook applies it",
        .is_irrelevant = true,
        .source = source,
        .path = path,
        .restricts_reads = restricts_reads};
}

struct host_rule create_directory_rule(const char *source, const char *directory,
                                       bool allows_writes)
{
    return (struct host_rule){RULE_ALLOW, .is_irrelevant = true, .source = source,
                              .directory = directory, .allows_writes = allows_writes};
}

struct host_rule create_path_permission(const char *source, struct path_pattern path,
                                        bool allows_writes)
{
    const char *names = strings_join(&path.components, "/");
    if (is_literal_component(names) && (path.anchor == ANCHOR_ROOT || path.anchor == ANCHOR_HOME))
        return create_directory_rule(
            source, text_concat(path.anchor == ANCHOR_ROOT ? "/" : "~/", names), allows_writes);
    return (struct host_rule){RULE_ALLOW, .is_irrelevant = true, .source = source,
                              .left_out = "[paths] allows only whole trees, by absolute path"};
}

void add_working_directories(struct host_rules *rules, struct strings directories)
{
    LIST_EACH (directory, &directories)
        LIST_ADD(rules, create_directory_rule(*directory, *directory, true));
}

static const char *trimmed(const char *text)
{
    text += strspn(text, " ");
    size_t length = strlen(text);
    while (length && text[length - 1] == ' ')
        length--;
    return text_copy(text, length);
}

const char *parse_permission_lists(struct host_rules *rules, const char *text,
                                   rule_parser *parse_rule)
{
    static const char lists[][8] = {
        [RULE_DENY] = "deny", [RULE_ASK] = "ask", [RULE_ALLOW] = "allow"};
    const char *problem = "it is not a JSON object";
    json_t *root = parse_json(text, strlen(text), &problem);
    if (!json_is_object(root))
        return problem;
    const json_t *permissions = json_object_get(root, "permissions");
    if (permissions && !json_is_object(permissions))
        return "\"permissions\" is not an object";
    for (size_t kind = 0; kind < COUNT_OF(lists); kind++) {
        const json_t *list = json_object_get(permissions, lists[kind]);
        if (list && !json_is_array(list))
            return text_format("\"%s\" is not a list", lists[kind]);
        for (size_t i = 0; i < json_array_size(list); i++) {
            const char *source = get_string_value(json_array_get(list, i));
            if (!source)
                return text_format("\"%s\" holds something that is not a string", lists[kind]);
            LIST_ADD(rules, parse_rule((enum rule_kind)kind, trimmed(source)));
        }
    }
    add_working_directories(rules, get_strings_member(permissions, "additionalDirectories"));
    return NULL;
}
