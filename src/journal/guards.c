/*
 * Undo runs outside the sandbox, and an agent may call it. So each of its changes must be one that
 * the monitor would permit, or one that returns a nested protected file to the path that it had.
 */

#include "base/file.h"
#include "base/path.h"
#include "git/files.h"
#include "journal/restoration.h"
#include "policy/path_rules.h"

constexpr size_t GIT_CONFIG_SIZE_MAX = 1 << 20;

struct guard_check {
    struct restoration *restoration;
    struct policy policy;
    struct sandbox_plan plan;
    const char *moved_from, *moved_to; /* of the directory whose files are being checked */
    struct strings added_worktrees;    /* by the command that is undone */
};

static struct path_rule get_rule(const struct guard_check *check, const char *path, uint32_t mode)
{
    return get_change_rule(&check->policy, &check->plan, path, S_ISDIR(mode));
}

static void add_violation(const struct guard_check *check, const char *path, const char *cause)
{
    struct strings *violations = &check->restoration->violations;
    add_message(check->restoration, violations, path, cause);
    if (violations->count > 1 && text_equal(violations->items[violations->count - 2],
                                            violations->items[violations->count - 1]))
        violations->count--;
}

static const char *describe_guard(const struct path_rule *rule)
{
    if (rule->guard == GUARD_SECRET)
        return "is a secret file";
    return rule->guard == GUARD_NONE || rule->guard == GUARD_PROTECTED
               ? "is a protected path"
               : "is outside what a sandbox may change";
}

/* A symlink at `.vscode` decides what `.vscode/settings.json` is. */
static bool is_protected(const struct path_rule *rule, uint32_t mode)
{
    return rule->guard == GUARD_PROTECTED || (rule->is_prefix && S_ISLNK(mode));
}

static bool is_out_of_reach(const struct path_rule *rule)
{
    return rule->guard && rule->guard != GUARD_SECRET && rule->guard != GUARD_PROTECTED;
}

/* The file at `source`, or what was saved from there, is put at `destination`. */
static void check_transfer(const struct guard_check *check, const char *source,
                           const char *destination, uint32_t mode)
{
    struct path_rule from = get_rule(check, source, mode), to = get_rule(check, destination, mode);
    bool was_protected = is_protected(&from, mode) && from.control == to.control;
    bool is_plain_directory = S_ISDIR(mode) && !to.is_exact && !to.control;
    if (is_out_of_reach(&to) || (is_pinned_path(&check->plan, destination) && !S_ISDIR(mode)) ||
        (is_protected(&to, mode) && !is_plain_directory && (to.is_anchored || !was_protected)))
        add_violation(check, destination, describe_guard(&to));
    else if (!text_equal(source, destination) &&
             (is_out_of_reach(&from) || (from.guard == GUARD_SECRET && to.guard != GUARD_SECRET) ||
              (from.is_anchored && is_protected(&from, mode))))
        add_violation(check, source, describe_guard(&from));
}

static bool check_moved_entry(void *data, struct file_location, const char *path,
                              const struct file_status *status)
{
    const struct guard_check *check = data;
    check_transfer(check, path, path_join(check->moved_to, path_below(check->moved_from, path)),
                   status->mode);
    return true;
}

/* Other commands may have added files to the directory since it was renamed. */
static void check_moved_directory(struct guard_check *check, const struct slot *source,
                                  const char *destination)
{
    check->moved_from = get_current_path(source);
    check->moved_to = destination;
    unlock_directory(check->restoration, source);
    struct path_rule from = get_rule(check, check->moved_from, S_IFDIR);
    struct path_rule to = get_rule(check, destination, S_IFDIR);
    bool is_complete = walk_tree(access_slot(check->restoration, source), check->moved_from,
                                 check_moved_entry, check);
    bool may_gain_protection = to.guard || to.is_prefix || from.guards_names != to.guards_names;
    if ((!is_complete && may_gain_protection) || is_pinned_path(&check->plan, destination) ||
        is_pinned_path(&check->plan, check->moved_from))
        add_violation(check, destination, "may hold protected paths");
}

static void check_removal(const struct guard_check *check, const char *path,
                          const struct node *node)
{
    uint32_t mode = node->latest.mode;
    struct path_rule rule = get_rule(check, path, mode);
    bool is_own = node->is_created && path_within_any(&check->added_worktrees, path);
    if (is_out_of_reach(&rule) || (rule.is_anchored && is_protected(&rule, mode) && !is_own) ||
        (rule.guard == GUARD_SECRET && !node->is_created))
        add_violation(check, path, describe_guard(&rule));
}

static const char *read_config(struct file_location location)
{
    struct buffer content = {};
    int file = open_for_reading(location);
    bool was_read = file >= 0 && file_read_descriptor(file, GIT_CONFIG_SIZE_MAX, &content);
    close_quietly(file);
    return was_read && strlen(buffer_text(&content)) == content.length ? content.data : nullptr;
}

/* Such as the upstream that `git switch` has recorded. */
static bool is_harmless_config_change(const struct guard_check *check, const struct slot *slot,
                                      const char *path)
{
    struct restoration *restoration = check->restoration;
    const struct node *node = slot->original;
    if (!node || !slot->current || !needs_rebuilding(node) || !S_ISREG(node->original.mode) ||
        get_rule(check, path, S_IFREG).control != GIT_CONTROL_CONFIG)
        return false;
    const char *current = read_config(access_slot(restoration, slot));
    const char *saved =
        read_config(locate_saved_content(restoration->options->store, restoration->id, node));
    return current && saved && is_git_config_change_harmless(current, saved, false);
}

static void check_metadata(const struct guard_check *check, const char *path,
                           const struct node *node)
{
    uint32_t mode = node->original.mode;
    bool is_rebuilt = needs_rebuilding(node);
    if (S_ISREG(mode) && (mode & (S_ISUID | S_ISGID)) &&
        (is_rebuilt || (node->changed_fields & FIELD_MODE)))
        add_violation(check, path, "would be setuid or setgid");
    if (is_rebuilt || !(node->changed_fields & ~FIELD_MTIME))
        return;
    struct path_rule rule = get_rule(check, path, mode);
    if (rule.guard && !(rule.control == GIT_CONTROL_ENTRY && node->is_directory))
        add_violation(check, path, describe_guard(&rule));
}

static void check_slot(struct guard_check *check, const struct slot *slot)
{
    const struct node *original = slot->original, *current = slot->current;
    const char *path = get_current_path(slot), *destination = get_original_path(slot);
    bool arrives = original && (original != current || needs_rebuilding(original));
    const struct slot *source =
        arrives && !needs_rebuilding(original) ? find_current_slot(original) : nullptr;
    const char *source_path = source    ? get_current_path(source)
                              : arrives ? original->last_path ?: destination
                                        : destination;
    /* The command that has just ended was itself permitted to change these paths. */
    if (text_equal(path, destination) && text_equal(source_path, destination) &&
        (check->restoration->options->is_rollback ||
         is_harmless_config_change(check, slot, destination)))
        return;
    if (current && (arrives || !original) &&
        (needs_rebuilding(current) || !find_original_slot(current)))
        check_removal(check, path, current);
    if (arrives)
        check_transfer(check, source_path, destination, original->original.mode);
    if (source && original->is_directory)
        check_moved_directory(check, source, destination);
    if (original)
        check_metadata(check, destination, original);
}

void find_violations(struct restoration *restoration)
{
    struct guard_check check = {restoration, .policy = *restoration->options->policy};
    check.policy.path_policy.workspace = restoration->model->workspace;
    check.plan = build_sandbox_plan(
        &check.policy, &(struct request){.text = ""}, &(struct effects){},
        &(struct sandbox_spec){.profile = SANDBOX_WORKSPACE, .is_monitored = true});
    LIST_EACH (slot, &restoration->model->slots) {
        const struct node *node = (*slot)->current;
        if (!node || !node->is_created || (*slot)->original || !S_ISREG(node->latest.mode))
            continue;
        const char *path = get_current_path(*slot);
        if (text_equal(path_base(path), ".git") &&
            !path_within(path_parent(path), restoration->model->workspace))
            LIST_ADD(&check.added_worktrees, path_parent(path));
    }
    LIST_EACH (slot, &restoration->model->slots) {
        close_directories(restoration->model, OPEN_DIRECTORIES_MAX);
        if (is_slot_changed(*slot))
            check_slot(&check, *slot);
    }
}
