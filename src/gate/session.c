#include "gate/session.h"

#include "base/buffer.h"
#include "config/grant.h"
#include "gate/locations.h"
#include "policy/environment.h"
#include "sandbox/run.h"

#include <unistd.h>

enum { STRICT_TIMEOUT_MS = 20 * 1000, STRICT_MAX_OUTPUT = 64 * 1024 };

/* Returns NULL if the INI cannot express `directory`. */
static const char *format_write_line(const char *directory)
{
    struct grant grant;
    return directory[0] == '/' && create_grant("paths", directory, "write", directory, &grant)
               ? format_grant_line(&grant)
               : nullptr;
}

bool is_addable_directory(const char *directory)
{
    return !text_equal(directory, "/") && format_write_line(directory);
}

/* They go through the loader, so that they do exactly what they would do in the INI. */
static const char *format_write_lines(const struct strings *directories)
{
    struct buffer text = {};
    buffer_add(&text, "[paths]\n");
    LIST_EACH (directory, directories) {
        if (!is_addable_directory(*directory))
            fail("--add-dir %s: expected an absolute path below /, of visible characters",
                 *directory);
        buffer_format(&text, "%s\n", format_write_line(*directory));
    }
    return text.data;
}

static void load_config(struct policy *policy, const struct session_options *options)
{
    enum mode mode;
    if (options->mode && !mode_parse(options->mode, &mode))
        fail("--mode %s: expected " MODE_CHOICES, options->mode);
    struct config_sources sources = {
        .home = policy->path_policy.home,
        .state = policy->path_policy.state,
        .workspace = policy->path_policy.workspace,
        .system_file = SYSTEM_CONFIG,
        .user_file = locations_user_file(&policy->path_policy, options),
        .user_file_required = options->config != NULL,
        .mode = options->mode ? &mode : NULL,
        .mode_is_standing = options->mode_is_standing,
    };
    struct strings problems = config_load(&policy->config, &sources);
    if (!problems.count && options->added_directories.count)
        problems = apply_config_text(&policy->config, &sources, "--add-dir",
                                     format_write_lines(&options->added_directories));
    LIST_EACH (problem, &problems)
        complain("%s", *problem);
    if (problems.count)
        fail("nothing runs until the config is fixed; see gatedsh.ini(5)");
}

static void apply_options(struct config *config, const struct session_options *options)
{
    config->approval.prompt |= options->prompt;
    if (options->timeout_ms || options->no_timeout)
        config->run.timeout_ms = options->timeout_ms;
    if (options->max_output || options->no_max_output)
        config->run.max_output = options->max_output;
    if (config->mode == MODE_STRICT && !config->run.timeout_ms)
        config->run.timeout_ms = STRICT_TIMEOUT_MS;
    if (config->mode == MODE_STRICT && !config->run.max_output)
        config->run.max_output = STRICT_MAX_OUTPUT;
}

struct policy *session_open(const struct session_options *options)
{
    struct policy *policy = NEW(struct policy);
    struct path_policy *path_policy = &policy->path_policy;
    *path_policy = create_path_policy(options);
    load_config(policy, options);
    apply_options(&policy->config, options);
    locations_complete(path_policy, &policy->config);
    policy->environment = filter_environment(environ, &policy->config);
    policy->is_from_hook = options->is_from_hook;
    policy->get_missing_feature = get_missing_sandbox_feature;
    return policy;
}
