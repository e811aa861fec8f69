/* Calls that create or remove one directory entry. */

#include "base/directory.h"
#include "base/path.h"
#include "sandbox/linux/monitor/changes.h"
#include "sandbox/linux/monitor/handlers.h"
#include "sandbox/linux/monitor/task.h"

#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

static long resolve_new_entry(struct call *call, int base, uint64_t path, struct target *target)
{
    int error = resolve_argument(call, base, path, LOOKUP_ENTRY, false, target);
    return error ?: target->exists ? -EEXIST : 0;
}

long handle_mkdir(struct call *call, int base, uint64_t path, mode_t mode)
{
    struct target target;
    struct path_rule rule;
    long error = resolve_new_entry(call, base, path, &target)
                     ?: authorize_change(call, &target, OPERATION_MAKE_DIRECTORY, &rule);
    if (error)
        return error == -EEXIST && is_created_by_plan(call->monitor->plan, target.path) ? 0 : error;
    adopt_task_umask(call);
    struct file_change change = {CHANGE_CREATE_DIRECTORY, &target, .rule = &rule};
    if (!announce_change(call, &change))
        return -EINTR;
    return confirm_change(call, &change, mkdirat(target.directory, target.name, mode));
}

long handle_mknod(struct call *call, int base, uint64_t path, mode_t mode)
{
    /* The kernel rejects an invalid file type before it looks at the path. */
    if (mknodat(AT_FDCWD, "", mode & S_IFMT, 0) != 0 && (errno == EINVAL || errno == EPERM))
        return -errno;
    struct target target;
    struct path_rule rule;
    long error = resolve_new_entry(call, base, path, &target)
                     ?: authorize_change(call, &target, OPERATION_MAKE_FILE, &rule);
    if (error || S_ISCHR(mode) || S_ISBLK(mode))
        return error ?: -EPERM;
    adopt_task_umask(call);
    struct file_change change = {CHANGE_CREATE, &target, .rule = &rule};
    if (!announce_change(call, &change))
        return -EINTR;
    return confirm_change(call, &change, mknodat(target.directory, target.name, mode, 0));
}

long handle_symlink(struct call *call, uint64_t text_address, int base, uint64_t path)
{
    const char *text;
    struct target target;
    long error = read_task_string(call, text_address, &text)
                     ?: !*text ? -ENOENT
                               : resolve_new_entry(call, base, path, &target);
    if (error)
        return error;
    struct path_rule rule = get_target_rule(call, &target, OPERATION_MAKE_SYMLINK);
    /* `git init` probes for symbolic links with one to a sibling, which has the same protection. */
    bool is_git_probe = rule.is_in_git_directory && text_equal(text, "testing");
    if (!is_operation_permitted(call, &target, &rule,
                                is_git_probe ? OPERATION_MAKE_FILE : OPERATION_MAKE_SYMLINK))
        return refuse_change(call, &target, &rule, OPERATION_MAKE_SYMLINK);
    struct file_change change = {CHANGE_CREATE, &target, .rule = &rule};
    if (!announce_change(call, &change))
        return -EINTR;
    return confirm_change(call, &change, symlinkat(text, target.directory, target.name));
}

/* A second name would give write access to the file. After EXDEV, programs copy it instead. */
static long authorize_link_source(struct call *call, const struct target *source)
{
    struct path_rule rule = get_target_rule(call, source, OPERATION_WRITE);
    if (is_anonymous(source) || rule.guard == GUARD_PROTECTED)
        return -EXDEV;
    if (is_operation_permitted(call, source, &rule, OPERATION_WRITE))
        return 0;
    return rule.guard == GUARD_SECRET ? block_access(call, BLOCKED_SECRET_READ, source->path)
                                      : -EXDEV;
}

static int link_object(const struct target *source, const struct target *target)
{
    return linkat(AT_FDCWD, source->name, target->directory, target->name, AT_SYMLINK_FOLLOW);
}

/* Before Linux 6.10 the flag needs a capability, which root has only lost to the sandbox. */
static bool is_empty_path_flag_refused(void)
{
    return setfsuid((uid_t)-1) != 0 && syscall(SYS_linkat, -1, "", -1, "", AT_EMPTY_PATH) != 0 &&
           errno == ENOENT;
}

long handle_link(struct call *call, int source_base, uint64_t source_path, int base, uint64_t path,
                 int flags)
{
    if (flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    if ((flags & AT_EMPTY_PATH) && is_empty_path_flag_refused())
        return -ENOENT;
    struct target source, target;
    struct path_rule rule;
    enum lookup lookup = flags & AT_SYMLINK_FOLLOW ? LOOKUP_FOLLOW : LOOKUP_NO_FOLLOW;
    long error =
        resolve_argument(call, source_base, source_path, lookup, flags & AT_EMPTY_PATH, &source);
    if (error || !source.exists)
        return error ?: -ENOENT;
    error = pin_target(call, &source) ?: resolve_new_entry(call, base, path, &target);
    if (error)
        return error;
    if (target.has_trailing_slash)
        return -ENOENT;
    /* A directory can never be linked, so the kernel only chooses the error. */
    if (S_ISDIR(source.status.st_mode))
        return to_reply(link_object(&source, &target));
    enum operation operation =
        S_ISLNK(source.status.st_mode) ? OPERATION_MAKE_SYMLINK : OPERATION_MAKE_FILE;
    error =
        authorize_change(call, &target, operation, &rule) ?: authorize_link_source(call, &source);
    if (error)
        return error;
    struct file_change change = {CHANGE_LINK, &target, &source, &rule};
    if (!announce_change(call, &change))
        return -EINTR;
    return confirm_change(call, &change, link_object(&source, &target));
}

static bool has_entries(const char *directory)
{
    struct directory_entries entries = {};
    return list_directory(directory, &entries) && entries.count;
}

long handle_unlink(struct call *call, int base, uint64_t path, int flags)
{
    if (flags & ~AT_REMOVEDIR)
        return -EINVAL;
    struct target target;
    long error = resolve_argument(call, base, path, LOOKUP_ENTRY, false, &target);
    if (error || !target.exists)
        return error ?: -ENOENT;
    if (target.is_dot_entry)
        return to_reply(unlinkat(target.directory, target.name, flags));
    struct path_rule rule = get_target_rule(call, &target, OPERATION_REMOVE);
    if (!is_operation_permitted(call, &target, &rule, OPERATION_REMOVE)) {
        /* Programs try to remove each parent in turn. What would fail anyway is not reported. */
        bool is_directory = S_ISDIR(target.status.st_mode);
        if (is_directory != (flags == AT_REMOVEDIR))
            return is_directory ? -EISDIR : -ENOTDIR;
        return is_directory && has_entries(target.path)
                   ? -ENOTEMPTY
                   : refuse_change(call, &target, &rule, OPERATION_REMOVE);
    }
    struct file_change change = {CHANGE_REMOVE, &target, .rule = &rule};
    if (!announce_change(call, &change))
        return -EINTR;
    return confirm_change(call, &change, unlinkat(target.directory, target.name, flags));
}
