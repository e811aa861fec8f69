#pragma once

#include "gate/session.h"

/* For a verb's --help: the options that bear on a verdict. */
#define SESSION_OPTIONS_HELP \
    "  --mode MODE        " MODE_CHOICES "\n" \
    "  --config FILE      in place of ~/.config/gatedsh/gatedsh.ini\n" \
    "  --workspace DIR    in place of the enclosing git work tree\n" \
    "  --cwd DIR          where the command starts\n"

/* The words that a verb has yet to read. `next` ends in NULL. */
struct arguments {
    const char *verb;
    char **next;
};

/* Each takes its option if that is the next word, and says whether it did. */
bool arguments_flag(struct arguments *arguments, const char *name);
/* `--name VALUE` or `--name=VALUE`. Exits if the value is missing. */
bool arguments_value(struct arguments *arguments, const char *name, const char **value);
/* --mode, --config, --workspace, --cwd, --prompt, --timeout, --max-output. */
bool arguments_session_option(struct arguments *arguments, struct session_options *options);
/* If the next word is -h or --help, prints `usage` and exits with 0. Else says it is unknown. */
_Noreturn void arguments_reject(const struct arguments *arguments, const char *usage);

/* The words that are left. */
struct strings arguments_rest(struct arguments *arguments);
/* The place of `value` among `choices`, which single spaces separate. Exits if it is not there. */
int arguments_choice(const char *option, const char *value, const char *choices);
