/* The judge sees the file system as it is now. These are the ways in which it may differ later. */

#include "base/file.h"
#include "base/hash.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"

#include <fnmatch.h>

enum { CHANGES_MAX = 128 };

static uint64_t place_of(const struct context *context)
{
    enum { SAMPLED = 128 };
    /* The commands of one `bash -c` share a span, so their texts tell them apart. */
    const struct subcommand *subcommand = context->subcommand;
    uint64_t hash = hash_text(text_copy(subcommand->text, strnlen(subcommand->text, SAMPLED)));
    return context->repeats ? 0 : (hash << 32 | subcommand->span.start) + 1;
}

/* Past the bound, a change is folded into the last one, which then covers both. */
static void absorb(struct change *last, const struct change *change)
{
    while (last->path && !(change->path && path_within(last->path, change->path)))
        last->path = change->path ? path_parent(last->path) : NULL;
    last->relinks |= change->relinks;
    last->deletes |= change->deletes;
    last->out_of_order |= change->out_of_order;
    last->creates = last->is_area = true;
    last->only_once_at = 0;
    last->serial = last->serial == change->serial ? last->serial : 0;
}

void changes_add(const struct context *context, const struct effect *effect)
{
    struct changes *changes = &context->walk->changes;
    if (walk_is_exhausted(context->walk))
        return;
    struct change change = {
        .path = effect->path,
        .relinks = effect->relinks,
        .deletes = effect->kind == EFFECT_DELETE,
        .is_area = effect->relinks || !effect->path,
        .out_of_order = context->out_of_order || context->walk->has_background,
        .only_once_at = place_of(context),
        .serial = context->serial,
        .made_by = context->subcommand,
    };
    change.creates = !change.deletes && (change.is_area || !file_exists(change.path));
    if (changes->count < CHANGES_MAX)
        LIST_ADD(changes, change);
    else
        absorb(&changes->items[changes->count - 1], &change);
}

/* A subcommand that runs once cannot be misled by what it does itself. */
static bool concerns(const struct context *context, const struct change *change)
{
    if (!change->is_foreseen)
        return !change->serial || change->serial != context->serial;
    return !change->only_once_at || change->only_once_at != place_of(context);
}

static bool covers(const struct change *change, const char *path)
{
    return !change->path || path_within(change->path, path);
}

bool changes_relink(const struct context *context, const char *path)
{
    bool is_deleted = false;
    LIST_EACH (change, &context->walk->changes) {
        if (!(change->relinks || change->deletes) || !covers(change, path) ||
            !concerns(context, change))
            continue;
        if (change->relinks)
            return true;
        is_deleted = true;
    }
    return is_deleted && file_is_link(path);
}

bool changes_write(const struct context *context, const char *path)
{
    context->walk->consulted_changes = true;
    LIST_EACH (change, &context->walk->changes)
        if (concerns(context, change) && ((change->is_area && covers(change, path)) ||
                                          (change->path && path_within(path, change->path))))
            return true;
    return false;
}

bool changes_write_below(const struct context *context, const char *directory)
{
    LIST_EACH (change, &context->walk->changes)
        if (concerns(context, change) &&
            (change->is_area
                 ? covers(change, directory) || path_within(directory, change->path)
                 : path_within(directory, change->path) && !text_equal(directory, change->path)))
            return true;
    return false;
}

bool changes_download(const struct context *context, const char *path)
{
    LIST_EACH (change, &context->walk->changes)
        for (size_t i = 0; text_same(change->path, path) && i < change->made_by->invocations.count;
             i++)
            if (invocation_has(change->made_by->invocations.items[i], EFFECT_QUERY, EFFECT_NETWORK))
                return true;
    return false;
}

bool changes_delete(const struct context *context, const char *path)
{
    LIST_EACH (change, &context->walk->changes)
        if (concerns(context, change) && covers(change, path) &&
            (change->deletes || !change->creates))
            return true;
    return false;
}

bool changes_add_name(const struct context *context, const char *directory, const char *glob,
                      bool at_any_depth)
{
    context->walk->consulted_changes = true;
    LIST_EACH (change, &context->walk->changes) {
        if (!change->creates || !concerns(context, change))
            continue;
        const char *rest = change->path ? path_below(directory, change->path) : NULL;
        if (change->is_area && (covers(change, directory) || (rest && at_any_depth)))
            return true;
        struct strings names = text_split(rest ? rest : "", "/");
        for (size_t i = 0; i < names.count && (at_any_depth || i == 0); i++)
            if (fnmatch(glob, names.items[i], 0) == 0 &&
                (at_any_depth || !file_exists(path_join(directory, names.items[0]))))
                return true;
    }
    return false;
}
