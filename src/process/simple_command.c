/* One command of a plan, in the process that becomes it. */

#include "base/buffer.h"
#include "base/file.h"
#include "base/path.h"
#include "process/bash.h"
#include "process/diagnostics.h"
#include "process/executor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *find_remembered_program(const struct shell *shell, const char *name)
{
    size_t length = strlen(name);
    LIST_EACH (entry, &shell->programs)
        if (text_starts(*entry, name) && (*entry)[length] == '/')
            return *entry + length + 1;
    return nullptr;
}

/* Like bash, it settles for a file that is not executable if there is no other. */
static const char *search_program(const struct shell *shell, const char *name)
{
    const char *first_file = nullptr;
    for (const char *entry = environment_find(&shell->variables, "PATH"); *entry;) {
        size_t length = strcspn(entry, ":");
        const char *path = path_join(text_copy(entry, length), name);
        entry += length + (entry[length] == ':');
        struct stat status;
        if (stat(path, &status) != 0 || S_ISDIR(status.st_mode))
            continue;
        if (faccessat(AT_FDCWD, path, X_OK, AT_EACCESS) == 0)
            return path;
        first_file = first_file ?: path;
    }
    return first_file;
}

static const char *find_program(const struct shell *shell, const char *name)
{
    return strchr(name, '/') ? name
                             : find_remembered_program(shell, name) ?: search_program(shell, name);
}

void remember_program(struct shell *shell, const struct planned_command *command)
{
    const char *name = command->words.items[0];
    if (strchr(name, '/') || find_remembered_program(shell, name))
        return;
    const char *path = search_program(shell, name);
    if (path)
        LIST_ADD(&shell->programs, text_concat(text_concat(name, "/"), path));
}

/* bash increments SHLVL, and decrements it again for a command that replaces it. */
static const char *format_shell_level(const struct shell *shell,
                                      const struct planned_command *command)
{
    uint64_t level = strtoul(environment_find(&shell->variables, "SHLVL") ?: "0", nullptr, 10);
    struct buffer variable = {};
    buffer_add(&variable, "SHLVL=");
    buffer_add_number(&variable, level + !command->replaces_shell);
    return variable.data;
}

void delegate_to_bash(const struct shell *shell, const struct planned_command *command,
                      size_t first_redirect)
{
    struct buffer text = {};
    /* The message then has the line number that it has in the whole text. */
    for (size_t line = get_command_line_number(shell->plan, command); line > 1; line--)
        buffer_add_char(&text, '\n');
    const char *name = command->words.items[0], *path = find_remembered_program(shell, name);
    if (path) {
        buffer_add(&text, "hash -p ");
        buffer_add_shell_word(&text, path);
        buffer_add(&text, " -- ");
        buffer_add_shell_word(&text, name);
        buffer_add(&text, "; ");
    }
    buffer_add(&text, format_planned_command(command, first_redirect));
    struct request request = *shell->plan->request;
    request.text = text.data;
    request.length = text.length;
    struct strings settings = {};
    LIST_ADD(&settings, format_shell_level(shell, command));
    struct strings variables = override_variables(&shell->variables, &settings);
    exec_bash(&request, &variables);
}

/* Fails rather than blocks if the user's pipes are smaller than usual. */
static int open_input_text(const char *text)
{
    if (!*text)
        return open("/dev/null", O_RDONLY);
    int ends[2];
    if (pipe(ends) != 0)
        return -1;
    bool is_written =
        fcntl(ends[1], F_SETFL, O_NONBLOCK) == 0 && file_write_all(ends[1], text, strlen(text));
    close(ends[1]);
    if (!is_written)
        close(ends[0]);
    return is_written ? ends[0] : -1;
}

static bool apply_redirect(const struct planned_redirect *redirect)
{
    static const int open_flags[] = {
        [REDIRECT_ACTION_READ] = O_RDONLY,
        [REDIRECT_ACTION_TRUNCATE] = O_WRONLY | O_CREAT | O_TRUNC,
        [REDIRECT_ACTION_APPEND] = O_WRONLY | O_CREAT | O_APPEND,
        [REDIRECT_ACTION_READ_WRITE] = O_RDWR | O_CREAT,
    };
    if (redirect->action == REDIRECT_ACTION_DUPLICATE)
        return dup2(*redirect->text - '0', redirect->descriptor) >= 0;
    int source = redirect->action == REDIRECT_ACTION_INPUT_TEXT
                     ? open_input_text(redirect->text)
                     : open(redirect->text, open_flags[redirect->action], DEFFILEMODE);
    return source >= 0 && (source == redirect->descriptor ||
                           (dup2(source, redirect->descriptor) >= 0 && close(source) == 0));
}

/* Returns if the kernel does not start it. */
static void exec_program(const struct shell *shell, const struct planned_command *command,
                         const char *program)
{
    struct strings settings = {};
    LIST_EACH (assignment, &command->assignments)
        LIST_ADD(&settings, *assignment);
    LIST_ADD(&settings, format_shell_level(shell, command));
    LIST_ADD(&settings, text_concat("_=", program));
    struct strings variables = override_variables(&shell->variables, &settings);
    execve(program, (char *const *)command->words.items, (char *const *)variables.items);
}

void run_simple_command(struct shell *shell, const struct planned_command *command)
{
    const char *program = command->builtin ? nullptr : find_program(shell, command->words.items[0]);
    for (size_t i = 0; i < command->redirects.count; i++)
        if (!apply_redirect(&command->redirects.items[i]))
            delegate_to_bash(shell, command, i);
    int status = command->builtin ? run_builtin(shell, command) : BUILTIN_ERROR;
    if (status != BUILTIN_ERROR)
        _exit(status);
    if (program)
        exec_program(shell, command, program);
    delegate_to_bash(shell, command, command->redirects.count);
}
