/* Finds the few ways in which an awk program reaches beyond its input and output. */

#include "base/buffer.h"
#include "effects/languages/awk_tokens.h"
#include "effects/languages/language.h"

#define STATEMENT_ENDS "; }"

struct awk {
    /* For each depth: would a `>` or a `<` here name a file instead of comparing? */
    bool in_print[AWK_NESTING_MAX + 1], in_getline[AWK_NESTING_MAX + 1];
    size_t brace_depth;
    bool in_end_rule;
    struct language_facts facts;
};

static void give_up(struct awk *awk, const char *why)
{
    if (!awk->facts.unproved)
        awk->facts.unproved = why;
}

/* A string's value, if it has only escapes on which all awks agree; otherwise NULL. */
static const char *string_value(const struct awk_token *token)
{
    if (token->kind != AWK_STRING || !*token->text)
        return NULL;
    struct buffer value = {0};
    for (const char *at = token->text; *at; at++) {
        if (*at == '\\' && !char_in(*++at, "\\\""))
            return NULL;
        buffer_add_char(&value, *at);
    }
    return buffer_text(&value);
}

/* The value of an expression that is one string, followed by one of `ends`; otherwise NULL. */
static const char *literal_before(const struct awk_token *token, const char *ends)
{
    return awk_token_is(token + 1, ends) ? string_value(token) : NULL;
}

static void add_file(struct awk *awk, struct strings *files, const char *name, const char *if_null)
{
    if (!name)
        give_up(awk, if_null);
    else if (text_starts(name, "/inet"))
        give_up(awk, "awk opens a network connection");
    else
        LIST_ADD(files, name);
}

static void add_command(struct awk *awk, const char *command)
{
    if (command)
        LIST_ADD(&awk->facts.commands, command);
    else
        give_up(awk, "awk runs a command that it computes");
}

static void read_pipe(struct awk *awk, const struct awk_token *pipe)
{
    if (awk_token_is(pipe + 1, "&"))
        give_up(awk, "awk starts a coprocess");
    else if (awk->in_print[pipe->depth])
        add_command(awk, literal_before(pipe + 1, STATEMENT_ENDS));
    else if (awk_token_is(pipe + 1, "getline") && awk_token_is(pipe - 2, "( { ;"))
        add_command(awk, string_value(pipe - 1));
    else
        add_command(awk, NULL);
}

static void read_symbol(struct awk *awk, const struct awk_token *token)
{
    size_t depth = token->depth;
    if (awk_token_is(token, "( ["))
        awk->in_print[depth + 1] = awk->in_getline[depth + 1] = false;
    else if (awk_token_is(token, "{ " STATEMENT_ENDS))
        awk->in_print[depth] = awk->in_getline[depth] = false;
    else if (awk_token_is(token, "&& ||"))
        awk->in_getline[depth] = false;
    else if (awk_token_is(token, "|"))
        read_pipe(awk, token);
    else if (awk_token_is(token, "> >>") && awk->in_print[depth])
        add_file(awk, &awk->facts.writes, literal_before(token + 1, STATEMENT_ENDS),
                 "awk writes to a file whose name it computes");
    else if (awk_token_is(token, "<") && awk->in_getline[depth])
        add_file(awk, &awk->facts.reads, literal_before(token + 1, ") " STATEMENT_ENDS),
                 "awk reads a file whose name it computes");
}

/* As in FILENAME == ARGV[1]. Any other use might change which files are read. */
static bool only_reads_argument(const struct awk_token *name)
{
    bool has_subscript = awk_token_is(name + 1, "[") && awk_token_is(name + 3, "]");
    return awk_token_is(name - 1, "== != < <= > >= print") &&
           awk_token_is(name + (has_subscript ? 4 : 1), "{ ) , && || " STATEMENT_ENDS);
}

static void read_word(struct awk *awk, const struct awk_token *token)
{
    bool is_call = awk_token_is(token + 1, "(");
    if (awk_token_is(token, "print printf"))
        awk->in_print[token->depth] = true;
    else if (awk_token_is(token, "getline"))
        awk->in_getline[token->depth] = true;
    else if (awk_token_is(token, "system"))
        add_command(awk, is_call ? literal_before(token + 2, ")") : NULL);
    else if (awk_token_is(token, "ENVIRON"))
        awk->facts.reads_environment = true;
    else if (awk_token_is(token, "ARGV ARGC") && !only_reads_argument(token))
        give_up(awk, "awk may change which files it reads through ARGV or ARGC");
    else if (awk_token_is(token, "SYMTAB"))
        give_up(awk, "awk can reach any variable through SYMTAB");
    else if (is_call && awk_token_is(token, "extension bindtextdomain"))
        give_up(awk, "awk loads an extension or a message catalogue");
}

/* Sets `prints` and `truncations`, which depend on the rule that `token` belongs to. */
static void track_output(struct awk *awk, const struct awk_token *token)
{
    if (awk_token_is(token, "{")) {
        if (!awk->brace_depth++)
            awk->in_end_rule = awk_token_is(token - 1, "END");
    } else if (awk_token_is(token, "}")) {
        awk->brace_depth -= awk->brace_depth > 0;
    } else if (awk_token_is(token, ">") && awk->in_print[token->depth] && !awk->in_end_rule) {
        const char *name = literal_before(token + 1, STATEMENT_ENDS);
        if (name)
            LIST_ADD(&awk->facts.truncations, name);
    } else if (awk_token_is(token, "print printf") ||
               (!awk->brace_depth && !awk_token_is(token, ";") && awk_token_is(token + 1, ";"))) {
        /* A pattern without an action also prints the line. */
        awk->facts.prints = true;
    }
}

struct language_facts awk_read(const char *program)
{
    struct awk_tokens tokens = {0};
    struct awk awk = {.facts.unproved = awk_tokens_read(program, &tokens)};
    bool has_only_patterns = true;
    for (size_t i = AWK_MARGIN; i < tokens.count - AWK_MARGIN; i++) {
        const struct awk_token *token = &tokens.items[i];
        track_output(&awk, token);
        if (token->kind == AWK_SYMBOL)
            read_symbol(&awk, token);
        else if (token->kind == AWK_WORD)
            read_word(&awk, token);
        if (awk_token_is(token, "{ = += -= *= /= %= ^= ++ -- | sub gsub getline system"))
            has_only_patterns = false;
    }
    /* gawk hands a changed ENVIRON["PATH"] on to its children. */
    if (awk.facts.reads_environment && awk.facts.commands.count)
        give_up(&awk, "awk may change the environment of the commands that it runs");
    awk.facts.only_selects_lines = has_only_patterns && !awk.facts.unproved;
    return awk.facts;
}
