#include "gate/blocked_relevance.h"

#include "base/path.h"
#include "secrets/file_names.h"

/* Name services and logging, for which libc has a fallback. */
static const char INCIDENTAL_SOCKETS[] =
    "*/nscd/* /run/systemd/userdb/* /run/systemd/resolve/* /run/systemd/journal/* /var/lib/sss/* "
    "/run/avahi-daemon/* /dev/log";
/* Bytecode, histories, update checks, telemetry and the bookkeeping of read-only caches. */
static const char INCIDENTAL_FILES[] =
    "*/__pycache__ */__pycache__/* */.*_history */.*_history-*.tmp */.lesshst */.wget-hsts "
    "*/_update-notifier-last-checked */configstore/update-notifier-* */go/telemetry "
    "*/go/telemetry/* */.package-cache */.package-cache-mutate */.global-cache "
    "*/.global-cache-journal";

bool has_unknown_reads(const struct invocation *invocation)
{
    return invocation->runs_unknown ||
           invocation_has(invocation, EFFECT_REPO_WRITE, EFFECT_NETWORK);
}

static bool starts_unknown_reader(const struct subcommand *subcommand)
{
    LIST_EACH (invocation, &subcommand->invocations)
        if (has_unknown_reads(*invocation))
            return true;
    return false;
}

/* Only `&&` joins the two, which passes a failure on. A nested one has its caller's span. */
static bool passes_failure_on(const char *text, struct span first, struct span second)
{
    return first.end < second.start &&
           first.end + strspn(text + first.end, " \t\\\n&") >= second.start &&
           memmem(text + first.end, second.start - first.end, "&&", 2);
}

bool can_hide_failure(const struct launch *launch)
{
    const struct effects *effects = launch->effects;
    bool has_reader = false;
    for (size_t i = 1; i < effects->subcommands.count; i++) {
        const struct subcommand *previous = effects->subcommands.items[i - 1];
        const struct subcommand *current = effects->subcommands.items[i];
        bool is_substitution =
            current->span.start > previous->span.start && current->span.start < previous->span.end;
        has_reader |=
            starts_unknown_reader(previous) || (is_substitution && starts_unknown_reader(current));
        if (has_reader && !passes_failure_on(launch->request->text, previous->span, current->span))
            return true;
    }
    return false;
}

bool is_incidental_access(const struct blocked_access *access)
{
    if (access->kind == BLOCKED_SOCKET)
        return text_among(access->target, INCIDENTAL_SOCKETS);
    return is_outside_change(access->kind) && text_among(access->target, INCIDENTAL_FILES);
}

bool is_settings_read(const struct blocked_access *access)
{
    return access->kind == BLOCKED_READ &&
           classify_file_name(path_base(access->target)) == SECRET_FILE_SETTINGS;
}

/* Its sandbox has each file that the proof names. bash and libc look at others, and do without. */
static bool is_system_read_by_proved_command(const struct launch *launch,
                                             const struct blocked_access *access)
{
    if (launch->plan->profile > SANDBOX_EDITS ||
        (access->kind != BLOCKED_READ && access->kind != BLOCKED_DEVICE))
        return false;
    enum region region = get_path_region(&launch->policy->path_policy, access->target);
    return region >= REGION_TERMINAL && region <= REGION_SYSTEM;
}

static bool has_download(const struct effects *effects)
{
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (invocation, &(*subcommand)->invocations)
            if (is_download(*invocation))
                return true;
    return false;
}

bool is_relevant_access(const struct launch *launch, const struct run_result *result,
                        const struct blocked_access *access)
{
    if (is_guarded_kind(access->kind) || is_settings_read(access))
        return true;
    if (is_incidental_access(access) || is_system_read_by_proved_command(launch, access))
        return false;
    if (access->kind == BLOCKED_DISCARD)
        return access->is_substantial || has_download(launch->effects);
    /* An installer may skip an optional package, or leave the download to a daemon. */
    if (access->kind == BLOCKED_HOST && has_download(launch->effects))
        return true;
    if (access->outcome == PROCESS_OUTCOME_UNKNOWN)
        return result->status || can_hide_failure(launch);
    /* A test runner's worker exits with 0 even if a test failed for want of a file or a port. */
    return access->outcome == PROCESS_FAILED || (result->status && access->kind > BLOCKED_HOST);
}
