/* Roles that take whole trees, or carry files from one place to another. */

#include "base/file.h"
#include "effects/commands/call.h"
#include "effects/files/paths.h"
#include "effects/files/skipped_files.h"
#include "effects/files/truncation.h"
#include "effects/model/notes.h"

#include <sys/stat.h>

/* rg's -g: `!` excludes, and the pattern applies to directories too. */
static void add_glob(struct file_set *set, const char *glob)
{
    if (!glob || *glob != '!') {
        file_set_add_pattern(set, glob, true, false);
        set->only_included = true;
        return;
    }
    glob += text_starts(glob, "!**/") ? strlen("!**/") : 1;
    size_t length = strcspn(glob, "/");
    bool is_directory = text_among(glob + length, "/");
    if (!glob[length])
        file_set_add_pattern(set, glob, false, false);
    if (!glob[length] || is_directory)
        file_set_add_pattern(set, text_copy(glob, length), false, true);
}

static const char *option_for(const struct call *call, enum role role)
{
    struct record_range options = scan_command(&call->scan)->options;
    for (uint32_t i = 0; i < options.count; i++) {
        const struct record_option *option = &record_options[options.first + i];
        if (option->value_count && option->roles[0] == role &&
            text_starts(record_text(option->name), "--"))
            return record_text(option->name);
    }
    return NULL;
}

struct file_set transfer_filter(const struct call *call)
{
    struct file_set set = {
        .follows_links = call_does(call, ACTION_FOLLOW_LINKS),
        .skips_hidden = call_does(call, ACTION_SKIP_HIDDEN),
        .search = call->context.by,
    };
    bool is_first = true;
    LIST_EACH (use, &call->uses) {
        const char *glob = value_is_known(&use->value) ? use->value.text : NULL;
        if (use->role == ROLE_GLOB)
            add_glob(&set, glob);
        else if (use->role >= ROLE_INCLUDE && use->role <= ROLE_EXCLUDE_DIRECTORY)
            file_set_add_pattern(&set, glob, use->role == ROLE_INCLUDE,
                                 use->role == ROLE_EXCLUDE_DIRECTORY);
        /* grep reads a file that no pattern matches, unless the first pattern is an --include. */
        set.only_included |= is_first && use->role == ROLE_INCLUDE;
        is_first &= use->role != ROLE_INCLUDE && use->role != ROLE_EXCLUDE;
    }
    const char *excluding = option_for(call, ROLE_EXCLUDE), *globbing = option_for(call, ROLE_GLOB);
    if (globbing)
        set.advice = text_concat(text_concat("add ", globbing), " '!%s' after the other options");
    else if (excluding)
        set.advice = text_concat(text_concat("add ", excluding), "='%s' after the other options");
    const char *excluding_directory = option_for(call, ROLE_EXCLUDE_DIRECTORY);
    if (excluding_directory && !globbing)
        set.directory_advice = text_format("add %s='%%s'", excluding_directory);
    return set;
}

/* With no work left, a name counts as a file: the verdict is at best an ask by then. */
static bool is_seen_as_directory(const struct context *context, const char *path)
{
    return path && !walk_is_exhausted(context->walk) && file_is_directory(path);
}

/* In `grep -r x *`, the command does not name the secret file `path` that the glob matches. */
static bool skip_glob_match(const struct context *context, const struct value *name,
                            const char *path)
{
    return context->by->exclusion && value_is_known(name) && name->all_of &&
           classify_path(context->walk->path_policy, path).sensitivity == SENSITIVITY_SECRET &&
           text_same(path, path_of(context, name, PATH_KEEP_LAST_LINK).path) &&
           can_skip_secret_files(context, context->by) &&
           record_skipped_file(context, SKIP_OPERAND, path);
}

void transfer_read_tree(const struct call *call, enum effect_kind kind, const struct value *name)
{
    const struct context *context = &call->context;
    struct effect effect = {.kind = kind, .recursive = true};
    struct resolved root = path_of(context, name, PATH_FOLLOW);
    bool is_tree = is_seen_as_directory(context, root.path);
    if (!is_tree && root.path && !root.doubtful && skip_glob_match(context, name, root.path))
        return;
    if (!is_tree || root.doubtful) {
        effect.recursive = !root.path;
        path_note(context, effect, name);
    }
    if (!is_tree)
        return;
    walk_charge(context, call->uses.count);
    struct file_set set = transfer_filter(call);
    LIST_ADD(&set.roots, root.path);
    file_set_note(context, effect, &set);
}

void transfer_write_tree(const struct call *call, const struct value *name)
{
    struct effect effect = {.kind = EFFECT_WRITE, .recursive = true, .relinks = true};
    path_note(&call->context, effect, name);
}

static bool is_source(enum role role)
{
    return role >= ROLE_COPY && role <= ROLE_LINK;
}

static bool is_plain_file(const struct context *context, const struct value *name)
{
    if (walk_is_exhausted(context->walk))
        return true;
    struct resolved source = path_of(context, name, PATH_KEEP_LAST_LINK);
    struct stat status;
    if (!source.path || source.doubtful || changes_relink(context, source.path))
        return false;
    return lstat(source.path, &status) == 0 ? S_ISREG(status.st_mode)
                                            : !changes_write_below(context, source.path);
}

struct arrival {
    const struct call *call;
    const char *source, *destination;
    size_t findings;
};

/* A tree that is copied or moved may bring a .git or an agent's settings into being. */
static bool check_arrival(const struct tree_entry *entry, void *data)
{
    enum { FINDINGS_MAX = 3 };
    struct arrival *arrival = data;
    const struct context *context = &arrival->call->context;
    const char *name = path_join(arrival->destination, path_below(arrival->source, entry->path));
    const char *path = file_exists(name) ? path_resolve("/", name, PATH_FOLLOW, NULL) : name;
    struct path_class class =
        path ? classify_path(context->walk->path_policy, path) : (struct path_class){0};
    bool is_steering =
        class.sensitivity != SENSITIVITY_NONE && class.sensitivity != SENSITIVITY_SECRET;
    if (is_steering || !text_same(path, name) || (class.sensitivity && file_exists(name))) {
        path_note_resolved(context, (struct effect){.kind = EFFECT_WRITE, .is_incidental = true},
                           path);
        arrival->findings++;
    }
    /* A secret file that arrives among packages would no longer be guarded. */
    const struct path_policy *policy = context->walk->path_policy;
    if (entry->may_be_secret && is_in_package(policy, name) &&
        is_secret_path(policy, entry->path)) {
        path_note_resolved(context, (struct effect){.kind = EFFECT_READ, .is_incidental = true},
                           text_copy(entry->path, strlen(entry->path)));
        arrival->findings++;
    }
    return arrival->findings < FINDINGS_MAX;
}

static void note_arrival(const struct call *call, const struct use *source,
                         const struct value *name)
{
    const struct context *context = &call->context;
    bool is_plain = source->role == ROLE_COPY ||
                    (source->role != ROLE_LINK && is_plain_file(context, &source->value));
    struct resolved from =
        is_plain ? (struct resolved){0} : path_of(context, &source->value, PATH_FOLLOW);
    bool is_tree = !is_plain && source->role != ROLE_LINK;
    bool is_settled = from.path && !from.doubtful && !changes_write(context, from.path);
    struct effect effect = {
        .kind = EFFECT_WRITE, .relinks = !is_plain, .recursive = is_tree && !is_settled};
    const char *path = path_note(context, effect, name);
    if (!is_tree || !path || !is_settled ||
        get_path_region(context->walk->path_policy, from.path) == REGION_OUTSIDE)
        return;
    struct arrival arrival = {call, from.path, path, 0};
    if (!tree_visit(context, &(struct file_set){0}, from.path, VISIT_ALL_ENTRIES, check_arrival,
                    &arrival) &&
        !arrival.findings)
        path_note_resolved(
            context,
            (struct effect){.kind = EFFECT_WRITE, .detail = "more files than can be checked"},
            NULL);
}

static struct value name_inside(const struct value *directory, const struct value *source)
{
    if (!value_is_known(source))
        return (struct value){.text = text_concat(value_start(directory), "/")};
    const char *tail = text_concat("/", path_base(path_without_last_slashes(source->text)));
    struct value name = *directory;
    if (value_is_known(directory))
        name = value_known(text_concat(directory->text, tail));
    else if (value_has_shape(directory))
        name.shape = text_concat(directory->shape, tail);
    return name;
}

static void note_departure(const struct call *call, const struct use *source, const char *target)
{
    const struct context *context = &call->context;
    const struct value *name = &source->value;
    if (source->role == ROLE_COPY_TREE) {
        transfer_read_tree(call, EFFECT_READ, name);
    } else if (source->role == ROLE_MOVE) {
        /* What is moved into a cache can then be deleted without a question. */
        bool stays = target &&
                     get_path_region(context->walk->path_policy, target) == REGION_WORKSPACE &&
                     !repository_can_rebuild(context, target);
        const char *path = path_of(context, name, PATH_KEEP_LAST_LINK).path;
        if (path && is_root_path(context->walk->path_policy, path))
            stays = false;
        path_note(context,
                  (struct effect){.kind = EFFECT_DELETE,
                                  .moved = stays,
                                  .recursive = !stays && (!path || file_is_directory(path)),
                                  .leaves = !stays},
                  name);
    } else {
        const char *path = path_note(context, (struct effect){.kind = EFFECT_READ}, name);
        /* A hard link is a second name through which the file can be written. */
        if (path && source->role == ROLE_LINK &&
            classify_path(context->walk->path_policy, path).sensitivity)
            path_note_resolved(context, (struct effect){.kind = EFFECT_WRITE}, path);
    }
}

static bool is_stream(const struct value *name)
{
    return name->kind == VALUE_PIPE ||
           text_among(value_start(name), "/dev/stdin /dev/fd/* /proc/self/fd/*");
}

void transfers_apply(struct call *call)
{
    struct value target = value_known(".");
    size_t sources = 0;
    LIST_EACH (use, &call->uses) {
        sources += is_source(use->role) + (is_source(use->role) && use->value.several);
        if (use->role == ROLE_TARGET)
            target = use->value;
    }
    if (!sources && value_is(&target, "."))
        return;
    const char *path = path_of(&call->context, &target, PATH_FOLLOW).path;
    bool is_directory = sources > 1 || is_seen_as_directory(&call->context, path) ||
                        (value_is_known(&target) && text_ends(target.text, "/"));
    /* An earlier command may have made or removed the directory. */
    bool is_open = !path || (target.kind == VALUE_FRESH && !target.is_file) ||
                   call->context.walk->ran_unknown_code ||
                   (!target.is_file && changes_write(&call->context, path));
    if (!sources)
        path_note(&call->context, (struct effect){.kind = EFFECT_WRITE}, &target);
    LIST_EACH (use, &call->uses) {
        if (!is_source(use->role))
            continue;
        if (walk_is_exhausted(call->context.walk) && use > call->uses.items) {
            note_departure(call, use, NULL);
            continue;
        }
        struct value inside = name_inside(&target, &use->value);
        if (is_directory || is_open)
            note_arrival(call, use, &inside);
        if (!is_directory || (sources == 1 && (!is_seen_as_directory(&call->context, path) ||
                                               changes_delete(&call->context, path))))
            note_arrival(call, use, &target);
        if (!is_directory && is_stream(&use->value))
            record_file_truncation(&call->context, &target);
        note_departure(call, use, path);
    }
}
