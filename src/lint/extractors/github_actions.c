/* The `run` steps of GitHub Actions workflows and composite actions. */

#include "lint/extractors/yaml_formats.h"

constexpr size_t MAX_DEPTH = 6;

struct step_defaults {
    const char *shell, *directory;
    bool is_disposable;
};

/* `settings` is a step, or the value of `defaults.run`. */
static struct step_defaults apply_settings(struct step_defaults defaults,
                                           const struct yaml_node *settings)
{
    if (has_value(settings, "shell"))
        defaults.shell = get_value(settings, "shell")->text;
    if (has_value(settings, "working-directory"))
        defaults.directory = get_value(settings, "working-directory")->text;
    return defaults;
}

static struct step_defaults apply_defaults(struct step_defaults defaults,
                                           const struct yaml_node *owner)
{
    return apply_settings(defaults, get_value(get_value(owner, "defaults"), "run"));
}

static const char *select_interpreter(const char *shell)
{
    /* Any other value is an expression, or a wrapper that is assumed to start a POSIX shell. */
    const char *name = get_interpreter_name(shell);
    return text_among(name, OTHER_SHELLS " " SCRIPT_INTERPRETERS) ? name : NULL;
}

static bool has_action_key(const struct yaml_node *step)
{
    LIST_EACH (entry, step)
        if (text_among(entry->key, "run uses parallel wait wait-all cancel"))
            return true;
    return false;
}

/* `list` is the entry `steps`, or `parallel` in a step. */
static void extract_steps(struct extraction *extraction, struct yaml_entry list,
                          struct step_defaults defaults, size_t depth)
{
    if (depth > MAX_DEPTH)
        abort_extraction(extraction, list.offset,
                         "parallel steps are nested more than 6 levels deep");
    const struct yaml_node *steps = require_type(extraction, list, TREE_SEQUENCE);
    LIST_EACH (item, steps) {
        const struct yaml_node *step = require_type(extraction, *item, TREE_MAPPING);
        struct yaml_entry run = find_entry(step, "run");
        if (step->count && !has_action_key(step))
            report_syntax_error(extraction, item->offset, "the step has neither run nor uses");
        extract_steps(extraction, find_entry(step, "parallel"), defaults, depth + 1);
        struct slice script = map_scalar(extraction, require_type(extraction, run, TREE_SCALAR));
        if (script.start == script.end)
            continue;
        struct step_defaults settings = apply_settings(defaults, step);
        if (!charge_work(extraction, strlen(settings.shell) + strlen(settings.directory),
                         run.offset))
            return;
        struct run_context context = {.is_disposable = settings.is_disposable,
                                      .exits_on_error = true,
                                      .interpreter = select_interpreter(settings.shell)};
        emit_script(extraction, slice_whole(replace_templates(script, "${{", "}}")), run.offset,
                    change_run_directory(context, settings.directory));
    }
}

static bool contains_label(struct extraction *extraction, const struct yaml_node *node,
                           const char *pattern, size_t depth)
{
    if (depth > MAX_DEPTH || !charge_work(extraction, 1 + strlen(node->text), node->span.start))
        return false;
    LIST_EACH (entry, node)
        if (contains_label(extraction, entry->value, pattern, depth + 1))
            return true;
    return text_glob(pattern, text_lower(node->text));
}

static void extract_job(struct extraction *extraction, const struct yaml_node *job,
                        struct step_defaults defaults)
{
    const struct yaml_node *runner = get_value(job, "runs-on");
    bool is_self_hosted =
        contains_label(extraction, runner, "*self-hosted*", 0) ||
        (contains_label(extraction, runner, "*matrix.*", 0) &&
         contains_label(extraction, get_value(job, "strategy"), "self-hosted", 0));
    defaults.is_disposable = has_value(job, "container") || !is_self_hosted;
    if (!*defaults.shell && contains_label(extraction, runner, "windows*", 0))
        defaults.shell = "pwsh";
    extract_steps(extraction, find_entry(job, "steps"), apply_defaults(defaults, job), 0);
}

/* A Docker action's `args` follow its `entrypoint`. */
static void extract_docker_action(struct extraction *extraction, const struct yaml_node *runs)
{
    struct argument_vector vectors[2] = {};
    struct yaml_entry entrypoint = find_entry(runs, "entrypoint"), args = find_entry(runs, "args");
    vectors[0].offset = entrypoint.offset;
    vectors[1].offset = args.offset;
    if (entrypoint.value->type == TREE_SCALAR)
        LIST_ADD(&vectors[0], {.text = map_scalar(extraction, entrypoint.value)});
    LIST_EACH (item, args.value)
        LIST_ADD(&vectors[1], {.text = slice_whole(replace_templates(
                                   map_scalar(extraction, item->value), "${{", "}}"))});
    emit_container_command(extraction, &vectors[0], &vectors[1],
                           (struct run_context){.is_disposable = true});
}

bool is_github_document(const struct yaml_node *root)
{
    const struct yaml_node *jobs = get_value(root, "jobs");
    LIST_EACH (job, jobs)
        if (job->key && has_value(job->value, "runs-on"))
            return true;
    return has_value(get_value(root, "runs"), "using");
}

void extract_github_document(struct extraction *extraction, struct yaml_entry document)
{
    const struct yaml_node *root = require_type(extraction, document, TREE_MAPPING);
    if (root->count && !has_value(root, "jobs") && !has_value(root, "runs"))
        report_syntax_error(extraction, document.offset,
                            "expected the key jobs of a workflow, or runs of an action");
    struct step_defaults defaults = {.shell = "", .directory = ".", .is_disposable = true};
    const struct yaml_node *runs = require_type(extraction, find_entry(root, "runs"), TREE_MAPPING);
    extract_steps(extraction, find_entry(runs, "steps"), defaults, 0);
    extract_docker_action(extraction, runs);
    defaults = apply_defaults(defaults, root);
    const struct yaml_node *jobs = require_type(extraction, find_entry(root, "jobs"), TREE_MAPPING);
    LIST_EACH (entry, jobs) {
        const struct yaml_node *job = require_type(extraction, *entry, TREE_MAPPING);
        if (job->count && !has_value(job, "steps") && !has_value(job, "uses"))
            report_syntax_error(extraction, entry->offset, "the job has neither steps nor uses");
        extract_job(extraction, job, defaults);
    }
}
