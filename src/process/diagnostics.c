#include "process/diagnostics.h"

#include "base/file.h"
#include "parse/script.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int STATUS_COLUMN_WIDTH = 24;

static size_t get_line_number(const char *text, const char *position)
{
    size_t line_number = 1;
    for (; text < position; text++)
        line_number += *text == '\n';
    return line_number;
}

static const char *get_word_end(const struct word *word)
{
    return word->source + word->source_length;
}

static const struct word *get_target(const struct redirect *redirect)
{
    return redirect->delimiter ?: redirect->word;
}

/* bash records the line after a command's first element, and looks one token past a plain word. */
static const char *find_line_position(const struct planned_command *command)
{
    const struct node *node = command->node;
    const struct redirect *redirect = node->redirects;
    const char *redirect_start = redirect ? redirect->source : nullptr;
    if (redirect && redirect_start == node->source)
        return get_word_end(get_target(redirect));
    if (node->assignments)
        return get_word_end(node->assignments->value);
    const struct word *second = node->words->next;
    if (second && (!redirect_start || second->source < redirect_start))
        return get_word_end(second);
    const char *position = get_word_end(node->words);
    while (text_starts(position += strspn(position, " \t"), "\\\n"))
        position += strlen("\\\n");
    /* With a newline, it reads the heredocs that are due. */
    return char_in(*position, "\n#") ? command->input_end - 1 : position;
}

size_t get_command_line_number(const struct execution_plan *plan,
                               const struct planned_command *command)
{
    return get_line_number(plan->request->text, find_line_position(command));
}

static void add_decoded_word(struct buffer *report, const struct word *word, bool adds_quotes)
{
    buffer_add(report, adds_quotes ? "'" : "");
    for (const struct part *part = word->parts; part; part = part->next)
        for (const char *c = part->text; *c; c++) {
            buffer_add_char(report, *c);
            buffer_add(report, adds_quotes && *c == '\'' ? "\\''" : "");
        }
    buffer_add(report, adds_quotes ? "'" : "");
}

/* bash has decoded $'...' as it read it. Returns the position of the closing quote. */
static const char *add_ansi_string(struct buffer *report, const char *start)
{
    const char *end = start + strlen("$'");
    while (*end != '\'')
        end += *end == '\\' ? 2 : 1;
    size_t length = (size_t)(end + 1 - start);
    struct script script =
        script_parse(&(struct script_source){.text = text_copy(start, length), .length = length},
                     &(struct parse_budget){});
    if (!script.problem)
        add_decoded_word(report, script.root->children->words, true);
    return end;
}

/* As written, without line continuations. */
static void add_word_source(struct buffer *report, const struct word *word)
{
    char quote = '\0';
    for (const char *c = word->source; c < get_word_end(word); c++) {
        if (!quote && text_starts(c, "$'")) {
            c = add_ansi_string(report, c);
            continue;
        }
        bool is_escape = *c == '\\' && quote != '\'' && c + 1 < get_word_end(word);
        if (!is_escape || c[1] != '\n')
            buffer_add_bytes(report, c, 1 + is_escape);
        if (*c == quote)
            quote = '\0';
        else if (!quote && char_in(*c, "'\""))
            quote = *c;
        c += is_escape;
    }
}

static void add_redirect_source(struct buffer *report, const struct redirect *redirect)
{
    bool is_duplicate = redirect->kind == REDIRECT_DUPLICATE;
    int default_descriptor = *redirect->symbol != '<' || redirect->kind == REDIRECT_READ_WRITE;
    buffer_add_char(report, ' ');
    if (is_duplicate || redirect->descriptor != default_descriptor)
        buffer_add_number(report, (uint64_t)redirect->descriptor);
    buffer_add(report, redirect->symbol);
    buffer_add(report, is_duplicate || redirect->delimiter ? "" : " ");
    const struct word *delimiter = redirect->delimiter;
    if (delimiter && !word_bare_text(delimiter))
        add_decoded_word(report, delimiter, true);
    else if (redirect->source)
        add_word_source(report, get_target(redirect));
    else
        buffer_add(report, "1");
}

static void add_command_source(struct buffer *report, const struct node *node)
{
    for (const struct assignment *each = node->assignments; each; each = each->next) {
        add_word_source(report, each->value);
        buffer_add_char(report, ' ');
    }
    for (const struct word *word = node->words; word; word = word->next) {
        add_word_source(report, word);
        buffer_add(report, word->next ? " " : "");
    }
    for (const struct redirect *redirect = node->redirects; redirect; redirect = redirect->next)
        add_redirect_source(report, redirect);
    const char *separator = "\n";
    for (const struct redirect *redirect = node->redirects; redirect; redirect = redirect->next) {
        if (!redirect->delimiter)
            continue;
        buffer_add(report, separator);
        separator = "";
        add_decoded_word(report, redirect->word, false);
        add_decoded_word(report, redirect->delimiter, false);
        buffer_add_char(report, '\n');
    }
}

static const char *describe_wait_status(int wait_status)
{
    if (WIFSIGNALED(wait_status))
        return strsignal(WTERMSIG(wait_status));
    return WEXITSTATUS(wait_status) ? text_format("Exit %d", WEXITSTATUS(wait_status)) : "Done";
}

static const char *describe_core_dump(int wait_status)
{
    return WIFSIGNALED(wait_status) && WCOREDUMP(wait_status) ? "(core dumped) " : "";
}

static void add_stage(struct buffer *report, const struct planned_command *command,
                      const struct stage_process *process, const struct stage_process *first)
{
    bool repeats_status = process != first && process->wait_status == first->wait_status;
    buffer_format(report, "%s%5d %-*s%s%s", process == first ? "" : "     ", process->id,
                  STATUS_COLUMN_WIDTH - (repeats_status ? 2 : 0),
                  repeats_status ? "" : describe_wait_status(process->wait_status),
                  describe_core_dump(process->wait_status), process == first ? "" : "| ");
    add_command_source(report, command->node);
    buffer_add_char(report, '\n');
}

void report_fatal_signal(const struct execution_plan *plan, const struct planned_command *first,
                         const struct stage_process *processes, int wait_status)
{
    int signal_number = WTERMSIG(wait_status);
    if (signal_number == SIGINT || signal_number == SIGPIPE)
        return;
    struct buffer report = {};
    if (signal_number == SIGTERM) {
        buffer_format(&report, "%s\n", strsignal(SIGTERM));
    } else {
        buffer_format(&report, "%s: line %zu: ", get_shell_name(plan),
                      get_line_number(plan->request->text, first->input_end - 1));
        for (size_t i = 0; i < count_pipeline_stages(plan, first); i++)
            add_stage(&report, first + i, processes + i, processes);
    }
    (void)file_write_all(STDERR_FILENO, report.data, report.length);
}
