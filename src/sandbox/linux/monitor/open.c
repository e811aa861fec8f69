#include "base/file.h"
#include "base/path.h"
#include "policy/protected_content.h"
#include "policy/settings_grants.h"
#include "sandbox/linux/landlock.h"
#include "sandbox/linux/monitor/blocking.h"
#include "sandbox/linux/monitor/handlers.h"
#include "sandbox/linux/monitor/ownership.h"
#include "sandbox/linux/monitor/staging.h"
#include "sandbox/linux/monitor/task.h"

#include <fcntl.h>
#include <linux/major.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static const char PROCESS_SETTINGS[] = "uid_map gid_map setgroups oom_score_adj";
constexpr size_t PROCESS_STAT_SIZE_MAX = 4096;
/* openat ignores any other flag, and openat2 rejects it. O_TMPFILE includes O_DIRECTORY. */
constexpr int KNOWN_FLAGS = O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_SYNC | O_ASYNC |
                            O_DIRECT | O_NOFOLLOW | O_NOATIME | O_TMPFILE;

struct open_request {
    struct call *call;
    struct target target;
    int flags;
    mode_t mode;
    bool may_continue;
};

static bool is_temporary_file(int flags)
{
    return (flags & O_TMPFILE) == O_TMPFILE;
}

static bool is_read_only(int flags)
{
    return (flags & O_ACCMODE) == O_RDONLY && !(flags & O_TRUNC);
}

/* With O_CREAT the kernel applies fs.protected_regular to another user's file in /tmp. */
static bool needs_sticky_directory_check(const struct target *target)
{
    struct stat directory;
    return !target->is_object && target->status.st_uid != geteuid() &&
           fstat(target->directory, &directory) == 0 && (directory.st_mode & S_ISVTX);
}

/* O_NONBLOCK keeps the monitor from hanging on a FIFO that has just replaced the file. */
static int open_target(const struct open_request *request)
{
    const struct target *target = &request->target;
    int flags = (request->flags & KNOWN_FLAGS) | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    if (target->is_object)
        flags &= ~O_NOFOLLOW;
    /* Otherwise a file that has just been deleted would be created unannounced. */
    if (!target->exists)
        flags |= O_EXCL;
    else if ((flags & O_CREAT) && !needs_sticky_directory_check(target))
        flags &= ~O_CREAT;
    /* Unlike O_NOFOLLOW, RESOLVE_NO_SYMLINKS does not show in the descriptor's flags. */
    struct open_how how = {
        .flags = (unsigned)flags,
        .mode = (flags & O_CREAT) || is_temporary_file(flags) ? request->mode & ALLPERMS : 0,
        .resolve = target->is_object ? 0 : RESOLVE_NO_SYMLINKS};
    int descriptor = (int)syscall(SYS_openat2, target->directory, target->name, &how, sizeof(how));
    if (descriptor >= 0 && !(request->flags & O_NONBLOCK))
        fcntl(descriptor, F_SETFL, request->flags);
    return descriptor;
}

static long convert_open_error(const struct open_request *request, long error)
{
    bool has_raced = request->target.exists ? error == -ELOOP || error == -ENOENT
                                            : error == -EEXIST && !(request->flags & O_EXCL);
    return has_raced && !request->target.is_object ? REPLY_RETRY : error;
}

static long finish_open(const struct open_request *request, long descriptor)
{
    const struct call *call = request->call;
    bool closes_on_exec = request->flags & O_CLOEXEC;
    if (descriptor < 0)
        return convert_open_error(request, descriptor);
    if (is_read_only(request->flags))
        return send_descriptor(call, (int)descriptor, closes_on_exec);
    return transfer_descriptor(call->monitor->listener, call->notification.id, (int)descriptor,
                               closes_on_exec);
}

static bool waits_for_peer(const struct open_request *request)
{
    return request->target.exists && S_ISFIFO(request->target.status.st_mode) &&
           !(request->flags & O_NONBLOCK) && (request->flags & O_ACCMODE) != O_RDWR;
}

static long perform_open(struct open_request *request)
{
    if (!waits_for_peer(request))
        return finish_open(request, to_reply(open_target(request)));
    int error = pin_target(request->call, &request->target);
    if (error || !S_ISFIFO(request->target.status.st_mode))
        return REPLY_RETRY;
    return start_blocking_open(request->call, request->target.name, request->flags);
}

/* Landlock lets the command reopen these, as /dev/stdout for example. */
static bool is_standard_stream(const struct stat *status)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        struct stat own;
        if (fstat(stream, &own) == 0 && own.st_dev == status->st_dev &&
            own.st_ino == status->st_ino)
            return true;
    }
    return false;
}

static long get_controlling_terminal(pid_t id)
{
    enum { TERMINAL_FIELD = 5 };
    struct buffer text = {};
    bool was_read = file_read(text_format("/proc/%d/stat", id), PROCESS_STAT_SIZE_MAX, &text);
    struct strings fields = text_split(was_read ? strrchr(text.data, ')') : "", " ");
    return fields.count > TERMINAL_FIELD ? strtol(fields.items[TERMINAL_FIELD], nullptr, 10) : 0;
}

/* /dev/tty means the terminal of whoever opens it. */
static long open_controlling_terminal(struct open_request *request)
{
    long terminal = get_controlling_terminal(get_task_id(request->call));
    if (terminal && terminal == get_controlling_terminal(getpid()))
        return perform_open(request);
    const char *path = text_format("/dev/pts/%u", minor((dev_t)terminal));
    bool is_owned =
        terminal &&
        !resolve_target(request->call, AT_FDCWD, path, LOOKUP_NO_FOLLOW, &request->target) &&
        request->target.exists &&
        is_owned_terminal(request->call->monitor, &request->target.status);
    return is_owned ? perform_open(request) : -ENXIO;
}

static long open_device(struct open_request *request)
{
    struct monitor *monitor = request->call->monitor;
    const struct target *target = &request->target;
    bool is_character = S_ISCHR(target->status.st_mode);
    if (is_character && target->status.st_rdev == makedev(TTYAUX_MAJOR, 2)) {
        long master = to_reply(open_target(request));
        if (master >= 0)
            record_owned_terminal(monitor, (int)master);
        return finish_open(request, master);
    }
    if (is_owned_terminal(monitor, &target->status))
        return perform_open(request);
    const struct plan_entry *entry = find_plan_entry(monitor->plan, target->path, ACCESS_READ);
    bool reads = is_read_only(request->flags);
    if (!(entry && entry->access >= (reads ? ACCESS_READ : ACCESS_DEVICE)) &&
        !is_standard_stream(&target->status))
        return block_access(request->call, BLOCKED_DEVICE, target->path);
    if (request->may_continue)
        return REPLY_CONTINUE;
    if (!reads)
        return -EACCES;
    bool is_alias = is_character && target->status.st_rdev == makedev(TTYAUX_MAJOR, 0);
    return is_alias ? open_controlling_terminal(request) : perform_open(request);
}

static long refuse_read(struct call *call, const struct target *target, enum blocked_kind kind)
{
    /* No grant would help where the user may not read anyway, or in another process. */
    bool could_be_granted = !path_within("/proc", target->path) &&
                            faccessat(target->directory, target->name, R_OK, AT_EACCESS) == 0;
    return could_be_granted ? block_access(call, kind, target->path) : -EACCES;
}

/* The monitor's own Landlock domain has the plan's read rules, so the kernel decides those. */
static long open_for_reading(struct open_request *request)
{
    struct call *call = request->call;
    struct monitor *monitor = call->monitor;
    const struct target *target = &request->target;
    if (S_ISDIR(target->status.st_mode))
        return request->may_continue ? REPLY_CONTINUE : perform_open(request);
    const char *filtered = find_filtered_content(monitor->plan, target->path);
    if (filtered) {
        monitor->performed_read = true;
        return finish_open(request, open_memory_file(filtered, strlen(filtered)));
    }
    struct path_rule rule = get_read_rule(monitor->policy, monitor->plan, target->path);
    /* git would stage a granted file that the exclude file does not cover. */
    bool is_secret = rule.guard == GUARD_SECRET || (rule.is_granted_secret && is_task_git(call));
    if (is_secret && !is_owned_target(monitor, target))
        return refuse_read(call, target, BLOCKED_SECRET_READ);
    bool is_private = rule.guard == GUARD_PRIVATE && !is_owned_target(monitor, target) &&
                      !is_in_own_private_entry(monitor, &rule, target->path);
    if ((is_private || rule.guard == GUARD_HIDDEN) && !is_standard_stream(&target->status))
        return refuse_read(call, target, BLOCKED_READ);
    if (monitor->plan->secret_files.count && is_git_exclude_file(monitor->plan, target->path) &&
        is_task_git(call))
        return finish_open(request, open_extended_exclude_file(monitor, target));
    monitor->performed_read |= rule.needs_monitor;
    bool continues = request->may_continue && !rule.needs_monitor;
    if (!S_ISREG(target->status.st_mode))
        return continues ? REPLY_CONTINUE : perform_open(request);
    long descriptor = to_reply(open_target(request));
    if (descriptor == -EACCES)
        return refuse_read(call, target, BLOCKED_READ);
    if (descriptor < 0 || !continues)
        return finish_open(request, descriptor);
    close((int)descriptor);
    return REPLY_CONTINUE;
}

/* A process sets up its own user namespace and its out-of-memory score through these. */
static bool is_own_process_setting(struct open_request *request)
{
    const char *path = request->target.path;
    return text_among(path_base(path), PROCESS_SETTINGS) &&
           text_equal(path_parent(path), text_format("/proc/%d", get_process_id(request->call)));
}

static long refuse_write(struct open_request *request, const struct path_rule *rule)
{
    const struct target *target = &request->target;
    bool replaces_content = !target->exists || (request->flags & O_TRUNC);
    if (rule->guard == GUARD_PROTECTED && replaces_content &&
        can_stage_file(request->call, target, rule))
        return finish_open(request, stage_file(request->call, target, rule, request->mode));
    if (rule->guard == GUARD_OUTSIDE && target->exists && is_own_process_setting(request))
        return perform_open(request);
    if (rule->guard == GUARD_OUTSIDE && target->exists && request->may_continue &&
        is_standard_stream(&target->status))
        return REPLY_CONTINUE;
    return refuse_change(request->call, target, rule, OPERATION_WRITE);
}

static long open_for_writing(struct open_request *request)
{
    struct call *call = request->call;
    const struct target *target = &request->target;
    enum operation operation = target->exists ? OPERATION_WRITE : OPERATION_MAKE_FILE;
    struct path_rule rule = get_target_rule(call, target, operation);
    if (!target->exists || is_temporary_file(request->flags))
        adopt_task_umask(call);
    bool is_private_temporary = is_temporary_file(request->flags) && rule.guard == GUARD_PRIVATE;
    if (!is_private_temporary && !is_operation_permitted(call, target, &rule, operation))
        return refuse_write(request, &rule);
    if (target->exists && !S_ISREG(target->status.st_mode))
        return perform_open(request);
    struct file_change change = {target->exists ? CHANGE_CONTENT : CHANGE_CREATE, target,
                                 .rule = &rule};
    if (!announce_change(call, &change))
        return -EINTR;
    return finish_open(request, confirm_change(call, &change, open_target(request)));
}

/* The errors that do not depend on access, in the kernel's order. */
static long check_file_type(const struct target *target, int flags)
{
    if (!target->exists)
        return (flags & O_CREAT) && !path_within("/proc", target->path) ? 0 : -ENOENT;
    if ((flags & O_CREAT) && (flags & O_EXCL))
        return -EEXIST;
    bool is_directory = S_ISDIR(target->status.st_mode);
    if ((flags & O_DIRECTORY) && !is_directory)
        return -ENOTDIR;
    if (S_ISLNK(target->status.st_mode))
        return -ELOOP;
    bool is_change = !is_read_only(flags) || (flags & O_CREAT);
    return is_directory && is_change && !is_temporary_file(flags) ? -EISDIR : 0;
}

static bool is_safe_to_continue(const struct monitor *monitor, int flags)
{
    int access = flags & O_ACCMODE;
    /* Landlock does not check an open for neither reading nor writing, which still allows ioctl. */
    if (access != O_RDONLY)
        return access != O_ACCMODE;
    return !monitor->plan->hides_by_monitor &&
           (!(flags & O_TRUNC) || landlock_abi() >= LANDLOCK_ABI_TRUNCATE);
}

long handle_open(struct call *call, int base, uint64_t path_address, int flags, mode_t mode)
{
    struct open_request request = {call, .flags = flags, .mode = mode,
                                   .may_continue = is_safe_to_continue(call->monitor, flags)};
    const char *path;
    long error = read_task_string(call, path_address, &path);
    if (request.may_continue && (error || text_equal(path, "/dev/null")))
        return REPLY_CONTINUE;
    bool is_invalid = ((flags & O_CREAT) && (flags & O_DIRECTORY)) ||
                      (is_temporary_file(flags) && (flags & O_ACCMODE) == O_RDONLY);
    if (error || is_invalid)
        return is_invalid ? -EINVAL : error;
    bool follows = !(flags & O_NOFOLLOW) && !((flags & O_CREAT) && (flags & O_EXCL));
    enum lookup lookup = follows ? LOOKUP_FOLLOW : LOOKUP_NO_FOLLOW;
    if ((flags & O_CREAT) && (follows || text_ends(path, "/")))
        lookup = LOOKUP_CREATE;
    struct target *target = &request.target;
    error = resolve_target(call, base, path, lookup, target) ?: check_file_type(target, flags);
    if (error)
        return error;
    if (is_in_monitor_process(call->monitor, target->path))
        return request.may_continue ? REPLY_CONTINUE : -EACCES;
    if (is_anonymous(target))
        return request.may_continue ? REPLY_CONTINUE : perform_open(&request);
    if (target->exists && (S_ISCHR(target->status.st_mode) || S_ISBLK(target->status.st_mode)))
        return open_device(&request);
    return target->exists && is_read_only(flags) ? open_for_reading(&request)
                                                 : open_for_writing(&request);
}
