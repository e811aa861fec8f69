#include "base/file.h"
#include "base/hash.h"
#include "base/lines.h"
#include "base/output.h"
#include "base/path.h"
#include "cli/options.h"
#include "cli/registries.h"
#include "cli/verbs.h"
#include "hosts/adapters/host_rules.h"
#include "hosts/install/settings.h"
#include "hosts/install/status.h"
#include "sandbox/run.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

static const char USAGE_FORMAT[] =
    "usage: gatedsh init [HOST [--user | --project | --local] [--mode MODE] [--config FILE]\n"
    "                          [--workspace DIR] [--dry-run] [--remove]]\n"
    "\n"
    "Adds gatedsh's hook to the settings of HOST, or upgrades it. With no HOST, lists the agents\n"
    "that are installed. HOST is %s.\n"
    "\n"
    "  --user           for all your projects (the default)\n"
    "  --project        in this project's shared settings\n"
    "  --local          in this project's private settings (%s only)\n"
    "  --workspace DIR  the project, if it is not the one you are in\n"
    "  --mode MODE      the mode for the hook to use, such as auto\n"
    "  --config FILE    the config file for the hook to use\n"
    "  --dry-run        show the change without making it\n"
    "  --remove         take the hook out again\n";

struct init {
    const struct host_adapter *host;
    enum settings_scope scope;
    struct session_options options;
    const char *state_directory;
    bool dry_run, remove;
};

static bool has_local_settings(const struct host_adapter *host)
{
    return *host->settings.local_file;
}

static void read_option(struct arguments *arguments, struct init *init)
{
    if (arguments_flag(arguments, "--user"))
        init->scope = SCOPE_USER;
    else if (arguments_flag(arguments, "--project"))
        init->scope = SCOPE_PROJECT;
    else if (arguments_flag(arguments, "--local"))
        init->scope = SCOPE_LOCAL;
    else if (arguments_flag(arguments, "--dry-run"))
        init->dry_run = true;
    else if (arguments_flag(arguments, "--remove"))
        init->remove = true;
    else if (!arguments_value(arguments, "--mode", &init->options.mode) &&
             !arguments_value(arguments, "--config", &init->options.config) &&
             !arguments_value(arguments, "--workspace", &init->options.workspace))
        arguments_reject(arguments, text_format(USAGE_FORMAT, format_host_names(NULL),
                                                format_host_names(has_local_settings)));
}

static struct init read_arguments(char **argv)
{
    struct arguments arguments = {"init", argv + 1};
    struct init init = {0};
    const char *host = NULL;
    while (*arguments.next) {
        if (!host && **arguments.next != '-')
            host = *arguments.next++;
        else
            read_option(&arguments, &init);
    }
    init.host = host ? find_host_adapter(host) : NULL;
    if (!init.host)
        fail("init: name the agent: %s", format_host_names(NULL));
    if (init.scope == SCOPE_LOCAL && !has_local_settings(init.host))
        fail("init: %s has no private project settings; use --project or --user", init.host->title);
    if (init.scope == SCOPE_USER && init.options.workspace)
        fail("init: --workspace needs --project or --local");
    return init;
}

static void show_lines(const char *sign, const struct strings *lines, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++) {
        const char *line = lines->items[i];
        size_t tabs = strspn(line, "\t");
        output_line(text_concat(sign, text_copy(line, tabs)), line + tabs);
    }
}

/* For a file that is all on one line. */
static void drop_common_ends(const char **old, const char **new)
{
    while (**old && **old == **new)
        ++*old, ++*new;
    size_t old_length = strlen(*old), new_length = strlen(*new);
    while (old_length && new_length && (*old)[old_length - 1] == (*new)[new_length - 1])
        old_length--, new_length--;
    *old = text_format("...%.*s...", (int)old_length, *old);
    *new = text_format("...%.*s...", (int)new_length, *new);
}

/* Only the lines from the first that differs to the last: settings can hold keys. */
static void show_change(const char *before, const char *after)
{
    struct strings old = text_split(before, "\r\n"), new = text_split(after, "\r\n");
    if (old.count == 1 && new.count == 1)
        drop_common_ends(old.items, new.items);
    size_t same = 0;
    while (same < old.count && same < new.count && text_equal(old.items[same], new.items[same]))
        same++;
    while (old.count > same && new.count > same &&
           text_equal(old.items[old.count - 1], new.items[new.count - 1])) {
        old.count--;
        new.count--;
    }
    if (old.count != new.count) {
        show_lines("- ", &old, same, old.count);
        show_lines("+ ", &new, same, new.count);
        return;
    }
    for (size_t i = same; i < old.count; i++) {
        if (!text_equal(old.items[i], new.items[i])) {
            show_lines("- ", &old, i, i + 1);
            show_lines("+ ", &new, i, i + 1);
        }
    }
}

static void save_settings(const struct settings *settings, const char *text)
{
    /* Through a link, even one whose target is yet to be made. */
    const char *path = path_resolve("/", settings->path, PATH_FOLLOW, NULL);
    if (!path)
        errno = ELOOP;
    if (!path || !file_make_directories(path_parent(path), 0755) ||
        (file_exists(path) && access(path, W_OK) != 0) ||
        !file_replace(path, text, strlen(text), 0644))
        fail("init: cannot write %s: %s", settings->path, strerror(errno));
}

/* An empty file in the state directory, which records that `init` created the settings file. */
static const char *get_creation_marker(const struct init *init, const struct settings *settings)
{
    return text_format("%s/created-settings-v1-%016" PRIx64, init->state_directory,
                       hash_text(settings->path));
}

static void delete_settings(const struct init *init, const struct settings *settings)
{
    if (!init->dry_run && unlink(settings->path) != 0)
        fail("init: cannot delete %s: %s", settings->path, strerror(errno));
    output_line(init->dry_run ? "Would delete " : "Deleted ", settings->path);
}

/* Saved first, so that a reader that leaves early (`| head -1`) cannot stop the change. */
static void apply(const struct init *init, const struct settings *settings)
{
    const char *text = format_settings(settings), *marker = get_creation_marker(init, settings);
    bool is_new = !file_exists(settings->path);
    bool was_created = file_exists(marker) && !file_is_link(settings->path);
    if (init->remove && !init->dry_run)
        unlink(marker);
    if (!text || (was_created && are_settings_empty(settings))) {
        delete_settings(init, settings);
        return;
    }
    if (!init->dry_run)
        save_settings(settings, text);
    /* Without the marker, --remove leaves an empty object, which is harmless. */
    if (!init->dry_run && is_new && file_make_directories(init->state_directory, 0700))
        (void)file_replace(marker, "", 0, 0600);
    output_line(init->dry_run ? "Would change " : "Changed ", settings->path);
    show_change(settings->original, text);
}

static bool person_wants_auto(void)
{
    output_text("The sandbox works on this machine. In auto mode, tests and builds run inside it\n"
                "without a prompt. Use auto mode? [y/N] ");
    return lines_read_yes();
}

static const char *hook_options(const struct init *init, const struct policy *policy)
{
    struct buffer options = {0};
    if (init->options.mode)
        buffer_format(&options, " --mode %s", init->options.mode);
    if (init->options.config) {
        buffer_add(&options, " --config ");
        buffer_add_shell_word(&options, policy->config.user_file);
    }
    return buffer_text(&options);
}

static void advise(const struct init *init, const struct settings *settings,
                   const struct path_policy *path_policy)
{
    struct strings warnings = list_hook_warnings(settings, path_policy);
    LIST_EACH (warning, &warnings)
        output_line("", *warning);
    output_text(text_format("Restart %s if it is running.\n", init->host->title));
    struct strings limitations = list_host_limitations(init->host, path_policy);
    LIST_EACH (limitation, &limitations)
        output_line("", *limitation);
    if (host_rules_in_force(init->host, path_policy, path_policy->workspace).count)
        output_text(
            text_format("To carry over the rules that you already have, see `gatedsh import %s`.\n",
                        init->host->name));
}

static void install(struct init *init, struct settings *settings, const struct policy *policy)
{
    const char *installed = settings_hook_options(settings);
    bool keeps_options = installed && !init->options.mode && !init->options.config;
    bool offers_auto = !installed && !init->options.mode && policy->config.mode == MODE_DEFAULT &&
                       !run_self_test(policy, SANDBOX_WORKSPACE);
    if (offers_auto && !init->dry_run && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)) {
        offers_auto = false;
        init->options.mode = person_wants_auto() ? mode_name(MODE_AUTO) : NULL;
    }
    settings_add_hook(settings, keeps_options ? installed : hook_options(init, policy));
    if (text_same(format_settings(settings), settings->original))
        output_line("The hook is already in ", settings->path);
    else
        apply(init, settings);
    if (!init->dry_run)
        advise(init, settings, &policy->path_policy);
    const char *lack =
        policy->config.mode == MODE_AUTO ? run_self_test(policy, SANDBOX_WORKSPACE) : NULL;
    if (lack)
        output_line("auto mode will allow little on this machine: ", lack);
    if (!init->dry_run && !lack &&
        (policy->config.mode == MODE_AUTO || text_same(init->options.mode, mode_name(MODE_AUTO))))
        offer_registries(policy);
    if (offers_auto)
        output_text(
            "The sandbox works on this machine. To let tests and builds run inside it without\n"
            "a prompt, repeat this command with --mode auto.\n");
}

static void uninstall(const struct init *init, struct settings *settings)
{
    if (!settings_hook_options(settings)) {
        output_line("There is no gatedsh hook in ", settings->path);
        return;
    }
    settings_remove_hook(settings);
    apply(init, settings);
}

static void list_installed_agents(void)
{
    struct path_policy path_policy = create_path_policy(&(struct session_options){});
    bool has_agent = false;
    const struct host_adapter *host;
    for (size_t i = 0; (host = get_host_adapter(i)); i++) {
        struct strings lines = describe_installed_hooks(host, &path_policy);
        LIST_EACH (line, &lines)
            output_line(text_format("%-9s ", line == lines.items ? host->name : ""), *line);
        has_agent |= lines.count > 0;
    }
    if (!has_agent)
        output_text(text_format("Found no agent on PATH or in your home directory. "
                                "`gatedsh init HOST` takes %s.\n",
                                format_host_names(nullptr)));
}

int verb_init(char **argv)
{
    if (!argv[1]) {
        list_installed_agents();
        return 0;
    }
    struct init init = read_arguments(argv);
    struct path_policy path_policy = create_path_policy(&init.options);
    init.state_directory = path_policy.state;
    if (init.scope != SCOPE_USER && !path_policy.workspace)
        fail("init: this directory is not a project; go to one, or use --user");

    struct settings settings;
    const char *path = settings_path(init.host, init.scope, &path_policy);
    const char *problem = settings_load(&settings, init.host, path);
    if (problem)
        fail("init: leaving %s as it is: %s", path, problem);
    /* Removal reads no config: a broken one blocks every command, so the hook may have to go. */
    if (init.remove)
        uninstall(&init, &settings);
    else
        install(&init, &settings, session_open(&init.options));
    return 0;
}
