/* Which git commands are affected by git-lfs, a partial clone or signatures. */

#include "base/file.h"
#include "base/path.h"
#include "policy/git_needs.h"

/* These compare the work tree with the index, and so start clean filters. */
static const char WORK_TREE_COMMANDS[] =
    "status diff diff-files diff-index describe ls-files blame annotate hash-object";
/* These read refs, commits, the index and the checked-out files, which a partial clone has. */
static const char LOCAL_COMMANDS[] =
    "status branch tag remote config rev-parse ls-files describe show-ref show-branch for-each-ref "
    "merge-base name-rev symbolic-ref worktree submodule check-* count-objects var fetch ls-remote";
static const char HISTORY_COMMANDS[] = "log reflog rev-list shortlog stash";
static const char COMMIT_ONLY_OPTIONS[] =
    "-n* -0* -1* -2* -3* -4* -5* -6* -7* -8* -9* -s -sn* -e -i --oneline --graph --all --count "
    "--format* --pretty* --date* --since* --until* --after* --before* --author* --grep* --*merges "
    "--max-count* --skip* --*decorate* --reverse --first-parent --abbrev* --left-right --*color "
    "--branches* --tags* --remotes*";
static const char SIGNING_COMMANDS[] = "commit commit-tree merge pull rebase cherry-pick revert am";

static const char *get_word(const struct invocation *git, size_t index)
{
    return value_start(&git->normalised.items[index]);
}

static const char *get_command(const struct invocation *git)
{
    return git && git->command_count > 1 ? get_word(git, 1) : "";
}

static bool has_key(const struct git_config *config, const char *key_globs)
{
    LIST_EACH (entry, &config->entries)
        if (text_among(entry->key, key_globs))
            return true;
    return false;
}

const char *find_lfs_storage(const struct invocation *git, const struct git_repository *repository)
{
    if (!repository || !text_among(get_command(git), WORK_TREE_COMMANDS) ||
        !has_key(read_effective_git_config(repository), "filter.lfs.*"))
        return NULL;
    const char *storage = path_join(repository->common_dir, "lfs");
    return file_is_directory(storage) && !file_is_link(storage) ? storage : NULL;
}

static bool may_need_missing_objects(const struct invocation *git)
{
    const char *command = get_command(git);
    bool is_history = text_among(command, HISTORY_COMMANDS);
    if (text_among(command, LOCAL_COMMANDS))
        return false;
    if (!is_history && !text_among(command, "diff grep"))
        return true;
    /* Without a revision, diff and grep read the index. grep's first operand is its pattern. */
    size_t operand_count = 0;
    for (size_t i = 2; i < git->normalised.count && !text_equal(get_word(git, i), "--"); i++) {
        const char *word = get_word(git, i);
        if (is_history &&
            (text_equal(word, "show") || (*word == '-' && !text_among(word, COMMIT_ONLY_OPTIONS))))
            return true;
        operand_count += *word != '-' && !text_equal(word, "HEAD");
    }
    return !is_history && operand_count > (text_equal(command, "grep") ? 1 : 0);
}

static bool has_argument(const struct invocation *git, const char *globs)
{
    for (size_t i = 1; i < git->words.count; i++)
        if (text_among(value_start(&git->words.items[i]), globs))
            return true;
    return false;
}

static bool verifies_by_config(const struct invocation *git, const struct git_config *config)
{
    if (!text_among(get_command(git), "log show reflog stash") ||
        has_argument(git, "--no-show-signature"))
        return false;
    bool shows_signatures = false, has_placeholder = false;
    LIST_EACH (entry, &config->entries) {
        if (text_equal(entry->key, "log.showsignature") &&
            is_git_source_active(config, entry->source))
            shows_signatures = parse_git_boolean(entry->value);
        if (text_equal(entry->key, "format.pretty") && is_git_source_active(config, entry->source))
            has_placeholder = strstr(entry->value, "%G");
        else if (text_starts(entry->key, "pretty.") && strstr(entry->value, "%G"))
            has_placeholder |= has_argument(git, text_concat("--*=", strchr(entry->key, '.') + 1));
    }
    return shows_signatures || has_placeholder;
}

const char *find_git_obstacle(const struct policy *policy, const struct effect *effect,
                              enum sandbox_profile profile)
{
    const struct git_repository *repository = effect->repository;
    if (!repository || !effect->by)
        return NULL;
    const struct git_config *config = read_effective_git_config(repository);
    struct git_needs needs = {};
    add_git_config_needs(&policy->path_policy, config, &needs);
    if (needs.obstacle)
        return text_concat(needs.obstacle, ", which the sandbox cannot grant");
    if (profile == SANDBOX_WORKSPACE)
        return NULL;
    const char *forbids_fetch = environment_find(&policy->environment.kept, "GIT_NO_LAZY_FETCH");
    if (!parse_git_boolean(forbids_fetch ?: "") &&
        has_key(config, "extensions.partialclone remote.*.promisor") &&
        may_need_missing_objects(effect->by))
        return "runs git in a partial clone, where it fetches the objects that it lacks";
    if (verifies_by_config(effect->by, config))
        return "runs git with a setting that makes it start a program to verify signatures";
    /* Write access to the storage is only for git-lfs, so no other program may start. */
    const char *risk = profile == SANDBOX_READ_ONLY && find_lfs_storage(effect->by, repository)
                           ? git_repository_risk(repository, GIT_USE_READ)
                           : NULL;
    return risk ? text_concat("runs git where it could start a program: ", risk) : NULL;
}

/* `git config [set|unset] [OPTION...] KEY [VALUE]` */
static bool sets_harmless_key(const struct invocation *git)
{
    struct strings operands = {};
    for (size_t i = git->command_count; i < git->normalised.count; i++) {
        const char *word = get_word(git, i);
        if (!value_is_known(&git->normalised.items[i]))
            return false;
        if (operands.count || *word != '-')
            LIST_ADD(&operands, word);
        else if (!text_among(word, "--local --add --unset --unset-all --replace-all --bool --int"))
            return false;
    }
    return operands.count && operands.count <= 2 &&
           is_changeable_git_entry(
               &(struct git_entry){operands.items[0], .value = operands.items[1] ?: "?"});
}

bool changes_only_harmless_keys(const struct invocation *git)
{
    const char *command = get_command(git);
    if (text_equal(command, "config"))
        return sets_harmless_key(git);
    /* These record a branch's upstream or description, or a remote's refspecs. */
    return text_among(command, "branch checkout switch") ||
           (git && git->command_count > 2 && text_equal(get_word(git, 2), "set-branches"));
}

bool has_signature_argument(const struct invocation *git)
{
    const char *command = get_command(git);
    if (has_argument(git, "--*signature* *%G* *%(signature* verify-commit verify-tag *.gpg*ign=*"))
        return true;
    bool is_tag = text_equal(command, "tag");
    if (!is_tag && !text_among(command, SIGNING_COMMANDS))
        return false;
    for (size_t i = 2; i < git->normalised.count; i++) {
        const char *word = get_word(git, i);
        if (text_starts(word, "--") ? text_among(word, "--gpg-sign* --sign --local-user* --verify")
                                    : *word == '-' && strpbrk(word, is_tag ? "suv" : "S"))
            return true;
    }
    return false;
}
