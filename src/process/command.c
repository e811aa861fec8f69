#include "process/command.h"

#include "base/buffer.h"
#include "parse/script.h"
#include "process/bash.h"
#include "process/executor.h"
#include "process/supervisor.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

/* Only a gatedsh process can start gatedsh by this path, so no caller gets past the gate with it.
 */
static const char OWN_IMAGE[] = "/proc/self/exe";
static const char EXECUTOR_NAME[] = "gatedsh-executor";
static const char ALL_COMMANDS[] = "all";

/* The executor's argv. The shell options follow. */
enum { COMMAND_INDEX_ARGUMENT = 1, SHELL_NAME_ARGUMENT, TEXT_ARGUMENT, FIXED_ARGUMENT_COUNT };

void enter_working_directory(const struct launch *launch)
{
    const char *cwd = launch->policy->path_policy.cwd;
    /* We may be in a directory that we could not enter again. */
    char here[PATH_MAX];
    if (cwd && !(getcwd(here, sizeof(here)) && text_equal(here, cwd)) && chdir(cwd) != 0)
        fail("cannot enter %s: %s", cwd, strerror(errno));
}

struct strings build_command_environment(const struct launch *launch, struct strings settings)
{
    const struct policy *policy = launch->policy;
    if (policy->path_policy.cwd && policy->path_policy.logical_cwd)
        LIST_ADD(&settings, text_concat("PWD=", policy->path_policy.logical_cwd));
    /* A pager breaks long lines, and masking would not recognize the pieces. */
    if (launch->masked_values.count && isatty(STDOUT_FILENO)) {
        LIST_ADD(&settings, "GIT_PAGER=cat");
        LIST_ADD(&settings, "GH_PAGER=cat");
        LIST_ADD(&settings, "PAGER=cat");
    }
    return override_variables(&policy->environment.kept, &settings);
}

/* It opens no file, starts no second process and cannot block before its exec. */
static bool is_plain_exec(const struct planned_command *command)
{
    LIST_EACH (redirect, &command->redirects)
        if (redirect->action != REDIRECT_ACTION_DUPLICATE)
            return false;
    return !command->builtin;
}

bool needs_executor_process(const struct launch *launch)
{
    const struct execution_plan *plan = launch->execution_plan;
    if (launch->only_command)
        return !is_plain_exec(launch->only_command);
    return plan && !(plan->items[0].replaces_shell && is_plain_exec(plan->items));
}

[[noreturn]] static void run_plan(const struct execution_plan *plan,
                                  const struct planned_command *only_command,
                                  struct strings variables)
{
    struct shell shell = create_shell(plan, variables);
    if (only_command)
        run_simple_command(&shell, only_command);
    run_execution_plan(&shell, nullptr);
}

[[noreturn]] static void run_with_bash(const struct launch *launch, const struct strings *variables)
{
    if (!launch->only_command)
        exec_bash(launch->request, variables);
    struct shell shell = create_shell(launch->execution_plan, *variables);
    delegate_to_bash(&shell, launch->only_command, 0);
}

/* Returns if this program's file cannot be started, such as after an upgrade has replaced it. */
static void exec_executor(const struct launch *launch, const struct strings *variables)
{
    const struct execution_plan *plan = launch->execution_plan;
    struct strings argv = {};
    LIST_ADD(&argv, EXECUTOR_NAME);
    LIST_ADD(&argv, launch->only_command ? text_format("%td", launch->only_command - plan->items)
                                         : ALL_COMMANDS);
    LIST_ADD(&argv, get_shell_name(plan));
    LIST_ADD(&argv, plan->request->text);
    LIST_EACH (option, &plan->request->shell_options)
        LIST_ADD(&argv, *option);
    execve(OWN_IMAGE, (char *const *)argv.items, (char *const *)variables->items);
}

void command_exec(const struct launch *launch, struct strings settings)
{
    struct strings variables = build_command_environment(launch, settings);
    if (needs_executor_process(launch))
        exec_executor(launch, &variables);
    else if (launch->execution_plan)
        run_plan(launch->execution_plan, launch->only_command, variables);
    run_with_bash(launch, &variables);
}

void run_in_this_process(const struct launch *launch, struct strings settings)
{
    if (!needs_executor_process(launch) || launch->only_command)
        command_exec(launch, settings);
    struct strings variables = build_command_environment(launch, settings);
    /* The commands share this process's sandbox, which would let them inspect it. */
    conceal_variables(&launch->policy->environment.secret);
    run_plan(launch->execution_plan, nullptr, variables);
}

void run_if_executor(int argc, char **argv)
{
    const char *image = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    if (argc < FIXED_ARGUMENT_COUNT || !text_equal(argv[0], EXECUTOR_NAME) ||
        !text_same(image, OWN_IMAGE))
        return;
    struct request request = {.text = argv[TEXT_ARGUMENT], .length = strlen(argv[TEXT_ARGUMENT])};
    LIST_ADD(&request.arguments, argv[SHELL_NAME_ARGUMENT]);
    for (int i = FIXED_ARGUMENT_COUNT; i < argc; i++)
        LIST_ADD(&request.shell_options, argv[i]);
    struct strings variables = {};
    for (char **variable = environ; *variable; variable++)
        LIST_ADD(&variables, *variable);
    struct script script =
        script_parse(&(struct script_source){.text = request.text, .length = request.length},
                     &(struct parse_budget){});
    const struct execution_plan *plan = plan_script(script.root, &request, getenv("HOME"));
    size_t index = strtoul(argv[COMMAND_INDEX_ARGUMENT], nullptr, 10);
    if (script.problem || !plan || index >= plan->count)
        fail("internal error: the executor cannot plan command %zu of its text", index);
    run_plan(plan,
             text_equal(argv[COMMAND_INDEX_ARGUMENT], ALL_COMMANDS) ? nullptr : &plan->items[index],
             variables);
}
