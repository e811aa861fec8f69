#include "hosts/hook/path_restrictions.h"

#include "base/directory.h"
#include "base/file.h"
#include "base/path.h"
#include "git/repository.h"

#include <fnmatch.h>

constexpr size_t SEARCHED_ENTRIES_MAX = 200000;

/* They can print a tracked file that the command does not name. */
static const char GIT_CONTENT_COMMANDS[] =
    "diff* show log whatchanged reflog grep cat-file blame annotate archive format-patch stash "
    "range-diff";

/* Effects have resolved paths, so the leading literal components are resolved as well. */
static void add_restriction(struct path_restrictions *restrictions, const struct host_rule *rule,
                            const char *base)
{
    struct path_restriction restriction = {rule, .directory = base, .sample_path = base};
    struct path_pattern folded = fold_pattern_case(&rule->path);
    add_absolute_globs(&restriction.globs, &folded, base);
    LIST_EACH (component, &rule->path.components)
        if (!text_equal(*component, "**"))
            restriction.sample_path = path_join(restriction.sample_path, *component);
    LIST_ADD(restrictions, restriction);

    const struct strings *components = &rule->path.components;
    size_t index = components->count && text_equal(components->items[0], "**");
    const char *literal_path = NULL;
    for (; index < components->count && is_literal_component(components->items[index]); index++)
        literal_path = path_join(literal_path ?: ".", components->items[index]);
    const char *target = literal_path ? path_resolve(base, literal_path, PATH_FOLLOW, NULL) : NULL;
    if (!target)
        return;
    if (!text_equal(components->items[0], "**"))
        restrictions->items[restrictions->count - 1].directory =
            path_clean_from(base, literal_path);
    if (text_equal(target, path_clean_from(base, literal_path)))
        return;
    folded.components.items += index;
    folded.components.count -= index;
    restriction.directory = target;
    restriction.globs = (struct strings){0};
    add_absolute_globs(&restriction.globs, &folded, target);
    LIST_ADD(restrictions, restriction);
}

static void add_base(struct strings *bases, const struct path_policy *path_policy,
                     const char *directory)
{
    if (directory && !text_same(directory, path_policy->workspace) &&
        !text_same(directory, path_policy->cwd) && !text_equal(directory, path_policy->home))
        directory = path_resolve("/", directory, PATH_FOLLOW, NULL);
    if (directory)
        strings_add_once(bases, directory);
}

struct path_restrictions load_path_restrictions(const struct host_rules *rules, const char *project,
                                                struct path_policy *path_policy)
{
    struct path_restrictions restrictions = {.path_policy = *path_policy,
                                             .is_incomplete = rules->unreadable.count > 0};
    LIST_EACH (rule, rules) {
        if (!rule->path.anchor)
            continue;
        struct strings bases = {0};
        add_base(&bases, path_policy, get_rule_base(rule, path_policy->home));
        /* Claude Code tries a relative pattern from both. Older versions did so for `/path` too. */
        if (rule->path.anchor == ANCHOR_SETTINGS || rule->path.anchor == ANCHOR_CWD)
            add_base(&bases, path_policy, project);
        if (rule->path.anchor == ANCHOR_CWD)
            add_base(&bases, path_policy, path_policy->cwd);
        LIST_EACH (base, &bases)
            add_restriction(&restrictions, rule, *base);
    }
    LIST_EACH (restriction, &restrictions)
        if (restriction->rule->restricts_reads)
            LIST_EACH (glob, &restriction->globs)
                LIST_ADD(&path_policy->secret, *glob);
    return restrictions;
}

static bool is_bare_word_match(const struct path_restrictions *restrictions,
                               const struct effect *effect)
{
    if (effect->kind != EFFECT_MENTION || effect->class.region != REGION_WORKSPACE || !effect->by ||
        effect->class.sensitivity != SENSITIVITY_SECRET ||
        classify_path(&restrictions->path_policy, effect->path).sensitivity ||
        (file_exists(effect->path) && !file_is_directory(effect->path)))
        return false;
    LIST_EACH (word, &effect->by->words)
        if (value_is(word, path_base(effect->path)))
            return true;
    return false;
}

void discard_bare_word_matches(const struct path_restrictions *restrictions,
                               const struct effects *effects)
{
    for (size_t i = 0; restrictions->count && i < effects->subcommands.count; i++) {
        struct subcommand *subcommand = effects->subcommands.items[i];
        size_t kept_count = 0;
        LIST_EACH (effect, &subcommand->effects)
            if (!is_bare_word_match(restrictions, *effect))
                subcommand->effects.items[kept_count++] = *effect;
        subcommand->effects.count = kept_count;
    }
}

static bool is_change(const struct effect *effect)
{
    return effect->kind == EFFECT_WRITE || effect->kind == EFFECT_DELETE;
}

static bool is_file_access(const struct effect *effect)
{
    return (is_change(effect) || effect->kind == EFFECT_READ || effect->kind == EFFECT_MENTION) &&
           effect->class.region != REGION_STREAM;
}

static bool applies_to_effect(const struct path_restriction *restriction,
                              const struct effect *effect)
{
    return is_file_access(effect) && (is_change(effect) || restriction->rule->restricts_reads);
}

static bool matches_path(const struct path_restriction *restriction, const char *path)
{
    LIST_EACH (glob, &restriction->globs)
        if (fnmatch(*glob, path, FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

/* Also true when `budget`, a count of directory entries, runs out. */
static bool has_match_below(const struct path_restriction *restriction, const char *directory,
                            size_t *budget)
{
    struct directory_entries entries = {0};
    if (!list_directory(directory, &entries))
        return false;
    LIST_EACH (entry, &entries) {
        const char *path = path_join(directory, entry->name);
        if (!*budget || matches_path(restriction, path))
            return true;
        --*budget;
        bool may_be_directory =
            entry->type == DT_DIR || (entry->type == DT_UNKNOWN && !file_is_link(path));
        if (may_be_directory && has_match_below(restriction, path, budget))
            return true;
    }
    return false;
}

/* The analysis lists the restricted files of a recursive read, except in system directories. */
static bool needs_tree_search(const struct effect *effect)
{
    if (is_change(effect))
        return effect->moved || (effect->recursive && !effect->rebuildable);
    return effect->recursive && effect->class.region >= REGION_SYSTEM &&
           effect->class.region < REGION_READABLE;
}

static bool matches_effect(const struct path_restriction *restriction, const struct effect *effect,
                           size_t *budget)
{
    if (!effect->path || !applies_to_effect(restriction, effect))
        return false;
    if (matches_path(restriction, effect->path))
        return true;
    if (!needs_tree_search(effect))
        return false;
    if (path_within(restriction->directory, effect->path))
        return has_match_below(restriction, effect->path, budget);
    return path_within(effect->path, restriction->directory) &&
           file_exists(restriction->directory) &&
           (matches_path(restriction, restriction->directory) ||
            has_match_below(restriction, restriction->directory, budget));
}

struct path_match find_restricted_access(const struct path_restrictions *restrictions,
                                         const struct effects *effects)
{
    size_t budget = SEARCHED_ENTRIES_MAX;
    LIST_EACH (restriction, restrictions)
        LIST_EACH (subcommand, &effects->subcommands)
            LIST_EACH (effect, &(*subcommand)->effects)
                if (matches_effect(restriction, *effect, &budget))
                    return (struct path_match){restriction->rule, *subcommand, *effect};
    return (struct path_match){0};
}

static bool prints_git_contents(const struct effect *effect)
{
    return effect->kind == EFFECT_REPO_READ && effect->by && effect->by->command_count > 1 &&
           text_among(value_start(&effect->by->normalised.items[1]), GIT_CONTENT_COMMANDS);
}

static bool may_track_restricted_file(const struct path_restrictions *restrictions,
                                      const struct effect *effect)
{
    const struct git_repository *repository = effect->repository;
    bool has_read_rule = false;
    LIST_EACH (restriction, restrictions)
        has_read_rule |= restriction->rule->restricts_reads;
    if (!has_read_rule || (effect->path && !repository))
        return false;
    struct strings names = {0};
    if (!repository || !repository->work_tree || !git_index_paths(repository, &names))
        return true;
    LIST_EACH (name, &names) {
        if (text_ends(*name, "/")) /* a sparse directory */
            return true;
        const char *path = path_join(repository->work_tree, *name);
        LIST_EACH (restriction, restrictions)
            if (restriction->rule->restricts_reads && matches_path(restriction, path))
                return true;
    }
    return false;
}

static bool may_hide_access(const struct path_restrictions *restrictions,
                            const struct effect *effect)
{
    if (restrictions->is_incomplete && (is_file_access(effect) || prints_git_contents(effect)))
        return true;
    if (prints_git_contents(effect))
        return may_track_restricted_file(restrictions, effect);
    /* A search for sensitive files stops after the first few. */
    if (effect->path && !(effect->is_incidental && effect->class.sensitivity))
        return false;
    /* gatedsh's own guards and sandbox cover a rule such as Read(.env). */
    LIST_EACH (restriction, restrictions)
        if (applies_to_effect(restriction, effect) &&
            classify_path(&restrictions->path_policy, restriction->sample_path).sensitivity <
                SENSITIVITY_SECRET)
            return true;
    return false;
}

bool may_hide_restricted_access(const struct path_restrictions *restrictions,
                                const struct effects *effects)
{
    if (!restrictions->count && !restrictions->is_incomplete)
        return false;
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (effect, &(*subcommand)->effects)
            if (may_hide_access(restrictions, *effect))
                return true;
    return false;
}
