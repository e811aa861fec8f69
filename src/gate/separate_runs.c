#include "gate/separate_runs.h"

#include "base/file.h"
#include "gate/sandboxed_run.h"
#include "gate/search_shim.h"
#include "gate/worker_results.h"
#include "policy/command_sandboxes.h"
#include "process/command.h"
#include "process/executor.h"
#include "report/report.h"
#include "sandbox/run.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

struct separate_runs {
    const struct launch *line;
    const struct verdict *verdict;
    int results;
    struct launch *launches; /* one for each command; set when its pipeline is about to start */
};

static const struct command_sandbox *get_command_sandbox(const struct separate_runs *runs,
                                                         const struct planned_command *command)
{
    return &runs->line->sandbox_spec->commands.items[command - runs->line->execution_plan->items];
}

/* The policy of a gatedsh that starts in the executor's present directory and environment. */
static const struct policy *create_current_policy(const struct policy *original,
                                                  const struct shell *shell)
{
    struct policy *policy = NEW(struct policy);
    *policy = *original;
    policy->config.run.timeout_ms = 0;
    policy->config.run.max_output = 0;
    policy->environment.kept = shell->variables;
    policy->programs = nullptr;
    policy->git_risks = nullptr;
    policy->path_policy.worktrees = NEW(struct worktree_cache);
    policy->path_policy.worktrees->workspace = policy->path_policy.workspace;
    char cwd[PATH_MAX];
    policy->path_policy.cwd = getcwd(cwd, sizeof(cwd)) ? text_concat(cwd, "") : nullptr;
    policy->path_policy.logical_cwd =
        policy->path_policy.cwd ? environment_find(&shell->variables, "PWD") : nullptr;
    return policy;
}

static const struct request *create_pipeline_request(const struct request *line,
                                                     const struct planned_command *first,
                                                     size_t count)
{
    struct strings stages = {};
    for (size_t i = 0; i < count; i++)
        LIST_ADD(&stages, format_planned_command(first + i, 0));
    struct request *request = NEW(struct request);
    *request = *line;
    request->text = strings_join(&stages, " | ");
    request->length = strlen(request->text);
    return request;
}

static bool was_approved(const struct verdict *line, const struct finding *finding)
{
    LIST_EACH (judged, &line->subcommands)
        if (judged->finding.decision == DECISION_ASK && judged->finding.id == finding->id &&
            text_same(judged->finding.reason, finding->reason))
            return true;
    return false;
}

static bool asks_only_what_was_approved(const struct verdict *line, const struct verdict *current)
{
    bool is_covered = current->finding.decision == DECISION_ASK && current->deciding_subcommand;
    LIST_EACH (judged, &current->subcommands)
        is_covered &=
            judged->finding.decision == DECISION_ALLOW || was_approved(line, &judged->finding);
    return is_covered;
}

[[noreturn]] static void refuse_pipeline(const struct verdict *verdict, const char *text)
{
    complain("stopped before `%s`: its verdict changed while the earlier commands ran; send it "
             "as a command of its own",
             text);
    struct buffer refusal = {};
    if (verdict->finding.decision != DECISION_ALLOW)
        report_refusal(&refusal, verdict, &verdict->finding, nullptr);
    (void)file_write_all(STDERR_FILENO, refusal.data, refusal.length);
    _exit(verdict->finding.decision == DECISION_DENY ? STATUS_DENIED : STATUS_NEEDS_APPROVAL);
}

/* Judges the pipeline as if it were sent now, and gives its launches that verdict's sandboxes. */
static void reevaluate_pipeline(const struct separate_runs *runs, struct launch *launches,
                                size_t count)
{
    const struct policy *policy = launches->policy;
    const struct request *request =
        create_pipeline_request(runs->line->request, launches->only_command, count);
    const struct verdict *verdict = evaluate_command(policy, request);
    if (asks_only_what_was_approved(runs->verdict, verdict))
        return;
    const struct sandbox_spec *spec = &verdict->sandbox_spec;
    const struct execution_plan *plan = build_execution_plan(policy, request, verdict->effects);
    bool was_unconfined = false;
    for (size_t i = 0; i < count; i++)
        was_unconfined |= launches[i].sandbox_spec->profile == SANDBOX_NONE;
    if (verdict->finding.decision != DECISION_ALLOW || !plan || plan->count != count ||
        (spec->profile == SANDBOX_NONE && !was_unconfined))
        refuse_pipeline(verdict, request->text);
    for (size_t i = 0; i < count; i++) {
        launches[i].request = request;
        launches[i].effects = select_command_effects(verdict->effects, &plan->items[i]);
        launches[i].sandbox_spec = spec->commands.count ? &spec->commands.items[i].spec : spec;
        launches[i].waits_for_input =
            spec->commands.count && spec->commands.items[i].waits_for_input;
    }
}

static void prepare_pipeline(const void *data, const struct shell *shell,
                             const struct planned_command *first)
{
    const struct separate_runs *runs = data;
    const struct launch *line = runs->line;
    const struct policy *policy = create_current_policy(line->policy, shell);
    struct launch *launches = runs->launches + (first - shell->plan->items);
    size_t count = count_pipeline_stages(shell->plan, first);
    bool needs_reevaluation = false;
    for (size_t i = 0; i < count; i++) {
        const struct command_sandbox *sandbox = get_command_sandbox(runs, first + i);
        needs_reevaluation |= sandbox->needs_reevaluation;
        launches[i] = (struct launch){
            .policy = policy,
            .request = line->request,
            .effects = select_command_effects(line->effects, first + i),
            .sandbox_spec = &sandbox->spec,
            .execution_plan = shell->plan,
            .only_command = first + i,
            .line = line,
            .waits_for_input = sandbox->waits_for_input,
            .has_temporary_grants = line->has_temporary_grants,
        };
    }
    if (needs_reevaluation)
        reevaluate_pipeline(runs, launches, count);
}

static void run_worker(const void *data, const struct shell *shell,
                       const struct planned_command *command)
{
    const struct separate_runs *runs = data;
    struct launch *launch = &runs->launches[command - shell->plan->items];
    /* The executor's own death signal stays if the last command has replaced it. */
    if (!command->replaces_shell)
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (launch->waits_for_input)
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){STDIN_FILENO, .events = POLLIN}, 1, -1));
    apply_skipped_files(launch);
    plan_launch(launch);
    struct run_result result = run_planned_launch(launch);
    send_worker_result(runs->results, &result);
    run_exit_like(result);
}

[[noreturn]] static void run_executor(const void *data)
{
    const struct separate_runs *runs = data;
    enter_working_directory(runs->line);
    struct shell shell = create_shell(runs->line->execution_plan,
                                      build_command_environment(runs->line, (struct strings){}));
    run_execution_plan(&shell, &(struct command_runner){prepare_pipeline, run_worker, data});
}

void plan_separate_runs(struct launch *launch)
{
    /* No process enters this sandbox. Masking and the report of blocked accesses read its plan. */
    const struct sandbox_spec *line_spec = launch->sandbox_spec;
    struct sandbox_spec widest = {};
    LIST_EACH (command, &line_spec->commands)
        if (command->spec.profile != SANDBOX_NONE && command->spec.profile > widest.profile)
            widest.profile = command->spec.profile;
    launch->sandbox_spec = &widest;
    plan_sandbox(launch, false);
    launch->sandbox_spec = line_spec;
    launch->must_return = true;
    if (!launch->execution_plan || launch->execution_plan->count != line_spec->commands.count)
        fail("internal error: the verdict has %zu sandboxes, which do not match the execution plan",
             line_spec->commands.count);
}

struct run_result run_separate_commands(const struct launch *launch, const struct verdict *verdict)
{
    occupy_closed_streams();
    struct separate_runs runs = {
        launch, verdict, open_worker_results(),
        arena_alloc(launch->execution_plan->count * sizeof(struct launch))};
    struct run_result result = run_supervised(launch, run_executor, &runs);
    collect_worker_results(runs.results, launch->policy, &result);
    return result;
}
