/* The files and programs that git's settings name. */

#include "policy/git_needs.h"

#include "base/file.h"
#include "base/path.h"
#include "git/worktrees.h"
#include "policy/directory_grants.h"
#include "policy/git_trust.h"

/* No list has a key that names a credential, such as http.sslKey or credential.helper. */

/* If git cannot read one of these, it stops or gives another result. */
static const char REQUIRED_FILE_KEYS[] = "core.excludesfile core.attributesfile mailmap.file "
                                         "diff.orderfile blame.ignorerevsfile commit.template";
static const char OTHER_FILE_KEYS[] =
    "format.signaturefile *fsck.skiplist gpg.ssh.allowedsignersfile gpg.ssh.revocationfile "
    "http.*sslcainfo http.*pinnedpubkey";
static const char DIRECTORY_KEYS[] = "init.templatedir http.*sslcapath";
/* git starts these even in a read. */
static const char READ_PROGRAM_KEYS[] = "core.fsmonitor diff.external diff.*.command "
                                        "diff.*.textconv filter.*.clean filter.*.process";
static const char OTHER_PROGRAM_KEYS[] =
    "core.pager pager.* core.editor sequence.editor filter.*.smudge merge.*.driver "
    "interactive.difffilter alias.* hook.*.command trailer.*.cmd trailer.*.command";
static const char INTERPRETERS[] = "sh bash dash zsh python* perl ruby node";

struct config_walk {
    const struct path_policy *policy;
    const struct git_config *config;
    struct git_needs *needs;
};

static bool is_sensitive(const struct path_policy *policy, const char *path)
{
    enum sensitivity sensitivity = classify_path(policy, path).sensitivity;
    return sensitivity == SENSITIVITY_CREDENTIAL || sensitivity == SENSITIVITY_SECRET ||
           path_within(policy->state, path);
}

/* `chooser` is the file that names `path`, or NULL if git does. False if it stays unreadable. */
static bool add_file(const struct config_walk *walk, struct git_config_source *chooser,
                     const char *path)
{
    const struct path_policy *policy = walk->policy;
    const char *trusted = resolve_trusted_path(policy, path);
    const char *resolved = trusted ?: path_resolve("/", path, PATH_FOLLOW, NULL);
    if (!resolved || !file_exists(resolved))
        return true;
    if (is_sensitive(policy, resolved) || file_is_directory(resolved))
        return false;
    enum region region = get_path_region(policy, resolved);
    if (region == REGION_WORKSPACE || text_equal(resolved, "/dev/null"))
        return true;
    if (trusted && !is_device_region(region) &&
        (!chooser || is_trusted_git_source(policy, walk->config, chooser))) {
        strings_add_once(&walk->needs->readable, trusted);
        return true;
    }
    /* Any command may read these regions, so the config chooses nothing new. */
    walk->needs->needs_toolchains |= region >= REGION_STREAM;
    return region >= REGION_STREAM;
}

static void record_obstacle(const struct config_walk *walk, const struct git_config_source *source,
                            const char *path, const char *setting)
{
    if (!walk->needs->obstacle && is_git_source_active(walk->config, source))
        walk->needs->obstacle = text_format("git would read %s for %s", path, setting);
}

static void add_config_file(const struct config_walk *walk, struct git_config_source *source)
{
    if (!source->includer && source->scope == GIT_SCOPE_REPOSITORY)
        return;
    /* The system's file is there on most machines, and needs no check. */
    if (text_equal(source->path, "/etc/gitconfig")) {
        strings_add_once(&walk->needs->readable, source->path);
        return;
    }
    /* A table row covers the user's standard files, unless they are moved to temp. */
    bool has_row = !source->includer && path_within(walk->policy->home, source->path);
    if (!has_row && !add_file(walk, source->includer, source->path))
        record_obstacle(walk, source, source->path, "its config");
}

static void add_directory(const struct config_walk *walk, const struct git_entry *entry,
                          const char *path)
{
    const char *resolved = resolve_trusted_path(walk->policy, path);
    if (!resolved || is_shared_directory(walk->policy, resolved) ||
        !is_trusted_git_source(walk->policy, walk->config, entry->source))
        return;
    struct directory_listing listing = read_directory_listing(resolved);
    if (listing.is_complete && !holds_projects(&listing))
        strings_add_once(&walk->needs->readable, resolved);
}

/* Only the program, or an interpreter's script: a later argument may name a key. */
static void add_program(const struct config_walk *walk, const struct git_entry *entry)
{
    struct strings words = text_split(entry->value + (*entry->value == '!'), " \t\"'");
    bool is_script = words.count > 1 && text_among(path_base(words.items[0]), INTERPRETERS);
    const char *word = words.count ? words.items[is_script] : "";
    if (text_among(word, "$HOME/* ${HOME}/*"))
        word = text_concat("~", strchr(word, '/'));
    const char *path = char_in(*word, "/~") ? interpolate_git_path(NULL, word) : NULL;
    if (path && (is_script || is_executable_file(path)))
        add_file(walk, entry->source, path);
}

/* git-lfs is configured for every repository, and only find_lfs_storage knows if it will start. */
static bool starts_program_in_read(const struct git_entry *entry)
{
    return !text_starts(entry->value, "git-lfs ") && parse_git_boolean(entry->value) &&
           !text_equal(entry->value, "true");
}

static bool add_setting_file(const struct config_walk *walk, const struct git_entry *entry,
                             const char *path)
{
    bool may_be_planted = text_equal(entry->key, "core.excludesfile") &&
                          passes_sibling_link(walk->policy, walk->config, entry, path);
    return !may_be_planted && add_file(walk, entry->source, path);
}

static void add_entry_needs(const struct config_walk *walk, const struct git_entry *entry)
{
    const struct git_repository *repository = walk->config->repository;
    const char *key = entry->key;
    bool is_required = text_among(key, REQUIRED_FILE_KEYS);
    bool is_directory = !is_required && text_among(key, DIRECTORY_KEYS);
    if (is_required || is_directory || text_among(key, OTHER_FILE_KEYS)) {
        const char *path =
            interpolate_git_path(repository ? repository->work_tree : NULL, entry->value);
        if (path && is_directory)
            add_directory(walk, entry, path);
        else if (path && !add_setting_file(walk, entry, path) && is_required)
            record_obstacle(walk, entry->source, path, key);
    } else if (text_among(key, READ_PROGRAM_KEYS)) {
        walk->needs->needs_toolchains |= starts_program_in_read(entry);
        add_program(walk, entry);
    } else if (text_among(key, OTHER_PROGRAM_KEYS)) {
        add_program(walk, entry);
    }
}

/* Sandboxed code can create a `.git` file or an alternates file that names any repository. */
static void add_repository_directories(const struct config_walk *walk)
{
    const struct path_policy *policy = walk->policy;
    const struct git_repository *repository = walk->config->repository;
    struct strings directories = git_places_borrowed(repository->common_dir);
    size_t borrowed_count = directories.count;
    LIST_ADD(&directories, repository->common_dir);
    LIST_ADD(&directories, repository->git_dir);
    LIST_ADD(&directories, repository->work_tree);
    for (size_t i = 0; i < directories.count; i++) {
        const char *directory = directories.items[i];
        enum region region = get_path_region(policy, directory);
        if (region == REGION_WORKSPACE)
            continue;
        bool is_own = i >= borrowed_count && (path_within(repository->work_tree, directory) ||
                                              git_places_belong_together(repository));
        if (is_own || region >= REGION_SYSTEM || is_trusted_repository(policy, repository))
            strings_add_once(&walk->needs->readable, directory);
        else
            record_obstacle(walk, NULL, directory, "the repository's objects");
    }
}

void add_git_config_needs(const struct path_policy *policy, const struct git_config *config,
                          struct git_needs *needs)
{
    struct config_walk walk = {policy, config, needs};
    LIST_EACH (source, &config->files)
        add_config_file(&walk, *source);
    LIST_EACH (entry, &config->entries)
        if (!text_starts(entry->key, "branch.") && !text_starts(entry->key, "remote."))
            add_entry_needs(&walk, entry);
    if (config->repository && config->repository->work_tree)
        add_repository_directories(&walk);
}
