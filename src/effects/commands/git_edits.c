/* Which versions of tracked files git prints, and the secret ones that masking cannot cover. */

#include "base/file.h"
#include "effects/commands/call.h"
#include "effects/files/paths.h"
#include "effects/model/notes.h"
#include "git/repository.h"

enum { COMPARISON_WORK = 5000 };

static const char *excluded_by(const char *pathspec)
{
    if (text_among(pathspec, ":!* :^*"))
        return pathspec + strlen(":!");
    return text_starts(pathspec, ":(exclude)") ? pathspec + strlen(":(exclude)") : NULL;
}

/* Before a `--`, even the name of a file is a revision. */
static bool precedes_dashes(const struct call *call, const struct value *operand)
{
    bool has_passed = false;
    LIST_EACH (word, call->scan.words) {
        if (has_passed && value_is(word, "--"))
            return true;
        has_passed |= word->text == operand->text;
    }
    return false;
}

/* An operand that names no file is a revision. One with a glob or other magic may match anything.
 */
static bool is_selected(const struct call *call, const char *path)
{
    const char *cwd = call->context.state->cwd;
    bool has_path = false, is_named = false;
    LIST_EACH (use, &call->uses) {
        if (use->role != ROLE_GIT_PATH)
            continue;
        const char *text = value_is_known(&use->value) ? value_start(&use->value) : "*";
        const char *excluded = excluded_by(text);
        const char *named = path_clean_from(cwd, excluded ? excluded : text);
        walk_charge(&call->context, call->scan.words->count);
        if (walk_is_exhausted(call->context.walk) || precedes_dashes(call, &use->value))
            continue;
        /* With a slash at its end, it excludes only a directory. */
        if (excluded && !text_among(excluded, "*/ */. */..") && path_within(named, path))
            return false;
        has_path |= !excluded && file_exists(named);
        is_named |= !excluded && (path_within(named, path) || strpbrk(text, ":*?[\\"));
    }
    return is_named || !has_path;
}

/* Masking recognizes whole values in gatedsh's own output, not cut ones or a copy in a file. */
static bool may_bypass_masking(const struct call *call)
{
    LIST_EACH (word, call->scan.words)
        if (!value_is_known(word) ||
            text_among(word->text,
                       "--output --output=* --word-diff-regex* --color-words=* --only-matching") ||
            (text_glob("-*o*", word->text) && word->text[1] != '-'))
            return true;
    const struct effects_input *input = call->context.walk->input;
    return input->arguments.count > 1 || strpbrk(input->text, "|<>`(");
}

/* Unedited versions are in git for anyone to read, so only edits are worth a prompt. */
void git_edits_note(const struct call *call)
{
    if (!may_bypass_masking(call))
        return;
    const struct context *context = &call->context;
    const struct path_policy *path_policy = context->walk->path_policy;
    const char *cwd = context->state->cwd;
    const struct strings *tracked =
        cwd && !walk_is_exhausted(context->walk) ? repository_tracked(context, cwd) : NULL;
    if (!tracked)
        return;
    const struct git_repository *repository = repository_here(context);
    walk_charge(context, tracked->count / 8);
    LIST_EACH (name, tracked) {
        if (!has_secret_name(*name) && !path_policy->secret.count)
            continue;
        const char *path = path_join(repository->work_tree, *name);
        if (!is_secret_path(path_policy, path) || !is_selected(call, path))
            continue;
        walk_charge(context, COMPARISON_WORK + tracked->count);
        if (walk_is_exhausted(context->walk))
            return;
        if (!git_index_differs(repository, *name))
            continue;
        const char *below = path_below(cwd, path);
        struct effect effect = {.kind = EFFECT_READ, .is_incidental = true};
        effect.advice = "run it without a pipe or a redirect, or name the paths to show";
        if (below && !strpbrk(below, "'*?[\\"))
            effect.advice =
                text_format("add -- ':!%s' at the end, or name the paths to show", below);
        path_note_resolved(context, effect, path);
    }
}

/* An operand before a `--` is a revision. Without one, git refuses an operand that could be both.
 */
static bool may_name_revision(const struct call *call)
{
    const char *cwd = call->context.state->cwd;
    bool has_dashes = call->scan.after_dashes;
    LIST_EACH (use, &call->uses) {
        if (use->role != ROLE_GIT_PATH)
            continue;
        walk_charge(&call->context, call->scan.words->count);
        if (!cwd || walk_is_exhausted(call->context.walk))
            return true;
        if (has_dashes
                ? !use->value.text || precedes_dashes(call, &use->value)
                : !value_is_known(&use->value) || !file_exists(path_join(cwd, use->value.text)))
            return true;
    }
    return false;
}

void record_git_content(const struct call *call)
{
    struct invocation *git = call->context.by;
    const char *command = git->command_count > 1 ? value_start(&git->normalised.items[1]) : "";
    bool is_index_only = text_equal(command, "grep") || (text_among(command, "diff diff-files") &&
                                                         !scan_find(&call->scan, "staged"));
    enum git_content content =
        is_index_only && !may_name_revision(call) ? GIT_CONTENT_INDEX : GIT_CONTENT_HISTORY;
    if (content > git->git_content)
        git->git_content = content;
}

/* The path in an object name or a pathspec with magic; NULL for a plain word or an exclusion. */
static const char *find_object_path(const char *text)
{
    if (excluded_by(text))
        return NULL;
    if (text_starts(text, ":("))
        return strchr(text, ')') && !strstr(text, "exclude") ? strchr(text, ')') + 1 : NULL;
    if (text_starts(text, ":/"))
        return text + strlen(":/");
    if (*text == ':' && char_in(text[1], "0123") && text[2] == ':')
        return text + strlen(":0:");
    /* The colons in HEAD@{12:00} and HEAD^{/fix: x} are part of the revision. */
    for (int depth = 0; *text; text++) {
        depth += (*text == '{') - (depth && *text == '}');
        if (*text == ':' && !depth)
            return text + 1;
    }
    return NULL;
}

void record_secret_object(const struct call *call, const struct value *word)
{
    const struct context *context = &call->context;
    const char *text = value_sketch(word), *name = text ? find_object_path(text) : NULL;
    const struct path_policy *path_policy = context->walk->path_policy;
    if (!name || !context->state->cwd || (!has_secret_name(name) && !path_policy->secret.count))
        return;
    const struct git_repository *repository = repository_here(context);
    bool is_from_cwd =
        text_among(name, "./* ../*") || (text_starts(text, ":(") && !strstr(text, "top"));
    const char *base = !is_from_cwd && repository && repository->work_tree ? repository->work_tree
                                                                           : context->state->cwd;
    const char *path = path_clean_from(base, name);
    if (!walk_is_exhausted(context->walk) && is_secret_path(path_policy, path))
        path_note_resolved(context, (struct effect){.kind = EFFECT_READ}, path);
}
