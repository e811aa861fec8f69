/* Modes, owners, times, attributes and sizes. Landlock covers few of these, so none continues. */

#include "sandbox/linux/monitor/changes.h"
#include "sandbox/linux/monitor/handlers.h"
#include "sandbox/linux/monitor/ownership.h"
#include "sandbox/linux/monitor/task.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

constexpr long MICROSECONDS_PER_SECOND = 1'000'000;
constexpr long NANOSECONDS_PER_MICROSECOND = 1'000;

struct metadata_change {
    struct target target;
    struct path_rule rule;
    struct file_change change;
};

/* Afterwards target->name is a link in /proc that leads to this very file. */
static long resolve_file(struct call *call, struct file_reference file, struct target *target)
{
    if (file.flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    if (file.is_descriptor)
        return file.base < 0 || is_path_descriptor(call, file.base)
                   ? -EBADF
                   : resolve_descriptor(call, file.base, target);
    enum lookup lookup = file.flags & AT_SYMLINK_NOFOLLOW ? LOOKUP_NO_FOLLOW : LOOKUP_FOLLOW;
    return resolve_argument(call, file.base, file.path, lookup, file.flags & AT_EMPTY_PATH, target)
               ?: target->exists ? pin_target(call, target)
                                 : -ENOENT;
}

/* `is_harmless` exempts a change of a protected or secret file that has no effect on its use. */
static long begin_change(struct call *call, struct metadata_change *pending, enum change_kind kind,
                         bool is_harmless)
{
    const struct target *target = &pending->target;
    enum operation operation = kind == CHANGE_CONTENT ? OPERATION_WRITE : OPERATION_SET_METADATA;
    bool has_no_rule = is_anonymous(target) || is_owned_terminal(call->monitor, &target->status);
    pending->rule = has_no_rule ? (struct path_rule){} : get_target_rule(call, target, operation);
    pending->change = (struct file_change){kind, target, .rule = &pending->rule};
    bool is_exempt = is_harmless && (pending->rule.guard == GUARD_PROTECTED ||
                                     pending->rule.guard == GUARD_SECRET);
    if (!is_exempt && !is_operation_permitted(call, target, &pending->rule, operation))
        return refuse_change(call, target, &pending->rule, operation);
    return announce_change(call, &pending->change) ? 0 : -EINTR;
}

long handle_chmod(struct call *call, struct file_reference file, mode_t mode)
{
    struct metadata_change pending;
    const struct target *target = &pending.target;
    long error = resolve_file(call, file, &pending.target);
    if (error || S_ISLNK(target->status.st_mode))
        return error ?: -EOPNOTSUPP;
    mode_t changed_bits = (mode ^ target->status.st_mode) & ALLPERMS;
    /* `git init` toggles this bit on the config to see whether the file system keeps modes. */
    bool is_git_probe =
        changed_bits == S_IXUSR &&
        get_target_rule(call, target, OPERATION_SET_METADATA).control == GIT_CONTROL_CONFIG;
    return begin_change(call, &pending, CHANGE_METADATA, !changed_bits || is_git_probe)
               ?: confirm_change(call, &pending.change, chmod(target->name, mode));
}

long handle_chown(struct call *call, struct file_reference file, uid_t user, gid_t group)
{
    struct metadata_change pending;
    const struct target *target = &pending.target;
    long error = resolve_file(call, file, &pending.target);
    if (error)
        return error;
    bool is_unchanged = (user == (uid_t)-1 || user == target->status.st_uid) &&
                        (group == (gid_t)-1 || group == target->status.st_gid);
    return begin_change(call, &pending, CHANGE_METADATA, is_unchanged)
               ?: confirm_change(call, &pending.change, chown(target->name, user, group));
}

static long read_times(const struct call *call, uint64_t address, enum time_format format,
                       struct timespec times[2])
{
    int64_t fields[4];
    size_t field_count = format == TIME_SECONDS ? 2 : 4;
    int error = read_task_memory(call, address, fields, field_count * sizeof(*fields));
    for (size_t i = 0; !error && i < 2; i++) {
        int64_t fraction = format == TIME_SECONDS ? 0 : fields[2 * i + 1];
        if (format == TIME_MICROSECONDS && (fraction < 0 || fraction >= MICROSECONDS_PER_SECOND))
            return -EINVAL;
        times[i].tv_sec = fields[format == TIME_SECONDS ? i : 2 * i];
        times[i].tv_nsec =
            fraction * (format == TIME_MICROSECONDS ? NANOSECONDS_PER_MICROSECOND : 1);
    }
    return error;
}

long handle_utimes(struct call *call, struct file_reference file, uint64_t address,
                   enum time_format format)
{
    struct timespec times[2];
    long error = address ? read_times(call, address, format, times) : 0;
    if (error || (address && times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT))
        return error;
    file.is_descriptor = !file.path && file.base != AT_FDCWD;
    if (file.is_descriptor && file.flags)
        return -EINVAL;
    struct metadata_change pending;
    error = resolve_file(call, file, &pending.target);
    if (error)
        return error;
    /* `touch /dev/null` works for every user, and means nothing. */
    const struct path_policy *paths = &call->monitor->policy->path_policy;
    if (!address && get_path_region(paths, pending.target.path) == REGION_STREAM)
        return 0;
    return begin_change(call, &pending, CHANGE_METADATA, false)
               ?: confirm_change(
                      call, &pending.change,
                      utimensat(AT_FDCWD, pending.target.name, address ? times : nullptr, 0));
}

static long read_attribute_name(const struct call *call, uint64_t address, const char **name)
{
    int error = read_task_string(call, address, name);
    bool has_invalid_length =
        error ? error == -ENAMETOOLONG : !**name || strlen(*name) > XATTR_NAME_MAX;
    return has_invalid_length ? -ERANGE : error;
}

/*
 * Older kernels look the file up before they check the other arguments, and each call changed in
 * another release. So the kernel gets the same call with an invalid file and an invalid name.
 */
static long choose_attribute_error(struct call *call, struct file_reference file,
                                   long argument_error)
{
    long invalid_file = file.is_descriptor ? -1 : (long)"";
    bool checks_file_first =
        to_reply(syscall(call->notification.data.nr, invalid_file, "", nullptr, 0L, 0L)) != -ERANGE;
    struct target target;
    return (checks_file_first ? resolve_file(call, file, &target) : 0) ?: argument_error;
}

long handle_setxattr(struct call *call, struct file_reference file, uint64_t name_address,
                     uint64_t value_address, size_t size, int flags)
{
    if (flags & ~(XATTR_CREATE | XATTR_REPLACE))
        return choose_attribute_error(call, file, -EINVAL);
    const char *name;
    long error = read_attribute_name(call, name_address, &name);
    if (error || size > XATTR_SIZE_MAX)
        return choose_attribute_error(call, file, error ?: -E2BIG);
    struct metadata_change pending;
    void *value = arena_alloc(size + 1);
    return read_task_memory(call, value_address, value, size)
               ?: resolve_file(call, file, &pending.target)
               ?: begin_change(call, &pending, CHANGE_METADATA, false)
               ?: confirm_change(call, &pending.change,
                                 setxattr(pending.target.name, name, value, size, flags));
}

long handle_removexattr(struct call *call, struct file_reference file, uint64_t name_address)
{
    struct metadata_change pending;
    const char *name;
    long error = read_attribute_name(call, name_address, &name);
    if (error)
        return choose_attribute_error(call, file, error);
    return resolve_file(call, file, &pending.target)
               ?: begin_change(call, &pending, CHANGE_METADATA, false)
               ?: confirm_change(call, &pending.change, removexattr(pending.target.name, name));
}

long handle_truncate(struct call *call, uint64_t path, off_t length)
{
    struct metadata_change pending;
    const struct target *target = &pending.target;
    struct file_reference file = {AT_FDCWD, .path = path};
    long error = length < 0 ? -EINVAL : resolve_file(call, file, &pending.target);
    if (error || !S_ISREG(target->status.st_mode))
        return error ?: S_ISDIR(target->status.st_mode) ? -EISDIR : -EINVAL;
    return begin_change(call, &pending, CHANGE_CONTENT, false)
               ?: confirm_change(call, &pending.change, truncate(target->name, length));
}
