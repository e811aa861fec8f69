#include "cli/options.h"

#include "base/output.h"

#include <stdlib.h>

bool arguments_flag(struct arguments *arguments, const char *name)
{
    if (!*arguments->next || !text_equal(*arguments->next, name))
        return false;
    arguments->next++;
    return true;
}

bool arguments_value(struct arguments *arguments, const char *name, const char **value)
{
    const char *word = *arguments->next;
    if (!word || !text_starts(word, name))
        return false;
    const char *rest = word + strlen(name);
    if (*rest && *rest != '=')
        return false;
    *value = *rest ? rest + 1 : *++arguments->next;
    if (!*value)
        fail("%s needs a value", name);
    arguments->next++;
    return true;
}

static void check_value(const char *option, const char *value, const char *problem)
{
    if (problem)
        fail("%s %s: %s", option, value, problem);
}

bool arguments_session_option(struct arguments *arguments, struct session_options *options)
{
    const char *value;
    if (arguments_flag(arguments, "--prompt")) {
        options->prompt = true;
    } else if (arguments_value(arguments, "--timeout", &value)) {
        check_value("--timeout", value, config_parse_duration(value, &options->timeout_ms));
        options->no_timeout = !options->timeout_ms;
    } else if (arguments_value(arguments, "--max-output", &value)) {
        check_value("--max-output", value, config_parse_size(value, &options->max_output));
        options->no_max_output = !options->max_output;
    } else {
        return arguments_value(arguments, "--mode", &options->mode) ||
               arguments_value(arguments, "--config", &options->config) ||
               arguments_value(arguments, "--workspace", &options->workspace) ||
               arguments_value(arguments, "--cwd", &options->cwd);
    }
    return true;
}

void arguments_reject(const struct arguments *arguments, const char *usage)
{
    const char *word = *arguments->next;
    const char *verb = arguments->verb ? text_concat(arguments->verb, " ") : "";
    if (text_equal(word, "-h") || text_equal(word, "--help")) {
        output_text(usage);
        exit(EXIT_SUCCESS);
    }
    fail("%s %s; see `gatedsh %s--help`", word[0] == '-' ? "unknown option" : "unexpected argument",
         word, verb);
}

struct strings arguments_rest(struct arguments *arguments)
{
    struct strings words = {0};
    while (*arguments->next)
        LIST_ADD(&words, *arguments->next++);
    return words;
}

int arguments_choice(const char *option, const char *value, const char *choices)
{
    struct strings names = text_split(choices, " ");
    for (size_t i = 0; i < names.count; i++)
        if (text_equal(names.items[i], value))
            return (int)i;
    fail("%s %s: expected one of %s", option, value, strings_join(&names, ", "));
}
