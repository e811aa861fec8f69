#include "sandbox/linux/monitor/staging.h"

#include "base/file.h"
#include "base/path.h"
#include "policy/protected_content.h"
#include "sandbox/linux/monitor/ownership.h"
#include "sandbox/linux/monitor/task.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr size_t CONTENT_SIZE_MAX = 16 << 20;
constexpr size_t STAGED_FILES_MAX = 128;

struct staged_file {
    struct staged_file *next;
    char *path;
    int content; /* a memfd */
    struct stat committed_status;
    bool is_accepted;
    bool is_by_git;
};

static bool read_content(int directory, const char *name, int flags, struct buffer *content)
{
    int file = openat(directory, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC | flags);
    bool was_read = file >= 0 && file_read_descriptor(file, CONTENT_SIZE_MAX, content);
    if (file >= 0)
        close(file);
    buffer_text(content);
    return was_read;
}

/* The temporary name is protected too, so that no other sandbox can open the file meanwhile. */
static long replace_file(struct call *call, const struct target *target,
                         const struct path_rule *rule, const struct buffer *content, mode_t mode)
{
    const char *name = text_format("%s%d" STAGING_SUFFIX, target->name, getpid());
    int file = openat(target->directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return -errno;
    bool is_written = file_write_all(file, content->data, content->length) &&
                      fchmod(file, mode & ACCESSPERMS) == 0;
    long reply = is_written ? -EINTR : -errno;
    close(file);
    /* Replacing a file that the user made must not make it the command's own. */
    struct path_rule reported_rule = *rule;
    if (target->exists && !is_owned_target(call->monitor, target))
        reported_rule = (struct path_rule){.entry = rule->entry};
    struct file_change change = {target->exists ? CHANGE_REPLACE : CHANGE_CREATE, target,
                                 .rule = &reported_rule};
    if (is_written && announce_change(call, &change))
        reply = confirm_change(call, &change,
                               renameat(target->directory, name, target->directory, target->name));
    if (reply)
        unlinkat(target->directory, name, 0);
    return reply;
}

long commit_protected_content(struct call *call, int source, const struct target *target,
                              const struct path_rule *rule)
{
    struct protected_write write = {target->path, rule, .exists = target->exists,
                                    .is_owned = is_owned_target(call->monitor, target)};
    struct stat status;
    if (fstat(source, &status) != 0 || target->is_object ||
        !read_content(AT_FDCWD, text_format("/proc/self/fd/%d", source), 0, &write.new_content) ||
        (target->exists &&
         !read_content(target->directory, target->name, O_NOFOLLOW, &write.old_content)))
        return -EPERM;
    if (is_content_unchanged(&write))
        return 0;
    if (!is_content_accepted(call->monitor->policy, call->monitor->plan, &write))
        return -EPERM;
    return replace_file(call, target, rule, &write.new_content, status.st_mode);
}

static size_t count_staged_files(const struct monitor *monitor)
{
    size_t count = 0;
    for (const struct staged_file *file = monitor->staged_files; file; file = file->next)
        count++;
    return count;
}

bool can_stage_file(const struct call *call, const struct target *target,
                    const struct path_rule *rule)
{
    struct buffer expected_content = {};
    if (target->is_object || count_staged_files(call->monitor) == STAGED_FILES_MAX)
        return false;
    if (target->exists)
        return S_ISREG(target->status.st_mode);
    return rule->control == GIT_CONTROL_CONFIG || rule->control == GIT_CONTROL_ENTRY ||
           get_expected_content(target->path, rule, &expected_content);
}

long stage_file(struct call *call, const struct target *target, const struct path_rule *rule,
                mode_t mode)
{
    struct monitor *monitor = call->monitor;
    mode = target->exists ? target->status.st_mode : mode & ~monitor->umask;
    /* Where only one content is acceptable, the file exists at once, as after a real open. */
    struct buffer expected_content = {};
    if (!target->exists && get_expected_content(target->path, rule, &expected_content)) {
        long error = replace_file(call, target, rule, &expected_content, mode);
        if (error)
            return error;
    }
    int content = memfd_create("staged", MFD_CLOEXEC);
    if (content < 0)
        return -errno;
    struct staged_file *file = allocate_lasting(sizeof(*file));
    *file = (struct staged_file){monitor->staged_files, copy_lasting(target->path), content,
                                 .is_by_git = is_task_git(call)};
    monitor->staged_files = file;
    fchmod(content, (mode & ACCESSPERMS) | S_IRUSR);
    return to_reply(fcntl(content, F_DUPFD_CLOEXEC, 0));
}

/* No task waits for this, so the call has no notification. */
static void commit_staged_file(struct monitor *monitor, struct staged_file *file, bool is_final)
{
    struct stat status;
    if (fstat(file->content, &status) != 0 ||
        (!is_final && status.st_size == file->committed_status.st_size))
        return;
    struct call call = {.monitor = monitor};
    struct target target;
    bool is_resolved = !resolve_target(&call, AT_FDCWD, file->path, LOOKUP_ENTRY, &target) &&
                       text_equal(target.path, file->path);
    /* What was accepted earlier may have been moved, deleted or rewritten since. */
    bool is_settled =
        file->is_accepted && status.st_size == file->committed_status.st_size &&
        !memcmp(&status.st_mtim, &file->committed_status.st_mtim, sizeof(status.st_mtim));
    if (is_resolved && !is_settled) {
        /* Otherwise a later write within the same clock tick would leave the time unchanged. */
        if (futimens(file->content, (struct timespec[2]){{.tv_nsec = UTIME_OMIT}}) == 0)
            status.st_mtim = (struct timespec){};
        struct path_rule rule = get_target_rule(&call, &target, OPERATION_MAKE_FILE);
        file->is_accepted = !commit_protected_content(&call, file->content, &target, &rule);
    }
    file->committed_status = status;
    release_descriptors(&call);
}

void commit_staged_files(struct monitor *monitor)
{
    for (struct staged_file *file = monitor->staged_files; file; file = file->next)
        commit_staged_file(monitor, file, false);
}

void release_staged_files(struct monitor *monitor)
{
    for (struct staged_file *file; (file = monitor->staged_files);) {
        commit_staged_file(monitor, file, true);
        struct call call = {.monitor = monitor, .status = file->is_by_git ? "\nName:\tgit" : ""};
        if (!file->is_accepted)
            block_access(&call, BLOCKED_PROTECTED, file->path);
        monitor->staged_files = file->next;
        close(file->content);
        free(file->path);
        free(file);
    }
}

long open_memory_file(const char *bytes, size_t length)
{
    int file = memfd_create("substitute", MFD_CLOEXEC);
    if (file >= 0 && pwrite(file, bytes, length, 0) == (ssize_t)length)
        return file;
    long error = -errno;
    if (file >= 0)
        close(file);
    return error;
}

long open_extended_exclude_file(const struct monitor *monitor, const struct target *target)
{
    struct buffer patterns = {};
    if (!read_content(target->directory, target->name, target->is_object ? 0 : O_NOFOLLOW,
                      &patterns))
        return -errno;
    add_exclude_patterns(monitor->policy, monitor->plan, &patterns);
    return open_memory_file(patterns.data, patterns.length);
}
