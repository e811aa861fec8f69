#pragma once

/* One state that the shell may be in, and small sets of them. States are never changed in place. */

#include "effects/model/value.h"

struct binding {
    const char *name;
    struct value value;
    const struct values *elements; /* of an array, if they are known */
    bool is_unset, is_array, exported, frozen;
};

struct state {
    const struct binding **bindings; /* sorted by name; a name without one is as inherited */
    size_t binding_count;
    const char *cwd, *logical_cwd;  /* NULL if unknown */
    const struct values *arguments; /* $1 and on; NULL if unknown */
    bool after_failed_cd;
    bool exits_on_error;
    bool exports_all;       /* may be on, under `set -a` */
    bool unusual_globs;     /* a shell option has changed how they match */
    bool unseen_variables;  /* a sourced file may have set any */
    bool empty_environment; /* after `env -i` */
};

struct state *state_copy(const struct state *state);
const struct binding *state_find(const struct state *state, const char *name);
const struct state *state_bind(const struct state *state, struct binding binding);
const struct state *state_unbind(const struct state *state, const char *name);

enum { STATES_MAX = 8 };

struct states {
    const struct state *items[STATES_MAX];
    size_t count;
};

static inline struct states states_of(const struct state *state)
{
    return (struct states){{state}, 1};
}

/* Each says whether the set has changed. A full set collapses into one state that covers all. */
bool states_add(struct states *states, const struct state *state);
bool states_merge(struct states *states, const struct states *more);
void states_collapse(struct states *states);
bool state_equal(const struct state *a, const struct state *b);
