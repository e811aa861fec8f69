/* test, [ and [[. `-v` evaluates a subscript, and in [[ so do the comparisons of numbers. */

#include "effects/builtins/builtins.h"
#include "effects/expand/expand.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"

static const char FILE_TESTS[] = "-a -b -c -d -e -f -g -h -k -p -r -s -u -w -x -G -L -N -O -S";
static const char FILE_COMPARISONS[] = "-ef -nt -ot";

static bool is_operator(const struct value *word, const char *operators)
{
    return value_is_known(word) && text_among(word->text, operators);
}

static void check_name(const struct context *context, const struct value *name)
{
    if (!value_is_known(name) ? name->kind != VALUE_NUMBER : strchr(name->text, '[') != NULL)
        note_evaluated(context, name, "it may test a variable whose subscript runs code");
}

static void note_file_tests(const struct context *context, const struct values *words, bool a_joins)
{
    struct effect look = {.kind = EFFECT_LIST};
    for (size_t i = 0; i + 1 < words->count; i++) {
        const struct value *word = &words->items[i];
        if (is_operator(word, FILE_TESTS) && !(a_joins && i && value_is(word, "-a")))
            path_note(context, look, word + 1);
        if (i && is_operator(word, FILE_COMPARISONS)) {
            path_note(context, look, word - 1);
            path_note(context, look, word + 1);
        }
    }
}

void condition_walk_test(const struct context *context, const struct values *operands)
{
    note_file_tests(context, operands, true);
    for (size_t i = 0; i < operands->count; i++) {
        const struct value *word = &operands->items[i];
        bool is_unknown = word->kind == VALUE_UNKNOWN;
        if (is_unknown && word->several)
            check_name(context, word);
        else if (i + 1 < operands->count &&
                 (is_operator(word, "-v -R") || (is_unknown && value_may_be_option(word))))
            check_name(context, word + 1);
    }
}

void condition_walk_brackets(struct context *context, const struct word *words)
{
    struct states seen = states_of(context->state);
    struct values values = {0};
    for (const struct word *word = words; word; word = word->next) {
        LIST_ADD(&values, expand_string(context, word));
        states_add(&seen, context->state);
    }
    note_file_tests(context, &values, false);
    for (size_t i = 0; i + 1 < values.count; i++) {
        const struct value *word = &values.items[i];
        if (is_operator(word, "-v -R"))
            check_name(context, word + 1);
        if (i && is_operator(word, "-eq -ne -lt -le -gt -ge")) {
            arithmetic_evaluate(context, word - 1);
            arithmetic_evaluate(context, word + 1);
            states_add(&seen, context->state);
        }
    }
    /* && and || may have skipped any of the expansions. */
    states_collapse(&seen);
    context->state = seen.items[0];
}
