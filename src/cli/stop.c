#include "base/output.h"
#include "cli/jobs.h"
#include "cli/verbs.h"

#include <stdlib.h>

static const char USAGE[] =
    "usage: gatedsh stop ID...   end these background jobs; `gatedsh ps` shows the IDs\n"
    "       gatedsh stop --all   end all background jobs of this workspace\n"
    "\n" JOB_OPTIONS_HELP "\n"
    "Status: 0 stopped, 1 a job does not exist or did not end, 125 own error.\n";

int verb_stop(char **argv)
{
    struct arguments arguments = {"stop", argv + 1};
    struct session_options options = {};
    struct strings ids = {};
    bool stops_all = false;
    while (*arguments.next) {
        if (arguments_flag(&arguments, "--all"))
            stops_all = true;
        else if (**arguments.next != '-')
            strings_add_once(&ids, *arguments.next++);
        else
            parse_job_option(&arguments, &options, USAGE);
    }
    if (stops_all == (ids.count > 0))
        fail("stop takes either job IDs or --all; `gatedsh ps` shows the IDs");
    struct jobs jobs = list_workspace_jobs(&session_open(&options)->path_policy), selected = {};
    struct strings found_ids = {};
    LIST_EACH (job, &jobs)
        if (stops_all || strings_have(&ids, job->id)) {
            LIST_ADD(&selected, *job);
            LIST_ADD(&found_ids, job->id);
        }
    int status = EXIT_SUCCESS;
    LIST_EACH (id, &ids)
        if (!strings_have(&found_ids, *id)) {
            complain("there is no background job %s in this workspace; see `gatedsh ps`", *id);
            status = EXIT_FAILURE;
        }
    stop_jobs(&selected);
    LIST_EACH (job, &selected) {
        if (has_job_ended(job)) {
            output_line("", text_format("stopped %s: %s", job->id, job->command));
        } else {
            complain("background job %s did not end, or may not be signalled from here", job->id);
            status = EXIT_FAILURE;
        }
    }
    return status;
}
