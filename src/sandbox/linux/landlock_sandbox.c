#include "sandbox/linux/landlock_sandbox.h"

#include "base/file.h"
#include "base/path.h"
#include "sandbox/linux/privileges.h"
#include "sandbox/linux/syscall_filter.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Landlock cannot exclude a path from a tree, so this grants the siblings of each excluded one. */
static void allow_except(const struct ruleset *ruleset, const char *directory,
                         const struct strings *excluded_paths, enum path_access access)
{
    struct strings excluded_below = {};
    LIST_EACH (path, excluded_paths)
        if (path_within(directory, *path))
            LIST_ADD(&excluded_below, path_below(directory, *path));
    alignas(struct dirent64) char buffer[8192];
    struct directory_reader reader = {open_directory(AT_FDCWD, directory), buffer,
                                      .buffer_size = sizeof(buffer)};
    if (reader.descriptor < 0)
        return;
    for (struct directory_entry entry; read_directory_entry(&reader, &entry);) {
        if (entry.type == DT_LNK || strings_have(&excluded_below, entry.name))
            continue;
        size_t length = strlen(entry.name);
        bool holds_excluded = false;
        LIST_EACH (excluded, &excluded_below)
            holds_excluded |=
                strncmp(*excluded, entry.name, length) == 0 && (*excluded)[length] == '/';
        if (holds_excluded)
            allow_except(ruleset, path_join(directory, entry.name), excluded_paths, access);
        else
            ruleset_allow_exactly(ruleset, reader.descriptor, entry.name, access);
    }
    close(reader.descriptor);
}

void allow_plan_entry(const struct ruleset *ruleset, const struct sandbox_plan *plan,
                      const struct plan_entry *entry, enum path_access access)
{
    if (entry->creates_directory && !file_exists(entry->path) &&
        !file_make_directories(entry->path,
                               entry->is_client_path || entry->is_project ? 0700 : 0777))
        return;
    if (entry->creates_file)
        mknod(entry->path, S_IFREG | DEFFILEMODE, 0);
    struct strings hidden = find_hidden_paths(plan, entry);
    if (hidden.count)
        allow_except(ruleset, entry->path, &hidden, access);
    else if (entry->ignores_link)
        ruleset_allow_exactly(ruleset, AT_FDCWD, entry->path, access);
    else
        ruleset_allow(ruleset, entry->path, access);
}

static bool prepare_private_temp(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 && (mkdir(path, 0700), lstat(path, &status) != 0))
        return false;
    return S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

enum ruleset_kind get_command_ruleset_kind(const struct sandbox_plan *plan)
{
    if (plan->profile == SANDBOX_READ_ONLY && plan->reads_tree && !plan->is_monitored)
        return RULESET_SEARCH;
    return plan->profile == SANDBOX_QUERY ? RULESET_CLIENT : RULESET_COMMAND;
}

struct strings prepare_plan_variables(const struct sandbox_plan *plan)
{
    struct strings variables = {};
    LIST_EACH (variable, &plan->variables)
        LIST_ADD(&variables, *variable);
    if (plan->private_temp && prepare_private_temp(plan->private_temp))
        LIST_EACH (name, &plan->private_temp_variables)
            LIST_ADD(&variables, text_format("%s=%s", *name, plan->private_temp));
    return variables;
}

struct strings enter_landlock_sandbox(const struct sandbox_plan *plan)
{
    struct strings variables = prepare_plan_variables(plan);
    enum ruleset_kind kind = get_command_ruleset_kind(plan);
    struct ruleset ruleset = ruleset_create(kind);
    ruleset_allow_streams(&ruleset);
    LIST_EACH (entry, &plan->entries)
        if (entry->access)
            allow_plan_entry(&ruleset, plan, entry, entry->access);
    drop_privileges(plan->profile);
    enforce_syscall_filter(&(struct filter_options){.profile = plan->profile,
                                                    .refuses_truncation = kind == RULESET_SEARCH});
    ruleset_enforce(&ruleset);
    return variables;
}
