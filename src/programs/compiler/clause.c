#include "programs/compiler/clause.h"

#include <stdlib.h>

#define MARK_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

static const char *const role_words[] = {ROLES(AS_WORD) NULL};
static const char *const action_words[] = {ACTIONS(AS_WORD) NULL};
static const char *const hazard_words[] = {HAZARDS(AS_WORD) NULL};
static const char *const style_words[] = {STYLES(AS_WORD) NULL};
static const char *const need_words[] = {PROGRAM_NEEDS(AS_WORD) NULL};
static const char *const reader_words[] = {READERS(AS_WORD) NULL};

static unsigned look_up(const struct line *line, const char *const *words, const char *what,
                        const char *word)
{
    for (unsigned i = 0; words[i]; i++)
        if (text_equal(words[i], word))
            return i;
    mistake(line, "unknown %s '%s'", what, word);
    return 0;
}

unsigned clause_style(const struct line *line, const char *word)
{
    return look_up(line, style_words, "style", word);
}

unsigned parse_need_word(const struct line *line, const char *word)
{
    return look_up(line, need_words, "need", word);
}

unsigned clause_reader(const struct line *line, const char *word)
{
    return look_up(line, reader_words, "reader", word);
}

unsigned clause_number(const struct line *line, const char *word, unsigned least)
{
    unsigned long number = strtoul(word, NULL, 10);
    if (text_is_digits(word) && number >= least && number <= UINT8_MAX)
        return number;
    mistake(line, "'%s' is not a number from %u to %u", word, least, UINT8_MAX);
    return 0;
}

struct cursor {
    const struct line *line;
    size_t next;
};

/* The next word, or NULL at a separator or the end. */
static const char *take_word(struct cursor *cursor)
{
    const char *word = cursor->line->words.items[cursor->next];
    if (!word || text_among(word, "= -> :"))
        return NULL;
    cursor->next++;
    return word;
}

static bool take_separator(struct cursor *cursor, const char *separator)
{
    const char *word = cursor->line->words.items[cursor->next];
    if (!word || !text_equal(word, separator))
        return false;
    cursor->next++;
    return true;
}

static void expect_end(const struct cursor *cursor)
{
    if (cursor->next < cursor->line->words.count)
        mistake(cursor->line, "unexpected '%s'", cursor->line->words.items[cursor->next]);
}

static struct draft_outcome parse_outcome(const struct line *line, const char *word)
{
    const char *equals = strchr(word, '=');
    if (!equals)
        return (struct draft_outcome){
            {.kind = OUTCOME_ACTION, .which = look_up(line, action_words, "outcome", word)}, ""};

    const char *key = text_copy(word, equals - word), *value = equals + 1;
    if (text_equal(key, "hazard"))
        return (struct draft_outcome){
            {.kind = OUTCOME_HAZARD, .which = look_up(line, hazard_words, "hazard", value)}, ""};
    if (!*value)
        mistake(line, "'%s' lacks its value", word);
    if (text_equal(key, "default"))
        return (struct draft_outcome){{.kind = OUTCOME_DEFAULT}, value};
    return (struct draft_outcome){
        {.kind = OUTCOME_PATH, .which = look_up(line, role_words, "role", key)}, value};
}

static void take_outcomes(struct cursor *cursor, struct draft_outcomes *outcomes)
{
    size_t before = outcomes->count;
    for (const char *word; (word = take_word(cursor));)
        LIST_ADD(outcomes, parse_outcome(cursor->line, word));
    if (outcomes->count == before)
        mistake(cursor->line, "an outcome must follow ':'");
}

static void take_marks(struct cursor *cursor, struct draft_outcomes *outcomes)
{
    for (const char *word; (word = take_word(cursor));) {
        if (word[strspn(word, MARK_CHARACTERS)] ||
            text_among(word, "any operands any-exists after-dashes"))
            mistake(cursor->line, "'%s' cannot be the name of a mark", word);
        LIST_ADD(outcomes, (struct draft_outcome){{.kind = OUTCOME_MARK}, word});
    }
    if (outcomes->count == 0)
        mistake(cursor->line, "a mark must follow '->'");
}

static void take_value_roles(struct cursor *cursor, struct record_option *row)
{
    if (take_separator(cursor, "="))
        for (const char *word; row->value_count < OPTION_VALUES_MAX && (word = take_word(cursor));)
            row->roles[row->value_count++] = look_up(cursor->line, role_words, "role", word);
    if (row->value_count == 0)
        mistake(cursor->line, "an option with a value needs '= ROLE'");
}

void clause_add_options(struct draft *draft, const struct line *line)
{
    const char *keyword = line->words.items[0];
    struct draft_option option = {.line = line, .row.optional = text_equal(keyword, "optional")};
    struct cursor cursor = {line, 1};
    struct strings names = {0};
    for (const char *word; (word = take_word(&cursor));)
        LIST_ADD(&names, word);
    if (names.count == 0)
        mistake(line, "'%s' needs a name", keyword);
    if (!text_equal(keyword, "flag"))
        take_value_roles(&cursor, &option.row);
    if (take_separator(&cursor, "->"))
        take_marks(&cursor, &option.outcomes);
    if (take_separator(&cursor, ":"))
        take_outcomes(&cursor, &option.outcomes);
    expect_end(&cursor);

    LIST_EACH (name, &names) {
        const struct draft_option *earlier = draft_find_option(draft, *name);
        if (earlier)
            mistake(line, "option '%s' is already on line %u", *name, earlier->line->number);
        if (!char_in(**name, "-+"))
            mistake(line, "option '%s' must start with '-' or '+'", *name);
        option.name = *name;
        LIST_ADD(&draft->options, option);
    }
}

static void parse_match(const struct line *line, const char *subject,
                        struct draft_condition *condition)
{
    if (text_equal(subject, "any")) {
        condition->row.kind = CONDITION_ANY_OPERAND;
    } else if (text_equal(subject, "last")) {
        condition->row.kind = CONDITION_LAST_OPERAND;
    } else if (subject[0] == '$') {
        condition->row.kind = CONDITION_OPERAND;
        condition->row.number = clause_number(line, subject + 1, 1);
    } else {
        condition->row.kind = CONDITION_VALUE;
        condition->mark = subject;
    }
}

static struct draft_condition parse_condition(const struct line *line, const char *word)
{
    struct draft_condition condition = {.row.negated = word[0] == '!', .mark = "", .globs = ""};
    word += condition.row.negated;
    const char *relation = word + strcspn(word, "=~>");

    if (text_among(word, "operands=* operands>*")) {
        condition.row.kind = *relation == '=' ? CONDITION_COUNT : CONDITION_COUNT_ABOVE;
        condition.row.number = clause_number(line, relation + 1, 0);
    } else if (text_equal(word, "any-exists")) {
        condition.row.kind = CONDITION_ANY_EXISTS;
    } else if (text_equal(word, "after-dashes")) {
        condition.row.kind = CONDITION_AFTER_DASHES;
    } else if (!*relation) {
        condition.row.kind = CONDITION_MARK;
        condition.mark = word;
    } else if (*relation == '>' || !relation[1]) {
        mistake(line, "unknown condition '%s'", word);
    } else {
        condition.row.ignores_case = *relation == '~';
        condition.globs = relation + 1;
        parse_match(line, text_copy(word, relation - word), &condition);
    }
    return condition;
}

static void take_operand_roles(struct cursor *cursor, struct record_form *row)
{
    for (const char *word; row->role_count < FORM_ROLES_MAX && (word = take_word(cursor));) {
        if (text_ends(word, "...")) {
            if (row->repeated != FORM_NO_REPEAT)
                mistake(cursor->line, "only one role may end in '...'");
            row->repeated = row->role_count;
            word = text_copy(word, strlen(word) - strlen("..."));
        }
        row->roles[row->role_count++] = look_up(cursor->line, role_words, "role", word);
    }
}

void clause_add_form(struct draft *draft, const struct line *line)
{
    struct draft_form form = {.line = line, .row.repeated = FORM_NO_REPEAT};
    form.row.is_addition = text_equal(line->words.items[0], "also");
    struct cursor cursor = {line, 1};
    for (const char *word; (word = take_word(&cursor));)
        LIST_ADD(&form.conditions, parse_condition(line, word));
    if (!take_separator(&cursor, ":")) {
        mistake(line, "':' must follow the conditions, as a word of its own");
        return;
    }
    if (!form.row.is_addition)
        take_operand_roles(&cursor, &form.row);
    if (form.row.is_addition || take_separator(&cursor, ":"))
        take_outcomes(&cursor, &form.outcomes);
    expect_end(&cursor);
    LIST_ADD(&draft->forms, form);
}
