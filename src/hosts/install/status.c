#include "hosts/install/status.h"

#include "base/file.h"
#include "hosts/adapters/host_rules.h"

static bool is_hook_trusted(const struct settings *settings, const struct path_policy *path_policy)
{
    const struct host_adapter *host = settings->host;
    struct hook_entries entries = list_hook_entries(settings);
    LIST_EACH (entry, &entries)
        if (host->settings.is_trusted &&
            !host->settings.is_trusted(entry, host_user_directory(host, path_policy)))
            return false;
    return true;
}

struct strings list_hook_warnings(const struct settings *settings,
                                  const struct path_policy *path_policy)
{
    const struct host_adapter *host = settings->host;
    struct strings warnings = {}, paths = list_settings_paths(host, path_policy);
    LIST_EACH (path, &paths) {
        struct settings other;
        const char *setting =
            settings_load(&other, host, *path) ? nullptr : find_disabling_setting(&other);
        if (setting)
            LIST_ADD(&warnings,
                     text_format("The hook will not run while %s sets %s.", *path, setting));
    }
    if (!is_hook_trusted(settings, path_policy))
        LIST_ADD(&warnings,
                 text_format("The hook is not trusted yet: %s.", host->settings.trust_hint));
    return warnings;
}

struct strings list_host_limitations(const struct host_adapter *host,
                                     const struct path_policy *path_policy)
{
    struct strings limitations = {};
    if (host_may_sandbox_commands(host, path_policy, path_policy->workspace))
        LIST_ADD(&limitations,
                 text_format("A command that runs in %s's own sandbox cannot be journaled, so "
                             "`gatedsh undo` does not cover it.",
                             host->title));
    if (host->settings.limitation)
        LIST_ADD(&limitations, host->settings.limitation);
    return limitations;
}

bool has_any_hook(const struct host_adapter *host, const struct path_policy *path_policy)
{
    struct strings paths = list_settings_paths(host, path_policy);
    LIST_EACH (path, &paths) {
        struct settings settings;
        if (!settings_load(&settings, host, *path) && settings_hook_options(&settings))
            return true;
    }
    return false;
}

/* `scope_option` is what `init` needs to select the file. */
static void describe_hook(struct strings *lines, const struct settings *settings,
                          const char *scope_option, const struct path_policy *path_policy)
{
    enum hook_state state = get_hook_state(settings);
    if (state == HOOK_ABSENT)
        return;
    const char *command = text_format("`gatedsh init %s%s`", settings->host->name, scope_option);
    const char *summary = "gates the shell and the file tools";
    if (state == HOOK_SHELL_ONLY)
        summary = text_format("gates only the shell; %s adds the file tools", command);
    else if (state == HOOK_MODIFIED)
        summary = text_format("is edited, outdated or for another gatedsh; %s renews it", command);
    struct strings warnings = list_hook_warnings(settings, path_policy);
    bool is_trusted = settings->host->settings.is_trusted && is_hook_trusted(settings, path_policy);
    LIST_ADD(lines, text_format("The hook in %s %s.%s", settings->path, summary,
                                is_trusted ? " It is trusted." : ""));
    LIST_EACH (warning, &warnings)
        strings_add_once(lines, *warning);
}

/* The host also calls a hook that it finds in Claude Code's settings, but takes no rewrite then. */
static bool has_unconfined_fallback(const struct host_adapter *host)
{
    for (size_t i = 0; i < HOST_EVENTS_MAX; i++)
        if (host->events[i].is_redundant && !host->events[i].capabilities.accepts_rewrite)
            return true;
    return false;
}

struct strings describe_installed_hooks(const struct host_adapter *host,
                                        const struct path_policy *path_policy)
{
    static const char scope_options[][12] = {
        [SCOPE_USER] = "", [SCOPE_PROJECT] = " --project", [SCOPE_LOCAL] = " --local"};
    struct strings lines = {}, paths = list_settings_paths(host, path_policy);
    for (size_t scope = 0; scope < paths.count; scope++) {
        struct settings settings;
        const char *error_message = settings_load(&settings, host, paths.items[scope]);
        if (error_message)
            LIST_ADD(&lines, text_format("Cannot read %s: %s.", paths.items[scope], error_message));
        else
            describe_hook(&lines, &settings, scope_options[scope], path_policy);
    }
    if (lines.count || !(find_installed_program(host->name) ||
                         file_is_directory(host_user_directory(host, path_policy))))
        return lines;
    LIST_ADD(&lines,
             text_format("%s has no hook; `gatedsh init %s` adds it.", host->title, host->name));
    if (has_unconfined_fallback(host))
        LIST_ADD(&lines, "It calls a hook in a project's .claude settings too, but permits no "
                         "rewrite there, and so no sandbox.");
    return lines;
}
