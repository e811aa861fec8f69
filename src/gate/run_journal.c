#include "gate/run_journal.h"

#include "approve/host_sandbox.h"
#include "approve/redaction.h"
#include "base/path.h"
#include "git/repository.h"
#include "journal/undo.h"

#include <stdio.h>

/* A linked worktree keeps its index and refs in the main work tree's git directory. */
static const char *find_outer_git_directory(const struct sandbox_plan *plan, const char *workspace)
{
    LIST_EACH (directory, &plan->git_directories) {
        struct git_repository repository;
        if (!path_within(workspace, *directory) && git_repository_find(workspace, &repository) &&
            text_same(repository.common_dir, *directory))
            return *directory;
    }
    return nullptr;
}

void open_run_journal(struct run_journal *run, struct launch *launch, bool may_roll_back)
{
    const struct policy *policy = launch->policy;
    const char *workspace = policy->path_policy.workspace;
    *run = (struct run_journal){policy, .store.descriptor = -1};
    if (!workspace || !(policy->config.undo.enabled || may_roll_back))
        return;
    if (is_closed_by_host(policy, path_join(policy->path_policy.state, "undo")))
        return;
    run->store = open_undo_store(policy);
    const struct launch *line = get_line_launch(launch);
    struct redactor redactor = redactor_for(&policy->environment, line->request->text);
    launch->undo_store = run->store.descriptor;
    launch->journal = run->journal = open_journal(&(struct journal_options){
        .store = &run->store,
        .workspace = workspace,
        .git_directory = find_outer_git_directory(launch->plan, workspace),
        .worktrees = launch->plan->worktrees,
        /* A copy, since the monitor blanks the original among its arguments. */
        .command = text_concat(redact_command(&redactor, line->request, line->effects), ""),
        .includes_caches = may_roll_back,
        .may_be_merged = launch->line,
    });
}

static void set_summary(struct run_result *result, struct journal_summary summary)
{
    snprintf(result->undo_id, sizeof(result->undo_id), "%s", summary.id ?: "");
    result->changed_count = summary.changed_count;
}

void abandon_run_journal(const struct run_journal *run, struct run_result *result)
{
    struct journal_summary summary =
        run->journal ? abandon_journal(run->journal) : (struct journal_summary){};
    if (run->policy->config.undo.enabled)
        set_summary(result, summary);
    close_undo_store(&run->store);
}

void close_run_journal(struct run_journal *run, struct run_result *result)
{
    if (run->journal)
        set_summary(result, close_journal(run->journal));
}

bool roll_back_run(const struct run_journal *run, struct run_result *result)
{
    if (!*result->undo_id)
        return run->store.descriptor >= 0;
    if (!roll_back_entry(run->policy, &run->store, result->undo_id))
        return false;
    set_summary(result, (struct journal_summary){});
    return true;
}

void release_run_journal(const struct run_journal *run, struct run_result *result)
{
    if (*result->undo_id)
        prune_undo_store(&run->store);
    if (*result->undo_id && !run->policy->config.undo.enabled) {
        discard_undo_entry(&run->store, result->undo_id);
        set_summary(result, (struct journal_summary){});
    }
    close_undo_store(&run->store);
}
