#include "policy/settings_grants.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/path.h"
#include "paths/secret_files.h"
#include "paths/user_settings.h"
#include "secrets/settings_filter.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

static bool is_granted_to_client(const struct sandbox_plan *plan, const char *path)
{
    LIST_EACH (entry, &plan->entries)
        if (entry->is_client_path && file_same(entry->path, path))
            return true;
    return false;
}

/* pip reads two user files, and its variable replaces both. */
static bool has_own_variable(const struct settings_files *files, const struct settings_file *file)
{
    LIST_EACH (other, files)
        if (other != file && text_equal(other->variable, file->variable))
            return false;
    return *file->variable;
}

/* Reads through a variable need no monitor. An agent's own sandbox makes the state read-only. */
static const char *add_copy(const struct policy *policy, const struct settings_file *file,
                            const char *content, struct sandbox_plan *plan)
{
    const char *state = policy->path_policy.state;
    const char *copy = text_format("%s/filtered-settings/%016" PRIx64 "-%s", state,
                                   hash_text(content), path_base(file->path));
    if (!file_exists(copy) && access(state, W_OK) != 0 && errno != ENOENT)
        return NULL;
    LIST_ADD(&plan->entries, {copy, ACCESS_READ, .is_client_path = true});
    LIST_ADD(&plan->variables, text_format("%s=%s", file->variable, copy));
    if (environment_find(&policy->environment.kept, text_lower(file->variable)))
        LIST_ADD(&plan->variables, text_format("%s=%s", text_lower(file->variable), copy));
    return copy;
}

void add_settings_grants(const struct policy *policy, bool only_hides, struct sandbox_plan *plan)
{
    struct settings_files files =
        read_user_settings(&policy->path_policy, &policy->environment.kept);
    LIST_EACH (file, &files) {
        if (is_granted_to_client(plan, file->path) ||
            matches_secret_globs(&policy->path_policy, file->path))
            continue;
        if (file->content && !has_credential_in_settings(file->content)) {
            if (!only_hides)
                LIST_ADD(&plan->entries, {file->path, ACCESS_READ, .is_client_path = true});
            continue;
        }
        LIST_ADD(&plan->entries, {file->path, .access = ACCESS_NONE});
        const char *content =
            file->content && !only_hides ? remove_credential_settings(file->content) : NULL;
        if (!content)
            continue;
        const char *copy =
            has_own_variable(&files, file) ? add_copy(policy, file, content, plan) : NULL;
        LIST_ADD(&plan->filtered_files, {file->path, content, copy});
    }
}

void save_filtered_settings(const struct sandbox_plan *plan)
{
    LIST_EACH (file, &plan->filtered_files) {
        if (!file->copy || file_exists(file->copy))
            continue;
        if (!file_make_directories(path_parent(file->copy), 0700) ||
            !file_replace(file->copy, file->content, strlen(file->content), 0600))
            complain("cannot write %s, so the command runs without the settings in %s: %s",
                     file->copy, file->path, strerror(errno));
    }
}

const char *find_filtered_content(const struct sandbox_plan *plan, const char *path)
{
    LIST_EACH (file, &plan->filtered_files)
        if (text_equal(file->path, path))
            return file->content;
    return NULL;
}
