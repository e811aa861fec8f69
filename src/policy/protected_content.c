#include "policy/protected_content.h"

#include "base/file.h"
#include "base/path.h"
#include "git/files.h"
#include "policy/git_trust.h"

constexpr size_t COPY_SIZE_MAX = 16 << 20;
static const char POINTER_PREFIX[] = "gitdir: ";

static bool are_buffers_equal(const struct buffer *first, const struct buffer *second)
{
    return first->length == second->length &&
           (!first->length || memcmp(first->data, second->data, first->length) == 0);
}

bool is_content_unchanged(const struct protected_write *write)
{
    return write->exists && are_buffers_equal(&write->old_content, &write->new_content);
}

bool get_expected_content(const char *path, const struct path_rule *rule, struct buffer *content)
{
    if (rule->control == GIT_CONTROL_COMMON_DIR) {
        buffer_add(content, "../..\n");
        return text_equal(path_base(path_parent(path_parent(path))), "worktrees");
    }
    /* A new worktree or a copy of the project repeats the settings that the user already has. */
    const char *original = rule->project_copy;
    return original && text_same(path_resolve("/", original, PATH_FOLLOW, nullptr), original) &&
           !has_secret_name(original) && file_read(original, COPY_SIZE_MAX, content);
}

static bool is_text(const struct buffer *content)
{
    return !content->length || strlen(content->data) == content->length;
}

/* A link on the way, also one that replaces a directory before a `..`, could be redirected later.
 */
static bool is_direct_path(const char *directory, const char *path, const char *resolved)
{
    const char *rest = path;
    while (text_starts(rest, "../"))
        rest += strlen("../");
    return !strstr(rest, "..") && text_equal(path_clean_from(directory, path), resolved);
}

/* The `.git` file of a worktree or a submodule may lead only to where the config is protected. */
static bool is_pointer_accepted(const struct policy *policy, const struct sandbox_plan *plan,
                                const struct protected_write *write)
{
    const char *text = write->new_content.data;
    if ((write->exists && write->rule->is_anchored) || !text_starts(text, POINTER_PREFIX))
        return false;
    text += strlen(POINTER_PREFIX);
    size_t length = strcspn(text, "\r\n");
    const char *directory =
        path_resolve(path_parent(write->path), text_copy(text, length), PATH_FOLLOW, nullptr);
    return directory && !text[length + strspn(text + length, "\r\n")] &&
           is_direct_path(path_parent(write->path), text_copy(text, length), directory) &&
           get_change_rule(policy, plan, path_join(directory, "config"), false).control ==
               GIT_CONTROL_CONFIG;
}

bool is_content_accepted(const struct policy *policy, const struct sandbox_plan *plan,
                         const struct protected_write *write)
{
    const struct path_rule *rule = write->rule;
    struct buffer expected = {};
    if (rule->control != GIT_CONTROL_CONFIG && rule->control != GIT_CONTROL_ENTRY)
        return !write->exists && get_expected_content(write->path, rule, &expected) &&
               are_buffers_equal(&expected, &write->new_content);
    if (!is_text(&write->new_content) || !is_text(&write->old_content))
        return false;
    if (rule->control == GIT_CONTROL_ENTRY)
        return is_pointer_accepted(policy, plan, write);
    bool is_new_repository =
        (!write->exists || write->is_owned) && text_equal(path_base(write->path), "config");
    if (is_new_repository &&
        could_choose_grant(&policy->path_policy, write->path, write->new_content.data))
        return false;
    return is_git_config_change_harmless(write->exists ? write->old_content.data : "",
                                         write->new_content.data, is_new_repository);
}

bool is_git_exclude_file(const struct sandbox_plan *plan, const char *path)
{
    return plan->exclude_file && text_equal(plan->exclude_file, path);
}

void add_exclude_patterns(const struct policy *policy, const struct sandbox_plan *plan,
                          struct buffer *patterns)
{
    LIST_EACH (secret, &plan->secret_files) {
        const char *name = path_below(policy->path_policy.workspace, *secret);
        if (!name || strchr(name, '\n'))
            continue;
        buffer_add(patterns, "\n/");
        for (; *name; name++)
            buffer_format(patterns, "%s%c", char_in(*name, "\\*?[ ") ? "\\" : "", *name);
    }
    buffer_add_char(patterns, '\n');
}
