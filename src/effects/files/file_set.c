#include "effects/files/file_set.h"

#include "base/buffer.h"
#include "base/file.h"
#include "effects/files/paths.h"
#include "effects/files/skipped_files.h"
#include "effects/model/notes.h"

enum { FINDINGS_MAX = 4, LINKED_TREES_MAX = 64, SURVEY_WORK = 1000 };

/* rg's {a,b} as the @(a|b) of fnmatch. */
static const char *with_alternatives(const char *glob)
{
    struct buffer text = {0};
    for (int open = 0; *glob; glob++) {
        open += (*glob == '{') - (*glob == '}');
        if (*glob == '{')
            buffer_add(&text, "@(");
        else
            buffer_add_char(&text, (char)(*glob == '}' ? ')' : *glob == ',' && open ? '|' : *glob));
    }
    return buffer_text(&text);
}

void file_set_add_pattern(struct file_set *set, const char *glob, bool includes,
                          bool of_directories)
{
    if (!includes) {
        /* An exclusion that we cannot follow exactly excludes nothing. */
        if (glob && !strpbrk(glob, "/{\\") && text_is_ascii(glob))
            LIST_ADD(&set->patterns, {glob, false, of_directories});
        return;
    }
    const char *brace = glob ? strchr(glob, '{') : NULL;
    bool is_plain =
        glob && !strpbrk(glob, "(|\\") && text_is_ascii(glob) && *path_base(glob) &&
        (brace ? (!strchr(brace, '/') && !strchr(brace + 1, '{') && strchr(glob, '}') > brace &&
                  strchr(glob, '}') == strrchr(glob, '}') && !strchr(glob, '['))
               : !strchr(glob, '}'));
    LIST_ADD(&set->patterns, {is_plain ? with_alternatives(path_base(glob)) : "*", true, false});
}

struct survey {
    const struct context *context;
    const struct file_set *set;
    struct effect effect;
    struct strings linked_trees; /* still to be walked, and walked already */
    bool follows_links;
    size_t findings;
    enum secret_handling {
        SECRETS_UNDECIDED, /* deciding takes system calls, so it waits for the first secret file */
        SECRETS_REACHED,
        SECRETS_SKIPPED,
        SECRETS_UNLISTED, /* the search that lists the files has skipped them */
    } secret_handling;
    enum skip_kind skip_kind;
    struct strings skipped_paths;
};

static enum sensitivity get_sensitivity(const struct survey *survey, const char *path)
{
    return classify_path(survey->context->walk->path_policy, path).sensitivity;
}

static bool is_of_concern(const struct survey *survey, enum sensitivity sensitivity)
{
    if (survey->effect.kind == EFFECT_READ)
        return sensitivity == SENSITIVITY_SECRET || sensitivity == SENSITIVITY_CREDENTIAL;
    return sensitivity != SENSITIVITY_NONE;
}

static void note_finding(struct survey *survey, const char *path, const char *name)
{
    struct effect effect = survey->effect;
    effect.recursive &= effect.kind == EFFECT_DELETE && text_equal(name, ".git");
    effect.contents_only = false;
    effect.is_incidental = true;
    const char *directory_advice = survey->set->directory_advice;
    const char *format =
        directory_advice && file_is_directory(path) ? directory_advice : survey->set->advice;
    if (format) {
        struct buffer advice = {0};
        const char *gap = strstr(format, "%s");
        buffer_format(&advice, "%.*s%s%s", (int)(gap - format), format,
                      text_starts(name, ".env")     ? ".env*"
                      : strpbrk(name, ODD_IN_NAMES) ? "NAME"
                                                    : name,
                      gap + 2);
        effect.advice = advice.data;
    }
    path_note_resolved(survey->context, effect, text_copy(path, strlen(path)));
    survey->findings++;
}

static void follow_link(struct survey *survey, const struct tree_entry *entry)
{
    const struct path_policy *path_policy = survey->context->walk->path_policy;
    const char *target = path_resolve("/", entry->path, PATH_FOLLOW, NULL);
    if (!target) {
        survey->effect.detail = text_format("the link %s, which cannot be resolved", entry->path);
        path_note_resolved(survey->context, survey->effect, NULL);
        survey->findings++;
    } else if (text_equal(target, entry->path)) {
        return;
    } else if (is_of_concern(survey, get_sensitivity(survey, target)) ||
               get_path_region(path_policy, target) < REGION_TEMP) {
        note_finding(survey, target, entry->name);
        survey->findings -= survey->effect.kind == EFFECT_READ &&
                            get_path_region(path_policy, target) >= REGION_SYSTEM &&
                            !is_of_concern(survey, get_sensitivity(survey, target));
    }
    if (target && survey->set->follows_links && file_is_directory(target))
        strings_add_once(&survey->linked_trees, target);
}

static enum secret_handling choose_secret_handling(const struct survey *survey)
{
    const struct context *context = survey->context;
    if (survey->set->is_listing && can_skip_secret_files(context, survey->set->search))
        return SECRETS_UNLISTED;
    return survey->effect.kind == EFFECT_READ && can_skip_secret_files(context, context->by)
               ? SECRETS_SKIPPED
               : SECRETS_REACHED;
}

/* False if the program reaches the secret `entry`. */
static bool skip_secret_entry(struct survey *survey, const struct tree_entry *entry)
{
    if (survey->secret_handling == SECRETS_UNDECIDED)
        survey->secret_handling = choose_secret_handling(survey);
    if (survey->secret_handling == SECRETS_REACHED || selects_secret_name(survey->set, entry->name))
        return false;
    /* Each file below a secret directory is secret itself. */
    if (survey->secret_handling == SECRETS_UNLISTED || entry->is_directory)
        return true;
    LIST_ADD(&survey->skipped_paths, text_copy(entry->path, strlen(entry->path)));
    /* The shim resolves an operand's directories, and one in git's index may have become a link. */
    return text_same(entry->path, path_resolve("/", entry->path, PATH_KEEP_LAST_LINK, NULL)) &&
           !(entry->is_link && file_is_directory(entry->path)) &&
           record_skipped_file(survey->context, survey->skip_kind, entry->path);
}

static enum sensitivity get_entry_sensitivity(const struct survey *survey,
                                              const struct tree_entry *entry)
{
    if (entry->is_directory && !survey->effect.recursive)
        return SENSITIVITY_NONE;
    if (*entry->name == '.' || survey->effect.kind != EFFECT_READ)
        return get_sensitivity(survey, entry->path);
    return entry->may_be_secret &&
                   is_secret_path_cached(get_tree_cache(survey->context), entry->path)
               ? SENSITIVITY_SECRET
               : SENSITIVITY_NONE;
}

static bool survey_entry(const struct tree_entry *entry, void *data)
{
    struct survey *survey = data;
    enum sensitivity sensitivity = get_entry_sensitivity(survey, entry);
    if (sensitivity == SENSITIVITY_SECRET && skip_secret_entry(survey, entry))
        return true;
    if (is_of_concern(survey, sensitivity))
        note_finding(survey, entry->path, entry->name);
    else if (entry->is_link && survey->follows_links)
        follow_link(survey, entry);
    return survey->findings < FINDINGS_MAX && survey->linked_trees.count < LINKED_TREES_MAX;
}

static void survey_tree(struct survey *survey, const char *root)
{
    const struct context *context = survey->context;
    const struct path_policy *path_policy = context->walk->path_policy;
    walk_charge(context, SURVEY_WORK);
    const char *store = walk_is_exhausted(context->walk)
                            ? NULL
                            : find_sensitive_path_below(path_policy, root, SENSITIVITY_CREDENTIAL);
    if (store)
        note_finding(survey, store, path_base(store));
    /* What is outside asks anyway. System directories are vast, and their secrets are listed. */
    enum region region = get_path_region(path_policy, root);
    if (store || region < REGION_SYSTEM ||
        (region <= REGION_BUILD_CACHE && !survey->set->follows_links))
        return;
    bool is_settled = !changes_add_name(context, root, "", true);
    bool is_read = survey->effect.kind == EFFECT_READ;
    bool is_whole =
        tree_visit(context, survey->set, root, is_read ? VISIT_NOTABLE_ENTRIES : VISIT_ALL_ENTRIES,
                   survey_entry, survey);
    if ((is_settled || !survey->follows_links) && (is_whole || survey->findings))
        return;
    struct effect unknown = survey->effect;
    /* A sandbox hides only the secret files that are known, so an unchecked part counts as secret.
     */
    if (is_read && !is_whole && !survey->findings && !survey->set->is_tracked &&
        !walk_is_exhausted(context->walk))
        unknown.class.sensitivity = SENSITIVITY_SECRET;
    unknown.detail =
        text_format(is_settled ? "more files below %s than can be checked"
                               : "files below %s, which an earlier command may have changed",
                    root);
    path_note_resolved(context, unknown, NULL);
}

static bool holds_only_caches(const struct file_set *set)
{
    LIST_EACH (pattern, &set->patterns)
        if (pattern->includes && !text_among(pattern->glob, "__pycache__ .*_cache") &&
            !text_equal(pattern->glob, "*.pyc") && !text_equal(pattern->glob, "*.pyo"))
            return false;
    return set->only_included;
}

static bool is_narrowed(const struct file_set *set)
{
    LIST_EACH (pattern, &set->patterns)
        if (pattern->includes && !pattern->glob[strspn(pattern->glob, "*?.")])
            return false;
    return set->only_included || set->is_tracked || set->is_narrowed;
}

/* Home or the workspace may lie below /tmp, and do not become scratch space by it. */
static void note_regions_inside(const struct context *context, struct effect effect,
                                const char *root)
{
    const struct path_policy *path_policy = context->walk->path_policy;
    const char *inner[] = {path_policy->home, path_policy->workspace};
    for (size_t i = 0; i < COUNT_OF(inner) && get_path_region(path_policy, root) != REGION_OUTSIDE;
         i++)
        if (inner[i] && path_within(root, inner[i]) && !text_equal(root, inner[i]))
            path_note_resolved(context, effect, inner[i]);
}

void file_set_note(const struct context *context, struct effect effect, const struct file_set *set)
{
    struct file_set whole = *set;
    struct survey survey = {context, &whole, effect, .follows_links = set->follows_links,
                            .skip_kind = get_skip_kind(context, set)};
    if (set->is_listing) {
        if (set->cwd && !text_same(set->cwd, context->state->cwd)) {
            effect.detail = "names that were listed in another directory";
            path_note_resolved(context, effect, NULL);
            return;
        }
        /* A program opens the name that it is given, link or not, and may descend from it. */
        survey.follows_links = effect.kind != EFFECT_DELETE;
        if (effect.recursive && effect.kind != EFFECT_DELETE && !set->only_files)
            whole = (struct file_set){.roots = set->roots, .follows_links = true};
    }
    effect.contents_only = is_narrowed(set);
    effect.rebuildable = holds_only_caches(set);
    effect.recursive = true;
    LIST_EACH (root, &set->roots) {
        path_note_resolved(context, effect, *root);
        note_regions_inside(context, effect, *root);
    }
    if (effect.kind == EFFECT_LIST)
        return;
    for (size_t i = 0; i < set->roots.count && !survey.findings; i++)
        survey_tree(&survey, set->roots.items[i]);
    /* An exclusion does not cover the path that a file has through a link. */
    survey.secret_handling = SECRETS_REACHED;
    for (size_t i = 0; i < survey.linked_trees.count && !survey.findings; i++)
        survey_tree(&survey, survey.linked_trees.items[i]);
    if (!whole.is_listing)
        record_searched_trees(context, &whole, &survey.skipped_paths);
}

struct secret_search {
    const struct path_policy *path_policy;
    const char *found;
};

static bool is_no_secret(const struct tree_entry *entry, void *data)
{
    struct secret_search *search = data;
    if ((*entry->name == '.' || entry->may_be_secret) && !entry->is_link &&
        classify_path(search->path_policy, entry->path).sensitivity >= SENSITIVITY_SECRET)
        search->found = text_copy(entry->path, strlen(entry->path));
    return !search->found;
}

const char *file_set_find_secret(const struct context *context, const char *directory)
{
    struct secret_search search = {.path_policy = context->walk->path_policy};
    struct file_set set = {0};
    file_set_add_pattern(&set, "node_modules", false, true);
    if (!strstr(directory, "/node_modules") && !is_root_path(search.path_policy, directory))
        tree_visit(context, &set, directory, VISIT_NOTABLE_ENTRIES, is_no_secret, &search);
    return search.found;
}

struct name_check {
    const struct file_set *set;
    size_t root_length;
};

static bool has_plain_name(const struct tree_entry *entry, void *data)
{
    const struct name_check *check = data;
    const char *name = entry->path + check->root_length;
    /* git prints names without ./ and quotes those that are not ASCII. */
    return !strpbrk(name, ODD_IN_NAMES) && (!check->set->has_bare_names || !strstr(name, "/-")) &&
           (!check->set->is_tracked || text_is_ascii(name));
}

bool file_set_has_plain_names(const struct context *context, struct file_set *set)
{
    LIST_EACH (root, &set->roots) {
        struct file_set walked = *set;
        walked.stops_at_newline = true;
        struct name_check check = {set, set->is_tracked ? strlen(set->cwd) : strlen(*root)};
        if (changes_add_name(context, *root, "*[][ \t\n'\"\\\\*?]*", true) ||
            (set->has_bare_names && changes_add_name(context, *root, "-*", true)))
            return false;
        if (set->names == NAMES_UNCHECKED &&
            (get_path_region(context->walk->path_policy, *root) < REGION_READABLE ||
             !tree_visit(context, &walked, *root, VISIT_NOTABLE_ENTRIES, has_plain_name, &check)))
            set->names = NAMES_ODD;
    }
    if (set->names == NAMES_UNCHECKED)
        set->names = NAMES_PLAIN;
    return set->names == NAMES_PLAIN;
}
