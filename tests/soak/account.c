#include "account.h"

#include "base/buffer.h"
#include "policy/execution_plan.h"

static bool means_unfollowed(const struct effect *effect)
{
    if (effect->kind == EFFECT_RUN)
        return text_starts(effect->detail, "runs the script ");
    enum hazard hazard = effect->hazard;
    return effect->kind == EFFECT_HAZARD &&
           (hazard == HAZARD_UNPARSED || hazard == HAZARD_UNRESOLVED_COMMAND ||
            hazard == HAZARD_CODE_FROM_DATA || hazard == HAZARD_UNPROVED_DATA ||
            hazard == HAZARD_RISKY_VARIABLE);
}

const char *account_gap(const struct effects *effects)
{
    if (effects->over_limit)
        return effects->over_limit;
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (effect, &(*subcommand)->effects)
            if (means_unfollowed(*effect))
                return effect_describe(*effect);
    return NULL;
}

bool account_knows_every_word(const struct effects *effects)
{
    LIST_EACH (subcommand, &effects->subcommands) {
        LIST_EACH (invocation, &(*subcommand)->invocations)
            LIST_EACH (word, &(*invocation)->words)
                if (!value_is_known(word))
                    return false;
        LIST_EACH (effect, &(*subcommand)->effects)
            if ((*effect)->kind == EFFECT_WRITE &&
                (!(*effect)->path || strchr((*effect)->path, '*')))
                return false;
    }
    return true;
}

/* Guards rely on the known start of an unknown word, so that must be right as well. */
static bool word_matches(const struct value *value, const char *word)
{
    return value_is_known(value) ? value_is(value, word) : text_starts(word, value_start(value));
}

static bool words_match(const struct values *values, const struct strings *words)
{
    size_t next = 0, retry_value = 0, retry_word = 0;
    for (size_t at = 0; at < words->count;) {
        if (next < values->count && values->items[next].several) {
            retry_value = ++next;
            retry_word = at;
        } else if (next < values->count && word_matches(&values->items[next], words->items[at])) {
            next++;
            at++;
        } else if (retry_value) {
            next = retry_value;
            at = ++retry_word;
        } else {
            return false;
        }
    }
    while (next < values->count && values->items[next].several)
        next++;
    return next == values->count;
}

static bool covers_start(const struct effects *effects, const struct strings *words)
{
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (invocation, &(*subcommand)->invocations)
            if (words_match(&(*invocation)->words, words))
                return true;
    return false;
}

/* A path has `*` where a number or an ending is unknown. */
static bool covers_write(const struct effects *effects, const char *path)
{
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (effect, &(*subcommand)->effects)
            if ((*effect)->kind == EFFECT_WRITE &&
                (!(*effect)->path || text_glob((*effect)->path, path)))
                return true;
    return false;
}

static const char *show_words(const struct strings *words)
{
    struct buffer shown = {0};
    LIST_EACH (word, words) {
        buffer_add_char(&shown, ' ');
        buffer_add_shell_word(&shown, *word);
    }
    return buffer_text(&shown);
}

/* The argv of a text whose execution plan is one program without redirects, or NULL. */
static const struct strings *get_planned_words(const struct effects *effects)
{
    const struct execution_plan *plan =
        effects->root ? plan_script(effects->root, &(struct request){.text = ""}, NULL) : NULL;
    return plan && plan->count == 1 && plan->items->replaces_shell ? &plan->items->words : NULL;
}

const char *account_omission(const struct effects *effects, const struct observation *seen)
{
    LIST_EACH (words, &seen->starts)
        if (!covers_start(effects, words))
            return text_concat("started", show_words(words));
    LIST_EACH (path, &seen->writes)
        if (!covers_write(effects, *path))
            return text_concat("wrote ", strstr(*path, "/work/") + strlen("/work/"));
    const struct strings *planned = get_planned_words(effects);
    if (planned && seen->starts.items &&
        !text_equal(show_words(planned), show_words(seen->starts.items)))
        return text_concat("did not start, as the execution plan would,", show_words(planned));
    return NULL;
}
