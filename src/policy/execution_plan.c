#include "policy/execution_plan.h"

#include "base/buffer.h"
#include "parse/script.h"

#include <stdlib.h>

/* bash passes a heredoc of at most this size through a pipe, and a longer one through a file. */
constexpr size_t INPUT_TEXT_SIZE_MAX = 65536;
/* Above it, bash warns and starts counting again. */
constexpr long SHELL_LEVEL_MAX = 998;

static const char OTHER_BUILTINS[] =
    ". [ alias bg bind break builtin caller command compgen complete compopt continue declare dirs "
    "disown enable eval exec exit export fc fg getopts hash help history jobs kill let local "
    "logout mapfile popd printf pushd read readarray readonly return set shift shopt source "
    "suspend test times trap type typeset ulimit umask unalias unset wait %*";

/* bash computes these, so it does not pass an inherited value on. */
static const char COMPUTED_VARIABLES[] =
    "BASH* COMP_WORDBREAKS DIRSTACK EPOCH* FUNCNAME GROUPS HISTCMD LINENO OPTERR OPTIND PIPESTATUS "
    "PPID RANDOM SECONDS SRANDOM";
/* bash refuses or acts on an assignment to one of these, even in front of a program. */
static const char INTERPRETED_VARIABLES[] =
    "_ EUID EXECIGNORE FUNCNEST GLOB* HIST* IFS MAIL* OLDPWD PATH POSIX* PS1 PS2 PS4 PWD SHELLOPTS "
    "SHLVL TEXTDOMAIN* TMPDIR UID";

/* `~` or `~/...` */
static bool starts_with_home(const struct part *part)
{
    return !part->quoted && part->text[0] == '~' &&
           (part->text[1] == '/' || (!part->text[1] && !part->next));
}

/* The value of `word`, or NULL if it takes an expansion other than that of a leading `~`. */
static const char *get_literal_text(const struct word *word, const char *home)
{
    const char *value = nullptr;
    for (const struct part *part = word->parts; part; part = part->next) {
        const char *text = part->text;
        if (part->kind != PART_TEXT)
            return nullptr;
        if (part == word->parts && home && starts_with_home(part)) {
            value = home;
            text++;
        }
        const char *special = part->quoted ? nullptr : strpbrk(text, "*?[~");
        for (; special; special = strpbrk(special + 1, "*?[~"))
            if (*special != '~' || special == text || char_in(special[-1], "=:"))
                return nullptr;
        value = value ? text_concat(value, text) : text;
    }
    return word->from_braces ? nullptr : value ?: "";
}

static const char *get_input_text(const struct redirect *redirect, const char *home)
{
    const char *text = get_literal_text(redirect->word, home);
    if (text && redirect->kind == REDIRECT_STRING)
        text = text_concat(text, "\n");
    else if (!text || !redirect->body_end || (*text && !text_ends(text, "\n")))
        return nullptr;
    return strlen(text) <= INPUT_TEXT_SIZE_MAX ? text : nullptr;
}

static bool plan_redirect(struct planned_command *command, const struct redirect *redirect,
                          const char *home)
{
    static const enum redirect_action actions[] = {
        [REDIRECT_READ] = REDIRECT_ACTION_READ,
        [REDIRECT_WRITE] = REDIRECT_ACTION_TRUNCATE,
        [REDIRECT_READ_WRITE] = REDIRECT_ACTION_READ_WRITE,
        [REDIRECT_DUPLICATE] = REDIRECT_ACTION_DUPLICATE,
        [REDIRECT_HEREDOC] = REDIRECT_ACTION_INPUT_TEXT,
        [REDIRECT_STRING] = REDIRECT_ACTION_INPUT_TEXT,
    };
    enum redirect_action action =
        redirect->appends ? REDIRECT_ACTION_APPEND : actions[redirect->kind];
    bool is_input_text = action == REDIRECT_ACTION_INPUT_TEXT;
    const char *text =
        is_input_text ? get_input_text(redirect, home) : get_literal_text(redirect->word, home);
    if (!text || redirect->descriptor > (is_input_text ? 0 : 2))
        return false;
    if (action == REDIRECT_ACTION_DUPLICATE &&
        (!text_equal(redirect->symbol, ">&") || !text_among(text, "1 2")))
        return false;
    if (!is_input_text && text_among(text, "/dev/tcp/* /dev/udp/*"))
        return false;
    LIST_ADD(&command->redirects, {action, redirect->descriptor, text});
    if (*redirect->symbol == '&')
        LIST_ADD(&command->redirects, {REDIRECT_ACTION_DUPLICATE, 2, "1"});
    return true;
}

static bool plan_assignment(struct planned_command *command, const struct assignment *assignment,
                            const char *home)
{
    const char *name = assignment->name, *value = get_literal_text(assignment->value, home);
    if (!value || assignment->appends || assignment->to_element ||
        text_among(name, COMPUTED_VARIABLES) || text_among(name, INTERPRETED_VARIABLES))
        return false;
    /* bash warns about a locale that is not installed. */
    if (text_among(name, "LANG* LC_*") && !text_among(value, "C POSIX"))
        return false;
    LIST_ADD(&command->assignments, text_concat(text_concat(name, "="), value));
    return true;
}

/* NULL if echo would interpret a backslash, which depends on the locale. */
static const char *get_echo_output(const struct strings *words)
{
    bool adds_newline = true, interprets_escapes = false;
    const char *const *word = words->items + 1;
    for (; *word && **word == '-' && (*word)[1] && !(*word)[1 + strspn(*word + 1, "neE")]; word++)
        for (const char *letter = *word + 1; *letter; letter++) {
            adds_newline &= *letter != 'n';
            interprets_escapes = *letter == 'n' ? interprets_escapes : *letter == 'e';
        }
    struct buffer output = {};
    for (; *word; word++) {
        buffer_add(&output, *word);
        buffer_add(&output, word[1] ? " " : "");
    }
    buffer_add(&output, adds_newline ? "\n" : "");
    return interprets_escapes && strchr(output.data, '\\') ? nullptr : output.data;
}

/* NULL for an option, and where versions of bash or path_clean differ. */
static const char *get_cd_directory(const struct strings *words, const char *home)
{
    const char *directory = words->count == 1 ? home : words->items[1];
    return words->count <= 2 && directory && *directory && !text_among(directory, "-* //*")
               ? directory
               : nullptr;
}

static bool plan_builtin(struct planned_command *command, const char *home)
{
    const char *name = command->words.items[0];
    if (text_equal(name, "echo")) {
        command->builtin = PLANNED_ECHO;
        command->operand = get_echo_output(&command->words);
        return command->operand;
    }
    if (text_equal(name, "cd")) {
        command->builtin = PLANNED_CD;
        command->operand = get_cd_directory(&command->words, home);
        return command->operand;
    }
    if (text_equal(name, "pwd")) {
        command->builtin = PLANNED_PWD;
        return command->words.count == 1;
    }
    if (text_among(name, "true : false"))
        command->builtin = *name == 'f' ? PLANNED_FALSE : PLANNED_TRUE;
    return *name && !text_among(name, OTHER_BUILTINS);
}

static bool plan_command(struct execution_plan *plan, const struct node *node,
                         enum connector connector, const char *home)
{
    if (node->kind != NODE_COMMAND || !node->words)
        return false;
    struct planned_command command = {connector, .node = node};
    for (const struct assignment *each = node->assignments; each; each = each->next) {
        home = text_equal(each->name, "HOME") ? nullptr : home;
        if (!plan_assignment(&command, each, home))
            return false;
    }
    for (const struct word *word = node->words; word; word = word->next) {
        const char *text = get_literal_text(word, home);
        if (!text)
            return false;
        LIST_ADD(&command.words, text);
    }
    for (const struct redirect *redirect = node->redirects; redirect; redirect = redirect->next)
        if (!plan_redirect(&command, redirect, home))
            return false;
    if (!plan_builtin(&command, home) || (command.builtin && node->assignments))
        return false;
    LIST_ADD(plan, command);
    return true;
}

static bool plan_node(struct execution_plan *plan, const struct node *node,
                      enum connector connector, const char *home)
{
    if (node->negated || node->timed || node->background)
        return false;
    if (node->kind != NODE_CHAIN && node->kind != NODE_PIPELINE)
        return plan_command(plan, node, connector, home);
    for (const struct node *child = node->children; child; child = child->next) {
        if (child != node->children)
            connector = node->kind == NODE_PIPELINE ? CONNECTOR_PIPE
                        : child->after_or           ? CONNECTOR_OR
                                                    : CONNECTOR_AND;
        if (!plan_node(plan, child, connector, home))
            return false;
    }
    return true;
}

/* bash reads up to the newline that ends a list, with its heredocs, before it runs any of it. */
static void set_input_end(struct execution_plan *plan, size_t first_index)
{
    const struct node *last = plan->items[plan->count - 1].node;
    const char *end = last->source + last->source_length;
    for (end += strspn(end, " \t;"); text_starts(end, "\\\n"); end += strspn(end, " \t;"))
        end += strlen("\\\n");
    end = strchrnul(end, '\n');
    end += *end == '\n';
    for (size_t i = first_index; i < plan->count; i++)
        for (const struct redirect *each = plan->items[i].node->redirects; each; each = each->next)
            end = each->body_end && each->body_end > end ? each->body_end : end;
    for (size_t i = first_index; i < plan->count; i++)
        plan->items[i].input_end = end;
}

static bool plan_options(struct execution_plan *plan)
{
    LIST_EACH (option, &plan->request->shell_options) {
        if (!text_among(*option, "-e -u -o errexit nounset pipefail"))
            return false;
        plan->exits_on_error |= text_among(*option, "-e errexit");
        plan->has_pipefail |= text_equal(*option, "pipefail");
    }
    return true;
}

const struct execution_plan *plan_script(const struct node *root, const struct request *request,
                                         const char *home)
{
    struct execution_plan *plan = NEW(struct execution_plan);
    plan->request = request;
    /* bash uses these two bytes for its own quoting, and versions differ in where they survive. */
    if (!root->children || request->length > ARGUMENT_LENGTH_MAX ||
        strpbrk(request->text, "\x01\x7f") || !plan_options(plan))
        return nullptr;
    size_t list_start = 0;
    for (const struct node *statement = root->children; statement; statement = statement->next) {
        size_t statement_start = plan->count;
        if (!plan_node(plan, statement, CONNECTOR_SEQUENCE, home))
            return nullptr;
        if (statement->next && !statement->next->starts_line)
            continue;
        set_input_end(plan, list_start);
        struct planned_command *last = &plan->items[plan->count - 1];
        last->replaces_shell = !*last->input_end && !last->builtin && !last->redirects.count &&
                               last->connector != CONNECTOR_PIPE &&
                               (statement_start == list_start || statement->kind == NODE_COMMAND);
        list_start = plan->count;
    }
    return plan;
}

static bool is_environment_supported(const struct strings *variables)
{
    LIST_EACH (variable, variables) {
        const char *name = *variable;
        if (char_in(*name, "BCDEFGHLOPRS") &&
            text_among(text_copy(name, strcspn(name, "=")), COMPUTED_VARIABLES))
            return false;
    }
    const char *level = environment_find(variables, "SHLVL");
    return !level || (text_is_digits(level) && strtol(level, nullptr, 10) <= SHELL_LEVEL_MAX);
}

/* bash reorders the environment, which shows if it is printed. */
static bool prints_environment(const struct effects *effects)
{
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (effect, &(*subcommand)->effects)
            if ((*effect)->kind == EFFECT_ENVIRONMENT)
                return true;
    return false;
}

const struct execution_plan *build_execution_plan(const struct policy *policy,
                                                  const struct request *request,
                                                  const struct effects *effects)
{
    const struct strings *variables = &policy->environment.kept;
    const struct path_policy *paths = &policy->path_policy;
    if (!effects->root || !paths->cwd || !paths->logical_cwd ||
        text_starts(paths->logical_cwd, "//") || prints_environment(effects) ||
        !is_environment_supported(variables))
        return nullptr;
    return plan_script(effects->root, request, environment_find(variables, "HOME"));
}

size_t count_pipeline_stages(const struct execution_plan *plan, const struct planned_command *first)
{
    size_t count = 1;
    while (first + count < plan->items + plan->count && first[count].connector == CONNECTOR_PIPE)
        count++;
    return count;
}

static void format_redirect(struct buffer *text, const struct planned_redirect *redirect)
{
    static const char symbols[][4] = {
        [REDIRECT_ACTION_READ] = "<",       [REDIRECT_ACTION_TRUNCATE] = ">",
        [REDIRECT_ACTION_APPEND] = ">>",    [REDIRECT_ACTION_READ_WRITE] = "<>",
        [REDIRECT_ACTION_DUPLICATE] = ">&", [REDIRECT_ACTION_INPUT_TEXT] = "<<<",
    };
    const char *word = redirect->text;
    if (redirect->action == REDIRECT_ACTION_INPUT_TEXT && !*word) {
        buffer_add(text, " </dev/null");
        return;
    }
    if (redirect->action == REDIRECT_ACTION_INPUT_TEXT)
        word = text_copy(word, strlen(word) - 1);
    buffer_format(text, " %d%s", redirect->descriptor, symbols[redirect->action]);
    buffer_add_shell_word(text, word);
}

const char *format_planned_command(const struct planned_command *command, size_t first_redirect)
{
    struct buffer text = {};
    LIST_EACH (assignment, &command->assignments) {
        size_t name_size = strcspn(*assignment, "=") + 1;
        buffer_add_bytes(&text, *assignment, name_size);
        buffer_add_shell_word(&text, *assignment + name_size);
        buffer_add_char(&text, ' ');
    }
    buffer_add(&text, words_quoted(&command->words));
    for (size_t i = first_redirect; i < command->redirects.count; i++)
        format_redirect(&text, &command->redirects.items[i]);
    /* Every newline is inside single quotes. */
    struct buffer line = {};
    for (const char *c = text.data; *c; c++)
        buffer_add(&line, *c == '\n' ? "'$'\\n''" : (char[]){*c, '\0'});
    return line.data;
}
