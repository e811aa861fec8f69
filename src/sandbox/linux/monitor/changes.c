#include "sandbox/linux/monitor/changes.h"

#include "base/path.h"
#include "sandbox/linux/monitor/ownership.h"
#include "sandbox/linux/monitor/task.h"

#include <fcntl.h>
#include <unistd.h>

struct path_rule get_target_rule(const struct call *call, const struct target *target,
                                 enum operation operation)
{
    bool is_directory = operation == OPERATION_MAKE_DIRECTORY ||
                        (operation >= OPERATION_WRITE && S_ISDIR(target->status.st_mode));
    return get_change_rule(call->monitor->policy, call->monitor->plan, target->path, is_directory);
}

static const char *get_private_top_entry(const struct path_rule *rule, const char *path)
{
    const char *rest = path_below(rule->entry->path, path);
    return text_copy(path, (size_t)(strchrnul(rest, '/') - path));
}

bool is_in_own_private_entry(const struct monitor *monitor, const struct path_rule *rule,
                             const char *path)
{
    return is_owned_file(monitor, AT_FDCWD, get_private_top_entry(rule, path));
}

static bool is_private_change_permitted(const struct call *call, const struct target *target,
                                        const struct path_rule *rule, enum operation operation)
{
    bool is_at_top = text_equal(path_parent(target->path), rule->entry->path);
    bool creates_file = operation == OPERATION_MAKE_FILE || operation == OPERATION_MAKE_SYMLINK;
    /* Shells source files that lie directly in ~/.cache. */
    if (is_at_top && creates_file && !path_within("/dev", target->path))
        return false;
    return (is_at_top && !target->exists) || is_owned_target(call->monitor, target) ||
           is_in_own_private_entry(call->monitor, rule, target->path);
}

static bool is_protected_change_permitted(const struct call *call, const struct target *target,
                                          const struct path_rule *rule, enum operation operation)
{
    bool is_owned = is_owned_target(call->monitor, target);
    switch (operation) {
    case OPERATION_MAKE_DIRECTORY:
        return !rule->is_exact && (!rule->control || rule->control == GIT_CONTROL_HOOKS ||
                                   rule->control == GIT_CONTROL_ENTRY);
    case OPERATION_MAKE_FILE:
    case OPERATION_WRITE:
        return rule->control == GIT_CONTROL_BACK_LINK && (!target->exists || is_owned);
    case OPERATION_SET_METADATA:
        return is_owned || (rule->control == GIT_CONTROL_ENTRY && S_ISDIR(target->status.st_mode));
    case OPERATION_REMOVE:
        return is_owned || !rule->is_anchored;
    default:
        return false;
    }
}

bool is_operation_permitted(const struct call *call, const struct target *target,
                            const struct path_rule *rule, enum operation operation)
{
    bool changes_entry = operation != OPERATION_MAKE_DIRECTORY && operation != OPERATION_WRITE &&
                         operation != OPERATION_SET_METADATA;
    if (changes_entry && is_pinned_path(call->monitor->plan, target->path))
        return false;
    switch (rule->guard) {
    case GUARD_NONE:
        /* A link at `.vscode` would decide what `.vscode/settings.json` is. */
        if (operation == OPERATION_REMOVE && S_ISLNK(target->status.st_mode))
            return !rule->is_prefix || !rule->is_anchored || is_owned_target(call->monitor, target);
        return operation != OPERATION_MAKE_SYMLINK || !rule->is_prefix;
    case GUARD_PRIVATE:
        return is_private_change_permitted(call, target, rule, operation);
    case GUARD_SECRET:
        return !target->exists || is_owned_target(call->monitor, target);
    case GUARD_PROTECTED:
        return is_protected_change_permitted(call, target, rule, operation);
    default:
        return false;
    }
}

long refuse_change(struct call *call, const struct target *target, const struct path_rule *rule,
                   enum operation operation)
{
    if (rule->guard == GUARD_SECRET)
        return block_access(call, BLOCKED_SECRET_CHANGE, target->path);
    if (rule->guard == GUARD_NONE || rule->guard == GUARD_PROTECTED)
        return block_access(call, BLOCKED_PROTECTED, target->path);
    /* No grant would help where the user may not write anyway. */
    bool is_writable = faccessat(AT_FDCWD, path_parent(target->path), W_OK, AT_EACCESS) == 0 ||
                       (target->exists && faccessat(AT_FDCWD, target->path, W_OK, AT_EACCESS) == 0);
    enum blocked_kind kind = operation == OPERATION_MAKE_DIRECTORY ? BLOCKED_MKDIR
                             : operation == OPERATION_REMOVE       ? BLOCKED_REMOVAL
                                                                   : BLOCKED_WRITE;
    return is_writable ? block_access(call, kind, target->path) : -EACCES;
}

long authorize_change(struct call *call, const struct target *target, enum operation operation,
                      struct path_rule *rule)
{
    *rule = get_target_rule(call, target, operation);
    return is_operation_permitted(call, target, rule, operation)
               ? 0
               : refuse_change(call, target, rule, operation);
}

static struct change_operand get_operand(const struct target *target)
{
    if (!target)
        return (struct change_operand){};
    return (struct change_operand){
        {target->directory, path_without_last_slashes(target->name), target->is_object},
        target->path};
}

/* The undo store is closed to the user that a command of root's has switched to. */
static void notify_journal(struct call *call, const struct file_change *change, const long *reply)
{
    struct journal *journal = call->monitor->journal;
    if (!journal)
        return;
    bool has_task_credentials = call->has_task_credentials;
    restore_own_credentials(call);
    if (reply)
        end_journal_change(journal, *reply >= 0);
    else
        begin_journal_change(journal, change->kind, get_operand(change->target),
                             get_operand(change->source));
    if (has_task_credentials)
        adopt_task_credentials(call);
}

bool announce_change(struct call *call, const struct file_change *change)
{
    notify_journal(call, change, nullptr);
    /* Last, because notify_journal may read the credentials under the id of the task again. */
    if (!call->notification.id || is_call_pending(call))
        return true;
    notify_journal(call, change, &(long){-EINTR});
    return false;
}

long confirm_change(struct call *call, const struct file_change *change, long result)
{
    long reply = to_reply(result);
    notify_journal(call, change, &reply);
    const struct target *target = change->target;
    const struct path_rule *rule = change->rule;
    bool is_new_entry = change->kind <= CHANGE_CREATE_DIRECTORY || change->kind >= CHANGE_REPLACE;
    /* Some names become secret only through the content that the command is about to write. */
    bool may_become_secret =
        (is_new_entry || (change->kind == CHANGE_CONTENT && !target->is_object)) &&
        has_secret_name(target->path);
    bool is_guarded = is_new_entry && (rule->guard != GUARD_NONE || rule->is_prefix);
    if (reply >= 0 && (is_guarded || may_become_secret)) {
        record_owned_file(call->monitor, target->directory, target->name);
        call->monitor->has_private_entries |= rule->guard == GUARD_PRIVATE;
    }
    return reply;
}
