/* Collects subcommands, invocations and effects, each once however often a loop comes by. */

#include "effects/model/notes.h"

enum { WORK_MAX = 8 << 20, LOOK_BACK = 32 };

bool walk_is_exhausted(const struct walk *walk)
{
    return walk->work > WORK_MAX;
}

void walk_charge(const struct context *context, size_t work)
{
    bool was_exhausted = walk_is_exhausted(context->walk);
    context->walk->work += work;
    if (was_exhausted || !walk_is_exhausted(context->walk))
        return;
    note_hazard(context, HAZARD_UNPARSED, "it takes too many steps to follow");
    /* They only raise doubts, and that hazard outweighs any doubt. */
    context->walk->changes.count = 0;
}

struct subcommand *note_subcommand(struct walk *walk, struct node *node)
{
    if (!node->subcommand) {
        node->subcommand = NEW(struct subcommand);
        node->subcommand->span = node->span;
        node->subcommand->text = text_copy(node->source, node->source_length);
        LIST_ADD(&walk->effects->subcommands, node->subcommand);
    }
    return node->subcommand;
}

struct invocation *note_invocation(const struct context *context, const struct values *words)
{
    struct subcommand *subcommand = context->subcommand;
    size_t count = subcommand->invocations.count;
    for (size_t i = count > LOOK_BACK ? count - LOOK_BACK : 0; i < count; i++) {
        struct invocation *earlier = subcommand->invocations.items[i];
        if (earlier->wrapper == context->wrapper && values_equal(&earlier->words, words))
            return earlier;
    }
    struct invocation *invocation = NEW(struct invocation);
    *invocation = (struct invocation){.words = *words,
                                      .normalised = *words,
                                      .wrapper = context->wrapper,
                                      .cwd = context->state->cwd};
    LIST_ADD(&subcommand->invocations, invocation);
    return invocation;
}

static bool same_effect(const struct effect *a, const struct effect *b)
{
    return a->kind == b->kind && a->hazard == b->hazard && a->by == b->by &&
           text_same(a->path, b->path) && text_same(a->detail, b->detail) &&
           a->containment == b->containment && a->recursive == b->recursive &&
           a->contents_only == b->contents_only && a->moved == b->moved &&
           a->rebuildable == b->rebuildable && a->relinks == b->relinks && a->leaves == b->leaves &&
           a->is_incidental == b->is_incidental &&
           a->repository_unsettled == b->repository_unsettled &&
           a->class.sensitivity == b->class.sensitivity;
}

struct effect *note_effect(const struct context *context, struct effect effect)
{
    struct subcommand *subcommand = context->subcommand;
    effect.by = context->by;
    effect.after_failed_cd = context->state->after_failed_cd;
    if (context->by) {
        context->by->effect_kinds |= 1U << effect.kind;
        context->by->runs_unknown |= effect.kind == EFFECT_RUN;
    }
    context->walk->ran_unknown_code |=
        effect.kind == EFFECT_RUN || effect.kind == EFFECT_REPO_WRITE;
    /* Code runs in a directory, and that directory may be out of bounds. */
    if (effect.kind == EFFECT_RUN && context->state->cwd && !walk_is_exhausted(context->walk)) {
        effect.path = context->state->cwd;
        effect.class.region = get_path_region(context->walk->path_policy, effect.path);
    }
    if ((effect.kind == EFFECT_RUN || effect_is_of_git(&effect)) && effect.path)
        record_cwd_dependency(context);
    size_t count = subcommand->effects.count;
    for (size_t i = count > LOOK_BACK ? count - LOOK_BACK : 0; i < count; i++) {
        struct effect *earlier = subcommand->effects.items[i];
        if (same_effect(earlier, &effect)) {
            earlier->after_failed_cd &= effect.after_failed_cd;
            return earlier;
        }
    }
    struct effect *noted = NEW(struct effect);
    *noted = effect;
    LIST_ADD(&subcommand->effects, noted);
    return noted;
}

void note_kind(const struct context *context, enum effect_kind kind, const char *detail)
{
    note_effect(context, (struct effect){.kind = kind, .detail = detail});
}

void note_hazard(const struct context *context, enum hazard hazard, const char *detail)
{
    note_effect(context,
                (struct effect){.kind = EFFECT_HAZARD, .hazard = hazard, .detail = detail});
}

void note_foreign_code(const struct context *context, const struct value *code)
{
    if (!value_is_known(code) && *value_start(code))
        note_hazard(context, HAZARD_UNRESOLVED_COMMAND, "it puts downloaded text into a program");
    else
        note_hazard(context, HAZARD_RUN_DOWNLOAD, NULL);
}

void note_evaluated(const struct context *context, const struct value *data, const char *detail)
{
    /* What comes from a file is no worse than a script. Code spelled out to hide from the guards
     * is. */
    const char *sketch = value_sketch(data);
    bool is_spelled_out = sketch && (value_is_known(data) || strpbrk(sketch, "$`"));
    note_hazard(context,
                is_spelled_out || data->foreign ? HAZARD_CODE_FROM_DATA : HAZARD_UNPROVED_DATA,
                detail);
}

void note_unresolved_code(const struct context *context, const struct value *source,
                          const char *detail)
{
    if (source->foreign)
        note_hazard(context, HAZARD_RUN_DOWNLOAD, NULL);
    note_hazard(context, HAZARD_UNRESOLVED_COMMAND, detail);
}
