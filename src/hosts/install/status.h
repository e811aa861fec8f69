#pragma once

/* What `init` and `doctor` report about a host's hook. The lines are not escaped yet. */

#include "hosts/install/settings.h"

/* One line for each hook of `host`, followed by its warnings. Empty if `host` is not installed. */
[[nodiscard]] struct strings describe_installed_hooks(const struct host_adapter *host,
                                                      const struct path_policy *path_policy);
[[nodiscard]] bool has_any_hook(const struct host_adapter *host,
                                const struct path_policy *path_policy);

/* Why the host would not run the hook in `settings`. */
[[nodiscard]] struct strings list_hook_warnings(const struct settings *settings,
                                                const struct path_policy *path_policy);
/* Where a command of `host` cannot be confined or journaled. */
[[nodiscard]] struct strings list_host_limitations(const struct host_adapter *host,
                                                   const struct path_policy *path_policy);
