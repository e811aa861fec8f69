#pragma once

/* From a host's call to gatedsh's reply. No command is run. */

#include "gate/session.h"
#include "hosts/adapters/reply.h"

/* Whether the host's own settings hold gatedsh's hook. */
typedef bool installed_hook_test(const struct host_adapter *host,
                                 const struct path_policy *path_policy);

/* Exits with a message on a bad option or config. */
[[nodiscard]] struct hook_reply answer_hook_call(struct hook_call *call,
                                                 struct session_options options,
                                                 installed_hook_test *is_hook_installed);
