/* cd, echo, pwd, true and false. */

#include "base/file.h"
#include "base/path.h"
#include "process/executor.h"

#include <stdlib.h>
#include <unistd.h>

/* bash removes `..` from a logical path only if what precedes it is a directory. */
static bool are_parents_directories(const char *path)
{
    for (const char *dots = path; (dots = strstr(dots, "/..")); dots++) {
        bool is_component = !dots[3] || dots[3] == '/';
        if (is_component &&
            !file_is_directory(path_clean(text_copy(path, (size_t)(dots - path) + 1))))
            return false;
    }
    return true;
}

static bool change_directory(struct shell *shell, const char *directory)
{
    const char *previous = environment_find(&shell->variables, "PWD");
    const char *absolute = path_join(previous, directory), *logical = path_clean(absolute);
    if (!are_parents_directories(absolute) || chdir(logical) != 0) {
        char physical[PATH_MAX];
        if (chdir(directory) != 0)
            return false;
        logical = getcwd(physical, sizeof(physical)) ? text_concat(physical, "") : absolute;
    }
    struct strings settings = {};
    LIST_ADD(&settings, text_concat("OLDPWD=", previous));
    LIST_ADD(&settings, text_concat("PWD=", logical));
    shell->variables = override_variables(&shell->variables, &settings);
    return true;
}

static int print_text(const char *text)
{
    return file_write_all(STDOUT_FILENO, text, strlen(text)) ? EXIT_SUCCESS : BUILTIN_ERROR;
}

int run_builtin(struct shell *shell, const struct planned_command *command)
{
    switch (command->builtin) {
    case PLANNED_CD:
        return change_directory(shell, command->operand) ? EXIT_SUCCESS : BUILTIN_ERROR;
    case PLANNED_ECHO:
        return print_text(command->operand);
    case PLANNED_PWD:
        return print_text(text_concat(environment_find(&shell->variables, "PWD"), "\n"));
    default:
        return command->builtin == PLANNED_TRUE ? EXIT_SUCCESS : EXIT_FAILURE;
    }
}
