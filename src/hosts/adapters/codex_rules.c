#include "hosts/adapters/host_rules.h"
#include "hosts/adapters/literal.h"

/* Each inner list of a pattern multiplies the rules that it stands for. */
enum { ALTERNATIVES_MAX = 256 };

struct prefix_rule {
    struct literal pattern, decision;
    bool has_unknown_argument;
};

struct prefixes {
    LIST_OF(struct strings);
};

/* From just after the opening parenthesis. */
static struct prefix_rule read_arguments(struct literal_reader *reader)
{
    struct prefix_rule call = {0};
    for (int position = 0; !reader->is_lost && !literal_take(reader, ')'); position++) {
        reader->is_lost = !*reader->at;
        const char *from = reader->at, *name = literal_word(reader);
        if (!*name || !literal_take(reader, '=')) {
            reader->at = from;
            name = *from == '*' || position > 1 ? "" : position ? "decision" : "pattern";
        }
        struct literal value = literal_read(reader, ",)");
        if (text_equal(name, "pattern"))
            call.pattern = value;
        else if (text_equal(name, "decision"))
            call.decision = value;
        else if (!text_among(name, "justification match not_match"))
            call.has_unknown_argument = true;
        literal_take(reader, ',');
    }
    return call;
}

static void read_decision(const struct prefix_rule *call, struct host_rule *rule)
{
    const char *decision = call->decision.kind == LITERAL_STRING ? call->decision.text : "";
    if (call->decision.kind == LITERAL_ABSENT)
        decision = "allow";
    if (call->has_unknown_argument)
        rule->left_out = "it has an argument that gatedsh does not know";
    else if (text_equal(decision, "allow"))
        rule->kind = RULE_ALLOW;
    else if (text_equal(decision, "prompt"))
        rule->kind = RULE_ASK;
    else if (!text_equal(decision, "forbidden"))
        rule->left_out = "its decision is not a literal allow, prompt or forbidden";
}

static struct prefixes extend(const struct prefixes *prefixes, const struct strings *choices)
{
    struct prefixes longer = {0};
    LIST_EACH (prefix, prefixes) {
        LIST_EACH (choice, choices) {
            struct strings words = {0};
            LIST_EACH (word, prefix)
                LIST_ADD(&words, *word);
            LIST_ADD(&words, *choice);
            LIST_ADD(&longer, words);
        }
    }
    return longer;
}

static void add_prefix_rule(struct host_rules *rules, const struct prefix_rule *call,
                            struct host_rule rule)
{
    static const char not_literal[] = "its pattern is not a list of literal strings";
    read_decision(call, &rule);
    struct prefixes prefixes = {0};
    LIST_ADD(&prefixes, {0});
    const char *problem = call->pattern.count ? NULL : not_literal;
    for (size_t i = 0; i < call->pattern.count && !problem; i++) {
        struct strings choices = {0};
        if (!literal_strings(&call->pattern.items[i], &choices) || !choices.count)
            problem = not_literal;
        else if (prefixes.count * choices.count > ALTERNATIVES_MAX)
            problem = "its pattern has too many alternatives";
        else
            prefixes = extend(&prefixes, &choices);
    }
    const char *left_out = rule.left_out ? rule.left_out : problem;
    LIST_EACH (prefix, &prefixes) {
        rule.words = *prefix;
        rule.left_out = left_out;
        if (!left_out && rule.kind == RULE_ALLOW && strchr(strings_join(prefix, " "), '*'))
            rule.left_out = "its * is literal, and would be a wildcard here";
        LIST_ADD(rules, rule);
    }
}

static void read_statement(struct host_rules *rules, struct literal_reader *reader)
{
    const char *from = reader->at;
    /* An indented call is inside a function, a loop or a condition. */
    bool is_indented = from > reader->start && from[-1] != '\n';
    bool is_call = text_equal(literal_word(reader), "prefix_rule") && literal_take(reader, '(');
    struct prefix_rule call = is_call ? read_arguments(reader) : (struct prefix_rule){0};
    const char *after = reader->at + strspn(reader->at, " \t\r");
    bool stands_alone = is_call && (!*after || char_in(*after, "#\n"));
    if (!stands_alone && !reader->is_lost) {
        reader->at = from;
        literal_read(reader, "\n");
    }
    struct host_rule rule = {RULE_DENY, .source = literal_source(reader, from)};
    if (stands_alone) {
        rule.left_out = is_indented ? "it is inside other code" : NULL;
        add_prefix_rule(rules, &call, rule);
        return;
    }
    rule.left_out = "it is not a plain call of prefix_rule";
    rule.is_irrelevant = !strstr(rule.source, "prefix_rule") && !text_starts(rule.source, "load");
    LIST_ADD(rules, rule);
}

const char *parse_codex_rules(struct host_rules *rules, const char *text, const char *)
{
    struct literal_reader reader = {SYNTAX_STARLARK, text, text, false};
    for (literal_skip_space(&reader); *reader.at; literal_skip_space(&reader)) {
        const char *from = reader.at;
        read_statement(rules, &reader);
        if (reader.is_lost)
            return literal_problem(&reader, from, "a string or a bracket is not closed");
    }
    return NULL;
}
