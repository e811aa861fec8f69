#include "hosts/adapters/host_rules.h"

/* Claude Code approves these only by an exact rule, since they run or delete what follows. */
static const char NEVER_BY_PREFIX[] = "watch setsid ionice flock find";
static const char TOOL_PARAMETERS[] = "command:* description:* run_in_background:* "
                                      "dangerouslyDisableSandbox:*";

/* The start of a word, such as `test:` in `npm run test:*unit`, if a `*` follows it. */
static const char *start_before_star(const char *rest, bool is_first_word)
{
    const char *start = text_copy(rest, strcspn(rest, "* ")), *unused;
    if (!*start || rest[strlen(start)] != '*' || (is_first_word && strchr(start, '=')))
        return NULL;
    return host_rules_plain_words(text_concat("x ", start), &unused).count == 2 ? start : NULL;
}

static void read_pattern(struct host_rule *rule, const char *pattern)
{
    if (text_ends(pattern, ":*"))
        pattern = text_concat(text_copy(pattern, strlen(pattern) - strlen(":*")), " *");
    const char *rest;
    rule->words = host_rules_plain_words(pattern, &rest);
    const char *start = start_before_star(rest, !rule->words.count);
    if (start) {
        LIST_ADD(&rule->words, text_concat(start, "*"));
        rest += strlen(start);
    }
    if (*rest && !text_equal(rest, "*"))
        rule->left_out = strchr(rest, '*') && !strpbrk(rest, "\"'\\`$;&|<>()=~")
                             ? "a * before the end can span words"
                             : "it matches shell syntax, where gatedsh matches decoded words";
    else if (!*rest && !rule->words.count)
        *rule = (struct host_rule){rule->kind, .source = rule->source, .is_irrelevant = true,
                                   .left_out = "it is empty"};
    else if (!*rest && rule->kind == RULE_ALLOW)
        rule->kind = RULE_ALLOW_EXACT;
    else if (rule->kind == RULE_ALLOW && rule->words.count &&
             text_among(rule->words.items[0], NEVER_BY_PREFIX))
        rule->left_out = "Claude Code does not approve every use of this program by a prefix";
}

/* Current versions consult only Read and Edit, but the other names state the same intent. */
static const char READ_TOOLS[] = "Read Grep";
static const char WRITE_TOOLS[] = "Edit Write MultiEdit NotebookEdit";

static struct host_rule parse_file_rule(enum rule_kind kind, const char *source,
                                        struct tool_rule parts)
{
    if (kind == RULE_ALLOW)
        return create_path_permission(source, parse_path_pattern(parts.argument, ANCHOR_SETTINGS),
                                      text_equal(parts.tool, "Edit"));
    if (*parts.argument == '!' || !*parts.argument)
        return (struct host_rule){kind, .source = source, .is_irrelevant = true,
                                  .left_out = "it restricts no path"};
    return create_path_restriction(kind, source,
                                   parse_path_pattern(parts.argument, ANCHOR_SETTINGS),
                                   text_among(parts.tool, READ_TOOLS));
}

struct host_rule parse_claude_rule(enum rule_kind kind, const char *source)
{
    struct tool_rule parts = split_tool_rule(source);
    const char *tool = parts.tool, *pattern = parts.argument;
    /* Without a path, a rule switches one tool off, often so that the shell is used instead. */
    if ((kind != RULE_ALLOW || text_among(tool, "Read Edit")) && pattern && strchr(source, '(') &&
        (text_among(tool, READ_TOOLS) || text_among(tool, WRITE_TOOLS)))
        return parse_file_rule(kind, source, parts);

    struct host_rule rule = {kind, .source = source};
    bool is_shell = kind == RULE_ALLOW ? text_equal(tool, "Bash") : text_glob(tool, "Bash");
    if (!is_shell)
        rule.left_out = "it is for another tool";
    else if (!pattern)
        rule.left_out = "its parenthesis is not closed";
    else if (kind != RULE_ALLOW && text_among(pattern, TOOL_PARAMETERS) &&
             !text_equal(pattern, "command:*"))
        rule.left_out = "it tests a parameter of the tool";
    rule.is_irrelevant = rule.left_out != NULL;
    if (!rule.left_out)
        read_pattern(&rule, pattern);
    return rule;
}
