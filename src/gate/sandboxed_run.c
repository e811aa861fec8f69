#include "gate/sandboxed_run.h"

#include "approve/host_sandbox.h"
#include "gate/git_rollback.h"
#include "gate/job_report.h"
#include "gate/read_history.h"
#include "gate/run_journal.h"
#include "gate/worktree_directories.h"
#include "paths/tree_cache.h"
#include "policy/known_secrets.h"
#include "policy/project_secrets.h"
#include "policy/settings_grants.h"
#include "policy/tool_state.h"
#include "process/background.h"
#include "sandbox/run.h"
#include "signing/service.h"

#include <errno.h>
#include <unistd.h>

static bool uses_read_history(enum sandbox_profile profile)
{
    return profile == SANDBOX_WORKSPACE || profile == SANDBOX_QUERY;
}

void plan_launch(struct launch *launch)
{
    plan_sandbox(launch,
                 launch->request->traces || (uses_read_history(launch->sandbox_spec->profile) &&
                                             has_unverified_program(launch)));
}

static struct run_result run_with_signing(struct launch launch)
{
    struct sandbox_plan plan = *launch.plan;
    launch.plan = &plan;
    launch.signing_service = start_signing_service(launch.policy, &plan);
    struct run_result result = run_command(&launch);
    if (result.role != ROLE_REPORTER)
        stop_signing_service(launch.signing_service);
    return result;
}

void save_launch_state(const struct launch *launch)
{
    const struct sandbox_plan *plan = launch->plan;
    const struct path_policy *paths = &launch->policy->path_policy;
    if (plan->tree_cache)
        save_tree_cache(plan->tree_cache);
    if (plan->has_new_secrets && !save_known_secrets(paths, &plan->found_secret_files) &&
        !is_closed_by_host(launch->policy, paths->state))
        complain("cannot record the workspace's secret files in %s: %s", paths->state,
                 strerror(errno));
    save_filtered_settings(plan);
    if (plan->pre_commit_database.copy && !is_closed_by_host(launch->policy, paths->state))
        refresh_pre_commit_database(plan);
}

struct run_result run_planned_launch(const struct launch *launch)
{
    const struct sandbox_plan *plan = launch->plan;
    const struct path_policy *paths = &launch->policy->path_policy;
    save_launch_state(launch);
    if (!plan->is_monitored)
        return run_command(launch);
    struct launch journaled = *launch;
    if (plan->profile == SANDBOX_WORKSPACE || launch->effects->starts_job)
        journaled.front = start_front_process(launch->request);
    /* Only unknown code can add a hidden file to git's index without reading it. */
    struct strings claimed =
        plan->profile == SANDBOX_WORKSPACE ? plan->secret_files : (struct strings){};
    int claims = project_secrets_claim(paths, &claimed);
    struct strings worktree_directories = create_worktree_directories(launch);
    struct run_journal journal;
    open_run_journal(&journal, &journaled, writes_repository(launch->effects));
    struct run_result result = run_with_signing(journaled);
    if (result.role == ROLE_REPORTER) {
        abandon_run_journal(&journal, &result);
        if (claims >= 0)
            close(claims);
        return result;
    }
    close_run_journal(&journal, &result);
    if (result.role == ROLE_SOLE)
        roll_back_partial_checkout(&journal, &result);
    remove_unused_directories(&worktree_directories);
    project_secrets_keep_hidden(paths, &claimed, paths->state);
    if (claims >= 0)
        close(claims);
    if (result.role == ROLE_SOLE && uses_read_history(plan->profile))
        record_read_history(launch, &result);
    release_run_journal(&journal, &result);
    if (result.role == ROLE_JOB_MONITOR) {
        report_job_end(launch, result);
        exit_job_monitor(result.supervisor);
    }
    return result;
}
