#include "lint/evaluation.h"

#include "base/path.h"
#include "git/repository.h"
#include "lint/disposable.h"

/* A file outside the session's workspace belongs to another project. */
static const char *find_project_root(const struct path_policy *session,
                                     const struct input_location *location)
{
    if (!location->path || (session->workspace && path_within(session->workspace, location->path)))
        return session->workspace;
    const char *root = location->root ?: path_parent(location->path);
    struct git_repository repository;
    if (git_repository_find(path_parent(location->path), &repository) && repository.work_tree &&
        !is_root_path(session, repository.work_tree))
        return repository.work_tree;
    root = is_root_path(session, root) ? path_parent(location->path) : root;
    return is_root_path(session, root) ? session->workspace : root;
}

const struct policy *get_record_policy(const struct policy *session_policy,
                                       const struct lint_record *record,
                                       const struct input_location *location)
{
    if (!record->embedding)
        return session_policy;
    const struct run_context *context = &record->embedding->context;
    struct policy *policy = NEW(struct policy);
    *policy = *session_policy;
    struct path_policy *paths = &policy->path_policy;
    if (context->is_disposable) {
        make_policy_disposable(policy);
    } else {
        paths->workspace = find_project_root(&session_policy->path_policy, location);
        paths->cwd = context->is_beside_file && location->path ? path_parent(location->path)
                                                               : paths->workspace ?: paths->cwd;
    }
    if (context->directory && paths->cwd)
        paths->cwd = path_clean_from(paths->cwd, context->directory);
    paths->logical_cwd = paths->cwd;
    /* The linter's other variables say nothing about those of the build. */
    const char *search_path = environment_find(&policy->environment.kept, "PATH");
    policy->environment = (struct environment){};
    LIST_ADD(&policy->environment.kept, text_concat("HOME=", paths->home));
    LIST_ADD(&policy->environment.kept, text_concat("PATH=", search_path));
    return policy;
}

/* One subcommand for a text that is not in a POSIX shell's language. */
static const struct effects *describe_foreign_script(const struct policy *policy,
                                                     const struct lint_record *record)
{
    const char *interpreter = record->embedding->context.interpreter;
    struct effect *effect = NEW(struct effect);
    *effect = (struct effect){
        .kind = text_among(interpreter, OTHER_SHELLS) ? EFFECT_HAZARD : EFFECT_RUN,
        .hazard = HAZARD_UNPARSED,
        .detail = text_format("is a script for %.80s, which is not analyzed", interpreter),
        .path = policy->path_policy.cwd,
        .class.region = REGION_WORKSPACE,
    };
    struct subcommand *subcommand = NEW(struct subcommand);
    subcommand->span.end = (uint32_t)strcspn(record->text, "\n");
    subcommand->text = text_copy(record->text, subcommand->span.end);
    LIST_ADD(&subcommand->effects, effect);
    struct effects *effects = NEW(struct effects);
    LIST_ADD(&effects->subcommands, subcommand);
    return effects;
}

static void restore_effect_templates(const struct source *source, const struct effects *effects)
{
    LIST_EACH (subcommand, &effects->subcommands) {
        (*subcommand)->text = restore_templates(source, (*subcommand)->text);
        LIST_EACH (effect, &(*subcommand)->effects)
            (*effect)->detail = restore_templates(source, (*effect)->detail);
    }
}

const struct verdict *evaluate_record(const struct policy *policy, const struct lint_record *record)
{
    const struct embedding *embedding = record->embedding;
    const struct request request = {
        record->text, record->length, .is_script = record->is_script, .is_embedded = embedding,
        .exits_on_error = embedding && embedding->context.exits_on_error};
    if (!embedding)
        return evaluate_command(policy, &request);
    const struct effects *effects = embedding->context.interpreter
                                        ? describe_foreign_script(policy, record)
                                        : analyze_command(policy, &request);
    if (embedding->context.is_disposable)
        waive_machine_guards(&policy->path_policy, effects, record->text);
    if (strstr(record->text, TEMPLATE_PLACEHOLDER))
        restore_effect_templates(embedding->source, effects);
    return evaluate_effects(policy, &request, effects);
}
