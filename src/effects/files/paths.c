#include "effects/files/paths.h"

#include "base/file.h"
#include "effects/files/file_set.h"
#include "effects/model/notes.h"

#include <limits.h>
#include <sys/stat.h>

enum { PATH_WORK = 100, SURVEY_WORK = 2000 };

/* A name with an unknown number in it is taken as new, if nothing of that shape exists. */
static const char *text_of(const struct context *context, const struct value *name)
{
    if (value_is_known(name))
        return name->text;
    if (name->several || !value_has_shape(name) || strpbrk(name->shape, "*?[\\"))
        return NULL;
    if (name->kind == VALUE_FRESH) {
        const char *sample = value_fill(name, "XXXXXX");
        const char *made_up = text_concat(name->text, "XXXXXX");
        struct stat status;
        return !name->may_be_empty && *made_up == '/' && lstat(made_up, &status) != 0 ? sample
                                                                                      : NULL;
    }
    struct values matches = {0};
    const char *first_gap = name->shape + strlen(name->text);
    const char *pattern = text_format("%s*%.*s", name->text,
                                      (int)strcspn(first_gap + 1, "/" VALUE_GAP), first_gap + 1);
    /* The number may be missing, and what is left must not be `..` or nothing. */
    const char *bare = value_fill(name, ""), *stem = bare + (path_base(name->text) - name->text);
    if (char_in(*stem, "./") || !*stem ||
        classify_path(context->walk->path_policy, path_clean(bare)).sensitivity ||
        strchr(first_gap + 1, *VALUE_GAP) || !glob_expand(context, pattern, &matches) ||
        matches.count)
        return NULL;
    return value_fill(name, "*");
}

/* Or a directory could grow with every `cd`, and each later path with it. */
static const char *within_limit(const char *path)
{
    return path && strlen(path) < PATH_MAX ? path : NULL;
}

struct resolved path_of(const struct context *context, const struct value *name,
                        enum path_ending ending)
{
    const char *text = text_of(context, name);
    if (!text || (*text != '/' && !context->state->cwd))
        return (struct resolved){0};
    walk_charge(context, PATH_WORK);
    const char *cwd = context->state->cwd ? context->state->cwd : "/";
    /* By now the verdict is at best an ask, and the text alone shows most denials. */
    if (walk_is_exhausted(context->walk) || context->walk->path_policy->is_disposable)
        return (struct resolved){within_limit(path_clean_from(cwd, text)), false};
    struct strings visited = {0};
    bool has_changes = context->walk->changes.count > 0;
    struct resolved resolved = {
        within_limit(path_resolve(cwd, text, ending, has_changes ? &visited : NULL)), false};
    context->walk->consulted_changes = true;
    if (*text != '/' && has_changes)
        LIST_ADD(&visited, cwd);
    LIST_EACH (step, &visited)
        if (ending == PATH_FOLLOW || !text_same(*step, resolved.path))
            resolved.doubtful |= changes_relink(context, *step);
    return resolved;
}

/* Opening /dev/stdout by name reopens whatever file is behind that descriptor. */
static void note_stream(const struct context *context, struct effect *effect)
{
    if (effect->kind == EFFECT_READ)
        stream_disturb(context->input);
    if (effect->kind != EFFECT_WRITE || !text_among(effect->path, "/dev/std* /dev/fd/*"))
        return;
    if (text_among(effect->path, "/dev/stdout /dev/stderr /dev/fd/1 /dev/fd/2")) {
        context->walk->opens_stream = context->subcommand;
        context->walk->doubts.side_prints++;
    } else {
        effect->path = NULL;
        effect->class = (struct path_class){0};
    }
}

void path_note_resolved(const struct context *context, struct effect effect, const char *path)
{
    effect.path = path;
    if (path)
        effect.class = classify_path(context->walk->path_policy, path);
    if (path && path_within_any(&context->walk->effects->added_worktrees, path))
        effect.class.region = REGION_WORKSPACE;
    if (effect.class.region == REGION_STREAM)
        note_stream(context, &effect);
    else if (effect.kind == EFFECT_WRITE || effect.kind == EFFECT_DELETE)
        changes_add(context, &effect);
    if (path && effect.kind == EFFECT_DELETE && effect.recursive && !effect.contents_only)
        effect.rebuildable =
            repository_can_rebuild(context, path) ||
            (effect.class.region == REGION_WORKSPACE && is_missing_or_empty(context, path));
    note_effect(context, effect);
}

/* What deleting or replacing a whole directory takes with it. */
static void note_sensitive_inside(const struct context *context, struct effect effect,
                                  const char *path)
{
    const struct path_policy *path_policy = context->walk->path_policy;
    walk_charge(context, SURVEY_WORK);
    if (walk_is_exhausted(context->walk))
        return;
    bool is_scratch = get_path_region(path_policy, path) == REGION_TEMP;
    const char *inside = find_sensitive_path_below(
        path_policy, path, is_scratch ? SENSITIVITY_OWN : SENSITIVITY_PROTECTED);
    if (!inside && !effect.moved && !is_scratch &&
        get_path_region(path_policy, path) == REGION_WORKSPACE)
        inside = file_set_find_secret(context, path);
    if (!inside)
        return;
    effect.recursive = false;
    effect.is_incidental = true;
    path_note_resolved(context, effect, inside);
}

/* `rm -rf DIR/STAR` is as good as deleting DIR, where that matters to a guard. */
static void note_emptied(const struct context *context, struct effect effect, const char *directory)
{
    const struct path_policy *path_policy = context->walk->path_policy;
    struct value name = value_known(directory);
    const char *path = directory && effect.kind == EFFECT_DELETE && effect.recursive
                           ? path_of(context, &name, PATH_FOLLOW).path
                           : NULL;
    if (path && (is_root_path(path_policy, path) || text_equal(path_base(path), ".git")))
        path_note_resolved(context, effect, path);
}

/* Of `~/.ssh/$name`, `$dir/.env` or `/srv/$name`, what is known says enough. */
static void note_sketch(const struct context *context, struct effect effect,
                        const struct value *name)
{
    const struct path_policy *path_policy = context->walk->path_policy;
    if (name->found)
        file_set_note(context, effect, name->found);
    const char *sketch = value_sketch(name);
    if (!sketch || !sketch[strspn(sketch, VALUE_GAP)])
        return;
    const char *text = value_is_known(name) ? sketch : value_fill(name, "*");
    if (!strchr(sketch, *VALUE_GAP))
        note_emptied(context, effect, glob_whole_directory(sketch));
    bool is_anchored = *sketch == '/' || (*sketch != *VALUE_GAP && context->state->cwd);
    const char *path = path_clean(path_join("/*", text));
    if (is_anchored) {
        const char *full = path_join(*sketch == '/' ? "/" : context->state->cwd, text);
        path =
            path_of(context, &(struct value){VALUE_KNOWN, .text = full}, PATH_KEEP_LAST_LINK).path;
        path = path ? path : path_clean(full);
    }
    struct path_class class = classify_path(path_policy, path);
    const char *gap = strchr(path, '*');
    const char *fixed = gap ? path_parent(text_copy(path, (size_t)(gap - path) + 1)) : path;
    /* Below home or `/` itself, the rest may still lead into the workspace. */
    bool may_come_back = gap && is_root_path(path_policy, fixed);
    bool is_out = is_anchored && class.region < REGION_STREAM && fixed[1];
    effect.recursive &= is_out && !may_come_back;
    if (class.sensitivity || is_out)
        path_note_resolved(context, effect, path);
}

/* `mkdir -p ../a/../b` also makes ../a. */
static void note_detours(const struct context *context, const char *name)
{
    for (const char *up = strstr(name, "/.."); up; up = strstr(up + 1, "/..")) {
        struct value passed = value_known(text_copy(name, (size_t)(up - name)));
        const char *path = up > name ? path_of(context, &passed, PATH_FOLLOW).path : NULL;
        if (path && !file_exists(path))
            path_note_resolved(context, (struct effect){.kind = EFFECT_WRITE}, path);
    }
}

static const char *note_named(const struct context *context, struct effect effect,
                              const struct value *name)
{
    bool acts_on_name = effect.kind == EFFECT_DELETE;
    struct resolved resolved =
        path_of(context, name, acts_on_name ? PATH_KEEP_LAST_LINK : PATH_FOLLOW);
    if (!resolved.path || resolved.doubtful) {
        struct effect unknown = effect;
        if (!walk_is_exhausted(context->walk))
            unknown.detail =
                resolved.path
                    ? text_format("%s, which an earlier command may have changed", value_show(name))
                    : text_format("`%s`, a path that cannot be resolved", value_show(name));
        path_note_resolved(context, unknown, NULL);
    }
    if (!resolved.path) {
        note_sketch(context, effect, name);
        return NULL;
    }
    if (value_is_known(name) && *name->text != '/')
        record_cwd_dependency(context);
    /* A program may replace a link instead of writing through it; and a secret's name counts. */
    if ((effect.kind == EFFECT_WRITE || effect.kind == EFFECT_READ) &&
        !walk_is_exhausted(context->walk)) {
        bool may_differ =
            value_is_known(name) && !text_equal(path_base(name->text), path_base(resolved.path));
        const char *link = may_differ || effect.kind == EFFECT_WRITE
                               ? path_of(context, name, PATH_KEEP_LAST_LINK).path
                               : NULL;
        if (link && !text_equal(link, resolved.path) &&
            (effect.kind == EFFECT_WRITE ||
             classify_path(context->walk->path_policy, link).sensitivity >= SENSITIVITY_SECRET))
            path_note_resolved(context, effect, link);
    }
    path_note_resolved(context, effect, resolved.path);
    if (effect.kind == EFFECT_WRITE && value_is_known(name) && !walk_is_exhausted(context->walk))
        note_detours(context, name->text);
    if (effect.kind == EFFECT_DELETE && (effect.recursive || effect.moved) && !effect.contents_only)
        note_sensitive_inside(context, effect, resolved.path);
    return resolved.doubtful ? NULL : resolved.path;
}

const char *path_note(const struct context *context, struct effect effect, const struct value *name)
{
    if (name->kind == VALUE_PIPE || value_is(name, ""))
        return NULL;
    if (name->kind == VALUE_FOUND) {
        file_set_note(context, effect, name->found);
        return NULL;
    }
    if (value_is_known(name))
        note_emptied(context, effect, name->all_of);
    return note_named(context, effect, name);
}

/* The part of a word that could be a path: after `key=`, `@` or `file:`. NULL for other URLs. */
static const char *mentioned_path(const char *word)
{
    const char *equals = strchr(word, '=');
    if (equals && !memchr(word, '/', (size_t)(equals - word)))
        word = equals + 1;
    word += *word == '@';
    if (strncasecmp(word, "file://", strlen("file://")) == 0)
        return strchr(word + strlen("file://"), '/');
    if (strncasecmp(word, "file:/", strlen("file:/")) == 0)
        return word + strlen("file:");
    return strchr(word, '\n') || strstr(word, "://") ? NULL : word;
}

void path_note_mention(const struct context *context, const struct value *word)
{
    const struct path_policy *path_policy = context->walk->path_policy;
    const char *text = value_is_known(word) ? mentioned_path(word->text) : NULL;
    if (!text)
        return;
    bool in_workspace = context->state->cwd &&
                        get_path_region(path_policy, context->state->cwd) == REGION_WORKSPACE;
    if (in_workspace && !char_in(*text, "/.") && !strstr(text, "/.") &&
        !path_policy->secret.count && !has_secret_name(text))
        return;
    struct value name = value_known(text);
    const char *path = *text && *text != '-' ? path_of(context, &name, PATH_FOLLOW).path : NULL;
    if (!path)
        return;
    struct path_class class = classify_path(path_policy, path);
    if (path_within_any(&context->walk->effects->added_worktrees, path))
        class.region = REGION_WORKSPACE;
    /* An absolute word is often a route or a pattern, so outside home it must exist to count. */
    bool is_outside = class.region == REGION_OUTSIDE && path[1] && !strchr(text, ' ') &&
                      (path_within(path_policy->home, path) || file_exists(path));
    /* The sandbox includes an agent's notes only if the command names them. */
    if (class.region == REGION_READABLE && !class.sensitivity &&
        find_agent_notes(path_policy, path))
        note_effect(context, (struct effect){.kind = EFFECT_READ, .path = path, .class = class});
    if (class.sensitivity >= SENSITIVITY_SECRET || is_outside || is_device_region(class.region))
        note_effect(context, (struct effect){.kind = EFFECT_MENTION, .path = path, .class = class});
}

void path_note_script(const struct context *context, const struct value *name)
{
    const char *path =
        context->walk->changes.count ? path_of(context, name, PATH_FOLLOW).path : NULL;
    if (path && changes_download(context, path))
        note_hazard(context, HAZARD_UNRESOLVED_COMMAND,
                    "it runs a file that the same line downloads, before anyone can read it");
    path_note_mention(context, name);
}
