/* find's expression: which files each action meets, and what it does to them. */

#include "effects/commands/call.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"
#include "effects/model/variables.h"

#include <stdlib.h>

static const char WITHOUT_VALUE[] =
    "-true -false -empty -readable -writable -executable -nouser -nogroup -prune -quit -depth -d "
    "-xdev -mount -noleaf -daystart -nowarn -warn -ignore_readdir_race -noignore_readdir_race";
static const char WITH_TEXT[] =
    "-lname -ilname -size -perm -user -group -uid -gid -links -inum -mtime -atime -ctime -mmin "
    "-amin -cmin -used -fstype -xtype -regextype -mindepth -newermt -newerat -newerct -newerBt";
static const char WITH_PATH_PATTERN[] = "-path -ipath -wholename -iwholename -regex -iregex";
static const char WITH_FILE[] = "-newer -anewer -cnewer -samefile -newermm -neweraa -newercc";

/* What is known of a file for which a part of the expression came out true. */
struct facts {
    struct strings names;       /* it matches one of these globs; empty if nothing is known */
    struct strings other_names; /* it matches none of these */
    bool is_file, is_directory, is_narrowed;
    bool is_not_hidden; /* nor below a hidden directory */
};

struct expression {
    struct call *call;
    const struct values *words;
    size_t at;
    int depth;
    struct file_set base;
    bool roots_known;
    size_t actions, prints;
    struct value printed;
};

static const struct value *peek(const struct expression *expression)
{
    return expression->at < expression->words->count ? &expression->words->items[expression->at]
                                                     : NULL;
}

static bool take(struct expression *expression, const char *spellings)
{
    const struct value *word = peek(expression);
    bool found = word && value_is_known(word) && text_among(word->text, spellings);
    expression->at += found;
    return found;
}

static void note_unresolved(const struct expression *expression)
{
    note_hazard(&expression->call->context, HAZARD_UNRESOLVED_ARGUMENT, NULL);
}

static struct value take_value(struct expression *expression)
{
    const struct value *word = peek(expression);
    if (!word)
        return value_known("");
    if (word->several && word->kind == VALUE_UNKNOWN)
        note_unresolved(expression);
    else if (word->several)
        call_unproved(expression->call, "has a value that may be several words, or none");
    expression->at++;
    return *word;
}

static struct value files_meeting(const struct expression *expression, const struct facts *facts)
{
    if (!expression->roots_known)
        return (struct value){0};
    struct file_set *set = NEW(struct file_set);
    *set = expression->base;
    set->only_included = facts->names.count > 0;
    set->only_files = facts->is_file && !set->follows_links;
    set->only_directories = facts->is_directory && !set->follows_links;
    set->is_narrowed = facts->is_narrowed;
    LIST_EACH (name, &facts->names)
        file_set_add_pattern(set, strchr(*name, '{') ? NULL : *name, true, false);
    LIST_EACH (name, &facts->other_names)
        file_set_add_pattern(set, *name, false, false);
    for (int of_directories = 0; facts->is_not_hidden && of_directories <= 1; of_directories++)
        file_set_add_pattern(set, ".*", false, of_directories);
    return (struct value){VALUE_FOUND, .found = set};
}

static void read_exec(struct expression *expression, const struct facts *facts,
                      bool in_each_directory)
{
    struct call nested = *expression->call;
    struct value file = files_meeting(expression, facts);
    struct values words = {0};
    nested.context.repeats = nested.context.out_of_order = true;
    if (in_each_directory) {
        struct state *state = state_copy(nested.context.state);
        state->cwd = state->logical_cwd = NULL;
        nested.context.state = state;
        variable_set(&nested.context, "PWD", (struct value){0});
        /* The names start with ./ there, and are the same files. */
        if (file.kind == VALUE_FOUND)
            file.found->cwd = file.found->start = NULL;
    }
    for (const struct value *word; (word = peek(expression)) && !take(expression, ";");) {
        expression->at++;
        /* An unknown word could be the `;`, and the rest more actions. */
        if (word->kind == VALUE_UNKNOWN && (word->several || !*value_start(word)))
            note_unresolved(expression);
        struct value item = file;
        item.several = value_is(word, "{}") && take(expression, "+");
        LIST_ADD(&words, value_is_known(word) ? xargs_substitute(word, "{}", &item)
                         : word->kind == VALUE_UNKNOWN
                             ? (struct value){.several = word->several, .foreign = word->foreign}
                             : *word);
        if (item.several)
            break;
    }
    expression->call->output.foreign |= call_start(&nested, &words).foreign;
}

static bool read_action(struct expression *expression, const struct facts *facts)
{
    const struct context *context = &expression->call->context;
    const struct value *word = peek(expression);
    if (take(expression, "-print -print0")) {
        expression->printed = files_meeting(expression, facts);
        expression->printed.nul_separated = value_is(word, "-print0");
        expression->prints++;
    } else if (take(expression, "-exec -ok -execdir -okdir")) {
        read_exec(expression, facts, text_ends(word->text, "dir"));
    } else if (take(expression, "-delete")) {
        struct value files = files_meeting(expression, facts);
        path_note(context, (struct effect){.kind = EFFECT_DELETE, .recursive = true}, &files);
    } else if (take(expression, "-fprint -fprint0 -fls -fprintf")) {
        /* find creates the file before it does anything else. */
        struct context early = *context;
        struct value file = take_value(expression);
        early.out_of_order = true;
        path_note(&early, (struct effect){.kind = EFFECT_WRITE}, &file);
        if (value_is(word, "-fprintf"))
            take_value(expression);
    } else if (take(expression, "-printf")) {
        take_value(expression);
    } else if (!take(expression, "-ls")) {
        return false;
    }
    expression->actions++;
    return true;
}

static void read_test(struct expression *expression, struct facts *facts)
{
    if (take(expression, "-name -iname")) {
        struct value glob = take_value(expression);
        if (value_is_known(&glob) && !facts->names.count)
            LIST_ADD(&facts->names, glob.text);
    } else if (take(expression, "-type")) {
        struct value type = take_value(expression);
        facts->is_file |= value_is(&type, "f");
        facts->is_directory |= value_is(&type, "d");
    } else if (take(expression, WITH_PATH_PATTERN)) {
        struct value pattern = take_value(expression);
        facts->is_narrowed |=
            value_is_known(&pattern) && pattern.text[strspn(pattern.text, "*./?")];
    } else if (take(expression, "-empty")) {
        facts->is_narrowed = true;
    } else if (take(expression, WITH_TEXT) || take(expression, "-maxdepth")) {
        take_value(expression);
    } else if (take(expression, WITH_FILE)) {
        struct value file = take_value(expression);
        path_note(&expression->call->context, (struct effect){.kind = EFFECT_LIST}, &file);
    } else if (!take(expression, WITHOUT_VALUE) && !take(expression, "-follow")) {
        const struct value *word = &expression->words->items[expression->at++];
        if (!value_is_known(word) || value_is(word, "-files0-from"))
            note_unresolved(expression);
        /* find gives up at a word that is no option, which a glob may well have produced. */
        if (!value_is_known(word) || *word->text == '-')
            call_unproved(expression->call, text_format("has the test %.60s, which we do not know",
                                                        value_show(word)));
    }
}

static struct facts read_alternatives(struct expression *expression, const struct facts *given);

static void learn_from_negation(const struct expression *expression, struct facts *facts)
{
    const struct value *test = peek(expression);
    if (expression->at + 1 >= expression->words->count || !value_is_known(test + 1))
        return;
    facts->is_not_hidden |=
        value_is(test, "-path") && (value_is(test + 1, "*/.*") || value_is(test + 1, "*/\\.*"));
    if (value_is(test, "-name") && facts->other_names.count < NESTING_MAX) {
        /* The list is shared with the other branches, so it must be copied. */
        facts->other_names.capacity = 0;
        LIST_ADD(&facts->other_names, test[1].text);
    }
}

static void read_term(struct expression *expression, struct facts *facts)
{
    size_t negations = 0;
    while (take(expression, "! -not"))
        negations++;
    if (negations == 1)
        learn_from_negation(expression, facts);
    struct facts result = *facts;
    result.names.capacity = 0;
    if (expression->depth < NESTING_MAX && take(expression, "(")) {
        expression->depth++;
        result = read_alternatives(expression, facts);
        expression->depth--;
        take(expression, ")");
    } else if (value_is(peek(expression) ? peek(expression) : &(struct value){0}, "(")) {
        expression->call->context.walk->effects->over_limit =
            "find's expression is nested more than 64 levels deep";
        expression->at = expression->words->count;
    } else if (peek(expression) && !read_action(expression, facts)) {
        read_test(expression, &result);
    }
    if (!negations)
        *facts = result;
}

static bool ends_conjunction(const struct expression *expression)
{
    const struct value *word = peek(expression);
    return !word || (value_is_known(word) &&
                     text_among(word->text, expression->depth ? "-o -or , )" : "-o -or ,"));
}

static struct facts read_alternatives(struct expression *expression, const struct facts *given)
{
    struct facts any = {.is_file = true, .is_directory = true, .is_narrowed = true};
    bool all_named = true, is_first = true;
    do {
        struct facts branch = *given;
        while (!ends_conjunction(expression))
            if (!take(expression, "-a -and"))
                read_term(expression, &branch);
        all_named &= branch.names.count > 0 && any.names.count < NESTING_MAX;
        any.other_names = (is_first ? &branch : given)->other_names;
        any.is_not_hidden = (is_first ? &branch : given)->is_not_hidden;
        is_first = false;
        any.is_file &= branch.is_file;
        any.is_directory &= branch.is_directory;
        any.is_narrowed &= branch.is_narrowed || branch.names.count;
        for (size_t i = 0; all_named && i < branch.names.count; i++)
            LIST_ADD(&any.names, branch.names.items[i]);
    } while (take(expression, "-o -or ,"));
    any.names.count = all_named ? any.names.count : 0;
    return any;
}

static bool starts_expression(const struct value *word)
{
    return value_may_be_option(word) ||
           (value_is_known(word) &&
            ((*word->text == '-' && word->text[1]) || text_among(word->text, "( !")));
}

static void add_root(struct expression *expression, const struct value *name)
{
    const struct context *context = &expression->call->context;
    const char *path =
        path_note(context, (struct effect){.kind = EFFECT_LIST, .recursive = true}, name);
    expression->roots_known &= path != NULL;
    expression->base.start = expression->base.roots.count ? NULL : name->text;
    if (path)
        LIST_ADD(&expression->base.roots, path);
    if (*value_start(name) != '/')
        expression->base.cwd = context->state->cwd;
    if (strpbrk(value_start(name), ODD_IN_NAMES))
        expression->base.names = NAMES_ODD;
}

/* These apply to the whole walk, wherever they stand. */
static void read_global_options(struct expression *expression)
{
    struct values rest = values_from(expression->words, expression->at);
    size_t limits = 0;
    LIST_EACH (word, &rest) {
        expression->base.follows_links |= value_is(word, "-follow");
        limits += value_is(word, "-maxdepth");
    }
    /* Anywhere but first, it might be another test's value. */
    if (limits == 1 && rest.items && rest.count > 1 && value_is(&rest.items[0], "-maxdepth") &&
        value_is_known(&rest.items[1]) && text_is_digits(rest.items[1].text))
        expression->base.max_depth = strtoul(rest.items[1].text, NULL, 10);
}

void find_apply(struct call *call, const struct values *words)
{
    struct expression expression = {call, words, .at = 1, .base.is_listing = true,
                                    .roots_known = true};
    expression.base.advice = "narrow the search with -name, so that it leaves out %s";
    call->names_files = true;
    for (const struct value *word;
         (word = peek(&expression)) && take(&expression, "-L -H -P -E -O0 -O1 -O2 -O3 --");)
        expression.base.follows_links |= value_is(word, "-L");
    if (take(&expression, "--help --version -help -version"))
        return;
    size_t first_root = expression.at;
    for (; peek(&expression) && !starts_expression(peek(&expression)); expression.at++)
        add_root(&expression, peek(&expression));
    if (expression.at == first_root)
        add_root(&expression, &(struct value){VALUE_KNOWN, .text = "."});
    read_global_options(&expression);

    struct facts facts = read_alternatives(&expression, &(struct facts){0});
    bool foreign = call->output.foreign;
    if (!expression.actions)
        call->output = files_meeting(&expression, &facts);
    else if (expression.actions == 1 && expression.prints == 1)
        call->output = expression.printed;
    if (call->context.by->runs_unknown)
        call->output = (struct value){0};
    call->output.foreign = foreign;
}
