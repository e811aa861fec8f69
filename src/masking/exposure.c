#include "masking/exposure.h"

#include "base/path.h"
#include "git/files.h"

constexpr size_t ABBREVIATION_LENGTH_MIN = 4;

static void add_repository(struct exposure *exposure, struct exposed_repository added)
{
    exposure->exposes_user_config |= added.exposes_config;
    if (!added.repository || !added.repository->git_dir)
        return;
    LIST_EACH (known, &exposure->repositories) {
        if (!text_equal(known->repository->git_dir, added.repository->git_dir))
            continue;
        known->exposes_config |= added.exposes_config;
        known->is_printed_by_git |= added.is_printed_by_git;
        known->content = added.content > known->content ? added.content : known->content;
        return;
    }
    LIST_ADD(&exposure->repositories, added);
}

/* Adds the repository that git would find from added.directory. */
static void add_enclosing_repository(struct exposure *exposure, struct exposed_repository added)
{
    const struct git_repository *own = exposure->workspace_repository;
    if (own && text_same(own->work_tree, added.directory))
        added.repository = own;
    LIST_EACH (known, &exposure->repositories)
        if (text_same(known->directory, added.directory))
            added.repository = known->repository;
    struct git_repository *found = NEW(struct git_repository);
    if (!added.repository && added.directory && git_repository_find(added.directory, found))
        added.repository = found;
    add_repository(exposure, added);
}

static void add_submodules(struct exposure *exposure, struct exposed_repository parent)
{
    struct strings links = {};
    if (parent.repository && parent.repository->work_tree)
        git_index_links(parent.repository, &links, &(size_t){});
    LIST_EACH (link, &links) {
        struct git_repository *found = NEW(struct git_repository);
        struct exposed_repository submodule = parent;
        submodule.repository = found;
        submodule.directory = path_join(parent.repository->work_tree, *link);
        size_t count = exposure->repositories.count;
        if (git_repository_at(submodule.directory, found))
            add_repository(exposure, submodule);
        if (exposure->repositories.count > count)
            add_submodules(exposure, submodule);
    }
}

static void add_git_effect(struct exposure *exposure, const struct path_policy *path_policy,
                           const struct effect *effect, bool includes_unknown_code)
{
    const struct invocation *git = effect->by;
    const struct values *words = &git->normalised;
    const char *command = words->count > 1 ? value_start(&words->items[1]) : "";
    /* Hooks, editors and interactive modes print what they like. */
    bool is_plain_read =
        !includes_unknown_code || (effect->kind == EFFECT_REPO_READ && !git->runs_unknown);
    struct exposed_repository exposed = {
        .repository = effect->repository,
        .directory = effect->path ?: path_policy->workspace,
        .exposes_config =
            !is_plain_read ||
            (includes_unknown_code && invocation_has(git, EFFECT_QUERY, EFFECT_NETWORK)) ||
            text_among(command, "config remote submodule var"),
        .content = is_plain_read ? git->git_content : GIT_CONTENT_HISTORY,
        .is_printed_by_git = git->git_content,
    };
    if (!exposed.exposes_config && !exposed.content)
        return;
    if (effect->path)
        add_repository(exposure, exposed);
    else
        add_enclosing_repository(exposure, exposed);
    LIST_EACH (word, &git->words) {
        const char *text = value_start(word);
        size_t length = strspn(text, "0123456789abcdefABCDEF");
        if (git->git_content && length >= ABBREVIATION_LENGTH_MIN &&
            length == strcspn(text, "^~:."))
            strings_add_once(&exposure->object_names, text_copy(text, length));
        if (exposed.content && text_among(text, "--recurse-submodules --submodule* submodule"))
            add_submodules(exposure, exposed);
    }
}

static void add_unknown_code(struct exposure *exposure, const struct path_policy *path_policy,
                             const char *directory)
{
    struct exposed_repository exposed = {.exposes_config = true, .content = GIT_CONTENT_HISTORY};
    exposed.directory = path_policy->workspace;
    add_enclosing_repository(exposure, exposed);
    exposed.directory = directory;
    add_enclosing_repository(exposure, exposed);
}

static void add_read(struct exposure *exposure, const struct path_policy *path_policy,
                     const struct effect *effect)
{
    const char *path = effect->path, *name = path_base(path), *dot_git = strstr(path, "/.git");
    while (dot_git && dot_git[strlen("/.git")] && dot_git[strlen("/.git")] != '/')
        dot_git = strstr(dot_git + 1, "/.git");
    struct exposed_repository exposed = {.exposes_config = true};
    if (text_among(name, "config config.worktree *gitconfig* .gitmodules") &&
        (*name != 'c' || text_among(path, "*.git/* */git/config")))
        strings_add_once(&exposure->config_files, path);
    if (dot_git) {
        /* FETCH_HEAD and the reflogs repeat the URLs of the config. */
        exposed.directory = dot_git > path ? text_copy(path, (size_t)(dot_git - path)) : "/";
        add_enclosing_repository(exposure, exposed);
    } else if (effect->is_incidental && effect->class.sensitivity) {
        /* The traversal stops at such findings, perhaps before it reaches .git. */
        exposed.directory = path_policy->workspace;
        add_enclosing_repository(exposure, exposed);
    }
    exposure->exposes_user_config |= effect->recursive && text_among(path, "/etc */.config */git");
}

static void add_traversed_repositories(struct exposure *exposure, const struct effects *effects)
{
    LIST_EACH (git_dir, &effects->traversed_git_directories) {
        struct git_repository *repository = NEW(struct git_repository);
        *repository =
            (struct git_repository){path_parent(*git_dir), *git_dir, *git_dir, .is_damaged = false};
        add_repository(exposure, (struct exposed_repository){repository, repository->work_tree,
                                                             .exposes_config = true});
    }
}

static bool lists_unreachable_objects(const struct invocation *invocation)
{
    LIST_EACH (word, &invocation->words)
        if (text_among(value_start(word), "fsck --batch-all-objects"))
            return true;
    return false;
}

struct exposure find_exposure(const struct path_policy *path_policy, const struct effects *effects,
                              const struct git_repository *workspace_repository,
                              bool includes_unknown_code)
{
    struct exposure exposure = {.workspace_repository = workspace_repository};
    bool reads_tree = false;
    LIST_EACH (subcommand, &effects->subcommands) {
        LIST_EACH (each, &(*subcommand)->effects) {
            const struct effect *effect = *each;
            bool is_unknown = effect->kind == EFFECT_RUN || effect->kind == EFFECT_HAZARD ||
                              (effect->kind == EFFECT_READ && !effect->path);
            exposure.runs_unknown_code |= is_unknown;
            if (effect_is_of_git(effect) && effect->by && effect->by->program) {
                add_git_effect(&exposure, path_policy, effect, includes_unknown_code);
                exposure.lists_unreachable_objects |= lists_unreachable_objects(effect->by);
            } else if (is_unknown || effect->kind == EFFECT_QUERY) {
                /* `gh pr diff` prints the same objects as git. */
                if (includes_unknown_code)
                    add_unknown_code(&exposure, path_policy, effect->path);
            } else if (effect->kind == EFFECT_READ) {
                add_read(&exposure, path_policy, effect);
                reads_tree |= effect->recursive;
            }
        }
    }
    if (reads_tree)
        add_traversed_repositories(&exposure, effects);
    return exposure;
}
