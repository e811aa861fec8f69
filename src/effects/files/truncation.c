#include "effects/files/truncation.h"

#include "base/file.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"

void mark_accesses_concurrent(struct context *context, size_t start)
{
    size_t end = context->walk->accesses.count;
    const struct concurrent_accesses *previous = context->concurrent;
    if (start == end)
        return;
    struct concurrent_accesses *range = NEW(struct concurrent_accesses);
    *range = previous && previous->end == start
                 ? *previous
                 : (struct concurrent_accesses){.start = start, .next = previous};
    range->end = end;
    for (size_t i = start; i < end; i++)
        range->has_truncation |= context->walk->accesses.items[i].truncates;
    context->concurrent = range;
}

static const char *resolve_access(const struct context *context, const struct file_access *access)
{
    struct context at_access = *context;
    at_access.state = access->state;
    return path_of(&at_access, &access->name, PATH_FOLLOW).path;
}

/* In `{ rm f; sort > f; } < f`, the open descriptor keeps the old content. */
static bool is_unlinked(const struct context *context, const struct file_access *reader,
                        const char *path)
{
    LIST_EACH (change, &context->walk->changes)
        if (change->deletes && !change->is_foreseen && text_same(change->path, path) &&
            change->serial > reader->start_count)
            return true;
    return false;
}

static bool is_same_file(const struct context *context, const struct file_access *first,
                         const struct file_access *second)
{
    if (!value_is_known(&first->name) || !value_is_known(&second->name))
        return first->name.origin && first->name.origin == second->name.origin;
    const char *path = resolve_access(context, first), *other = resolve_access(context, second);
    if (!path || !other)
        return first->state == second->state && text_equal(first->name.text, second->name.text);
    return file_same(path, other) && !is_unlinked(context, first->truncates ? second : first, path);
}

static void record_access(struct context *context, const struct value *name, bool truncates)
{
    struct walk *walk = context->walk;
    bool is_file = value_is_known(name) ? *name->text && !text_starts(name->text, "/dev/")
                                        : name->origin && name->kind != VALUE_PIPE;
    if (!is_file || walk_is_exhausted(walk))
        return;
    struct file_access access = {*name, context->state, walk->starts, truncates};
    for (auto range = context->concurrent; range; range = range->next) {
        if (!truncates && !range->has_truncation)
            continue;
        walk_charge(context, range->end - range->start);
        for (size_t i = range->start; i < range->end; i++) {
            const struct file_access *other = &walk->accesses.items[i];
            if (other->truncates != truncates && is_same_file(context, &access, other))
                note_hazard(context, HAZARD_SELF_TRUNCATION,
                            text_format("it empties %s before it has read it", value_show(name)));
        }
    }
    LIST_ADD(&walk->accesses, access);
    mark_accesses_concurrent(context, walk->accesses.count - 1);
}

void record_file_read(struct context *context, const struct value *name)
{
    record_access(context, name, false);
}

void record_file_truncation(struct context *context, const struct value *name)
{
    record_access(context, name, true);
}

void record_possible_read(struct context *context, const struct value *word)
{
    /* A bare word is more often a subcommand or a build target, as in `make report > report`. */
    if (!value_is_known(word) || (*word->text != '-' && strpbrk(word->text, "./")))
        record_file_read(context, word);
}
