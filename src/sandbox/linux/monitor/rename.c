/* A rename removes one name and creates another, and for a directory every name below them too. */

#include "base/directory.h"
#include "base/file.h"
#include "base/path.h"
#include "sandbox/linux/monitor/handlers.h"
#include "sandbox/linux/monitor/ownership.h"
#include "sandbox/linux/monitor/rename_lock.h"
#include "sandbox/linux/monitor/staging.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct rename_side {
    struct target target;
    struct path_rule rule;
};

static enum operation get_arrival_operation(const struct target *source)
{
    return S_ISDIR(source->status.st_mode)   ? OPERATION_MAKE_DIRECTORY
           : S_ISLNK(source->status.st_mode) ? OPERATION_MAKE_SYMLINK
                                             : OPERATION_MAKE_FILE;
}

/* EXDEV makes `mv` copy the tree instead, and each file is then checked as it is written. */
static long check_moved_entry(struct call *call, const char *old_path, const char *new_path,
                              const struct stat *status)
{
    const struct monitor *monitor = call->monitor;
    bool is_directory = S_ISDIR(status->st_mode);
    struct path_rule old_rule =
        get_change_rule(monitor->policy, monitor->plan, old_path, is_directory);
    struct path_rule new_rule =
        get_change_rule(monitor->policy, monitor->plan, new_path, is_directory);
    bool is_guarded_link = S_ISLNK(status->st_mode) && old_rule.is_prefix;
    bool is_anchored =
        old_rule.is_anchored && (old_rule.guard == GUARD_PROTECTED || is_guarded_link);
    bool loses_secrecy = old_rule.guard == GUARD_SECRET && new_rule.guard != GUARD_SECRET;
    if ((is_anchored || loses_secrecy) && !is_owned_file(monitor, AT_FDCWD, old_path))
        return block_access(call, is_anchored ? BLOCKED_PROTECTED : BLOCKED_SECRET_CHANGE,
                            old_path);
    bool gains_protection =
        new_rule.guard == GUARD_PROTECTED || (new_rule.is_prefix && S_ISLNK(status->st_mode));
    bool was_protected = !new_rule.is_anchored && new_rule.control == old_rule.control &&
                         (old_rule.guard == GUARD_PROTECTED || is_guarded_link);
    return gains_protection && !was_protected ? -EXDEV : 0;
}

static long check_moved_tree(struct call *call, const char *old_directory,
                             const char *new_directory)
{
    struct arena_mark mark = arena_mark();
    struct directory_entries entries = {};
    long error = list_directory(old_directory, &entries) ? 0 : -EXDEV;
    for (size_t i = 0; !error && i < entries.count; i++) {
        const char *old_path = path_join(old_directory, entries.items[i].name);
        const char *new_path = path_join(new_directory, entries.items[i].name);
        struct stat status;
        if (lstat(old_path, &status) != 0) {
            error = errno == ENOENT ? 0 : -EXDEV;
            continue;
        }
        error = check_moved_entry(call, old_path, new_path, &status);
        if (!error && S_ISDIR(status.st_mode))
            error = check_moved_tree(call, old_path, new_path);
    }
    arena_release(mark);
    return error;
}

static long check_moved_directory(struct call *call, const struct rename_side *from,
                                  const struct rename_side *to)
{
    const struct monitor *monitor = call->monitor;
    if (is_pinned_path(monitor->plan, to->target.path))
        return -EXDEV;
    /* Under another path the next run might not find it, or might take it for a tracked file. */
    LIST_EACH (secret, &monitor->plan->secret_files)
        if (path_within(from->target.path, *secret) && file_exists(*secret))
            return block_access(call, BLOCKED_SECRET_CHANGE, *secret);
    /* Names are protected at any depth, so most renames change nothing for the files below. */
    if (from->rule.guards_names != to->rule.guards_names || from->rule.is_prefix ||
        to->rule.is_prefix || from->rule.guard == GUARD_PROTECTED ||
        to->rule.guard == GUARD_PROTECTED)
        return require_exclusive_rename_lock(call)
                   ?: check_moved_tree(call, from->target.path, to->target.path);
    return 0;
}

static long check_arrival(struct call *call, const struct rename_side *from, struct rename_side *to)
{
    enum operation operation = get_arrival_operation(&from->target);
    if (!is_operation_permitted(call, &to->target, &to->rule, operation) ||
        (to->target.exists &&
         !is_operation_permitted(call, &to->target, &to->rule, OPERATION_REMOVE)))
        return refuse_change(call, &to->target, &to->rule,
                             to->target.exists ? OPERATION_REMOVE : OPERATION_MAKE_FILE);
    return operation == OPERATION_MAKE_DIRECTORY ? check_moved_directory(call, from, to) : 0;
}

/* The command may still hold the source open for writing, so only its content is taken. */
static long rename_onto_protected(struct call *call, const struct rename_side *from,
                                  const struct rename_side *to)
{
    int source = hold_descriptor(call, openat(from->target.directory, from->target.name,
                                              O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    long error =
        source < 0 ? source : commit_protected_content(call, source, &to->target, &to->rule);
    if (error)
        return error == -EPERM ? refuse_change(call, &to->target, &to->rule, OPERATION_WRITE)
                               : error;
    struct file_change change = {CHANGE_REMOVE, &from->target, .rule = &from->rule};
    if (!announce_change(call, &change))
        return -EINTR;
    return confirm_change(call, &change, unlinkat(from->target.directory, from->target.name, 0));
}

/* The kernel looks up both directories before either name. */
static long resolve_side(struct call *call, int base, uint64_t path, struct target *target)
{
    *target = (struct target){};
    int error = resolve_argument(call, base, path, LOOKUP_ENTRY, false, target);
    return target->has_long_name ? 0 : error;
}

static long check_existence(const struct target *source, const struct target *target,
                            unsigned flags)
{
    if (source->is_dot_entry || target->is_dot_entry)
        return !source->is_dot_entry && (flags & RENAME_NOREPLACE) ? -EEXIST : -EBUSY;
    if (source->has_long_name || (source->exists && target->has_long_name))
        return -ENAMETOOLONG;
    if (!source->exists || (!target->exists && (flags & RENAME_EXCHANGE)))
        return -ENOENT;
    return target->exists && (flags & RENAME_NOREPLACE) ? -EEXIST : 0;
}

long handle_rename(struct call *call, int source_base, uint64_t source_path, int base,
                   uint64_t path, unsigned flags)
{
    if (flags && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE)
        return -EINVAL;
    struct rename_side from, to;
    long error = resolve_side(call, source_base, source_path, &from.target)
                     ?: resolve_side(call, base, path, &to.target)
                     ?: check_existence(&from.target, &to.target, flags)
                     ?: authorize_change(call, &from.target, OPERATION_REMOVE, &from.rule);
    if (error)
        return error;
    bool exchanges = flags == RENAME_EXCHANGE;
    to.rule = get_target_rule(call, &to.target, get_arrival_operation(&from.target));
    if (to.rule.guard == GUARD_PROTECTED && S_ISREG(from.target.status.st_mode) && !exchanges)
        return rename_onto_protected(call, &from, &to);
    error = check_arrival(call, &from, &to);
    if (error)
        return error;
    if (exchanges) {
        struct rename_side back_from = {to.target,
                                        get_target_rule(call, &to.target, OPERATION_REMOVE)};
        struct rename_side back_to = {
            from.target, get_target_rule(call, &from.target, get_arrival_operation(&to.target))};
        error = check_arrival(call, &back_from, &back_to);
        if (error)
            return error;
    }
    struct file_change change = {exchanges ? CHANGE_EXCHANGE : CHANGE_RENAME, &to.target,
                                 &from.target, &to.rule};
    if (!announce_change(call, &change))
        return -EINTR;
    /* A file that has appeared at the target since the check must not be replaced unchecked. */
    unsigned added_flags = to.target.exists || to.rule.guard == GUARD_NONE ? 0 : RENAME_NOREPLACE;
    return confirm_change(call, &change,
                          renameat2(from.target.directory, from.target.name, to.target.directory,
                                    to.target.name, flags | added_flags));
}
