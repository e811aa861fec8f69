#pragma once

/* gatedsh's hook in a host's settings file. */

#include "hosts/adapters/host.h"
#include "hosts/install/document.h"
#include "paths/path_policy.h"

enum settings_scope { SCOPE_USER, SCOPE_PROJECT, SCOPE_LOCAL };

struct settings {
    const struct host_adapter *host;
    const char *path;
    const char *original; /* "" if there is no such file */
    struct document document;
};

/* Every scope but SCOPE_USER needs a workspace. */
const char *settings_path(const struct host_adapter *host, enum settings_scope scope,
                          const struct path_policy *path_policy);

/* The path of each scope that applies here, whether or not the file exists. */
[[nodiscard]] struct strings list_settings_paths(const struct host_adapter *host,
                                                 const struct path_policy *path_policy);

/* Returns what keeps the file from being edited safely, or NULL. A missing file is an empty one. */
const char *settings_load(struct settings *settings, const struct host_adapter *host,
                          const char *path);

/* The options of the hook that is installed, as shell text; NULL if none is. */
const char *settings_hook_options(const struct settings *settings);

/* These change only `document`. `options` is shell text, each word after a space. */
void settings_add_hook(struct settings *settings, const char *options);
void settings_remove_hook(struct settings *settings);

/* The text to save. NULL if the file is gatedsh's own and holds no hook, so it is to be deleted. */
[[nodiscard]] const char *format_settings(const struct settings *settings);

/* Whether nothing is left but the members that the host requires. */
[[nodiscard]] bool are_settings_empty(const struct settings *settings);

/* Names the setting by which the file switches every hook off, or returns NULL. */
[[nodiscard]] const char *find_disabling_setting(const struct settings *settings);

struct hook_entries {
    LIST_OF(struct hook_entry);
};

[[nodiscard]] struct hook_entries list_hook_entries(const struct settings *settings);

enum hook_state : uint8_t {
    HOOK_ABSENT,
    HOOK_MODIFIED,   /* edited, or for a gatedsh at another path */
    HOOK_SHELL_ONLY, /* as 0.2.0 wrote it */
    HOOK_CURRENT,
};

/* `settings` must be as it was loaded. */
[[nodiscard]] enum hook_state get_hook_state(const struct settings *settings);

/* Whether the user's or the project's settings have this program gate the shell tool. */
bool settings_hold_hook(const struct host_adapter *host, const struct path_policy *path_policy);
/* The same for the file tools too. */
bool has_current_hook(const struct host_adapter *host, const struct path_policy *path_policy);
