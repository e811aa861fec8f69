/* The only code that sees tree-sitter. */

#include "parse/outline.h"

#include "base/buffer.h"

#include <tree_sitter/api.h>

const TSLanguage *tree_sitter_bash(void);

static const char PLACEHOLDERS[][10] = {
    [TOKEN_COMMAND] = "c",     [TOKEN_SEMICOLON] = ";",   [TOKEN_AMPERSAND] = "&",
    [TOKEN_AND] = "&&",        [TOKEN_OR] = "||",         [TOKEN_PIPE] = "|",
    [TOKEN_OPEN_PAREN] = "(",  [TOKEN_CLOSE_PAREN] = ")", [TOKEN_OPEN_BRACE] = "{",
    [TOKEN_CLOSE_BRACE] = "}", [TOKEN_IF] = "if",         [TOKEN_THEN] = "then",
    [TOKEN_ELIF] = "elif",     [TOKEN_ELSE] = "else",     [TOKEN_FI] = "fi",
    [TOKEN_WHILE] = "while",   [TOKEN_UNTIL] = "until",   [TOKEN_FOR] = "for v",
    [TOKEN_DO] = "do",         [TOKEN_DONE] = "done",     [TOKEN_CASE] = "case w in",
    [TOKEN_PATTERN] = "'p')",  [TOKEN_END_ITEM] = ";;",   [TOKEN_FALL_THROUGH] = ";;",
    [TOKEN_ESAC] = "esac",     [TOKEN_FUNCTION] = "f()",
};

/* Walks the tree and the tokens side by side, so that each token is claimed exactly once. */
struct conversion {
    TSTreeCursor cursor;
    const struct tokens *tokens;
    size_t next;
    bool failed;
};

/* Nodes in the making, linked. */
struct row {
    struct node *first, *last;
};

static void row_add(struct row *row, struct node *node)
{
    *(row->last ? &row->last->next : &row->first) = node;
    row->last = node;
}

static struct node *group(enum node_kind kind, struct row row)
{
    struct node *node = NEW(struct node);
    node->kind = kind;
    node->children = row.first;
    if (row.first) {
        node->starts_line = row.first->starts_line;
        node->span = row.first->span;
    }
    return node;
}

static bool is_type(TSNode node, const char *type)
{
    return text_equal(ts_node_type(node), type);
}

static TSNode current(const struct conversion *conversion)
{
    return ts_tree_cursor_current_node(&conversion->cursor);
}

/* The token that starts at this node. NULL for the rest of a placeholder of several leaves. */
static const struct token *claim(struct conversion *conversion, TSNode leaf)
{
    const struct token *tokens = conversion->tokens->items;
    uint32_t start = ts_node_start_byte(leaf), end = ts_node_end_byte(leaf);
    if (conversion->next && end <= tokens[conversion->next - 1].outline_end)
        return NULL;
    const struct token *token = &tokens[conversion->next];
    if (conversion->next < conversion->tokens->count && start == token->outline_start &&
        end <= token->outline_end) {
        conversion->next++;
        return token;
    }
    conversion->failed = true;
    return NULL;
}

/* What the children of one tree node have added up to so far. */
struct pieces {
    struct node *head; /* from the first token */
    enum token_kind opener;
    struct row sections;       /* finished: conditions, bodies and case items */
    struct row statements;     /* of the section that is open */
    enum token_kind connector; /* the &&, || or | before the next statement */
};

static void close_section(struct conversion *conversion, struct pieces *pieces)
{
    conversion->failed |= !pieces->statements.first;
    row_add(&pieces->sections, group(NODE_SEQUENCE, pieces->statements));
    pieces->statements = (struct row){0};
}

static void add_leaf(struct conversion *conversion, struct pieces *pieces,
                     const struct token *token)
{
    enum token_kind kind = token->kind;
    bool closes = kind == TOKEN_FI || kind == TOKEN_DONE || kind == TOKEN_ESAC ||
                  kind == TOKEN_CLOSE_BRACE || kind == TOKEN_CLOSE_PAREN;
    if (kind == TOKEN_THEN || kind == TOKEN_ELIF || kind == TOKEN_ELSE ||
        (kind == TOKEN_DO && pieces->opener != TOKEN_FOR) || (closes && kind != TOKEN_ESAC))
        close_section(conversion, pieces);

    if (kind == TOKEN_AMPERSAND && pieces->statements.last) {
        pieces->statements.last->background = true;
    } else if (kind == TOKEN_AND || kind == TOKEN_OR || kind == TOKEN_PIPE) {
        pieces->connector = kind;
    } else if (pieces->head && closes) {
        pieces->head->redirects = token->node->redirects;
        if (token->node->redirects && !pieces->head->words) {
            pieces->head->span = token->node->span;
            pieces->head->source = token->node->source;
            pieces->head->source_length = token->node->source_length;
        }
    } else if (pieces->head && kind == TOKEN_FALL_THROUGH) {
        pieces->head->falls_through = true;
    } else if (token->node) {
        conversion->failed |= pieces->head || closes || kind == TOKEN_COMMAND;
        pieces->head = token->node;
        pieces->opener = kind;
    } else if (kind == TOKEN_END_ITEM || kind == TOKEN_FALL_THROUGH) {
        conversion->failed |= pieces->opener != TOKEN_PATTERN;
    }
}

static struct node *convert(struct conversion *conversion);

/* The grammar nests these in its own way; for us their children belong to the parent. */
static bool dissolves_into(const char *parent_type, TSNode child)
{
    const char *type = ts_node_type(child);
    return text_among(type, "elif_clause else_clause do_group") ||
           (text_among(type, "list pipeline") && text_among(parent_type, "list pipeline"));
}

static void gather_child(struct conversion *conversion, struct pieces *pieces, TSNode child)
{
    if (!ts_node_is_named(child) ||
        text_among(ts_node_type(child), "word variable_name raw_string")) {
        const struct token *token = claim(conversion, child);
        if (token)
            add_leaf(conversion, pieces, token);
        return;
    }
    struct node *node = convert(conversion);
    if (node) {
        node->after_or = pieces->connector == TOKEN_OR;
        node->after_pipe = pieces->connector == TOKEN_PIPE;
        row_add(&pieces->statements, node);
    }
}

/* A loop, not recursion: a chain of n commands is a tree n deep. */
static void gather(struct conversion *conversion, struct pieces *pieces, const char *type)
{
    TSTreeCursor *cursor = &conversion->cursor;
    for (size_t depth = ts_tree_cursor_goto_first_child(cursor); depth;) {
        TSNode child = current(conversion);
        if (dissolves_into(type, child) && ts_tree_cursor_goto_first_child(cursor)) {
            depth++;
            continue;
        }
        gather_child(conversion, pieces, child);
        while (depth && !ts_tree_cursor_goto_next_sibling(cursor)) {
            ts_tree_cursor_goto_parent(cursor);
            depth--;
        }
    }
}

/* The grammar reads `a | b | c || d` as a pipeline that ends in a list, so we regroup. */
static struct node *as_chain(struct row operands)
{
    struct row chain = {0};
    for (struct node *first = operands.first, *after; first; first = after) {
        struct node *last = first;
        while (last->next && last->next->after_pipe)
            last = last->next;
        after = last->next;
        last->next = NULL;
        if (first == last) {
            row_add(&chain, first);
            continue;
        }
        row_add(&chain, group(NODE_PIPELINE, (struct row){first, last}));
        chain.last->after_or = first->after_or;
        chain.last->negated = first->negated;
        first->negated = false;
    }
    return chain.first == chain.last ? chain.first : group(NODE_CHAIN, chain);
}

static struct node *as_compound(struct conversion *conversion, const char *type,
                                const struct pieces *pieces)
{
    static const struct {
        char type[20];
        enum token_kind opener;
        enum node_kind kind;
    } compounds[] = {
        {"subshell", TOKEN_OPEN_PAREN, NODE_SUBSHELL},
        {"compound_statement", TOKEN_OPEN_BRACE, NODE_SEQUENCE},
        {"if_statement", TOKEN_IF, NODE_IF},
        {"while_statement", TOKEN_WHILE, NODE_WHILE},
        {"while_statement", TOKEN_UNTIL, NODE_WHILE},
        {"for_statement", TOKEN_FOR, NODE_FOR},
        {"case_statement", TOKEN_CASE, NODE_CASE},
        {"case_item", TOKEN_PATTERN, NODE_CASE_ITEM},
        {"function_definition", TOKEN_FUNCTION, NODE_FUNCTION},
    };
    for (size_t i = 0; pieces->head && i < COUNT_OF(compounds); i++) {
        if (compounds[i].opener != pieces->opener || !text_equal(compounds[i].type, type))
            continue;
        struct node *node = pieces->head;
        node->kind = compounds[i].kind;
        node->children = pieces->sections.first ? pieces->sections.first : pieces->statements.first;
        if (node->kind == NODE_CASE_ITEM)
            node->children = group(NODE_SEQUENCE, pieces->statements);
        if (pieces->opener == TOKEN_UNTIL && node->children)
            node->children->negated = true;
        return node;
    }
    conversion->failed = true;
    return NULL;
}

static struct node *convert(struct conversion *conversion)
{
    TSNode node = current(conversion);
    if (is_type(node, "command")) {
        const struct token *token = claim(conversion, node);
        if (token && token->kind == TOKEN_COMMAND)
            return token->node;
        conversion->failed = true;
        return NULL;
    }
    const char *type = ts_node_type(node);
    struct pieces pieces = {0};
    gather(conversion, &pieces, type);
    if (is_type(node, "program"))
        return group(NODE_SEQUENCE, pieces.statements);
    if (text_among(type, "list pipeline"))
        return as_chain(pieces.statements);
    return as_compound(conversion, type, &pieces);
}

static struct buffer write_outline(struct tokens *tokens)
{
    struct buffer outline = {0};
    LIST_EACH (token, tokens) {

        if (outline.length && token->kind != TOKEN_SEMICOLON)
            buffer_add_char(&outline, ' ');
        token->outline_start = (uint32_t)outline.length;
        buffer_add(&outline, PLACEHOLDERS[token->kind]);
        token->outline_end = (uint32_t)outline.length;
    }
    return outline;
}

struct node *outline_parse(struct tokens *tokens)
{
    static TSParser *parser;
    if (!tokens->count)
        return group(NODE_SEQUENCE, (struct row){0});
    if (!parser) {
        parser = ts_parser_new();
        if (!ts_parser_set_language(parser, tree_sitter_bash()))
            fail("the bash grammar does not fit this version of tree-sitter");
    }
    struct buffer outline = write_outline(tokens);
    TSTree *tree = ts_parser_parse_string(parser, NULL, outline.data, (uint32_t)outline.length);
    TSNode root = ts_tree_root_node(tree);
    struct conversion conversion = {.cursor = ts_tree_cursor_new(root), .tokens = tokens};
    struct node *sequence = ts_node_has_error(root) ? NULL : convert(&conversion);
    ts_tree_cursor_delete(&conversion.cursor);
    ts_tree_delete(tree);
    return conversion.failed || conversion.next != tokens->count ? NULL : sequence;
}
