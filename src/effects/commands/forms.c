/* Picks the forms of a record that fit a call. */

#include "base/file.h"
#include "effects/commands/call.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"

#include <fnmatch.h>

enum truth { NO, PERHAPS, YES };

static enum truth either(enum truth a, enum truth b)
{
    return a > b ? a : b;
}

static enum truth glob_truth(const char *glob, const struct value *value, bool ignores_case)
{
    if (value_is_known(value))
        return fnmatch(glob, value->text, ignores_case ? FNM_CASEFOLD : 0) == 0 ? YES : NO;
    if (value_has_shape(value))
        return fnmatch(glob, value_fill(value, "1"), ignores_case ? FNM_CASEFOLD : 0) == 0 ? PERHAPS
                                                                                           : NO;
    if (value->is_git_name && value->shape && !strchr(value->shape, ':') && strchr(glob, ':') &&
        !strchr(glob, '['))
        return NO;
    const char *start = value->several && value->kind == VALUE_UNKNOWN ? "" : value_start(value);
    if (value->kind == VALUE_FOUND && value->found->start)
        start = value->found->start;
    if (*value_start(value) && text_ends(glob, "*") &&
        fnmatch(glob, text_concat(value->text, "x"), 0) == 0)
        return YES;
    size_t fixed = strcspn(glob, "*?[\\"), shared = strlen(start) < fixed ? strlen(start) : fixed;
    if ((ignores_case ? strncasecmp : strncmp)(glob, start, shared) != 0)
        return NO;
    return value->kind != VALUE_UNKNOWN && !*start && char_in(*glob, "+:-") ? NO : PERHAPS;
}

static enum truth matches(const struct record_condition *condition, const struct value *value)
{
    enum truth truth = NO;
    for (const char *glob = record_text(condition->globs); truth != YES;) {
        size_t length = strcspn(glob, "|");
        truth = either(truth, glob_truth(text_copy(glob, length), value, condition->ignores_case));
        if (!glob[length])
            break;
        glob += length + 1;
    }
    return truth;
}

static enum truth exists(const struct call *call, const struct value *operand)
{
    if (!value_is_known(operand))
        return operand->kind == VALUE_NAME && !operand->several ? NO : PERHAPS;
    const char *path = path_of(&call->context, operand, PATH_KEEP_LAST_LINK).path;
    if (!path)
        return PERHAPS;
    return glob_is_pattern(operand->text) || file_exists(path) ||
                   changes_write(&call->context, path)
               ? YES
               : NO;
}

static enum truth count_truth(const struct record_condition *condition,
                              const struct values *operands)
{
    size_t least = 0;
    LIST_EACH (operand, operands)
        least += !operand->several;
    bool is_exact = least == operands->count;
    if (least > condition->number)
        return condition->kind == CONDITION_COUNT_ABOVE ? YES : NO;
    if (!is_exact)
        return PERHAPS;
    return condition->kind == CONDITION_COUNT && least == condition->number ? YES : NO;
}

static bool has_value_for(const struct given_option *given, const char *mark)
{
    return given->value_count && option_has_mark(given, mark) &&
           !(given->is_attached && text_equal(mark, "separate"));
}

static enum truth evaluate(const struct call *call, const struct record_condition *condition)
{
    const struct scan *scan = &call->scan;
    const struct value *input = &call->context.input->content;
    enum truth truth = NO;
    switch (condition->kind) {
    case CONDITION_MARK:
        return scan_find(scan, record_text(condition->mark)) ? YES : NO;
    case CONDITION_VALUE:
        LIST_EACH (given, &scan->options)
            if (has_value_for(given, record_text(condition->mark)))
                truth = either(truth, matches(condition, &given->values[0]));
        if (value_is_known(input) && text_equal(record_text(condition->mark), "statements"))
            truth = either(truth, matches(condition, input));
        return truth;
    case CONDITION_OPERAND:
        for (size_t i = 0; i < scan->operands.count && i + 1 < condition->number; i++)
            if (scan->operands.items[i].several)
                return PERHAPS;
        return condition->number <= scan->operands.count
                   ? matches(condition, &scan->operands.items[condition->number - 1])
                   : NO;
    case CONDITION_LAST_OPERAND:
        return scan->operands.count
                   ? matches(condition, &scan->operands.items[scan->operands.count - 1])
                   : NO;
    case CONDITION_ANY_OPERAND:
    case CONDITION_ANY_EXISTS:
        LIST_EACH (operand, &scan->operands)
            truth = either(truth, condition->kind == CONDITION_ANY_EXISTS
                                      ? exists(call, operand)
                                      : matches(condition, operand));
        return truth;
    case CONDITION_AFTER_DASHES:
        return scan->after_dashes ? YES : NO;
    default:
        return count_truth(condition, &scan->operands);
    }
}

static enum truth fits(const struct call *call, const struct record_form *form)
{
    enum truth all = YES;
    for (uint32_t i = 0; all != NO && i < form->conditions.count; i++) {
        const struct record_condition *condition = &record_conditions[form->conditions.first + i];
        enum truth truth = evaluate(call, condition);
        truth = condition->negated ? YES - truth : truth;
        all = truth < all ? truth : all;
    }
    return all;
}

static void add_use(struct call *call, enum role role, struct value value)
{
    if (role != ROLE_TEXT)
        LIST_ADD(&call->uses, {.role = role, .value = value});
}

static void add_fixed_path(struct call *call, enum role role, const char *path)
{
    if (*path == '@') {
        LIST_EACH (given, &call->scan.options)
            if (given->value_count && option_has_mark(given, path + 1))
                add_use(call, role, given->values[0]);
        return;
    }
    add_use(call, role,
            value_known(*path == '~' ? text_concat(call->context.walk->path_policy->home, path + 1)
                                     : path));
}

static void add_outcomes(struct call *call, struct record_range outcomes, enum truth truth)
{
    for (uint32_t i = 0; i < outcomes.count; i++) {
        const struct record_outcome *outcome = &record_outcomes[outcomes.first + i];
        if (outcome->kind == OUTCOME_PATH) {
            add_fixed_path(call, outcome->which, record_text(outcome->text));
        } else if (outcome->kind == OUTCOME_HAZARD && truth == YES) {
            note_hazard(&call->context, outcome->which, NULL);
        } else if (outcome->kind == OUTCOME_HAZARD) {
            note_hazard(&call->context, HAZARD_UNRESOLVED_ARGUMENT, NULL);
        } else if (outcome->kind == OUTCOME_ACTION) {
            bool is_promise = outcome->which >= ACTION_SKIP_HIDDEN;
            if (truth == YES || !is_promise || outcome->which == ACTION_PRINT_OTHER)
                call->actions |= 1ULL << outcome->which;
        }
    }
}

static const char *default_operand(const struct call *call, const struct record_form *form)
{
    if (call_does(call, ACTION_SKIP_HIDDEN) && call->context.input->kind != STREAM_INHERITED &&
        call->context.input->is_certain)
        return NULL;
    for (uint32_t i = 0; i < form->outcomes.count; i++)
        if (record_outcomes[form->outcomes.first + i].kind == OUTCOME_DEFAULT)
            return record_text(record_outcomes[form->outcomes.first + i].text);
    return NULL;
}

/* The place among the form's roles of operand `index`; role_count if it has none. */
static size_t place_of(const struct record_form *form, size_t index, size_t count)
{
    if (form->repeated == FORM_NO_REPEAT)
        return index < form->role_count ? index : form->role_count;
    size_t after = form->role_count - 1U - form->repeated;
    if (index < form->repeated)
        return index;
    if (count < form->repeated + after)
        return index + 1;
    return count - index <= after ? form->role_count - (count - index) : form->repeated;
}

static void assign_roles(struct call *call, const struct record_form *form)
{
    const struct scan *scan = &call->scan;
    bool has_repeated = false;
    enum role previous = ROLE_TEXT;
    for (size_t i = 0; i < scan->operands.count; i++) {
        const struct value *operand = &scan->operands.items[i];
        size_t place = place_of(form, i, scan->operands.count);
        enum role role = place < form->role_count ? form->roles[place] : ROLE_ARGUMENT;
        if (role == ROLE_COMMAND || role == ROLE_SHELL_WORDS) {
            LIST_ADD(&call->uses,
                     {role, *operand, values_from(scan->words, scan->operand_words.items[i])});
            return;
        }
        if (place == form->role_count) {
            call_unproved(call, "has more operands than we know the meaning of");
        } else if (operand->several && place != form->repeated) {
            call_unproved(call, "has an operand that may be several words, or none");
            /* Its later words take later roles. */
            for (size_t later = place + 1; later < form->role_count; later++)
                LIST_ADD(&call->uses, {form->roles[later],
                                       *operand,
                                       {.items = scan->operands.items + i, .count = 1}});
        }
        if (i && operand->unordered && operand[-1].unordered && role != previous)
            call_unproved(
                call,
                "gives a glob's matches different roles, and their order depends on the locale");
        previous = role;
        has_repeated |= place == form->repeated && !operand->several;
        add_use(call, role, *operand);
    }
    const char *fallback =
        has_repeated || form->repeated == FORM_NO_REPEAT ? NULL : default_operand(call, form);
    if (fallback)
        add_use(call, form->roles[form->repeated], value_known(fallback));
}

static const struct record_form *form_at(const struct record *record, uint32_t index)
{
    return &record_forms[record->forms.first + index];
}

static const struct record *record_with_forms(const struct scan *scan)
{
    for (size_t level = scan->depth; level-- > 0;)
        for (uint32_t i = 0; i < scan->records[level]->forms.count; i++)
            if (!form_at(scan->records[level], i)->is_addition)
                return scan->records[level];
    return scan_command(scan);
}

static void apply_first_fit(struct call *call)
{
    const struct record *record = record_with_forms(&call->scan);
    for (uint32_t i = 0; i < record->forms.count; i++) {
        const struct record_form *form = form_at(record, i);
        enum truth truth = form->is_addition ? NO : fits(call, form);
        if (truth == NO)
            continue;
        add_outcomes(call, form->outcomes, truth);
        assign_roles(call, form);
        if (truth == YES)
            return;
        call->actions |= 1ULL << ACTION_PRINT_OTHER;
    }
    call_unproved(call, "is a use of the program that we do not know");
    LIST_EACH (operand, &call->scan.operands)
        add_use(call, ROLE_ARGUMENT, *operand);
}

static bool has_hazard(struct record_range outcomes)
{
    for (uint32_t i = 0; i < outcomes.count; i++)
        if (record_outcomes[outcomes.first + i].kind == OUTCOME_HAZARD)
            return true;
    return false;
}

/* Whether some choice of words would meet a guard. */
static bool can_meet_guard(const struct record *record, bool with_commands)
{
    for (uint32_t i = 0; i < record->options.count; i++)
        if (has_hazard(record_options[record->options.first + i].outcomes))
            return true;
    for (uint32_t i = 0; i < record->forms.count; i++) {
        const struct record_form *form = form_at(record, i);
        if (has_hazard(form->outcomes) || memchr(form->roles, ROLE_DELETE_TREE, form->role_count))
            return true;
    }
    for (uint32_t i = 0; with_commands && i < record->commands.count; i++)
        if (can_meet_guard(&records[record_names[record->commands.first + i].record], true))
            return true;
    return false;
}

static bool is_command_open(const struct scan *scan)
{
    return !scan->operands.count || !value_is_known(&scan->operands.items[0]);
}

void forms_apply(struct call *call)
{
    const struct scan *scan = &call->scan;
    LIST_EACH (given, &scan->options) {
        add_outcomes(call, given->option->outcomes, YES);
        if (given->command.count)
            LIST_ADD(&call->uses, {.role = ROLE_COMMAND, .rest = given->command});
        for (size_t i = 0; !given->command.count && i < given->value_count; i++)
            add_use(call, given->option->roles[i], given->values[i]);
    }
    LIST_EACH (stray, &scan->strays)
        add_use(call, ROLE_ARGUMENT, *stray);
    for (size_t level = 0; level < scan->depth; level++) {
        for (uint32_t i = 0; i < scan->records[level]->forms.count; i++) {
            const struct record_form *form = form_at(scan->records[level], i);
            enum truth truth = form->is_addition ? fits(call, form) : NO;
            if (truth != NO)
                add_outcomes(call, form->outcomes, truth);
        }
    }
    apply_first_fit(call);
    if (scan->unproved)
        call_unproved(call, scan->unproved);
    if (scan->has_unknown_word && can_meet_guard(scan_command(scan), is_command_open(scan)))
        note_hazard(&call->context, HAZARD_UNRESOLVED_ARGUMENT, NULL);
}
