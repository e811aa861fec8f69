#pragma once

/* The writes to a protected file that cannot change what runs later. */

#include "base/buffer.h"
#include "policy/path_rules.h"

struct protected_write {
    const char *path;
    const struct path_rule *rule;
    bool exists;
    bool is_owned; /* this run created the file */
    struct buffer old_content, new_content;
};

[[nodiscard]] bool is_content_unchanged(const struct protected_write *write);
[[nodiscard]] bool is_content_accepted(const struct policy *policy, const struct sandbox_plan *plan,
                                       const struct protected_write *write);
/* The only content with which the file may be created. False if there is no such content. */
[[nodiscard]] bool get_expected_content(const char *path, const struct path_rule *rule,
                                        struct buffer *content);

[[nodiscard]] bool is_git_exclude_file(const struct sandbox_plan *plan, const char *path);
/* Appends a pattern for each hidden secret file of the workspace. */
void add_exclude_patterns(const struct policy *policy, const struct sandbox_plan *plan,
                          struct buffer *patterns);
