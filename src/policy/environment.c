#include "policy/environment.h"

#include "base/hash.h"
#include "programs/variables.h"
#include "secrets/formats.h"
#include "secrets/names.h"

#include <stdlib.h>

static const char DEFAULT_PATH[] =
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

enum { SEEN_SIZE = 512 };

static bool is_unsafe_to_inherit(const char *name, const char *value)
{
    unsigned traits = get_variable_traits(name);
    return traits & VARIABLE_SELECTS_ENCODING ? classify_locale(value) == LOCALE_DOUBLE_BYTE
                                              : traits & VARIABLE_UNSAFE_TO_INHERIT;
}

static bool is_listed(const struct strings *globs, const char *name)
{
    LIST_EACH (glob, globs)
        if (text_glob(text_lower(*glob), text_lower(name)))
            return true;
    return false;
}

static bool is_classifier_key(const struct config *config, const char *name)
{
    const char *chosen = config->classifier.key_variable, *provider = config->classifier.provider;
    if (chosen && text_equal(name, chosen))
        return true;
    return provider && text_equal(text_lower(name), text_concat(provider, "_api_key"));
}

static bool is_secret(const struct config *config, const char *name, const char *value)
{
    if (is_classifier_key(config, name) || is_listed(&config->env.drop, name))
        return true;
    return (classify_name(name, strlen(name)) != NAME_ORDINARY || has_secret_format(value)) &&
           !is_listed(&config->env.keep, name);
}

/* An empty entry means the working directory too. NULL if nothing is left. */
static const char *without_relative_entries(const char *variable)
{
    const char *value = strchr(variable, '=') + 1;
    bool is_clean = *value == '/';
    for (const char *colon = strchr(value, ':'); colon; colon = strchr(colon + 1, ':'))
        is_clean &= colon[1] == '/';
    if (is_clean)
        return variable;
    struct strings entries = text_split(value, ":"), absolute = {0};
    LIST_EACH (entry, &entries)
        if (**entry == '/')
            LIST_ADD(&absolute, *entry);
    const char *name = text_copy(variable, (size_t)(value - variable));
    return absolute.count ? text_concat(name, strings_join(&absolute, ":")) : NULL;
}

static bool is_search_path(const struct config *config, const char *name)
{
    return (name[0] == 'P' && text_equal(name, "PATH")) ||
           (config->env.keep.count && text_equal(name, "LD_LIBRARY_PATH") &&
            is_listed(&config->env.keep, name));
}

static void sort_variable(struct environment *environment, const struct config *config,
                          const char *variable, bool seen[SEEN_SIZE])
{
    const char *equals = strchr(variable, '=');
    if (!equals || equals == variable)
        return;
    const char *name = text_copy(variable, (size_t)(equals - variable)), *value = equals + 1;
    /* Of two with one name, getenv takes the first and bash the last. */
    bool *is_familiar = &seen[hash_text(name) % SEEN_SIZE];
    if (*is_familiar && environment_find(&environment->kept, name))
        return;
    *is_familiar = true;
    const char *safe = variable;
    if (is_search_path(config, name))
        safe = without_relative_entries(variable);
    else if (is_unsafe_to_inherit(name, value))
        safe = NULL;

    if (!safe)
        LIST_ADD(&environment->unsafe, variable);
    else if (is_secret(config, name, value))
        LIST_ADD(&environment->secret, text_copy(variable, strlen(variable)));
    else
        LIST_ADD(&environment->kept, safe);
}

static bool is_git_config_variable(const char *variable)
{
    return text_starts(variable, "GIT_CONFIG_") &&
           text_among(variable, "GIT_CONFIG_KEY_* GIT_CONFIG_VALUE_* GIT_CONFIG_COUNT=*");
}

/* git exits with 128 if a pair below GIT_CONFIG_COUNT is incomplete, so the rest are renumbered. */
static void renumber_git_config(struct environment *environment)
{
    bool has_dropped = false;
    LIST_EACH (variable, &environment->secret)
        has_dropped |= is_git_config_variable(*variable);
    const char *count =
        has_dropped ? environment_find(&environment->kept, "GIT_CONFIG_COUNT") : NULL;
    if (!count)
        return;
    struct strings kept = {0};
    LIST_EACH (variable, &environment->kept)
        if (!is_git_config_variable(*variable))
            LIST_ADD(&kept, *variable);
    size_t pair_count = strtoul(count, NULL, 10), kept_count = 0;
    for (size_t i = 0; i < pair_count && i < environment->kept.count + environment->secret.count;
         i++) {
        const char *key =
            environment_find(&environment->kept, text_format("GIT_CONFIG_KEY_%zu", i));
        const char *value =
            environment_find(&environment->kept, text_format("GIT_CONFIG_VALUE_%zu", i));
        if (!key || !value)
            continue;
        LIST_ADD(&kept, text_format("GIT_CONFIG_KEY_%zu=%s", kept_count, key));
        LIST_ADD(&kept, text_format("GIT_CONFIG_VALUE_%zu=%s", kept_count++, value));
    }
    LIST_ADD(&kept, text_format("GIT_CONFIG_COUNT=%zu", kept_count));
    environment->kept = kept;
}

struct environment filter_environment(char *const *variables, const struct config *config)
{
    struct environment environment = {0};
    bool seen[SEEN_SIZE] = {0};
    for (; *variables; variables++)
        sort_variable(&environment, config, *variables, seen);
    renumber_git_config(&environment);
    /* bash's own default ends in `.` */
    if (!environment_find(&environment.kept, "PATH"))
        LIST_ADD(&environment.kept, DEFAULT_PATH);
    return environment;
}
