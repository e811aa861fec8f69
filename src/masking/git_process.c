#include "masking/git_process.h"

#include "base/directory.h"
#include "base/file.h"
#include "base/path.h"
#include "sandbox/run.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr size_t ERRORS_SIZE_MAX = 4096;
constexpr int GIT_STATUS_FATAL = 128;
constexpr int GIT_STATUS_USAGE = 129;

/* Keeps 0 to 2 free, in case the caller has closed one of them. */
static int move_above_streams(int descriptor)
{
    int moved = descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (moved < 0)
        fail("cannot create a descriptor for git: %s", strerror(errno));
    close(descriptor);
    return moved;
}

/* No rule or mode of the user's applies. */
static struct policy create_policy(const struct git_context *context, bool fetches)
{
    struct policy policy = *context->policy;
    policy.config.mode = MODE_DEFAULT;
    policy.config.rules.count = 0;
    policy.config.run.timeout_ms = context->timeout_ms;
    policy.config.run.max_output = 0;
    policy.path_policy.cwd = policy.path_policy.logical_cwd = context->directory;
    if (fetches)
        return policy;
    policy.environment.kept = (struct strings){};
    LIST_EACH (variable, &context->policy->environment.kept)
        if (!text_among(*variable, "GIT_ALLOW_PROTOCOL=* GIT_NO_LAZY_FETCH=* GIT_*_PATHSPECS=*"))
            LIST_ADD(&policy.environment.kept, *variable);
    LIST_ADD(&policy.environment.kept, "GIT_ALLOW_PROTOCOL=");
    LIST_ADD(&policy.environment.kept, "GIT_NO_LAZY_FETCH=1");
    return policy;
}

[[noreturn]] static void exec_git(const struct git_context *context, const char *arguments,
                                  bool fetches)
{
    /* PATH may lead to a version manager's shim, or to a file in the workspace. */
    static const char programs[][13] = {"git", "/usr/bin/git"};
    struct policy policy = create_policy(context, fetches);
    const char *reason = NULL;
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        const char *text = text_format("%s --no-replace-objects -c core.fsmonitor=false %s",
                                       programs[i], arguments);
        struct request request = {.text = text, .length = strlen(text)};
        const struct verdict *verdict = evaluate_command(&policy, &request);
        const struct invocation *git = verdict->effects->last;
        if (verdict->finding.decision == DECISION_ALLOW ||
            ((fetches || context->may_run_unconfined) && git && !git->runs_unknown)) {
            struct launch launch = {&policy, &request, verdict->effects,
                                    .sandbox_spec =
                                        fetches ? context->fetch_spec : &verdict->sandbox_spec};
            plan_sandbox(&launch, false);
            run_exit_like(run_command(&launch));
        }
        reason = reason ?: verdict->finding.reason;
    }
    fail("git %s", reason);
}

static struct git_process fork_git(const struct git_context *context, const char *arguments,
                                   const char *input, bool fetches)
{
    int input_file = move_above_streams(memfd_create("input", MFD_CLOEXEC)), ends[2];
    struct git_process process = {.errors =
                                      move_above_streams(memfd_create("errors", MFD_CLOEXEC))};
    if (!file_write_all(input_file, input, strlen(input)) || lseek(input_file, 0, SEEK_SET) != 0 ||
        pipe2(ends, O_CLOEXEC) != 0)
        fail("cannot prepare the streams of git: %s", strerror(errno));
    int reader = move_above_streams(ends[0]), writer = move_above_streams(ends[1]);
    process.id = fork();
    if (process.id == 0) {
        close(reader);
        if (dup2(input_file, STDIN_FILENO) < 0 || dup2(writer, STDOUT_FILENO) < 0 ||
            dup2(process.errors, STDERR_FILENO) < 0)
            _exit(STATUS_OWN_ERROR);
        exec_git(context, arguments, fetches);
    }
    close(input_file);
    close(writer);
    process.output = process.id < 0 ? NULL : fdopen(reader, "r");
    if (!process.output)
        fail("cannot start git: %s", strerror(errno));
    return process;
}

struct git_process start_git(const struct git_context *context, const char *arguments,
                             const char *input)
{
    return fork_git(context, arguments, input, false);
}

bool is_partial_clone(const struct git_repository *repository)
{
    struct directory_entries packs = {};
    list_directory(path_join(repository->common_dir, "objects/pack"), &packs);
    LIST_EACH (pack, &packs)
        if (text_ends(pack->name, ".promisor"))
            return true;
    return false;
}

bool may_command_fetch_more(const struct git_context *context)
{
    return context->may_run_unconfined && !context->fetch_spec &&
           is_partial_clone(context->repository);
}

struct git_process start_fetching_git(const struct git_context *context, const char *arguments,
                                      const char *input)
{
    return fork_git(context, arguments, input,
                    context->fetch_spec && is_partial_clone(context->repository));
}

const char *finish_git(struct git_process *process)
{
    fclose(process->output);
    int status = -1;
    bool has_status = TEMP_FAILURE_RETRY(waitpid(process->id, &status, 0)) == process->id;
    char *errors = arena_alloc(ERRORS_SIZE_MAX + 1);
    bool has_errors = pread(process->errors, errors, ERRORS_SIZE_MAX, 0) > 0;
    close(process->errors);
    process->is_fatal =
        has_status && WIFEXITED(status) &&
        (WEXITSTATUS(status) == GIT_STATUS_FATAL || WEXITSTATUS(status) == GIT_STATUS_USAGE);
    /* A caller that ignores SIGCHLD makes the kernel discard the status. */
    if (has_status ? status == 0 : !has_errors)
        return NULL;
    *strchrnul(errors, '\n') = '\0';
    if (text_starts(errors, "gatedsh: "))
        return errors + strlen("gatedsh: ");
    return has_errors ? errors : "git failed without a message";
}
