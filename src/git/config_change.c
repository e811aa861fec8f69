/* Whether sandboxed code may replace one git config by another. */

#include "git/files.h"

/* Harmless to run git with, but each names a path, a URL or a key, or turns a safeguard off. */
static const char REFERRING_KEYS[] =
    "core.excludesfile core.pager pager.* core.editor sequence.editor core.fsmonitor "
    "core.hookspath credential.* http.* user.signingkey remote.?.url remote.?.pushurl "
    "submodule.?.url filter.* blame.ignorerevsfile safe.* receive.*";
static const char REMOTE_KEYS[] = "remote.pushdefault branch.?.remote branch.?.pushremote";

static bool may_change(const struct git_entry *entry, bool is_new_repository)
{
    const char *shape = git_key_shape(entry->key);
    bool is_harmless = git_entry_is_harmless(entry, GIT_USE_WRITE);
    /* A clone records its origin, and a submodule its work tree. */
    if (is_new_repository)
        return is_harmless ||
               (text_equal(shape, "core.worktree") && text_starts(entry->value, "../"));
    /* git takes a value that is no remote's name for a URL or a path. */
    if (text_among(shape, REMOTE_KEYS))
        return !strpbrk(entry->value, "/:~");
    return is_harmless && !text_among(shape, REFERRING_KEYS);
}

bool is_changeable_git_entry(const struct git_entry *entry)
{
    return may_change(entry, false);
}

static bool list_fixed_entries(const char *text, bool is_new_repository, struct git_entries *fixed)
{
    struct git_entries entries = {};
    if (!git_config_parse(text, &entries))
        return false;
    LIST_EACH (entry, &entries)
        if (!may_change(entry, is_new_repository))
            LIST_ADD(fixed, *entry);
    return true;
}

bool is_git_config_change_harmless(const char *old_text, const char *new_text,
                                   bool is_new_repository)
{
    struct git_entries before = {}, after = {};
    if (!list_fixed_entries(old_text, is_new_repository, &before) ||
        !list_fixed_entries(new_text, is_new_repository, &after) || before.count != after.count)
        return false;
    /* The order matters too, since the last value of a key wins. */
    for (size_t i = 0; i < before.count; i++)
        if (!text_equal(before.items[i].key, after.items[i].key) ||
            !text_equal(before.items[i].value, after.items[i].value))
            return false;
    return true;
}
