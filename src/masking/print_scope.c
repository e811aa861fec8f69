#include "masking/print_scope.h"

#include "base/buffer.h"

/* A query keeps these, so that it selects the same commits and paths as the command. */
static const char SELECTING_OPTIONS[] =
    "-n* --max-count* --skip* --since* --after* --until* --before* --author* --committer* "
    "--grep* -i -S* -G* --all --branches* --tags* --remotes* --reverse --follow --first-parent "
    "--no-merges --merges -m --cached --staged --merge-base --root -r --diff-filter* -M* "
    "--no-renames --ignore-space-change --ignore-all-space -w -b";
/* A query omits these. Any option in neither list leaves the scope unknown. */
static const char FORMATTING_OPTIONS[] =
    "-p -u --patch --patch-with-stat --stat --stat=* --numstat --shortstat --summary --name-only "
    "--name-status -s --no-patch --oneline --format=* --pretty --pretty=* --date=* --*decorate* "
    "--abbrev* --color --color=* --no-color -U* --unified=* -W --function-context --word-diff "
    "--word-diff=* --no-ext-diff --no-textconv --no-prefix --exit-code --check --binary";
static const char BOUNDING_OPTIONS[] = "-n* --max-count* --since* --after*";
static const char RAW_OPTIONS[] = " --raw -z --no-abbrev --no-color --no-ext-diff "
                                  "--no-textconv";
static const char COMMIT_OPTIONS[] = " --format=%H --no-notes --no-show-signature";

static const char *get_word(const struct invocation *git, size_t index)
{
    return index < git->normalised.count ? value_start(&git->normalised.items[index]) : "";
}

static void add_word(struct buffer *arguments, const char *word)
{
    buffer_add_char(arguments, ' ');
    buffer_add_shell_word(arguments, word);
}

/* The N of a `| head -n N` that directly follows subcommand `index`, or NULL. */
static const char *find_line_limit(const char *text, const struct effects *effects, size_t index)
{
    if (index + 1 == effects->subcommands.count)
        return NULL;
    const struct subcommand *git = effects->subcommands.items[index];
    const struct subcommand *head = effects->subcommands.items[index + 1];
    if (git->invocations.count != 1 || head->invocations.count != 1 ||
        head->span.start <= git->span.end)
        return NULL;
    for (const char *at = git->text; (at = strchr(at, '>')); at++)
        if (at == git->text || at[-1] != '2')
            return NULL;
    struct strings separator =
        text_split(text_copy(text + git->span.end, head->span.start - git->span.end), " \t\n");
    struct strings words = text_split(head->text, " \t");
    if (separator.count != 1 || !text_equal(separator.items[0], "|") ||
        !text_equal(words.items[0], "head"))
        return NULL;
    const char *option = strings_join(&words, "") + strlen("head");
    if (!*option)
        return "10";
    const char *count = option + 1 + (option[1] == 'n');
    return *option == '-' && text_is_digits(count) ? count : NULL;
}

static bool has_word(const struct invocation *git, const char *globs)
{
    LIST_EACH (word, &git->normalised)
        if (text_among(value_start(word), globs))
            return true;
    return false;
}

/* Repeats a log, show or diff command with raw records in place of its patch. */
static bool add_diff_query(struct print_scope *scope, const struct effect *effect,
                           const char *line_limit)
{
    const struct invocation *git = effect->by;
    const char *command = get_word(git, 1);
    struct buffer arguments = {};
    for (size_t i = 1; i < git->command_count; i++)
        add_word(&arguments, get_word(git, i));
    buffer_add(&arguments, RAW_OPTIONS);
    if (text_among(command, "log show"))
        buffer_add(&arguments, COMMIT_OPTIONS);
    bool is_bounded = !text_equal(command, "log"), has_dashes = false;
    /* In the built-in formats, each commit takes at least one line. */
    if (!is_bounded && line_limit && !has_word(git, "--reverse --format* --pretty*")) {
        buffer_format(&arguments, " --max-count=%s", line_limit);
        is_bounded = true;
    }
    for (size_t i = git->command_count; i < git->normalised.count; i++) {
        const char *word = get_word(git, i);
        has_dashes |= text_equal(word, "--");
        if (!has_dashes && text_among(word, FORMATTING_OPTIONS))
            continue;
        bool is_count = *word == '-' && text_is_digits(word + 1);
        if (!has_dashes && *word == '-' && !is_count && !text_among(word, SELECTING_OPTIONS))
            return false;
        bool is_range = *word != '-' && strstr(word, "..") && !strstr(word, "../");
        is_bounded |= !has_dashes && (is_count || is_range || text_among(word, BOUNDING_OPTIONS));
        add_word(&arguments, word);
    }
    scope->is_unbounded |= !is_bounded;
    LIST_ADD(&scope->queries, {effect->path, buffer_text(&arguments)});
    return true;
}

static bool may_be_object_id(const char *word)
{
    constexpr size_t ABBREVIATION_LENGTH_MIN = 4;
    size_t length = strspn(word, "0123456789abcdefABCDEF");
    return length >= ABBREVIATION_LENGTH_MIN && length == strlen(word);
}

/* For a word that is a pattern or a path, the query lists nothing. */
static void add_tree_query(struct print_scope *scope, const char *directory, const char *word)
{
    struct buffer arguments = {};
    buffer_add(&arguments, "ls-tree -r -z --full-tree");
    add_word(&arguments, word);
    LIST_ADD(&scope->queries, {directory, buffer_text(&arguments)});
}

static bool add_git_effect(struct print_scope *scope, const struct effect *effect,
                           const char *line_limit)
{
    const struct invocation *git = effect->by;
    const char *command = get_word(git, 1);
    if (git->has_odd_prefix || !values_all_known(&git->normalised) ||
        has_word(git, "--batch* --recurse-submodules"))
        return false;
    for (size_t i = git->command_count; i < git->normalised.count; i++) {
        const char *word = get_word(git, i);
        if (may_be_object_id(word))
            strings_add_once(&scope->object_names, word);
        if (*word != '-' && text_equal(command, "grep"))
            add_tree_query(scope, effect->path, word);
    }
    if (text_equal(command, "status"))
        LIST_ADD(&scope->queries, {effect->path, text_concat("diff --cached", RAW_OPTIONS)});
    else if (text_among(command, "log show diff diff-index") ||
             (text_equal(command, "stash") && text_equal(get_word(git, 2), "show")))
        return add_diff_query(scope, effect, line_limit);
    /* blame and cat-file print a file that they name, and naming a secret one asks. */
    return text_among(command, "grep status blame annotate cat-file");
}

/* Whether a later git command could see other commits than a query that runs beforehand. */
static bool may_change_refs(const struct effect *effect)
{
    return effect->kind == EFFECT_RUN || effect->kind == EFFECT_HAZARD ||
           effect->kind == EFFECT_QUERY || effect->kind == EFFECT_NETWORK ||
           (effect_is_of_git(effect) && effect->kind != EFFECT_REPO_READ &&
            !(effect->by && text_equal(get_word(effect->by, 1), "add")));
}

struct print_scope find_print_scope(const char *text, const struct effects *effects,
                                    const struct git_repository *repository)
{
    struct print_scope scope = {.is_known = true};
    bool may_have_new_refs = false, is_submodule = true;
    for (size_t index = 0; index < effects->subcommands.count; index++) {
        const struct subcommand *subcommand = effects->subcommands.items[index];
        LIST_EACH (each, &subcommand->effects)
            may_have_new_refs |= may_change_refs(*each);
        LIST_EACH (each, &subcommand->effects) {
            const struct effect *effect = *each;
            if (!effect_is_of_git(effect) || !effect->by || !effect->by->git_content ||
                (effect->repository &&
                 !text_same(effect->repository->git_dir, repository->git_dir)))
                continue;
            is_submodule = false;
            if (may_have_new_refs || !effect->repository ||
                !add_git_effect(&scope, effect, find_line_limit(text, effects, index)))
                return (struct print_scope){};
        }
    }
    return is_submodule ? (struct print_scope){} : scope;
}
