#include "hosts/hook/cd_split.h"

#include "hosts/hook/literal_command.h"

/* A statement without a top-level `cd`, or one element of a statement that has one. */
struct unit {
    const struct node *node;
    const char *separator;
    bool is_statement, is_cd;
};

struct units {
    LIST_OF(struct unit);
};

static const char STATEMENT_SEPARATOR[] = "; ";

static bool is_literal_cd(const struct node *node)
{
    return node->kind == NODE_COMMAND && node->words && !node->assignments && !node->redirects &&
           !node->negated && !node->timed && !node->background &&
           text_same(word_bare_text(node->words), "cd") &&
           !strpbrk(text_copy(node->source, node->source_length), "$`(");
}

static bool is_chain_with_cd(const struct node *statement)
{
    if (statement->kind != NODE_CHAIN || statement->background)
        return false;
    for (const struct node *node = statement->children; node; node = node->next)
        if (is_literal_cd(node))
            return true;
    return false;
}

static struct units list_units(const struct node *root)
{
    struct units units = {};
    for (const struct node *statement = root->children; statement; statement = statement->next) {
        if (!is_chain_with_cd(statement)) {
            LIST_ADD(&units, {statement, STATEMENT_SEPARATOR, true, is_literal_cd(statement)});
            continue;
        }
        const char *separator = STATEMENT_SEPARATOR;
        for (const struct node *node = statement->children; node; node = node->next) {
            LIST_ADD(&units, {node, separator, false, is_literal_cd(node)});
            separator = node->next && node->next->after_or ? " || " : " && ";
        }
    }
    return units;
}

/* `a && G 'b || c'` differs from `a && b || c`, so inside a chain only one operator is merged. */
static bool can_merge(const struct unit *first, const struct unit *next)
{
    if (first->is_cd || next->is_cd || first->is_statement != next->is_statement)
        return false;
    return first->is_statement || (next->separator != STATEMENT_SEPARATOR &&
                                   (first->separator == STATEMENT_SEPARATOR ||
                                    text_equal(first->separator, next->separator)));
}

/* Only simple commands have exact spans. Returns NULL if `node` starts with anything else. */
static const char *find_node_start(const char *text, const struct node *node)
{
    while (node->kind == NODE_CHAIN || node->kind == NODE_PIPELINE)
        node = node->children;
    return node->kind == NODE_COMMAND ? text + node->span.start : nullptr;
}

static const char *skip_separator(const char *text)
{
    while (*(text += strspn(text, " \t\n;&|")) == '#')
        text = strchrnul(text, '\n');
    return text;
}

static bool is_unescaped_among(const char *text, size_t index, const char *characters)
{
    return char_in(text[index], characters) && (index == 0 || text[index - 1] != '\\');
}

/* Returns `part` without the `separator` at its end, or NULL if it ends otherwise. */
static const char *remove_separator(const char *part, const char *separator)
{
    /* The body of a heredoc comes after the end of its line, and must stay in the part. */
    if (strstr(part, "<<"))
        return separator == STATEMENT_SEPARATOR && text_ends(part, "\n") ? part : nullptr;
    size_t length = strlen(part);
    const char *blanks = separator == STATEMENT_SEPARATOR ? " \t" : " \t\n";
    while (length && is_unescaped_among(part, length - 1, blanks))
        length--;
    if (separator != STATEMENT_SEPARATOR) {
        if (length < 3 || strncmp(part + length - 2, separator + 1, 2) != 0)
            return nullptr;
        return text_copy(part, length - 2 - is_unescaped_among(part, length - 3, " "));
    }
    if (!length || !is_unescaped_among(part, length - 1, ";\n&"))
        return nullptr;
    return text_copy(part, length - (part[length - 1] != '&'));
}

static bool is_self_contained(const struct policy *policy, const char *text)
{
    const struct effects *effects =
        analyze_command(policy, &(struct request){.text = text, .length = strlen(text)});
    return !parse_command_text(text).problem && !effects->error && !effects->changes_directory;
}

struct command_parts split_at_cd(const struct policy *policy, const char *text)
{
    struct script script = parse_command_text(text);
    struct units units = script.problem ? (struct units){} : list_units(script.root);
    struct command_parts parts = {};
    const char *rest = skip_separator(text);
    for (size_t start = 0, end; start < units.count; start = end) {
        const struct unit *first = &units.items[start];
        for (end = start + 1; end < units.count && can_merge(first, &units.items[end]);)
            end++;
        const char *part = rest;
        if (first->is_cd) {
            bool is_next = rest == text + first->node->span.start;
            part = is_next ? text_copy(rest, first->node->source_length) : nullptr;
            rest = skip_separator(text + first->node->span.end);
        } else if (end < units.count) {
            rest = find_node_start(text, units.items[end].node);
            part = rest && rest > part ? remove_separator(text_copy(part, (size_t)(rest - part)),
                                                          units.items[end].separator)
                                       : nullptr;
        }
        if (!part || (!first->is_cd && !is_self_contained(policy, part)))
            return (struct command_parts){};
        LIST_ADD(&parts, {start ? first->separator : "", part, first->is_cd});
    }
    return parts;
}
