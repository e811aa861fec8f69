/* Effects in plain words. */

#include "base/buffer.h"
#include "effects/model/effects.h"

static const struct {
    char name[12], phrase[48];
} KINDS[] = {
    [EFFECT_RUN] = {"run", "runs code that we cannot see"},
    [EFFECT_LIST] = {"list", "lists"},
    [EFFECT_READ] = {"read", "reads"},
    [EFFECT_WRITE] = {"write", "writes"},
    [EFFECT_DELETE] = {"delete", "deletes"},
    [EFFECT_MENTION] = {"mention", "hands unknown code the path"},
    [EFFECT_REPO_READ] = {"repo-read", "reads the git repository at"},
    [EFFECT_REPO_WRITE] = {"repo-write", "changes the git repository at"},
    [EFFECT_REPO_CONFIG] = {"repo-config", "changes the settings of the git repository at"},
    [EFFECT_QUERY] = {"query", "queries a remote service"},
    [EFFECT_NETWORK] = {"network", "uses the network"},
    [EFFECT_SYSTEM] = {"system", "acts on the machine outside the workspace"},
    [EFFECT_SERVE] = {"serve", "starts a server"},
    [EFFECT_INSPECT] = {"inspect", "looks at other processes"},
    [EFFECT_ENVIRONMENT] = {"environment", "can print its environment"},
    [EFFECT_HAZARD] = {"hazard", "meets the guard"},
};

const char *effect_kind_name(enum effect_kind kind)
{
    return KINDS[kind].name;
}

const char *hazard_id(enum hazard hazard)
{
    static const char ids[][24] = {HAZARDS(AS_WORD)};
    return ids[hazard];
}

static void add_path(struct buffer *text, const struct effect *effect)
{
    if (effect->contents_only)
        buffer_add(text, "files below ");
    buffer_add(text, effect->path);
    if (effect->recursive && !effect->contents_only && effect->kind != EFFECT_LIST)
        buffer_add(text, " and all below it");
    buffer_add(text, " (");
    buffer_add(text, get_path_class_name(effect->class));
    buffer_add(text, ")");
    if (effect->detail) {
        buffer_add(text, ": ");
        buffer_add(text, effect->detail);
    }
    if (effect->after_failed_cd)
        buffer_add(text, ", if an earlier cd fails");
}

const char *effect_describe(const struct effect *effect)
{
    const char *phrase = effect->moved || effect->leaves ? "moves" : KINDS[effect->kind].phrase;
    if (effect->kind == EFFECT_HAZARD && !effect->detail)
        return text_format("%s %s", phrase, hazard_id(effect->hazard));
    if (effect->kind < EFFECT_LIST || effect->kind > EFFECT_REPO_CONFIG)
        return effect->detail ? effect->detail : phrase;
    struct buffer text = {0};
    buffer_add(&text, phrase);
    buffer_add_char(&text, ' ');
    if (effect->path)
        add_path(&text, effect);
    else
        buffer_add(&text, effect->detail ? effect->detail : "a path that cannot be resolved");
    return text.data;
}
