#include "policy/rules.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/path.h"
#include "git/repository.h"

enum match { MATCH_NO, MATCH_PERHAPS, MATCH_YES };

/* With any operand, each of these runs whatever it is told to. */
static const char ARBITRARY[] = "python python2 python3 python3.* pypy pypy3 node nodejs deno bun "
                                "tsx ts-node ruby perl php lua "
                                "luajit Rscript tclsh osascript pwsh powershell bash sh dash zsh "
                                "ksh fish csh tcsh eval exec source "
                                ". command builtin env xargs sudo doas npx bunx pnpx uvx pipx";
static const char REACHES_ANYWHERE[] = "ssh curl wget nc ncat socat";
static const char RUNNERS[] = "uv:run npm:exec npm:x pnpm:exec pnpm:dlx yarn:exec yarn:dlx bun:x "
                              "poetry:run bundle:exec mise:exec docker:run docker:exec";

static bool could_be_any_of(const char *glob, const char *names)
{
    if (!strchr(glob, '*'))
        return text_among(glob, names);
    struct strings list = text_split(names, " ");
    LIST_EACH (name, &list)
        if (text_glob(glob, *name))
            return true;
    return false;
}

bool rule_is_too_broad(const struct rule *rule)
{
    const char *program = path_base(rule->words.items[0]);
    if (rule->kind < RULE_ALLOW || (rule->kind == RULE_ALLOW_EXACT && !strchr(rule->text, '*')))
        return false;
    size_t first = 1;
    if (rule->words.count > 1 &&
        could_be_any_of(text_format("%s:%s", program, rule->words.items[1]), RUNNERS))
        first = 2;
    else if (!could_be_any_of(program, ARBITRARY))
        return could_be_any_of(program, REACHES_ANYWHERE) ||
               (rule->words.count == 1 && could_be_any_of(text_concat(program, ":*"), RUNNERS));
    for (size_t i = first; i < rule->words.count; i++)
        if (*rule->words.items[i] != '-' && !strchr(rule->words.items[i], '*'))
            return strchr(program, '*');
    return true;
}

static enum match match_word(const char *glob, const struct value *word)
{
    if (value_is_known(word))
        return text_glob(glob, word->text) ? MATCH_YES : MATCH_NO;
    if (text_equal(glob, "*") && !word->several)
        return MATCH_YES;
    const char *start = word->several ? "" : value_start(word);
    size_t fixed = strcspn(glob, "*");
    return strncmp(glob, start, strlen(start) < fixed ? strlen(start) : fixed) == 0 ? MATCH_PERHAPS
                                                                                    : MATCH_NO;
}

/* The rule's words after the first, against `words` from `at` on. */
static enum match match_rest(const struct rule *rule, const struct values *words, size_t at)
{
    enum match all = MATCH_YES;
    for (size_t i = 1; i < rule->words.count; i++, at++) {
        enum match match =
            at < words->count ? match_word(rule->words.items[i], &words->items[at]) : MATCH_NO;
        if (match == MATCH_NO || words->items[at].several)
            return match == MATCH_NO ? MATCH_NO : MATCH_PERHAPS;
        all = match < all ? match : all;
    }
    return rule->kind == RULE_ALLOW_EXACT && at != words->count ? MATCH_NO : all;
}

/* A bare name means the installed program. A path means that file, counted from the workspace. */
static bool names_program(const struct policy *policy, const char *word,
                          const struct invocation *invocation)
{
    const struct value *name = &invocation->words.items[0];
    if (!value_is_known(name))
        return false;
    if (!strchr(word, '/'))
        return text_equal(word, "*") ||
               (!invocation->is_impostor && text_glob(word, path_base(name->text)));
    const char *base =
        policy->path_policy.workspace ? policy->path_policy.workspace : policy->path_policy.cwd;
    const char *file = base || *word == '/'
                           ? path_resolve(base ? base : "/", word, PATH_KEEP_LAST_LINK, NULL)
                           : NULL;
    const char *program = invocation->program
                              ? path_resolve("/", invocation->program, PATH_KEEP_LAST_LINK, NULL)
                              : NULL;
    return file && program && text_glob(file, program);
}

static enum match better(enum match a, enum match b)
{
    return a > b ? a : b;
}

static enum match worse(enum match a, enum match b)
{
    return a < b ? a : b;
}

/* `npm i`, `pip3`: one record under two names, of which one starts the other. */
static bool is_alias(const struct record *parent, const char *ruled, const struct value *word)
{
    if (!parent || !value_is_known(word) ||
        (!text_starts(ruled, word->text) && !text_starts(word->text, ruled)))
        return false;
    const struct record *record = record_find_command(parent, ruled);
    return record && record == record_find_command(parent, word->text);
}

/*
 * A deny or ask rule from its word `next` on. Options and assignments may stand between its words,
 * and of an option we cannot tell here whether the word after it is its value.
 */
static enum match match_loosely(const struct rule *rule, size_t next, const struct values *words,
                                size_t at, const struct record *parent)
{
    enum { SKIPPED_MAX = 64, LOOSE_WORDS_MAX = 4 };
    if (next == rule->words.count)
        return MATCH_YES;
    const char *ruled = rule->words.items[next];
    enum match best = MATCH_NO, at_most = MATCH_YES;
    for (size_t first = at; at < words->count && at < first + SKIPPED_MAX && best != MATCH_YES;
         at++) {
        const struct value *word = &words->items[at];
        enum match here = is_alias(parent, ruled, word)
                              ? better(match_word(ruled, word), MATCH_PERHAPS)
                              : match_word(ruled, word);
        if (here != MATCH_NO && !word->several)
            here = worse(here, match_loosely(rule, next + 1, words, at + 1,
                                             parent ? record_find_command(parent, ruled) : NULL));
        best = better(best, worse(here, at_most));
        const char *text = value_start(word), *before = value_start(word - 1);
        bool is_passed = char_in(*text, "-+") || strchr(text, '=');
        bool may_be_value = at > first && *before == '-' && !strchr(before, '=');
        if ((!is_passed && !may_be_value) || next > LOOSE_WORDS_MAX || strchr(ruled, '*'))
            break;
        at_most = is_passed ? at_most : MATCH_PERHAPS;
    }
    return best;
}

static enum match match_program(const struct policy *policy, const char *program,
                                const struct invocation *invocation)
{
    const struct value *name = &invocation->words.items[0];
    /* A rule for /usr/bin/git is one for git, but a rule for all in a directory is not one for all.
     */
    if (strchr(program, '/') && strchr(path_base(program), '*'))
        return text_glob(program, name->text) || names_program(policy, program, invocation)
                   ? MATCH_YES
                   : MATCH_NO;
    if (text_glob(path_base(program), path_base(name->text)))
        return MATCH_YES;
    struct value base = value_known(path_base(name->text));
    bool is_exe =
        text_starts(base.text, program) && strcasecmp(base.text + strlen(program), ".exe") == 0;
    return is_exe || is_alias(&record_root, path_base(program), &base) ? MATCH_PERHAPS : MATCH_NO;
}

static enum match match_push_targets(const char *glob, const struct push_targets *targets)
{
    enum match best = MATCH_NO;
    LIST_EACH (target, targets)
        best = better(best, worse(match_word(glob, &target->name),
                                  target->is_certain ? MATCH_YES : MATCH_PERHAPS));
    return best;
}

static enum match match_any_word(const char *glob, const struct values *words)
{
    enum match best = MATCH_NO;
    LIST_EACH (word, words)
        best = better(best, match_word(glob, word));
    return best;
}

/* `git push [OPTION...] REMOTE [REF...]` against what the push updates, whatever its spelling. */
static enum match match_push(const struct rule *rule, const struct invocation *invocation)
{
    if (rule->words.count < 3 || !text_glob(rule->words.items[1], "push"))
        return MATCH_NO;
    enum match all = MATCH_YES;
    bool has_remote = false;
    for (size_t i = 2; i < rule->words.count; i++) {
        const char *word = rule->words.items[i];
        if (*word == '-')
            all = worse(all, match_any_word(word, &invocation->normalised));
        else if (has_remote)
            all = worse(all, match_push_targets(shorten_git_ref(word), &invocation->push->refs));
        else
            all = worse(all, match_push_targets(word, &invocation->push->remotes));
        has_remote |= *word != '-';
    }
    return all;
}

static enum match match_restriction(const struct policy *policy, const struct rule *rule,
                                    const struct invocation *invocation)
{
    if (!value_is_known(&invocation->words.items[0]))
        return MATCH_PERHAPS;
    enum match program = match_program(policy, rule->words.items[0], invocation);
    if (program == MATCH_NO)
        return MATCH_NO;
    enum match rest = match_loosely(rule, 1, &invocation->normalised, 1, invocation->record);
    /* The scanner knows which words are the commands, unless the rule names an option before them.
     */
    if (invocation->command_count > 1 && rule->words.count > 1 && *rule->words.items[1] == '-')
        rest = better(rest, match_rest(rule, &invocation->words, 1));
    if (invocation->push)
        rest = better(rest, match_push(rule, invocation));
    return worse(program, rest);
}

static struct finding rule_finding(const struct rule *rule, enum decision decision,
                                   enum stage stage, const char *verb)
{
    return (struct finding){
        decision, stage, .rule = text_format("%s:%d", rule->file, rule->line),
        text_format("%s the rule `%s = %s`", verb, rule_kind_name(rule->kind), rule->text), NULL};
}

bool rules_restrict(const struct policy *policy, const struct invocation *invocation,
                    struct finding *finding)
{
    bool found = false;
    LIST_EACH (rule, &policy->config.rules) {
        enum match match =
            rule->kind < RULE_ALLOW ? match_restriction(policy, rule, invocation) : MATCH_NO;
        if (match == MATCH_YES && rule->kind == RULE_DENY) {
            *finding = rule_finding(rule, DECISION_DENY, STAGE_DENY_RULE, "matches");
            finding->advice = "do without it; only a person can change the rule";
            return true;
        }
        if (match != MATCH_NO && !found)
            *finding = rule_finding(rule, DECISION_ASK, STAGE_ASK_RULE,
                                    match == MATCH_YES ? "matches" : "has a word that might match");
        found |= match != MATCH_NO;
    }
    return found;
}

static bool vouches(const struct policy *policy, const struct rule *rule,
                    const struct invocation *invocation)
{
    return (match_rest(rule, &invocation->words, 1) == MATCH_YES ||
            (!invocation->has_odd_prefix &&
             match_rest(rule, &invocation->normalised, 1) == MATCH_YES)) &&
           names_program(policy, rule->words.items[0], invocation);
}

const struct rule *rules_allowing(const struct policy *policy, const struct invocation *invocation)
{
    LIST_EACH (rule, &policy->config.rules)
        if (rule->kind >= RULE_ALLOW && vouches(policy, rule, invocation) &&
            !(policy->config.mode == MODE_AUTO && rule_is_too_broad(rule)))
            return rule;
    const struct invocation *runner = invocation->wrapper;
    bool is_runner =
        runner && runner->runs_unknown && runner->record && runner->record->reader == READER_NONE;
    return is_runner ? rules_allowing(policy, runner) : NULL;
}

bool rules_exclude_from_sandbox(const struct policy *policy, const struct invocation *invocation)
{
    LIST_EACH (rule, &policy->config.sandbox.exclude)
        if (vouches(policy, rule, invocation))
            return true;
    return invocation->wrapper && invocation->wrapper->runs_unknown &&
           rules_exclude_from_sandbox(policy, invocation->wrapper);
}

struct finding rules_allowed_finding(const struct rule *rule)
{
    return rule_finding(rule, DECISION_ALLOW, STAGE_ALLOWED, "matches");
}

static bool looks_like_command(const struct policy *policy, const struct value *word)
{
    const char *text = value_start(word);
    return value_is_known(word) && *text >= 'a' && *text <= 'z' && strlen(text) < 32 &&
           !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-_:")] &&
           !(policy->path_policy.cwd && file_exists(path_join(policy->path_policy.cwd, text)));
}

static const char *program_word(const struct policy *policy, const struct invocation *invocation)
{
    if (!invocation->is_impostor)
        return path_base(invocation->words.items[0].text);
    const char *inside = invocation->program && policy->path_policy.workspace
                             ? path_below(policy->path_policy.workspace, invocation->program)
                             : NULL;
    return inside ? text_concat("./", inside) : NULL;
}

const char *rules_suggest(const struct policy *policy, const struct invocation *invocation)
{
    const struct values *words = &invocation->normalised;
    const char *program =
        value_is_known(&words->items[0]) ? program_word(policy, invocation) : NULL;
    if (!program || !*program || strchr(program, '*') || invocation->has_odd_prefix ||
        (invocation->record && invocation->record->reader != READER_NONE) ||
        text_among(path_base(program), "rm") || text_among(path_base(program), REACHES_ANYWHERE))
        return NULL;
    bool has_commands = invocation->command && invocation->command->commands.count;
    if (text_among(path_base(program), ARBITRARY) &&
        (invocation->command_count == 1 || text_among(program, "python*")))
        return NULL;
    size_t count = invocation->command_count;
    if ((count == 1 || has_commands) && count < words->count &&
        !invocation_has(invocation, EFFECT_LIST, EFFECT_DELETE) &&
        looks_like_command(policy, &words->items[count]))
        count++;
    else if (count == 1 && has_commands)
        return NULL;

    struct buffer rule = {0};
    buffer_add_shell_word(&rule, program);
    for (size_t i = 1; i < count; i++) {
        if (strchr(words->items[i].text, '*'))
            return NULL;
        buffer_add_char(&rule, ' ');
        buffer_add_shell_word(&rule, words->items[i].text);
    }
    return rule.data;
}
