#include "effects/commands/scan.h"

#include <ctype.h>

struct scanner {
    struct scan scan;
    size_t at; /* the next word */
    size_t after_command;
    bool options_ended, saw_stray;
};

bool option_has_mark(const struct given_option *given, const char *mark)
{
    struct record_range range = given->option->outcomes;
    for (uint32_t i = 0; !given->taken_back && i < range.count; i++) {
        const struct record_outcome *outcome = &record_outcomes[range.first + i];
        if (outcome->kind == OUTCOME_MARK && text_equal(record_text(outcome->text), mark))
            return true;
    }
    return false;
}

const struct given_option *scan_find(const struct scan *scan, const char *mark)
{
    for (size_t i = scan->options.count; i-- > 0;)
        if (option_has_mark(&scan->options.items[i], mark))
            return &scan->options.items[i];
    return NULL;
}

static bool is_in_force(const struct scan *scan, size_t level)
{
    return level + 1 == scan->depth || record_has_style(scan->records[level], STYLE_INHERIT);
}

static bool has_style(const struct scan *scan, enum style style)
{
    bool is_inherited = style == STYLE_BOOLEAN || style == STYLE_SINGLE_DASH || style == STYLE_OPEN;
    for (size_t level = is_inherited ? 0 : scan->depth - 1; level < scan->depth; level++)
        if (is_in_force(scan, level) && record_has_style(scan->records[level], style))
            return true;
    return false;
}

static const struct record_option *find_option(const struct scan *scan, const char *name)
{
    for (size_t level = scan->depth; level-- > 0;) {
        const struct record_option *option =
            is_in_force(scan, level) ? record_find_option(scan->records[level], name) : NULL;
        if (option)
            return option;
    }
    return NULL;
}

static void doubt(struct scan *scan, const char *why)
{
    if (!scan->unproved)
        scan->unproved = why;
}

static void add_stray(struct scanner *scanner, const struct value *word, const char *name)
{
    scanner->saw_stray = true;
    LIST_ADD(&scanner->scan.strays, *word);
    if (!has_style(&scanner->scan, STYLE_OPEN))
        doubt(&scanner->scan, text_format("has the option %.60s, which we do not know", name));
}

/* As for fd's -x: up to a `;`, with a found name in place of each `{...}`, or else at the end. */
static struct values take_command(struct scanner *scanner, const struct given_option *given)
{
    const struct values *words = scanner->scan.words;
    struct values command = {0};
    bool has_placeholder = false;
    if (given->value_count)
        LIST_ADD(&command, given->values[0]);
    for (; scanner->at < words->count && !value_is(&words->items[scanner->at], ";"); scanner->at++)
        LIST_ADD(&command, words->items[scanner->at]);
    scanner->at += scanner->at < words->count;
    LIST_EACH (word, &command) {
        if (!text_among(value_start(word), "*{}* *{/* *{.}*"))
            continue;
        has_placeholder = true;
        *word = (struct value){.text = text_copy(word->text, strcspn(word->text, "{")),
                               .foreign = word->foreign};
    }
    if (!has_placeholder)
        LIST_ADD(&command, {.several = true});
    return command;
}

static void add_option(struct scanner *scanner, const struct record_option *option,
                       const struct value *attached)
{
    struct scan *scan = &scanner->scan;
    struct given_option given = {.option = option, .is_attached = attached};
    if (attached && option->value_count)
        given.values[given.value_count++] = *attached;
    size_t wanted =
        option->value_count < OPTION_VALUES_MAX ? option->value_count : OPTION_VALUES_MAX;
    while (!option->optional && given.value_count < wanted && scanner->at < scan->words->count) {
        const struct value *value = &scan->words->items[scanner->at++];
        if (value->several || value->unordered) {
            doubt(scan, "has an option whose value may be several words, or none");
            scan->has_unknown_word |= value->kind == VALUE_UNKNOWN;
        }
        given.values[given.value_count++] = *value;
    }
    if (option->value_count && option->roles[0] == ROLE_COMMAND)
        given.command = take_command(scanner, &given);
    LIST_ADD(&scan->options, given);
}

static void take_back(struct scan *scan, const struct record_option *option)
{
    enum { OPTIONS_MAX = 256 };
    if (scan->options.count > OPTIONS_MAX) {
        scan->has_unknown_word = true;
        doubt(scan, "has more options than we follow");
        return;
    }
    for (uint32_t i = 0; i < option->outcomes.count; i++) {
        const struct record_outcome *outcome = &record_outcomes[option->outcomes.first + i];
        if (outcome->kind != OUTCOME_MARK)
            continue;
        /* Only its synonyms: in `--force --no-quiet` the force stands, even if they share a mark.
         */
        LIST_EACH (given, &scan->options)
            given->taken_back |= given->option->outcomes.count == option->outcomes.count &&
                                 !given->value_count == !option->value_count &&
                                 option_has_mark(given, record_text(outcome->text));
    }
}

/* getopt takes any unique start of a long option, and we may not know all that it knows. */
static const struct record_option *find_abbreviated(const struct scan *scan, const char *name)
{
    struct record_range range = scan_command(scan)->options;
    const struct record_option *found = NULL;
    for (uint32_t i = 0; strlen(name) > 2 && i < range.count; i++) {
        const struct record_option *option = &record_options[range.first + i];
        if (text_starts(record_text(option->name), name) &&
            (!found || option->outcomes.count > found->outcomes.count))
            found = option;
    }
    return found;
}

static bool scan_negation(struct scanner *scanner, const struct value *word, const char *name)
{
    struct scan *scan = &scanner->scan;
    if (!text_starts(name, "--no-"))
        return false;
    const char *positive = text_concat("--", name + strlen("--no-"));
    const struct record_option *exact = find_option(scan, positive);
    const struct record_option *option = exact ? exact : find_abbreviated(scan, positive);
    if (!option)
        return false;
    take_back(scan, option);
    if (!exact || !has_style(scan, STYLE_NEGATABLE))
        add_stray(scanner, word, name);
    return true;
}

static void scan_valued_flag(struct scanner *scanner, const struct record_option *option,
                             const struct value *word, const struct value *value)
{
    bool is_boolean = has_style(&scanner->scan, STYLE_BOOLEAN) && value_is_known(value);
    if (is_boolean && text_among(value->text, "false False FALSE 0 f F")) {
        take_back(&scanner->scan, option);
        return;
    }
    add_option(scanner, option, NULL);
    if (!is_boolean || !text_among(value->text, "true True TRUE 1 t T"))
        add_stray(scanner, word, value_show(word));
}

static void scan_long(struct scanner *scanner, const struct value *word)
{
    struct scan *scan = &scanner->scan;
    size_t length = strcspn(word->text, "=");
    const char *name = text_copy(word->text, length);
    if (has_style(scan, STYLE_NO_CASE))
        name = text_lower(name);
    const struct record_option *option = find_option(scan, name);
    if (!option && name[1] == '-' && has_style(scan, STYLE_SINGLE_DASH))
        option = find_option(scan, name + 1);
    if (!option && scan_negation(scanner, word, name))
        return;
    if (!option) {
        add_stray(scanner, word, name);
        option = has_style(scan, STYLE_OPEN) ? NULL : find_abbreviated(scan, name);
    }
    struct value value = value_after(word, length + (word->text[length] == '='));
    if (option && word->text[length] && !option->value_count)
        scan_valued_flag(scanner, option, word, &value);
    else if (option)
        add_option(scanner, option, word->text[length] ? &value : NULL);
}

static void add_unknown_word(struct scan *scan, const struct value *word)
{
    scan->has_unknown_word |= word->kind != VALUE_NUMBER;
    if (!has_style(scan, STYLE_OPEN))
        doubt(scan,
              text_format("has a word, `%.60s`, that cannot be resolved and could be an option",
                          value_show(word)));
}

static void scan_bundle(struct scanner *scanner, const struct value *word, size_t first)
{
    struct scan *scan = &scanner->scan;
    size_t earlier_strays = scan->strays.count;
    for (size_t i = first; word->text[i]; i++) {
        char name[] = {'-', word->text[i], '\0'};
        const struct record_option *option = find_option(scan, name);
        bool is_digit_of_count = isdigit((unsigned char)name[1]) && has_style(scan, STYLE_NUMERIC);
        if (!option && !is_digit_of_count && scan->strays.count == earlier_strays)
            add_stray(scanner, word, name);
        if (!option)
            continue;
        struct value rest = value_after(word, i + 1);
        bool has_rest = *rest.text || (rest.kind == VALUE_NUMBER && !rest.may_be_empty);
        /* In `tar cfz out.tgz`, the values follow the whole bundle. */
        if (option->value_count && first && has_rest) {
            add_option(scanner, option, &rest);
            return;
        }
        add_option(scanner, option, NULL);
    }
    bool is_count = word->kind == VALUE_NUMBER && text_equal(word->shape, "-" VALUE_GAP) &&
                    has_style(scan, STYLE_NUMERIC);
    if (!value_is_known(word) && !is_count)
        add_unknown_word(scan, word);
}

static bool find_command(struct scanner *scanner, const struct value *word)
{
    struct scan *scan = &scanner->scan;
    if (!scan_command(scan)->commands.count || scan->after_dashes ||
        scan->depth == COMMAND_DEPTH_MAX)
        return false;
    /* The operands so far may have been the values of an option that we do not know. */
    if (scan->operands.count > scan->strays.count || (scan->operands.count && !scanner->saw_stray))
        return false;
    if (!value_is_known(word) && !scan->operands.count)
        add_unknown_word(scan, word);
    const struct record *command =
        value_is_known(word) ? record_find_command(scan_command(scan), word->text) : NULL;
    if (!command)
        return false;
    if (scan->operands.count)
        doubt(scan, "has an option that we do not know before its command");
    scan->has_odd_prefix |= scan->unproved || scan->strays.count;
    LIST_EACH (given, &scan->options)
        for (uint32_t i = 0; i < given->option->outcomes.count; i++)
            scan->has_odd_prefix |=
                record_outcomes[given->option->outcomes.first + i].kind == OUTCOME_ACTION;
    scan->operands.count = scan->operand_words.count = 0;
    if (scan->depth == 1)
        LIST_ADD(&scan->normalised, scan->words->items[0]);
    scan->records[scan->depth++] = command;
    LIST_ADD(&scan->normalised, *word);
    scanner->after_command = scanner->at;
    scanner->options_ended = scanner->saw_stray = false;
    return true;
}

static void add_operand(struct scanner *scanner, const struct value *word)
{
    struct scan *scan = &scanner->scan;
    if (find_command(scanner, word))
        return;
    LIST_ADD(&scan->operands, *word);
    LIST_ADD(&scan->operand_words, scanner->at - 1);
    bool may_precede_command = scanner->saw_stray && scan_command(scan)->commands.count &&
                               scan->operands.count <= scan->strays.count;
    scanner->options_ended |= has_style(scan, STYLE_ORDERED) && !may_precede_command;
}

static void scan_word(struct scanner *scanner)
{
    struct scan *scan = &scanner->scan;
    bool is_first = scanner->at == scanner->after_command;
    const struct value *word = &scan->words->items[scanner->at++];
    const char *text = value_start(word);
    bool is_long = text_starts(text, "--") || has_style(scan, STYLE_SINGLE_DASH);
    if (scanner->options_ended || has_style(scan, STYLE_PLAIN) || value_is(word, "-")) {
        add_operand(scanner, word);
        return;
    }
    if (value_is(word, "--")) {
        scanner->options_ended = true;
        scan->after_dashes = scanner->at < scan->words->count;
    } else if (value_may_be_option(word) &&
               (word->several || *text != '-' || (is_long && !strchr(text, '=')))) {
        add_unknown_word(scan, word);
        add_operand(scanner, word);
    } else if (*text == '-' && is_long) {
        scan_long(scanner, word);
    } else if (*text == '-') {
        scan_bundle(scanner, word, 1);
    } else if (is_first && has_style(scan, STYLE_DASHLESS) && value_is_known(word)) {
        scan_bundle(scanner, word, 0);
    } else {
        add_operand(scanner, word);
    }
}

struct scan scan_words(const struct record *program, const struct values *words)
{
    struct scanner scanner = {
        .scan = {.words = words, .records = {program}, .depth = 1}, .at = 1, .after_command = 1};
    struct scan *scan = &scanner.scan;
    while (scanner.at < words->count)
        scan_word(&scanner);
    if (scan->depth == 1)
        scan->normalised = *words;
    for (size_t i = scanner.after_command; scan->depth > 1 && i < words->count; i++)
        LIST_ADD(&scan->normalised, words->items[i]);
    return *scan;
}
