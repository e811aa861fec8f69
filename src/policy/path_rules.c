#include "policy/path_rules.h"

#include "base/path.h"

const struct plan_entry *find_plan_entry(const struct sandbox_plan *plan, const char *path,
                                         enum path_access access)
{
    const struct plan_entry *best = nullptr;
    size_t best_length = 0;
    LIST_EACH (entry, &plan->entries) {
        if ((entry->access && entry->access < access) || !path_within(entry->path, path))
            continue;
        size_t length = strlen(entry->path);
        if (!best || length > best_length ||
            (length == best_length && entry->access > best->access))
            best = entry, best_length = length;
    }
    return best;
}

static bool is_project_secret(const struct policy *policy, const struct sandbox_plan *plan,
                              const char *path)
{
    if (path_within_any(&plan->tracked_secret_files, path))
        return false;
    if (is_secret_path(&policy->path_policy, path))
        return true;
    /* Some file systems ignore letter case. */
    LIST_EACH (secret, &plan->secret_files)
        if (strcasecmp(*secret, path) == 0)
            return true;
    return false;
}

/* What reads and changes have in common. */
static struct path_rule get_entry_rule(const struct policy *policy, const struct sandbox_plan *plan,
                                       const char *path)
{
    const struct plan_entry *entry = find_plan_entry(plan, path, ACCESS_WRITE);
    struct path_rule rule = {.entry = entry};
    if (!entry)
        rule.guard = GUARD_OUTSIDE;
    else if (!entry->access)
        rule.guard = strings_have(&plan->secret_files, entry->path) ? GUARD_SECRET : GUARD_HIDDEN;
    else if (entry->access == ACCESS_PRIVATE)
        rule.guard = GUARD_PRIVATE;
    else if (!entry->is_client_path &&
             get_listed_sensitivity(&policy->path_policy, path) == SENSITIVITY_CREDENTIAL)
        rule.guard = GUARD_HIDDEN;
    else if (entry->is_project && is_project_secret(policy, plan, path))
        rule.guard = GUARD_SECRET;
    return rule;
}

struct path_rule get_read_rule(const struct policy *policy, const struct sandbox_plan *plan,
                               const char *path)
{
    struct path_rule rule = get_entry_rule(policy, plan, path);
    if (rule.guard == GUARD_PRIVATE || (rule.guard == GUARD_HIDDEN && !rule.entry->access)) {
        /* A toolchain can lie in ~/.cache, or in a home that is hidden inside temp. */
        if (find_plan_entry(plan, path, ACCESS_READ) != rule.entry)
            rule.guard =
                find_plan_entry(plan, path, ACCESS_READ)->access ? GUARD_NONE : GUARD_HIDDEN;
    }
    rule.is_granted_secret =
        rule.guard == GUARD_SECRET && path_within_any(&plan->granted_secret_files, path);
    if (rule.guard == GUARD_OUTSIDE || rule.is_granted_secret)
        rule.guard = GUARD_NONE;
    rule.needs_monitor = rule.guard == GUARD_PRIVATE || (rule.entry && rule.entry->is_missing);
    return rule;
}

/* Packages ship their authors' editor settings, which nothing reads there. */
static bool is_among_packages(const char *relative_path)
{
    const char *bounded = text_concat(text_concat("/", relative_path), "/");
    return strstr(bounded, "/node_modules/") || strstr(bounded, "/site-packages/");
}

static void apply_git_rule(struct path_rule *rule, const char *in_git_directory, bool is_directory)
{
    rule->is_in_git_directory = true;
    rule->control = classify_git_path(in_git_directory, is_directory);
    rule->is_prefix = is_git_control_prefix(in_git_directory);
    /* `git worktree remove` deletes these. */
    rule->is_anchored &= !text_starts(in_git_directory, "worktrees/");
    if (rule->control)
        rule->guard = GUARD_PROTECTED;
}

static void apply_name_rule(const struct policy *policy, struct path_rule *rule, const char *path,
                            const char *relative_path, bool is_directory)
{
    /* The rows are in lower case, and some file systems ignore letter case. */
    const char *lower_path = text_lower(relative_path);
    struct name_match match = find_protected_name(lower_path);
    /* A worktree that comes or goes is treated like one below the top of the workspace. */
    bool is_transient = rule->entry->is_transient;
    rule->is_anchored = match.offset == 0 && !is_transient;
    rule->is_prefix = match.is_prefix;
    const char *name = lower_path + match.offset;
    if (text_equal(path_base(lower_path), ".gatedsh.ini")) {
        rule->guard = GUARD_PROTECTED;
        rule->is_anchored = !strchr(relative_path, '/') && !is_transient;
    } else if (match.is_protected && path_within(".git", name)) {
        apply_git_rule(rule, path_below(".git", name), is_directory);
    } else if (match.is_protected) {
        rule->guard = GUARD_PROTECTED;
    }
    if (rule->guard && !rule->is_anchored && !rule->control)
        rule->project_copy =
            path_join(is_transient ? policy->path_policy.workspace : rule->entry->path,
                      match.is_protected ? relative_path + match.offset : path_base(path));
}

struct path_rule get_change_rule(const struct policy *policy, const struct sandbox_plan *plan,
                                 const char *path, bool is_directory)
{
    struct path_rule rule = get_entry_rule(policy, plan, path);
    if (rule.guard && rule.guard != GUARD_SECRET)
        return rule;
    if (path_within_any(&plan->protected_paths, path) || text_ends(path, STAGING_SUFFIX) ||
        (rule.entry->access &&
         get_listed_sensitivity(&policy->path_policy, path) == SENSITIVITY_PROTECTED))
        return (struct path_rule){GUARD_PROTECTED, rule.entry, .is_exact = true,
                                  .is_anchored = true, .guards_names = true};
    LIST_EACH (directory, &plan->git_directories) {
        if (rule.guard || !path_within(*directory, path))
            continue;
        rule.is_anchored = rule.guards_names = true;
        apply_git_rule(&rule, text_lower(path_below(*directory, path)), is_directory);
        return rule;
    }
    const char *relative_path = path_below(rule.entry->path, path);
    rule.guards_names = rule.entry->is_project && !is_among_packages(relative_path);
    /* A name that is both secret and protected, as .envrc can be, must not be created freely. */
    struct path_rule by_name = {.entry = rule.entry, .guards_names = rule.guards_names};
    if (rule.guards_names)
        apply_name_rule(policy, &by_name, path, relative_path, is_directory);
    return rule.guard && !by_name.guard ? rule : by_name;
}

bool is_created_by_plan(const struct sandbox_plan *plan, const char *path)
{
    LIST_EACH (entry, &plan->entries)
        if (entry->is_project && entry->creates_directory && text_equal(entry->path, path))
            return true;
    return false;
}

static bool holds_any(const char *directory, const struct strings *paths)
{
    LIST_EACH (path, paths)
        if (path_within(directory, *path))
            return true;
    return false;
}

bool is_pinned_path(const struct sandbox_plan *plan, const char *path)
{
    LIST_EACH (entry, &plan->entries) {
        bool is_tree = entry->access >= ACCESS_WRITE;
        if ((is_tree || !entry->access) && !entry->is_transient && path_within(path, entry->path) &&
            (is_tree || !strings_have(&plan->secret_files, entry->path)))
            return true;
    }
    return holds_any(path, &plan->protected_paths) || holds_any(path, &plan->relocated_paths) ||
           holds_any(path, &plan->git_directories);
}
