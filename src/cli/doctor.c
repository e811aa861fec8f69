#include "base/output.h"
#include "cli/doctor_needs.h"
#include "cli/options.h"
#include "cli/registries.h"
#include "cli/verbs.h"
#include "hosts/install/status.h"
#include "parse/bash_version.h"
#include "sandbox/run.h"

#include <stdlib.h>

static const char USAGE[] =
    "usage: gatedsh doctor [--mode MODE] [--config FILE] [--workspace DIR] [--cwd DIR]\n"
    "\n"
    "Shows the kernel's features, the config in force, the variables that commands do not get and\n"
    "each agent's hook. Tries each sandbox, git's hooks and signing, and the toolchains on PATH.\n"
    "Exits with 1 if one of them fails.\n";

static void print_row(const char *label, const char *text)
{
    output_line(text_format("  %-16s ", label), text);
}

static void print_kernel(void)
{
    output_text("Kernel\n");
    struct run_features features = run_features();
    LIST_EACH (feature, &features)
        print_row(feature->name, feature->state);
}

static const char *format_bash_version(int version)
{
    return version ? text_format("%d.%d", version / 100, version % 100) : "unknown";
}

static void print_shell(void)
{
    int version = read_bash_version(BASH_PROGRAM);
    bool is_supported =
        version >= BASH_VERSION_OLDEST_SUPPORTED && version <= BASH_VERSION_NEWEST_SUPPORTED;
    output_text("Shell\n");
    print_row("bash", text_format("%s (%s)%s", format_bash_version(version), BASH_PROGRAM,
                                  is_supported ? "" : ", which is not supported"));
    print_row("supported",
              text_format("%s to %s", format_bash_version(BASH_VERSION_OLDEST_SUPPORTED),
                          format_bash_version(BASH_VERSION_NEWEST_SUPPORTED)));
}

static void print_rules_set_aside(const struct rules *rules)
{
    output_text("Allow rules that auto mode sets aside, as they admit any code\n");
    bool is_empty = true;
    LIST_EACH (rule, rules) {
        if (rule->kind == RULE_DENY || rule->kind == RULE_ASK || !rule_is_too_broad(rule))
            continue;
        print_row("rule", text_format("%s (%s:%d)", rule->text, rule->file, rule->line));
        is_empty = false;
    }
    if (is_empty)
        output_text("  none\n");
}

static void print_config(const struct policy *policy)
{
    const struct config *config = &policy->config;
    output_text("Config\n");
    print_row("mode", mode_name(config->mode));
    print_row("workspace", policy->path_policy.workspace ? policy->path_policy.workspace : "none");
    LIST_EACH (layer, &config->layers) {
        const char *note = layer->only_tightens ? " (not trusted, so it only tightens)" : "";
        print_row("layer", text_concat(layer->file, note));
        LIST_EACH (key, &layer->ignored)
            print_row("ignored", *key);
    }
    LIST_EACH (note, &config->notes)
        print_row("note", *note);
}

/* Values are never shown. */
static void print_names(const char *label, const struct strings *variables)
{
    struct strings names = {0};
    LIST_EACH (variable, variables)
        LIST_ADD(&names, text_copy(*variable, strcspn(*variable, "=")));
    print_row(label, names.count ? strings_join(&names, " ") : "none");
}

static void print_agents(const struct policy *policy, bool can_confine)
{
    output_text("Agents\n");
    bool has_agent = false;
    const struct host_adapter *host;
    for (size_t i = 0; (host = get_host_adapter(i)); i++) {
        struct strings lines = describe_installed_hooks(host, &policy->path_policy);
        LIST_EACH (line, &lines)
            print_row(line == lines.items ? host->name : "", *line);
        has_agent |= lines.count > 0;
        if (!has_any_hook(host, &policy->path_policy))
            continue;
        print_row("", can_confine
                          ? "The hook can confine the commands that it allows."
                          : "The hook cannot confine builds and tests: the self-test failed.");
        struct strings limitations = list_host_limitations(host, &policy->path_policy);
        LIST_EACH (limitation, &limitations)
            print_row("", *limitation);
    }
    if (!has_agent)
        output_text("  none\n");
}

static bool print_self_test(const struct policy *policy, const char *name,
                            enum sandbox_profile profile)
{
    const char *problem = run_self_test(policy, profile);
    print_row(name, problem ? text_concat("FAILED: ", problem) : "ok");
    return !problem;
}

int verb_doctor(char **argv)
{
    struct arguments arguments = {"doctor", argv + 1};
    struct session_options options = {0};
    while (*arguments.next)
        if (!arguments_session_option(&arguments, &options))
            arguments_reject(&arguments, USAGE);
    const struct policy *policy = session_open(&options);

    print_kernel();
    print_shell();
    print_config(policy);
    print_rules_set_aside(&policy->config.rules);
    output_text("Variables dropped\n");
    print_names("secret", &policy->environment.secret);
    print_names("unsafe", &policy->environment.unsafe);
    print_registries(policy, print_row);
    output_text("Sandbox self-test\n");
    bool holds = print_self_test(policy, "read-only", SANDBOX_READ_ONLY);
    holds &= print_self_test(policy, "edits", SANDBOX_EDITS);
    holds &= print_self_test(policy, "query", SANDBOX_QUERY);
    bool can_confine = print_self_test(policy, "workspace", SANDBOX_WORKSPACE);
    print_agents(policy, can_confine);
    if (!can_confine)
        return EXIT_FAILURE;
    output_text("git and toolchains in the sandbox\n");
    holds &= check_needs(policy, print_row);
    return holds ? EXIT_SUCCESS : EXIT_FAILURE;
}
