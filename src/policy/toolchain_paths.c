#include "policy/toolchain_paths.h"

#include "base/path.h"
#include "policy/directory_grants.h"

constexpr size_t INSPECTED_LINKS_MAX = 512;

static const char PROGRAM_DIRECTORIES[] = "bin sbin shims condabin";
static const char DISTRIBUTION_DIRECTORIES[] = "/usr/bin /bin /usr/sbin /sbin /usr/*games";
/* Table rows cover these, but they collect links to programs that are installed elsewhere. */
static const char LINK_DIRECTORIES[] = "/usr/local/bin /opt/bin";
static const char HOME_LINK_DIRECTORIES[] = "bin .local/bin";
/* What installers and version managers put in a prefix. Anything else there may be the user's. */
static const char PREFIX_ENTRIES[] =
    "bin sbin shims condabin lib lib32 lib64 libexec include share etc conf boot man ssl jre "
    "node_modules package.json dist versions version installs plugins toolchains pyvenv.cfg *.so "
    "*.so.* *-linux-* VERSION* LICENSE* NOTICE* README* CHANGELOG*";
/* These mark the root of conda, a virtual environment, Go or a JDK. */
static const char INSTALLATION_MARKERS[] = "conda-meta pyvenv.cfg go.env jmods";

static const char INHERITED_SETTINGS[] =
    ".editorconfig .prettierrc* .prettierignore .eslintrc* .eslintignore .stylelintrc* "
    ".browserslistrc .markdownlint* .clang-format .clang-tidy .clangd *rustfmt.toml *clippy.toml "
    "rust-toolchain* *ruff.toml .flake8 .pylintrc .isort.cfg .mypy.ini .pycodestyle .style.yapf "
    ".yamllint* .shellcheckrc .golangci.* .rubocop.yml .rspec .hadolint.y* .sqlfluff "
    ".tool-versions .python-version .node-version .nvmrc .ruby-version .go-version .java-version "
    "package.json tsconfig.json pyproject.toml Cargo.toml go.work";

struct toolchain_search {
    const struct path_policy *policy;
    struct strings *paths;
    struct strings visited_prefixes;
    size_t link_count;
};

static void add_linked_program(struct toolchain_search *search, const char *path);

static bool is_outside(const struct toolchain_search *search, const char *path)
{
    return path && get_path_region(search->policy, path) == REGION_OUTSIDE;
}

static bool has_only_prefix_entries(const struct directory_listing *listing)
{
    LIST_EACH (entry, &listing->entries)
        if (entry->type == DT_LNK || !text_among(entry->name, PREFIX_ENTRIES))
            return false;
    return listing->is_complete;
}

static bool is_dedicated_installation(const struct path_policy *policy,
                                      const struct directory_listing *listing)
{
    LIST_EACH (entry, &listing->entries)
        if (text_equal(entry->name, ".git") ||
            (has_secret_name(entry->name) &&
             is_secret_path(policy, path_join(listing->directory, entry->name))))
            return false;
    /* Go has had go.env since 1.21. */
    return has_entry(listing, INSTALLATION_MARKERS) ||
           (has_entry(listing, "VERSION") && has_entry(listing, "pkg") &&
            has_entry(listing, "src"));
}

enum prefix_grant : uint8_t { PREFIX_PARTIAL, PREFIX_WHOLE, PREFIX_INSTALLATION };

static enum prefix_grant add_prefix(struct toolchain_search *search, const char *prefix)
{
    if (is_shared_directory(search->policy, prefix) ||
        strings_have(&search->visited_prefixes, prefix))
        return PREFIX_PARTIAL;
    LIST_ADD(&search->visited_prefixes, prefix);
    struct directory_listing listing = read_directory_listing(prefix);
    enum prefix_grant grant = is_dedicated_installation(search->policy, &listing)
                                  ? PREFIX_INSTALLATION
                              : has_only_prefix_entries(&listing) ? PREFIX_WHOLE
                                                                  : PREFIX_PARTIAL;
    if (grant != PREFIX_WHOLE && holds_projects(&listing))
        return PREFIX_PARTIAL;
    if (grant == PREFIX_PARTIAL)
        add_matching_entries(search->policy, &listing, PREFIX_ENTRIES, search->paths);
    else
        LIST_ADD(search->paths, prefix);
    if (has_entry(&listing, "pyvenv.cfg"))
        add_linked_program(search, path_join(prefix, "bin/python"));
    return grant;
}

static const char *get_program_prefix(const char *program)
{
    /* A package's dependencies are its siblings. */
    const char *modules = strstr(program, "/node_modules/"), *directory = path_parent(program);
    if (modules)
        return modules == program ? "/" : text_copy(program, (size_t)(modules - program));
    return text_among(path_base(directory), PROGRAM_DIRECTORIES) ? path_parent(directory)
                                                                 : directory;
}

static void add_linked_program(struct toolchain_search *search, const char *path)
{
    const char *target = search->link_count++ < INSPECTED_LINKS_MAX ? read_link_target(path) : NULL;
    if (!target ||
        (!is_outside(search, path_clean(target)) && !text_starts(target, "/etc/alternatives/")))
        return;
    const char *program = resolve_trusted_path(search->policy, path);
    if (!is_outside(search, program) || path_within_any(search->paths, program) ||
        !is_executable_file(program))
        return;
    if (add_prefix(search, get_program_prefix(program)) == PREFIX_PARTIAL)
        LIST_ADD(search->paths, program);
}

static void add_linked_programs(struct toolchain_search *search,
                                const struct directory_listing *listing)
{
    LIST_EACH (entry, &listing->entries)
        if (entry->type == DT_LNK || entry->type == DT_UNKNOWN)
            add_linked_program(search, path_join(listing->directory, entry->name));
}

/* For a PATH entry such as ~/code or ~/Downloads, where only the programs concern a command. */
static void add_executable_files(struct toolchain_search *search,
                                 const struct directory_listing *listing)
{
    LIST_EACH (entry, &listing->entries) {
        const char *path = path_join(listing->directory, entry->name);
        if (entry->type == DT_REG && is_executable_file(path))
            LIST_ADD(search->paths, path);
    }
}

static void add_outside_directory(struct toolchain_search *search, const char *directory,
                                  bool follows_links)
{
    bool is_in_prefix = text_among(path_base(directory), PROGRAM_DIRECTORIES);
    struct directory_listing listing = {};
    if (is_in_prefix) {
        enum prefix_grant grant = add_prefix(search, path_parent(directory));
        if (grant == PREFIX_PARTIAL && !is_shared_directory(search->policy, directory))
            strings_add_once(search->paths, directory);
        /* conda has hundreds of links, all inside its own prefix. */
        if (grant != PREFIX_INSTALLATION && follows_links)
            listing = read_directory_listing(directory);
    } else {
        listing = read_directory_listing(directory);
        if (is_shared_directory(search->policy, directory) || holds_projects(&listing))
            add_executable_files(search, &listing);
        else if (listing.is_complete)
            strings_add_once(search->paths, directory);
    }
    if (follows_links)
        add_linked_programs(search, &listing);
}

static void add_path_entry(struct toolchain_search *search, const char *entry, bool follows_links)
{
    const struct path_policy *policy = search->policy;
    if (text_among(entry, DISTRIBUTION_DIRECTORIES) ||
        is_absent_from_listing(&policy->home_listing, entry))
        return;
    const char *in_home = path_below(policy->home, entry);
    bool collects_links = text_among(entry, LINK_DIRECTORIES) ||
                          (in_home && text_among(in_home, HOME_LINK_DIRECTORIES));
    if (collects_links && !follows_links)
        return;
    const char *directory = resolve_trusted_path(policy, entry);
    if (is_outside(search, directory) && text_among(directory, "/mnt/c/*")) {
        /* WSL appends Windows' PATH, where each system call is a round trip to the host. */
        if (!is_shared_directory(policy, directory))
            LIST_ADD(search->paths, directory);
    } else if (is_outside(search, directory)) {
        add_outside_directory(search, directory, follows_links);
    } else if (directory && collects_links) {
        struct directory_listing listing = read_directory_listing(directory);
        add_linked_programs(search, &listing);
    }
}

void add_toolchain_paths(const struct policy *policy, const struct command_needs *needs,
                         struct strings *paths)
{
    struct toolchain_search search = {&policy->path_policy, .paths = paths};
    struct strings entries =
        text_split(environment_find(&policy->environment.kept, "PATH") ?: "", ":");
    struct strings directories = {};
    LIST_EACH (entry, &entries)
        strings_add_once(&directories, path_without_last_slashes(*entry));
    /* The command text must not choose a prefix, so only what PATH finds counts. */
    LIST_EACH (program, &needs->named_programs)
        if (strings_have(&directories, path_parent(*program)))
            add_linked_program(&search, *program);
    LIST_EACH (directory, &directories)
        add_path_entry(&search, *directory, needs->runs_unknown_programs);
    LIST_EACH (program, &needs->programs) {
        const char *resolved =
            is_outside(&search, *program) ? resolve_trusted_path(search.policy, *program) : NULL;
        if (resolved && !path_within_any(paths, resolved))
            LIST_ADD(paths, resolved);
    }
}

static void add_settings_files(const struct path_policy *policy,
                               const struct directory_listing *listing, struct strings *paths)
{
    struct directory_listing files = {.directory = listing->directory};
    LIST_EACH (entry, &listing->entries)
        if (entry->type != DT_DIR)
            LIST_ADD(&files.entries, *entry);
    add_matching_entries(policy, &files, INHERITED_SETTINGS, paths);
}

void add_inherited_settings(const struct path_policy *policy, struct strings *paths)
{
    add_settings_files(policy, &policy->home_listing, paths);
    for (const char *directory = path_parent(policy->workspace ?: "/");
         !path_within(directory, policy->home) &&
         get_path_region(policy, directory) == REGION_OUTSIDE;
         directory = path_parent(directory)) {
        struct directory_listing listing = read_directory_listing(directory);
        add_settings_files(policy, &listing, paths);
    }
}
