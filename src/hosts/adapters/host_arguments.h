#pragma once

/* The command line of the host that started this hook, which can hold rules too. */

#include "base/text.h"

/*
 * Reads the arguments of process `pid_text` or, if that is NULL, of the nearest ancestor that is
 * not a shell. The list is empty if /proc does not show them.
 */
[[nodiscard]] struct strings read_host_arguments(const char *pid_text);

/* The values of the options in `names`, which spaces separate. Each takes all up to the next. */
[[nodiscard]] struct strings get_option_values(const struct strings *arguments, const char *names);

/* The same for options that take one value, and may be repeated. */
[[nodiscard]] struct strings get_single_option_values(const struct strings *arguments,
                                                      const char *names);

/* Splits values such as "Edit,Bash(git *)" at the commas and spaces outside parentheses. */
[[nodiscard]] struct strings split_rule_lists(const struct strings *values);
