/* The single changes that undo makes. They use directory descriptors and follow no symlink. */

#include "journal/restoration.h"

#include "base/path.h"

#include <errno.h>
#include <unistd.h>

static struct change_operand get_operand(struct restoration *restoration, const struct slot *slot)
{
    return (struct change_operand){access_slot(restoration, slot), get_current_path(slot)};
}

/* Undo must itself be reversible and resumable, so it changes nothing that it cannot record. */
static bool begin_change(struct restoration *restoration, enum change_kind kind,
                         struct change_operand target, struct change_operand source)
{
    if (target.location.directory == -1 || (source.path && source.location.directory == -1))
        return false;
    begin_journal_change(restoration->journal, kind, target, source);
    errno = ECANCELED;
    return !restoration->journal->has_failed;
}

static bool end_change(struct restoration *restoration, const char *path, bool succeeded)
{
    end_journal_change(restoration->journal, succeeded);
    if (!succeeded)
        add_message(restoration, &restoration->errors, path, strerror(errno));
    return succeeded;
}

static bool set_mode(struct file_location location, uint32_t mode)
{
    return fchmodat(location.directory, location.name, mode & ALLPERMS, AT_SYMLINK_NOFOLLOW) == 0;
}

void unlock_directory(struct restoration *restoration, const struct slot *slot)
{
    struct node *node = slot ? slot->current : nullptr;
    if (!node || !node->is_directory || node->is_access_checked)
        return;
    node->is_access_checked = true;
    struct change_operand target = get_operand(restoration, slot);
    struct file_status status = get_file_status(target.location);
    if (!S_ISDIR(status.mode) || (status.mode & S_IRWXU) == S_IRWXU || status.owner != geteuid() ||
        !path_within(restoration->model->workspace, target.path))
        return;
    bool succeeded =
        begin_change(restoration, CHANGE_METADATA, target, (struct change_operand){}) &&
        set_mode(target.location, status.mode | S_IRWXU);
    if (end_change(restoration, target.path, succeeded))
        node->locked_mode = status.mode;
}

struct file_location access_slot(struct restoration *restoration, const struct slot *slot)
{
    if (slot->parent && !slot->parent->is_access_checked)
        unlock_directory(restoration, find_current_slot(slot->parent));
    return locate_slot(restoration->model, slot);
}

struct slot *add_temporary_slot(struct restoration *restoration, struct node *directory)
{
    const char *name;
    do
        name = text_format(".gatedsh-undo-%s-%zu", restoration->id, restoration->temporary_count++);
    while (find_slot(directory, name));
    return get_slot(restoration->model, directory, name);
}

static bool rename_file(struct file_location from, struct file_location to, bool replaces)
{
    if (!replaces) {
        int result = renameat2(from.directory, from.name, to.directory, to.name, RENAME_NOREPLACE);
        /* NFS, for one, lacks the flag. */
        if (result == 0 || errno != EINVAL)
            return result == 0;
    }
    return renameat(from.directory, from.name, to.directory, to.name) == 0;
}

bool move_node(struct restoration *restoration, struct slot *source, struct slot *target)
{
    /* Moving a directory updates its `..`. */
    unlock_directory(restoration, source);
    struct change_operand from = get_operand(restoration, source);
    struct change_operand to = get_operand(restoration, target);
    if (!end_change(restoration, to.path,
                    begin_change(restoration, CHANGE_RENAME, to, from) &&
                        rename_file(from.location, to.location, target->current)))
        return false;
    struct node *node = source->current;
    source->current = nullptr;
    set_current_node(target, node);
    return true;
}

bool link_node(struct restoration *restoration, struct slot *source, struct slot *target)
{
    struct change_operand from = get_operand(restoration, source);
    struct change_operand to = get_operand(restoration, target);
    if (!end_change(restoration, from.path,
                    begin_change(restoration, CHANGE_LINK, to, from) &&
                        linkat(from.location.directory, from.location.name, to.location.directory,
                               to.location.name, 0) == 0))
        return false;
    set_current_node(target, source->current);
    return true;
}

static bool copy_saved_content(const struct restoration *restoration, const struct node *node,
                               struct file_location location)
{
    int source =
        open_for_reading(locate_saved_content(restoration->options->store, restoration->id, node));
    int copy = source < 0 ? -1
                          : openat(location.directory, location.name,
                                   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool succeeded = copy >= 0 && copy_file_content(source, copy, node->saved_status.size);
    int error = errno;
    if (copy >= 0 && close(copy) != 0 && succeeded)
        succeeded = false, error = errno;
    if (copy >= 0 && !succeeded)
        unlinkat(location.directory, location.name, 0);
    close_quietly(source);
    errno = error;
    return succeeded;
}

static bool create_file(const struct restoration *restoration, const struct node *node,
                        struct file_location location)
{
    switch (node->original.mode & S_IFMT) {
    case S_IFREG:
        return copy_saved_content(restoration, node, location);
    case S_IFDIR:
        /* A directory that the log only passes through has no recorded mode. */
        return mkdirat(location.directory, location.name,
                       node->original.inode ? S_IRWXU : ACCESSPERMS) == 0;
    case S_IFLNK:
        return symlinkat(node->link_target, location.directory, location.name) == 0;
    default:
        return mknodat(location.directory, location.name, node->original.mode & S_IFMT, 0) == 0;
    }
}

bool recreate_node(struct restoration *restoration, struct slot *slot, const struct node *node)
{
    struct change_operand target = get_operand(restoration, slot);
    return end_change(restoration, get_original_path(find_original_slot(node)),
                      begin_change(restoration, CHANGE_CREATE, target, (struct change_operand){}) &&
                          create_file(restoration, node, target.location));
}

void remove_node(struct restoration *restoration, struct slot *slot)
{
    struct change_operand target = get_operand(restoration, slot);
    int flags = slot->current->is_directory ? AT_REMOVEDIR : 0;
    bool succeeded = begin_change(restoration, CHANGE_REMOVE, target, (struct change_operand){}) &&
                     unlinkat(target.location.directory, target.location.name, flags) == 0;
    if (!succeeded && (errno == ENOTEMPTY || errno == EEXIST))
        end_journal_change(restoration->journal, false);
    else if (end_change(restoration, target.path, succeeded))
        remove_current_node(slot);
}

static bool set_mtime(struct file_location location, int64_t mtime_ns)
{
    constexpr int64_t second = 1'000'000'000;
    int64_t fraction = (mtime_ns % second + second) % second;
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {(mtime_ns - fraction) / second, fraction}};
    return utimensat(location.directory, location.name, times, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool set_metadata(struct file_location location, const struct node *node, uint8_t fields)
{
    const struct file_status *original = &node->original;
    struct file_status status = get_file_status(location);
    uint32_t mode = fields & FIELD_MODE ? original->mode : node->locked_mode ?: status.mode;
    /* Only root can give a file away. A copy that stays the user's must not be setuid. */
    if ((fields & FIELD_OWNER) && (compare_metadata(&status, original) & FIELD_OWNER) &&
        fchownat(location.directory, location.name, original->owner, original->group,
                 AT_SYMLINK_NOFOLLOW) != 0 &&
        S_ISREG(mode))
        mode &= ~(uint32_t)(S_ISUID | S_ISGID);
    /* Setting an attribute needs write permission. A file system may not support it at all. */
    if ((fields & FIELD_ATTRIBUTES) && !S_ISLNK(mode) &&
        !are_bytes_equal(node->attributes, read_attributes(location)) &&
        set_mode(location, status.mode | S_IRUSR | S_IWUSR))
        (void)replace_attributes(location, node->attributes);
    return (S_ISLNK(mode) || set_mode(location, mode)) &&
           (!(fields & FIELD_MTIME) || set_mtime(location, original->mtime_ns));
}

void restore_metadata(struct restoration *restoration, const struct slot *slot,
                      const struct node *node, uint8_t fields)
{
    struct change_operand target = get_operand(restoration, slot);
    end_change(restoration, target.path,
               begin_change(restoration, CHANGE_METADATA, target, (struct change_operand){}) &&
                   set_metadata(target.location, node, fields));
}
