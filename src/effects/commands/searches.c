/* Decides whether a shim on PATH can make a call skip secret files. */

#include "base/environment.h"
#include "effects/commands/call.h"

const struct record_option *find_exclusion_option(const struct scan *scan,
                                                  enum exclusion *exclusion)
{
    static const char marks[][16] = {[EXCLUSION_BY_NAME] = "excludes-name",
                                     [EXCLUSION_BY_PATH] = "excludes-path",
                                     [EXCLUSION_BY_REGEX] = "selects-regex"};
    /* The program accepts only one regular expression. */
    if (scan->unproved || scan_find(scan, marks[EXCLUSION_BY_REGEX]))
        return NULL;
    struct record_range options = scan_command(scan)->options;
    for (uint32_t i = 0; i < options.count; i++) {
        struct given_option given = {.option = &record_options[options.first + i]};
        if (!given.option->value_count || !text_starts(record_text(given.option->name), "--"))
            continue;
        for (enum exclusion kind = EXCLUSION_BY_NAME; kind <= EXCLUSION_BY_REGEX; kind++)
            if (option_has_mark(&given, marks[kind])) {
                *exclusion = kind;
                return given.option;
            }
    }
    return NULL;
}

/* `command -p` searches the system's default PATH. */
static bool may_bypass_shim(const struct invocation *wrapper)
{
    const struct values *words = &wrapper->words;
    if (wrapper->is_builtin && words->count > 1 && value_is(&words->items[0], "command"))
        return text_glob("-*p*", value_start(&words->items[1]));
    return wrapper->may_reset_environment || wrapper->runs_unknown ||
           invocation_has(wrapper, EFFECT_HAZARD, EFFECT_HAZARD);
}

static bool is_started_through_shim(const struct context *context)
{
    const struct invocation *invocation = context->by;
    const struct state *state = context->state;
    for (const struct invocation *wrapper = invocation->wrapper; wrapper;
         wrapper = wrapper->wrapper)
        if (may_bypass_shim(wrapper))
            return false;
    return invocation->program && !strchr(invocation->words.items[0].text, '/') &&
           !state->empty_environment && !state->unseen_variables && !state_find(state, "PATH") &&
           !state_find(state, SKIPPED_FILES_VARIABLE) &&
           environment_find(&context->walk->input->environment->kept, "PATH");
}

static bool reads_file_set(const struct call *call)
{
    /* The shim removes operands only, so `grep -f {}` would still read the file. */
    LIST_EACH (given, &call->scan.options)
        if (given->value_count && given->values[0].found)
            return false;
    LIST_EACH (use, &call->uses)
        if (use->role == ROLE_READ_TREE || (use->role == ROLE_READ && use->value.found))
            return true;
    return false;
}

void detect_search(const struct call *call)
{
    struct invocation *invocation = call->context.by;
    invocation->may_reset_environment =
        call_does(call, ACTION_RUN) || call_does(call, ACTION_SYSTEM) ||
        call_does(call, ACTION_NETWORK) || call_does(call, ACTION_DOWNLOAD);
    enum exclusion exclusion;
    if (!invocation->may_reset_environment && !invocation->runs_unknown && reads_file_set(call) &&
        find_exclusion_option(&call->scan, &exclusion) && is_started_through_shim(&call->context))
        invocation->exclusion = exclusion;
}
