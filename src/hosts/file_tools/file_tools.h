#pragma once

/* From the call of a host's file tool to gatedsh's reply. Only the path guards apply. */

#include "hosts/hook/hook.h"

/* Exits with a message on a bad option or config. */
[[nodiscard]] struct hook_reply answer_file_tool_call(struct hook_call *call,
                                                      struct session_options options,
                                                      installed_hook_test *is_hook_installed);
