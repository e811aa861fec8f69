#include "policy/command_needs.h"

#include "base/path.h"
#include "git/repository.h"
#include "policy/tool_state.h"

#include <unistd.h>

static bool has_need(const struct record *record, enum program_need need)
{
    return record->needs >> need & 1;
}

static bool waits_for_files(const struct invocation *invocation)
{
    const char *name = record_text(invocation->record->name);
    if (!text_equal(name, "tail"))
        return text_among(name, "sleep watch");
    LIST_EACH (word, &invocation->words)
        if (value_is_known(word) && text_among(word->text, "-*F* --r* --f*=n*"))
            return true;
    return false;
}

static void add_program_needs(struct command_needs *needs, const struct invocation *invocation)
{
    const struct record *record = invocation->record;
    strings_add_once(&needs->named_programs, invocation->program);
    if (!invocation->runs_unknown)
        LIST_ADD(&needs->programs, invocation->program);
    /* A record's needs describe the distribution's build, which has no files in another prefix. */
    bool is_narrowed =
        record && record->needs && text_among(invocation->program, "/usr/bin/* /bin/*") &&
        !text_among(path_base(invocation->program), record_text(record->needs_exceptions));
    if (!is_narrowed || (has_need(record, PROGRAM_NEEDS_PAGER) && isatty(STDOUT_FILENO))) {
        needs->rows[NEED_TOOLCHAINS] = true;
    }
    if (!record)
        return;
    needs->uses_signatures |=
        text_equal(record_text(record->name), "git") && has_signature_argument(invocation);
    needs->waits_for_files |= waits_for_files(invocation);
    needs->temp |= has_need(record, PROGRAM_NEEDS_TEMP);
    needs->rows[NEED_USER_NAMES] |= has_need(record, PROGRAM_NEEDS_USER_NAMES);
    needs->rows[NEED_GIT_SETTINGS] |= has_need(record, PROGRAM_NEEDS_GIT_SETTINGS);
    needs->rows[NEED_IGNORE_FILES] |= has_need(record, PROGRAM_NEEDS_IGNORE_FILES);
}

static void add_repository(struct command_needs *needs, const struct git_repository *repository)
{
    LIST_EACH (added, &needs->repositories)
        if (text_same((*added)->work_tree, repository->work_tree))
            return;
    if (repository->work_tree)
        LIST_ADD(&needs->repositories, repository);
}

static void add_effect_needs(struct command_needs *needs, const struct effect *effect)
{
    bool is_change = effect->kind == EFFECT_WRITE || effect->kind == EFFECT_DELETE;
    if (effect->repository) {
        add_repository(needs, effect->repository);
        const char *storage = find_lfs_storage(effect->by, effect->repository);
        if (storage)
            strings_add_once(&needs->lfs_directories, storage);
    }
    if (!is_change && effect->kind != EFFECT_READ)
        return;
    needs->reads_tree |= !is_change && effect->recursive;
    /* A `*` stands for a number that is not known yet. */
    needs->rows[NEED_TOOLCHAINS] |= !effect->path || (!is_change && strchr(effect->path, '*'));
    needs->writes_unknown_path |= is_change && !effect->path;
    if (effect->path)
        LIST_ADD(is_change ? &needs->changed_paths : &needs->read_paths, effect->path);
}

static const struct git_repository *find_workspace_repository(const struct path_policy *policy,
                                                              const struct command_needs *needs)
{
    LIST_EACH (repository, &needs->repositories)
        if (text_same((*repository)->work_tree, policy->workspace))
            return *repository;
    struct git_repository *found = NEW(struct git_repository);
    return policy->workspace && git_repository_at(policy->workspace, found) ? found : NULL;
}

static void add_config_needs(const struct path_policy *policy, const struct git_config *config,
                             struct command_needs *needs)
{
    add_git_config_needs(policy, config, &needs->git);
    if (needs->runs_unknown_programs) {
        add_git_hook_needs(policy, config, &needs->git);
        add_git_remote_needs(policy, config, &needs->git);
    }
}

static void add_git_needs(const struct path_policy *policy, struct command_needs *needs)
{
    const struct git_repository *own = NULL;
    if (needs->runs_unknown_programs) {
        own = find_workspace_repository(policy, needs);
        needs->git_config = read_effective_git_config(own);
        add_config_needs(policy, needs->git_config, needs);
    } else if (!needs->repositories.count) {
        add_config_needs(policy, read_effective_git_config(NULL), needs);
    }
    LIST_EACH (repository, &needs->repositories)
        if (*repository != own)
            add_config_needs(policy, read_effective_git_config(*repository), needs);
    needs->rows[NEED_TOOLCHAINS] |= needs->git.needs_toolchains || needs->lfs_directories.count;
}

struct command_needs collect_command_needs(const struct policy *policy,
                                           const struct request *request,
                                           const struct effects *effects,
                                           enum sandbox_profile profile)
{
    struct command_needs needs = {};
    needs.rows[NEED_ALWAYS] = true;
    needs.runs_unknown_programs = profile == SANDBOX_QUERY || profile == SANDBOX_WORKSPACE;
    needs.rows[NEED_TOOLCHAINS] = needs.runs_unknown_programs;
    LIST_EACH (subcommand, &effects->subcommands) {
        LIST_EACH (invocation, &(*subcommand)->invocations)
            if ((*invocation)->program)
                add_program_needs(&needs, *invocation);
        LIST_EACH (effect, &(*subcommand)->effects)
            add_effect_needs(&needs, *effect);
    }
    if (needs.rows[NEED_TOOLCHAINS] || needs.rows[NEED_GIT_SETTINGS])
        add_git_needs(&policy->path_policy, &needs);
    needs.chromium_home =
        profile == SANDBOX_WORKSPACE && is_chromium_installed(&policy->path_policy);
    bool needs_everything = needs.rows[NEED_TOOLCHAINS];
    /* bash looks up ~name itself, and stores a long here-document in a file. */
    needs.rows[NEED_USER_NAMES] |= needs_everything || strchr(request->text, '~');
    needs.temp |= needs_everything || strstr(request->text, "<<");
    needs.rows[NEED_GIT_SETTINGS] |= needs_everything;
    needs.rows[NEED_IGNORE_FILES] |= needs_everything;
    return needs;
}
