#pragma once

#include "policy/execution_plan.h"

/* Replaces this process with `bash -c` for the request's text, options and arguments. */
[[noreturn]] void exec_bash(const struct request *request, const struct strings *variables);
