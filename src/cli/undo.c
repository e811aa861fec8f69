#include "journal/undo.h"
#include "base/output.h"
#include "base/path.h"
#include "cli/options.h"
#include "cli/verbs.h"
#include "process/jobs.h"
#include "sandbox/run.h"

#include <stdlib.h>

static const char USAGE[] =
    "usage: gatedsh undo [--force] [ID]   restore what the latest command, or command ID, changed\n"
    "       gatedsh undo --list           show this workspace's entries, oldest first\n"
    "       gatedsh undo --diff [ID]      show what the command changed, with secrets redacted\n"
    "\n"
    "  --force            also restore paths that have changed since, or that are protected\n"
    "  --workspace DIR    in place of the enclosing git work tree\n"
    "  --config FILE      in place of ~/.config/gatedsh/gatedsh.ini\n"
    "\n"
    "Status: 0 restored, 1 nothing or not everything was restored, 125 own error.\n";

struct undo_arguments {
    struct session_options session;
    const char *id;
    bool lists, shows_diff, forces;
};

static struct undo_arguments parse_arguments(char **argv)
{
    struct arguments arguments = {"undo", argv + 1};
    struct undo_arguments parsed = {};
    while (*arguments.next) {
        if (arguments_flag(&arguments, "--list"))
            parsed.lists = true;
        else if (arguments_flag(&arguments, "--diff"))
            parsed.shows_diff = true;
        else if (arguments_flag(&arguments, "--force"))
            parsed.forces = true;
        else if (**arguments.next != '-' && !parsed.id)
            parsed.id = *arguments.next++;
        else if (!arguments_value(&arguments, "--config", &parsed.session.config) &&
                 !arguments_value(&arguments, "--workspace", &parsed.session.workspace))
            arguments_reject(&arguments, USAGE);
    }
    if (parsed.lists + parsed.shows_diff + parsed.forces > 1)
        fail("--list, --diff and --force exclude each other");
    if (parsed.lists && parsed.id)
        fail("--list takes no ID");
    return parsed;
}

/* An agent's workspace can be a subdirectory of the work tree; it is selected from inside it. */
static bool is_selected(const struct path_policy *paths, const struct undo_entry *entry)
{
    return text_equal(paths->workspace, entry->workspace) ||
           (path_within(paths->workspace, entry->workspace) && paths->cwd &&
            path_within(entry->workspace, paths->cwd));
}

static int list_entries(const struct policy *policy, const struct undo_store *store)
{
    struct strings ids = list_entry_ids(store);
    bool has_entries = false;
    LIST_EACH (id, &ids) {
        struct undo_entry entry;
        struct buffer line = {};
        if (!read_undo_entry(store, *id, &entry) || !is_selected(&policy->path_policy, &entry))
            continue;
        format_undo_entry(&line, store, &entry);
        output_queue(&line);
        has_entries = true;
    }
    output_flush();
    if (!has_entries)
        complain("there are no undo entries for %s", policy->path_policy.workspace);
    return EXIT_SUCCESS;
}

/* An entry stays open while its job runs, since the job may hold its files open for writing. */
static bool report_running_job(const struct path_policy *paths, const struct undo_entry *entry)
{
    struct jobs jobs = list_jobs(paths);
    struct strings ids = {};
    LIST_EACH (job, &jobs)
        if (is_job_of_workspace(job, entry->workspace) && is_job_of_command(job, entry->command))
            LIST_ADD(&ids, job->id);
    if (ids.count)
        complain("nothing was restored: undo entry %s belongs to a background job that is still "
                 "running; run `gatedsh stop %s` first, or name another entry of `gatedsh undo "
                 "--list`",
                 entry->id, strings_join(&ids, " "));
    return ids.count;
}

static bool find_latest_entry(const struct policy *policy, const struct undo_store *store,
                              struct undo_entry *entry)
{
    const struct path_policy *paths = &policy->path_policy;
    struct strings ids = list_entry_ids(store);
    const char *enclosing = nullptr;
    for (size_t i = ids.count; i-- > 0;) {
        if (!read_undo_entry(store, ids.items[i], entry))
            continue;
        if (entry->is_running && is_selected(paths, entry) && report_running_job(paths, entry))
            return false;
        if (entry->is_running)
            continue;
        if (!is_selected(paths, entry)) {
            if (!enclosing && path_within(entry->workspace, paths->workspace))
                enclosing = entry->workspace;
            continue;
        }
        /* An interrupted undo is continued, not reversed. */
        struct undo_entry undone;
        if (!entry->is_complete && read_undo_entry(store, entry->undone_id, &undone))
            *entry = undone;
        /* A run can be killed before its first change. */
        if (count_entry_changes(store, entry))
            return true;
    }
    complain("nothing to undo in %s%s", paths->workspace,
             enclosing                      ? text_concat("; there are entries for ", enclosing)
             : !policy->config.undo.enabled ? "; [undo] enabled is false"
                                            : "");
    return false;
}

static bool find_entry(const struct policy *policy, const struct undo_store *store, const char *id,
                       struct undo_entry *entry)
{
    if (!id)
        return find_latest_entry(policy, store, entry);
    if (!read_undo_entry(store, id, entry))
        complain("there is no undo entry %s, or it has expired; see `gatedsh undo --list`", id);
    else if (!path_within(policy->path_policy.workspace, entry->workspace))
        complain("undo entry %s belongs to the workspace %s", id, entry->workspace);
    else if (!entry->is_running)
        return true;
    else if (!report_running_job(&policy->path_policy, entry))
        complain("the command of undo entry %s is still running", id);
    return false;
}

static int restore_entry(const struct undo_options *options, const struct undo_entry *entry)
{
    struct undo_result result = undo_entry(options, entry);
    if (result.outcome == UNDO_FAILED && result.id)
        complain("the undo stopped partway; `gatedsh undo %s` continues it", entry->id);
    if (result.outcome == UNDO_RESTORED || result.outcome == UNDO_INCOMPLETE) {
        const char *count =
            text_format("%zu file%s", result.changed_count, result.changed_count == 1 ? "" : "s");
        output_line(text_format("%s %s changed by: ",
                                result.outcome == UNDO_RESTORED ? "restored" : "partly restored",
                                count),
                    entry->command);
        if (result.id)
            output_line("to redo it: gatedsh undo ", result.id);
    }
    return result.outcome == UNDO_RESTORED ? EXIT_SUCCESS : EXIT_FAILURE;
}

int verb_undo(char **argv)
{
    struct undo_arguments arguments = parse_arguments(argv);
    if (run_is_nested())
        fail("undo cannot reach its store from inside a sandbox; run `gatedsh undo` as a command "
             "of its own");
    const struct policy *policy = session_open(&arguments.session);
    if (!policy->path_policy.workspace)
        fail("undo needs a workspace, and neither home nor / is one; change to the project's "
             "directory, or pass --workspace");
    struct undo_store store = open_undo_store(policy);
    if (store.descriptor < 0)
        fail("cannot open the undo store %s: %s", store.path, strerror(store.error));
    int status = EXIT_FAILURE;
    struct undo_entry entry;
    if (!arguments.lists && !arguments.shows_diff)
        lock_undo_store(&store);
    if (arguments.lists)
        status = list_entries(policy, &store);
    else if (!find_entry(policy, &store, arguments.id, &entry))
        status = EXIT_FAILURE;
    else if (arguments.shows_diff)
        status = print_undo_diff(policy, &store, &entry) ? EXIT_SUCCESS : STATUS_OWN_ERROR;
    else
        status = restore_entry(
            &(struct undo_options){policy, &store, .overrides_checks = arguments.forces}, &entry);
    unlock_undo_store(&store);
    prune_undo_store(&store);
    return status;
}
