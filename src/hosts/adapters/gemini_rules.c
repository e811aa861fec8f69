#include "hosts/adapters/host_rules.h"
#include "hosts/adapters/literal.h"

#include <stdlib.h>

static const char SHELL_TOOL[] = "run_shell_command";
static const char HARMLESS_KEYS[] = "toolName decision priority commandPrefix commandRegex modes "
                                    "mcpName name description denyMessage deny_message "
                                    "allowRedirection allow_redirection";

struct entry {
    const char *key;
    struct literal value;
};

struct table {
    LIST_OF(struct entry);
};

static const struct literal *find(const struct table *table, const char *key)
{
    static const struct literal absent;
    LIST_EACH (entry, table)
        if (text_equal(entry->key, key))
            return &entry->value;
    return &absent;
}

static bool has(const struct table *table, const char *key)
{
    return find(table, key)->kind != LITERAL_ABSENT;
}

static const char *text_of(const struct table *table, const char *key, enum literal_kind kind)
{
    return find(table, key)->kind == kind ? find(table, key)->text : "";
}

/* True also where the list is missing or cannot be read. */
static bool may_list(const struct table *table, const char *key, const char *name)
{
    struct strings names = {0};
    return !literal_strings(find(table, key), &names) || strings_have(&names, name) ||
           strings_have(&names, "*");
}

/* Why a rule holds only some of the time, or NULL. */
static const char *condition_of(const struct table *table)
{
    struct strings unused = {0};
    LIST_EACH (entry, table)
        if (!text_among(entry->key, HARMLESS_KEYS))
            return text_format("gatedsh has no counterpart to %s", entry->key);
    if (!literal_strings(find(table, "toolName"), &unused))
        return "it does not name its tool";
    if (has(table, "modes") &&
        (!literal_strings(find(table, "modes"), &unused) || !may_list(table, "modes", "autoEdit")))
        return "it holds only in some of Gemini's modes";
    return text_is_digits(text_of(table, "priority", LITERAL_WORD)) ? NULL : "it has no priority";
}

static struct host_rule read_head(const struct table *table, const char *source)
{
    const char *decision = text_of(table, "decision", LITERAL_STRING);
    const char *priority = text_of(table, "priority", LITERAL_WORD);
    struct host_rule rule = {RULE_DENY, .source = source};
    /* One that cannot be read outranks all the others. */
    rule.priority =
        text_is_digits(priority) && strlen(priority) <= 3 ? strtol(priority, NULL, 10) : 999;
    if (has(table, "mcpName") || !may_list(table, "toolName", SHELL_TOOL))
        rule.left_out = "it is for another tool";
    else if (!may_list(table, "modes", "default"))
        rule.left_out = "it does not hold in Gemini's default mode";
    rule.is_irrelevant = rule.left_out != NULL;
    if (rule.is_irrelevant)
        return rule;
    if (text_equal(decision, "allow"))
        rule.kind = RULE_ALLOW;
    else if (text_equal(decision, "ask_user"))
        rule.kind = RULE_ASK;
    /* A restriction may shed its condition and so grow, though not until it covers everything. */
    if (!text_among(decision, "allow ask_user deny"))
        rule.left_out = "its decision is not allow, ask_user or deny";
    else if (rule.kind == RULE_ALLOW || !has(table, "commandPrefix"))
        rule.left_out = condition_of(table);
    return rule;
}

static bool has_outer_alternative(const char *regex)
{
    int depth = 0;
    for (const char *at = regex; *at; at += at[0] == '\\' && at[1] ? 2 : 1) {
        depth += (*at == '(') - (*at == ')');
        if (*at == '|' && (depth <= 0 || strchr(regex, '[')))
            return true;
    }
    return false;
}

/* Words that begin every command that `regex` can match. */
static struct strings words_of_regex(const char *regex)
{
    size_t length = has_outer_alternative(regex) ? 0 : strcspn(regex, "\\.^$*+?()[]{}|");
    if (length && char_in(regex[length], "*?{"))
        length--;
    const char *rest;
    struct strings words = host_rules_plain_words(text_copy(regex, length), &rest);
    if (length && words.count && !*rest && regex[length - 1] != ' ')
        words.items[words.count - 1] = text_concat(words.items[words.count - 1], "*");
    return words;
}

static void add_prefixes(struct host_rules *rules, const struct table *table, struct host_rule head)
{
    struct strings prefixes = {0};
    if (!literal_strings(find(table, "commandPrefix"), &prefixes) || !prefixes.count) {
        head.left_out = "its commandPrefix is not a string or a list of strings";
        LIST_ADD(rules, head);
        return;
    }
    LIST_EACH (prefix, &prefixes) {
        struct host_rule rule = head;
        const char *rest;
        rule.words = host_rules_plain_words(*prefix, &rest);
        if (*rest || !rule.words.count)
            rule.left_out = "it matches shell syntax, where gatedsh matches decoded words";
        LIST_ADD(rules, rule);
    }
}

static void add_table(struct host_rules *rules, const struct table *table, const char *source)
{
    struct host_rule rule = read_head(table, source);
    if (!rule.is_irrelevant && has(table, "commandRegex")) {
        rule.words = words_of_regex(text_of(table, "commandRegex", LITERAL_STRING));
        rule.left_out = "it is a regular expression";
    } else if (!rule.is_irrelevant && has(table, "commandPrefix")) {
        add_prefixes(rules, table, rule);
        return;
    }
    LIST_ADD(rules, rule);
}

/* Up to the next table's header. False if a line is not `key = value`. */
static bool read_entries(struct literal_reader *reader, struct table *table, struct buffer *source)
{
    for (literal_skip_space(reader); *reader->at && *reader->at != '[';
         literal_skip_space(reader)) {
        const char *from = reader->at;
        struct literal key = literal_read(reader, "=\n");
        if (reader->is_lost || *reader->at != '=' || !key.text) {
            reader->at = from;
            return false;
        }
        reader->at++;
        LIST_ADD(table, {key.text, literal_read(reader, "\n")});
        buffer_format(source, "%s%s", source->length ? ", " : "", literal_source(reader, from));
        if (reader->is_lost) {
            reader->at = from;
            return false;
        }
    }
    return true;
}

const char *parse_gemini_policy(struct host_rules *rules, const char *text)
{
    struct literal_reader reader = {SYNTAX_TOML, text, text, false};
    for (const char *header = "";;) {
        struct table table = {0};
        struct buffer source = {0};
        if (!read_entries(&reader, &table, &source))
            return literal_problem(&reader, reader.at, "this is not `key = value`");
        if (text_equal(header, "[[rule]]"))
            add_table(rules, &table, buffer_text(&source));
        else if (strstr(header, "rule") || has(&table, "rule"))
            return "a rule is not written as a plain [[rule]] table";
        else if (table.count)
            LIST_ADD(rules, {.left_out = "it is not a rule",
                             .is_irrelevant = true,
                             .source = buffer_text(&source)});
        if (!*reader.at)
            return NULL;
        size_t length = strcspn(reader.at, "#\n");
        struct strings pieces = text_split(text_copy(reader.at, length), " \t\r");
        header = strings_join(&pieces, "");
        reader.at += length;
    }
}
