#include "effects/model/state.h"

struct state *state_copy(const struct state *state)
{
    struct state *copy = NEW(struct state);
    *copy = *state;
    return copy;
}

/* Where `name` is, or would be. */
static size_t position_of(const struct state *state, const char *name)
{
    size_t low = 0, high = state->binding_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(state->bindings[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct binding *state_find(const struct state *state, const char *name)
{
    size_t at = position_of(state, name);
    bool found = at < state->binding_count && text_equal(state->bindings[at]->name, name);
    return found ? state->bindings[at] : NULL;
}

static const struct state *replace(const struct state *state, const char *name,
                                   const struct binding *binding)
{
    struct state *next = state_copy(state);
    size_t at = position_of(state, name);
    next->bindings = arena_alloc((state->binding_count + 1) * sizeof(*next->bindings));
    for (next->binding_count = 0; next->binding_count < at; next->binding_count++)
        next->bindings[next->binding_count] = state->bindings[next->binding_count];
    if (binding)
        next->bindings[next->binding_count++] = binding;
    for (at += state_find(state, name) != NULL; at < state->binding_count; at++)
        next->bindings[next->binding_count++] = state->bindings[at];
    return next;
}

const struct state *state_bind(const struct state *state, struct binding binding)
{
    struct binding *kept = NEW(struct binding);
    *kept = binding;
    return replace(state, binding.name, kept);
}

const struct state *state_unbind(const struct state *state, const char *name)
{
    return replace(state, name, NULL);
}

static bool same_attributes(const struct binding *a, const struct binding *b)
{
    return a->is_unset == b->is_unset && a->is_array == b->is_array && a->exported == b->exported &&
           a->frozen == b->frozen && values_equal(a->elements, b->elements);
}

static bool binding_equal(const struct binding *a, const struct binding *b)
{
    return a == b || (text_equal(a->name, b->name) && same_attributes(a, b) &&
                      value_equal(&a->value, &b->value));
}

bool state_equal(const struct state *a, const struct state *b)
{
    if (a == b)
        return true;
    if (a->binding_count != b->binding_count || !text_same(a->cwd, b->cwd) ||
        !text_same(a->logical_cwd, b->logical_cwd) || !values_equal(a->arguments, b->arguments) ||
        a->after_failed_cd != b->after_failed_cd || a->exits_on_error != b->exits_on_error ||
        a->exports_all != b->exports_all || a->unusual_globs != b->unusual_globs ||
        a->unseen_variables != b->unseen_variables || a->empty_environment != b->empty_environment)
        return false;
    for (size_t i = 0; i < a->binding_count; i++)
        if (!binding_equal(a->bindings[i], b->bindings[i]))
            return false;
    return true;
}

/* `b` is NULL where the other state has the name as inherited. */
static const struct binding *binding_join(const struct binding *a, const struct binding *b)
{
    if (b && binding_equal(a, b))
        return a;
    struct binding *joined = NEW(struct binding);
    *joined = (struct binding){
        .name = a->name,
        .value.foreign = a->value.foreign || (b && b->value.foreign),
        .is_array = a->is_array || (b && b->is_array),
        .exported = a->exported || (b && b->exported),
        .frozen = a->frozen || (b && b->frozen),
    };
    if (b && same_attributes(a, b) && !a->is_array)
        joined->value = value_join(&a->value, &b->value);
    return joined;
}

static const struct state *state_join(const struct state *a, const struct state *b)
{
    struct state *joined = NEW(struct state);
    *joined = (struct state){
        .bindings = arena_alloc((a->binding_count + b->binding_count) * sizeof(*a->bindings)),
        .cwd = text_same(a->cwd, b->cwd) ? a->cwd : NULL,
        .logical_cwd = text_same(a->logical_cwd, b->logical_cwd) ? a->logical_cwd : NULL,
        .arguments = values_equal(a->arguments, b->arguments) ? a->arguments : NULL,
        .after_failed_cd = a->after_failed_cd && b->after_failed_cd,
        .exits_on_error = a->exits_on_error && b->exits_on_error,
        .exports_all = a->exports_all || b->exports_all,
        .unusual_globs = a->unusual_globs || b->unusual_globs,
        .unseen_variables = a->unseen_variables || b->unseen_variables,
        .empty_environment = a->empty_environment || b->empty_environment,
    };
    for (size_t i = 0, j = 0; i < a->binding_count || j < b->binding_count;) {
        int order = i == a->binding_count   ? 1
                    : j == b->binding_count ? -1
                                            : strcmp(a->bindings[i]->name, b->bindings[j]->name);
        const struct binding *first = order <= 0 ? a->bindings[i++] : b->bindings[j++];
        joined->bindings[joined->binding_count++] =
            binding_join(first, order == 0 ? b->bindings[j++] : NULL);
    }
    return joined;
}

void states_collapse(struct states *states)
{
    for (; states->count > 1; states->count--)
        states->items[0] = state_join(states->items[0], states->items[states->count - 1]);
}

bool states_add(struct states *states, const struct state *state)
{
    for (size_t i = 0; i < states->count; i++)
        if (state_equal(states->items[i], state))
            return false;
    if (states->count == STATES_MAX)
        states_collapse(states);
    states->items[states->count++] = state;
    return true;
}

bool states_merge(struct states *states, const struct states *more)
{
    bool changed = false;
    for (size_t i = 0; i < more->count; i++)
        changed |= states_add(states, more->items[i]);
    return changed;
}
