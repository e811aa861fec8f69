/* The scripts of GitLab CI jobs. Included files are not read. */

#include "lint/extractors/yaml_formats.h"

/* GitLab's own limit for nested lists, references and `extends` is 10 or 11. */
constexpr size_t MAX_DEPTH = 16;
static const char SCRIPT_KEYS[] = "before_script script after_script pre_get_sources_script";

struct pipeline {
    struct extraction *extraction;
    const struct yaml_node *root;
};

static const struct yaml_node *look_up(const struct pipeline *pipeline,
                                       const struct yaml_node *mapping, const char *key)
{
    bool is_within_limit = charge_work(pipeline->extraction, 1 + mapping->count / 16, 0);
    return get_value(is_within_limit ? mapping : &(struct yaml_node){}, key);
}

/* The value of `key` in `job` or in a job that it extends. */
static const struct yaml_node *find_inherited(const struct pipeline *pipeline,
                                              const struct yaml_node *job, const char *key,
                                              size_t depth)
{
    const struct yaml_node *value = look_up(pipeline, job, key);
    const struct yaml_node *parents = look_up(pipeline, job, "extends");
    size_t parent_count = parents->type == TREE_SCALAR ? 1 : parents->count;
    while (value->type == TREE_NULL && depth < MAX_DEPTH && parent_count-- > 0) {
        const char *name = (parents->count ? parents->items[parent_count].value : parents)->text;
        value = find_inherited(pipeline, look_up(pipeline, pipeline->root, name), key, depth + 1);
    }
    return value;
}

static bool has_setting(const struct pipeline *pipeline, const struct yaml_node *job,
                        const char *key)
{
    return find_inherited(pipeline, job, key, 0)->type != TREE_NULL ||
           look_up(pipeline, look_up(pipeline, pipeline->root, "default"), key)->type !=
               TREE_NULL ||
           look_up(pipeline, pipeline->root, key)->type != TREE_NULL;
}

static struct slice map_text(const struct pipeline *pipeline, const struct yaml_node *node)
{
    return slice_whole(replace_templates(map_scalar(pipeline->extraction, node), "$[[", "]]"));
}

/* The items of a script run in one shell, so they are joined. */
static void append_commands(const struct pipeline *pipeline, struct mapped_text *script,
                            struct yaml_entry entry, size_t depth)
{
    struct extraction *extraction = pipeline->extraction;
    const struct yaml_node *node = entry.value;
    if (!charge_work(extraction, 8, entry.offset))
        return;
    if (depth > MAX_DEPTH) {
        abort_extraction(extraction, entry.offset,
                         "lists or references are nested more than 16 levels deep");
    } else if (node->type != TREE_SEQUENCE) {
        append_slice(script, map_text(pipeline, require_type(extraction, entry, TREE_SCALAR)));
        append_separator(script, "\n");
    } else if (text_same(node->tag, "!reference")) {
        entry.value = pipeline->root;
        LIST_EACH (key, node)
            entry.value = find_inherited(pipeline, entry.value, key->value->text, 0);
        /* The target may be in an included file. */
        if (entry.value->type == TREE_NULL)
            append_placeholder(script, (struct span){(uint32_t)entry.offset, node->span.end});
        append_commands(pipeline, script, entry, depth + 1);
    } else {
        LIST_EACH (item, node)
            append_commands(pipeline, script, *item, depth + 1);
    }
}

static void extract_script_entry(const struct pipeline *pipeline, struct yaml_entry entry,
                                 struct run_context context)
{
    struct mapped_text script = {0};
    append_commands(pipeline, &script, entry, 0);
    emit_script(pipeline->extraction, slice_whole(&script), entry.offset, context);
}

static struct argument_vector read_arguments(const struct pipeline *pipeline,
                                             struct yaml_entry entry)
{
    struct argument_vector arguments = {.offset = entry.offset};
    LIST_EACH (item, entry.value)
        if (charge_work(pipeline->extraction, 8, item->offset) && *item->value->text)
            LIST_ADD(&arguments, {.text = map_text(pipeline, item->value)});
    return arguments;
}

/* `container` is the value of `image`, or an item of `services`. */
static void extract_container(const struct pipeline *pipeline, const struct yaml_node *container)
{
    if (!charge_work(pipeline->extraction, 1 + container->count, 0))
        return;
    struct argument_vector entrypoint =
        read_arguments(pipeline, find_entry(container, "entrypoint"));
    struct argument_vector command = read_arguments(pipeline, find_entry(container, "command"));
    emit_container_command(pipeline->extraction, &entrypoint, &command,
                           (struct run_context){.is_disposable = true});
}

static void extract_job_entry(const struct pipeline *pipeline, struct yaml_entry entry,
                              struct run_context context)
{
    if (text_among(entry.key, SCRIPT_KEYS)) {
        extract_script_entry(pipeline, entry, context);
    } else if (text_equal(entry.key, "hooks")) {
        extract_script_entry(pipeline, find_entry(entry.value, "pre_get_sources_script"), context);
    } else if (text_equal(entry.key, "run")) {
        LIST_EACH (step, entry.value)
            extract_script_entry(pipeline, find_entry(step->value, "script"), context);
    } else if (text_equal(entry.key, "image")) {
        extract_container(pipeline, entry.value);
    } else if (text_equal(entry.key, "services")) {
        LIST_EACH (service, entry.value)
            extract_container(pipeline, service->value);
    }
}

static struct run_context get_job_context(const struct pipeline *pipeline,
                                          const struct yaml_node *job)
{
    /* Tags select a specific runner, which uses its own machine unless the job names an image. */
    bool is_disposable = has_setting(pipeline, job, "image") || !has_setting(pipeline, job, "tags");
    const struct yaml_node *tags = find_inherited(pipeline, job, "tags", 0);
    struct run_context context = {.is_disposable = is_disposable, .exits_on_error = true};
    for (size_t i = 0; i < tags->count && charge_work(pipeline->extraction, 8, 0); i++) {
        const char *tag = tags->items[i].value->text;
        context.is_disposable |= text_among(tag, "*docker* *kubernetes* *k8s* saas-* gitlab-org*");
        if (text_among(tag, "*windows* *powershell*"))
            context.interpreter = "powershell";
    }
    return context;
}

bool is_gitlab_document(const struct yaml_node *root)
{
    static const char job_keys[][8] = {"stage", "image", "extends", "rules",
                                       "only",  "tags",  "needs"};
    bool has_stages = has_value(root, "stages");
    LIST_EACH (job, root) {
        if (!job->key ||
            !(has_value(job->value, "script") || has_value(job->value, "before_script")))
            continue;
        for (size_t i = 0; i < COUNT_OF(job_keys); i++)
            if (has_stages || *job->key == '.' || has_value(job->value, job_keys[i]))
                return true;
    }
    return false;
}

void extract_gitlab_document(struct extraction *extraction, struct yaml_entry document)
{
    const struct pipeline pipeline = {extraction, require_type(extraction, document, TREE_MAPPING)};
    LIST_EACH (entry, pipeline.root) {
        if (text_among(entry->key, "variables include stages workflow spec cache"))
            continue;
        if (text_among(entry->key, "before_script after_script image services") ||
            (text_equal(entry->key, "script") && entry->value->type != TREE_MAPPING)) {
            extract_job_entry(&pipeline, *entry, get_job_context(&pipeline, pipeline.root));
            continue;
        }
        /* A hidden key may hold anything for an anchor. */
        if (*entry->key == '.' && entry->value->type != TREE_MAPPING)
            continue;
        const struct yaml_node *job = require_type(extraction, *entry, TREE_MAPPING);
        struct run_context context = get_job_context(&pipeline, job);
        LIST_EACH (job_entry, job)
            extract_job_entry(&pipeline, *job_entry, context);
    }
}
