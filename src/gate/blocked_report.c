#include "gate/blocked_report.h"

#include "approve/blocked_request.h"
#include "approve/host_sandbox.h"
#include "base/file.h"
#include "base/path.h"
#include "gate/blocked_relevance.h"
#include "paths/secret_files.h"
#include "policy/narrowest_grant.h"
#include "secrets/masker.h"
#include "secrets/redact.h"

#include <unistd.h>

constexpr size_t REPORTED_ACCESSES_MAX = 5;

static const char REPLACED_STATUS[] = "the command exited with 0, but its result may be wrong";

struct blocked_report {
    const struct launch *launch;
    struct redactor redactor;
    const struct mask_automaton *automaton; /* NULL if no value is masked */
    struct strings logged, reported;        /* descriptions, the most important first */
    struct strings advice;
    struct grants grants;
    bool replaces_status;
    bool has_ungranted_guard; /* a guarded access that only a run without the sandbox permits */
    bool has_ungranted_need;  /* any such access */
};

/* The command chooses these texts, and can put any secret that it knows into them. */
static const char *redact_target(struct blocked_report *report, const char *text)
{
    struct buffer masked = {};
    if (report->automaton) {
        struct masker masker = {.automaton = report->automaton};
        mask_bytes(&masker, text, strlen(text), &masked);
        flush_masker(&masker, &masked);
    }
    return redact_derived(&report->redactor, report->automaton ? buffer_text(&masked) : text);
}

static bool has_path(const struct blocked_access *access)
{
    return access->kind >= BLOCKED_DEVICE;
}

static const char *describe_access(const struct blocked_access *access,
                                   enum sensitivity sensitivity)
{
    static const char phrases[][40] = {
        [BLOCKED_DATAGRAM] = "a socket for",
        [BLOCKED_SOCKET] = "a connection to",
        [BLOCKED_HOST] = "a connection to",
        [BLOCKED_PORT] = "a connection to loopback port",
        [BLOCKED_SIGNAL] = "a signal to process",
        [BLOCKED_DEVICE] = "opening the device",
        [BLOCKED_WRITE] = "a write to",
        [BLOCKED_DISCARD] = "keeping the new cache directory",
        [BLOCKED_MKDIR] = "the creation of the directory",
        [BLOCKED_REMOVAL] = "the removal or replacement of",
        [BLOCKED_READ] = "a read of",
        [BLOCKED_SECRET_READ] = "a read of the secret file",
        [BLOCKED_SECRET_CHANGE] = "a change to the secret file",
        [BLOCKED_PROTECTED] = "a change to the protected path",
    };
    return text_format("%s %s%s", phrases[access->kind], access->target,
                       sensitivity == SENSITIVITY_CREDENTIAL ? " (credentials)" : "");
}

/* For an access that no grant permits. */
static const char *get_advice(const struct blocked_access *access, enum sensitivity sensitivity)
{
    if (sensitivity == SENSITIVITY_OWN)
        return "No grant covers gatedsh's own files; only the user changes them.";
    if (is_settings_read(access) && sensitivity >= SENSITIVITY_SECRET)
        return "No grant covers a settings file that can hold tokens. Put the settings that the "
               "command needs into the project's own file or into variables.";
    if (sensitivity == SENSITIVITY_CREDENTIAL)
        return "No grant covers credentials. If the command needs them, send it with "
               "--no-sandbox, which asks the user.";
    switch (access->kind) {
    case BLOCKED_PROTECTED:
    case BLOCKED_SECRET_CHANGE:
        return "No grant lets a command change a protected or secret file.";
    case BLOCKED_SECRET_READ:
        if (access->is_by_git)
            return "Sandboxed git does not read an untracked secret file; list it in .gitignore.";
        break;
    case BLOCKED_SIGNAL:
        return "A command signals only what this workspace's sandboxed commands have started; "
               "`gatedsh ps` lists their jobs.";
    case BLOCKED_DATAGRAM:
        return "That need not be why the command failed. No grant covers UDP; on loopback it works "
               "where user namespaces are enabled.";
    case BLOCKED_SOCKET:
    case BLOCKED_HOST:
        return "That need not be why the command failed. No grant covers a link-local address or a "
               "Unix socket; a command that needs one takes an allow rule and `exclude` under "
               "[sandbox].";
    default:
    }
    return "No grant is narrow enough for that path. Use one in the workspace or in temp.";
}

/* The user has hidden the file on purpose. An untrusted workspace file's line does not count. */
static bool is_listed_as_secret(const struct config *config, const char *path)
{
    for (size_t i = 0; i < config->paths.trusted_secret_count; i++)
        if (matches_secret_glob(config->paths.secret.items[i], path))
            return true;
    return false;
}

static bool add_grant(struct blocked_report *report, const struct blocked_access *access)
{
    const struct launch *launch = report->launch;
    struct grant grant;
    if (!find_narrowest_grant(launch->policy, launch->plan->profile, &launch->plan->secret_files,
                              access, &grant) ||
        !text_equal(redact_target(report, grant.value), grant.value))
        return false;
    add_grant_once(&report->grants, grant);
    return true;
}

static void add_access(struct blocked_report *report, const struct run_result *result,
                       const struct blocked_access *access)
{
    const struct launch *launch = report->launch;
    enum sensitivity sensitivity =
        has_path(access) ? classify_path(&launch->policy->path_policy, access->target).sensitivity
                         : SENSITIVITY_NONE;
    struct blocked_access redacted = *access;
    redacted.target = redact_target(report, access->target);
    const char *description = describe_access(&redacted, sensitivity);
    bool is_relevant = is_relevant_access(launch, result, access);
    if (access->kind == BLOCKED_RELAY) {
        if (is_relevant || launch->request->traces)
            complain("cannot connect to %s", redacted.target);
        return;
    }
    if (!is_incidental_access(access))
        LIST_ADD(&report->logged, description);
    if (!is_relevant && !launch->request->traces)
        return;
    LIST_ADD(&report->reported, description);
    bool is_listed =
        has_path(access) && is_listed_as_secret(&launch->policy->config, access->target);
    report->replaces_status |= is_guarded_kind(access->kind) && !is_listed && !result->status;
    bool is_expected = is_listed && !result->status && access->outcome != PROCESS_FAILED;
    if (is_expected || is_incidental_access(access) || add_grant(report, access) || !is_relevant)
        return;
    struct destination host;
    if (parse_blocked_host(access, &host) &&
        get_host_access(&launch->policy->config.network, &host) == HOST_DENIED) {
        strings_add_once(&report->advice, "A `deny` line under [network] covers that host.");
        return;
    }
    strings_add_once(&report->advice, get_advice(access, sensitivity));
    /* No approval lifts the guards on these, so none is offered. */
    if (sensitivity > SENSITIVITY_SECRET && !is_settings_read(access))
        return;
    report->has_ungranted_need = true;
    report->has_ungranted_guard |= is_guarded_kind(access->kind);
}

/* An access that is only possibly needed does not cost the sandbox while a grant may suffice. */
static struct sandbox_change choose_change(const struct blocked_report *report,
                                           const struct stored_answer *answer)
{
    if (report->has_ungranted_guard || (report->has_ungranted_need && !report->grants.count))
        return (struct sandbox_change){.removes_sandbox = true};
    struct sandbox_change change = {};
    /* The next run must get past what this one got past. */
    if (report->grants.count && text_same(answer->scope, answer_scope(ANSWER_ONCE)))
        LIST_EACH (grant, &answer->change.grants)
            add_grant_once(&change.grants, *grant);
    LIST_EACH (grant, &report->grants)
        add_grant_once(&change.grants, *grant);
    return change;
}

static void add_line(struct buffer *out, const char *prefix, const char *text)
{
    buffer_add(out, prefix);
    buffer_add_visible(out, text, strlen(text));
    buffer_add_char(out, '\n');
}

static void print_report(const struct blocked_report *report, const struct sandbox_change *change,
                         enum rollback_outcome rollback, const char *request_id)
{
    const struct launch *launch = report->launch;
    struct buffer out = {};
    size_t count = report->reported.count;
    size_t shown_count =
        launch->request->traces || count < REPORTED_ACCESSES_MAX ? count : REPORTED_ACCESSES_MAX;
    for (size_t i = 0; i < shown_count; i++)
        add_line(&out, "gatedsh: the sandbox blocked ", report->reported.items[i]);
    if (shown_count < count)
        buffer_format(&out, "gatedsh: and %zu more; --trace lists them\n", count - shown_count);
    if (rollback == ROLLBACK_DONE)
        buffer_add(&out,
                   "  git could not finish, so every change of this command was rolled back.\n");
    if (rollback == ROLLBACK_FAILED)
        buffer_add(&out, "  git could not finish, and its changes could not be rolled back; see "
                         "`git status`.\n");
    if (report->replaces_status)
        buffer_format(&out, "  Status %d: %s.\n", STATUS_NEEDS_APPROVAL, REPLACED_STATUS);
    LIST_EACH (advice, &report->advice)
        add_line(&out, "  ", *advice);
    struct strings lines = format_grants(change->grants.count ? &change->grants : &report->grants);
    if (lines.count)
        add_line(&out, "  To allow it from now on, the user adds to ",
                 text_concat(launch->policy->config.user_file, ":"));
    LIST_EACH (line, &lines)
        add_line(&out, "    ", *line);
    if (request_id)
        buffer_format(&out,
                      "  For one run %s, the user runs `gatedsh approve %s` in their own terminal; "
                      "then send the same command again.\n",
                      change->removes_sandbox ? "without the sandbox" : "with that grant",
                      request_id);
    else if ((change->grants.count || change->removes_sandbox) &&
             is_closed_by_host(launch->policy, launch->policy->path_policy.state))
        buffer_add(&out, "  To ask the user for one run without gatedsh's sandbox, send "
                         "`gatedsh --no-sandbox -- 'COMMAND'`.\n");
    (void)file_write_all(STDERR_FILENO, out.data, out.length);
}

struct blocked_summary report_blocked_accesses(const struct launch *launch,
                                               const struct stored_answer *answer,
                                               struct run_result *result)
{
    if (!result->blocked.count && !result->connected_hosts.count)
        return (struct blocked_summary){};
    const struct policy *policy = launch->policy;
    struct blocked_report report = {
        launch, redactor_for(&policy->environment, launch->request->text),
        .automaton =
            launch->masked_values.count ? compile_mask_automaton(&launch->masked_values) : nullptr};
    /* Finds the credentials that the command's text spells out. */
    redact_source(&report.redactor, launch->request->text, launch->request->length);
    for (int kind = BLOCKED_PROTECTED; kind >= 0; kind--)
        LIST_EACH (access, &result->blocked)
            if (access->kind == kind)
                add_access(&report, result, access);
    report.replaces_status |= result->rollback != ROLLBACK_NOT_NEEDED && !result->status;
    struct sandbox_change change = choose_change(&report, answer);
    struct blocked_summary summary = {
        .accesses = report.logged.count ? strings_join(&report.logged, "; ") : nullptr,
        .grants = change.grants,
        .hosts = result->connected_hosts.count
                     ? redact_target(&report, strings_join(&result->connected_hosts, " "))
                     : nullptr,
        .status_meaning = report.replaces_status ? REPLACED_STATUS : nullptr};
    if ((change.grants.count || change.removes_sandbox) && answer->state != REQUEST_REFUSED)
        summary.request_id =
            file_blocked_request(policy, launch->request, &report.reported, &change);
    print_report(&report, &change, result->rollback, summary.request_id);
    if (report.replaces_status)
        result->status = STATUS_NEEDS_APPROVAL;
    return summary;
}
