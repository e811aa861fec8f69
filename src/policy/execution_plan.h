#pragma once

/*
 * A text that gatedsh can run without bash: lists and pipelines of simple commands whose words are
 * literal. The plan is a flat list in the order of the text.
 */

#include "policy/evaluate.h"

/* The kernel's limit for one argument. */
constexpr size_t ARGUMENT_LENGTH_MAX = 128 * 1024 - 1;

enum redirect_action : uint8_t {
    REDIRECT_ACTION_READ,
    REDIRECT_ACTION_TRUNCATE,
    REDIRECT_ACTION_APPEND,
    REDIRECT_ACTION_READ_WRITE,
    REDIRECT_ACTION_DUPLICATE,
    REDIRECT_ACTION_INPUT_TEXT, /* a heredoc or a here-string */
};

struct planned_redirect {
    enum redirect_action action;
    int descriptor;   /* 0, 1 or 2 */
    const char *text; /* a path, "1" or "2", or the input, which is empty or ends in a newline */
};

/* What joins a command to the one before it. */
enum connector : uint8_t { CONNECTOR_SEQUENCE, CONNECTOR_AND, CONNECTOR_OR, CONNECTOR_PIPE };

enum planned_builtin : uint8_t {
    PLANNED_PROGRAM,
    PLANNED_TRUE,
    PLANNED_FALSE,
    PLANNED_ECHO,
    PLANNED_PWD,
    PLANNED_CD,
};

struct planned_command {
    enum connector connector;
    enum planned_builtin builtin;
    bool replaces_shell; /* `bash -c` would exec it without a fork */
    struct strings words;
    struct strings assignments; /* NAME=VALUE */
    struct {
        LIST_OF(struct planned_redirect);
    } redirects;
    const char *operand;     /* echo's output, or cd's directory */
    const struct node *node; /* its syntax, and its subcommand once the text is analyzed */
    const char *input_end;   /* how far bash has read the text when the command runs */
};

struct execution_plan {
    LIST_OF(struct planned_command);
    const struct request *request;
    bool exits_on_error, has_pipefail;
};

/* NULL if the text, a shell option or the environment needs bash. */
[[nodiscard]] const struct execution_plan *build_execution_plan(const struct policy *policy,
                                                                const struct request *request,
                                                                const struct effects *effects);

/* The part of that which depends only on the text. `home` is the value of HOME, or NULL. */
[[nodiscard]] const struct execution_plan *
plan_script(const struct node *root, const struct request *request, const char *home);

/* The number of commands in the pipeline that starts at `first`. */
[[nodiscard]] size_t count_pipeline_stages(const struct execution_plan *plan,
                                           const struct planned_command *first);

/* One line with the meaning of the command, without its redirects before `first_redirect`. */
[[nodiscard]] const char *format_planned_command(const struct planned_command *command,
                                                 size_t first_redirect);

/* The value of $0. */
static inline const char *get_shell_name(const struct execution_plan *plan)
{
    return plan->request->arguments.count ? plan->request->arguments.items[0] : "bash";
}
