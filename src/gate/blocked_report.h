#pragma once

/* Tells the user what the sandbox blocked and what would permit it, and files the request. */

#include "approve/requests.h"
#include "process/launch.h"

/* For the audit log. Redacted; each member may be NULL. */
struct blocked_summary {
    const char *hosts; /* that the command was allowed to connect to, redacted; or NULL */
    const char *accesses;
    const char *request_id;
    struct grants grants;
    const char *status_meaning; /* if the status is no longer the command's own */
};

/*
 * Also turns a status of 0 into STATUS_NEEDS_APPROVAL if a guard was met. `answer` is the user's
 * to the previous request about this command.
 */
[[nodiscard]] struct blocked_summary report_blocked_accesses(const struct launch *launch,
                                                             const struct stored_answer *answer,
                                                             struct run_result *result);
