#include "cli/registries.h"

#include "approve/save_rules.h"
#include "base/lines.h"
#include "base/output.h"
#include "base/subprocess.h"
#include "parse/bash_version.h"
#include "policy/trusted_programs.h"

#include <errno.h>
#include <unistd.h>

constexpr long QUERY_TIMEOUT_MS = 30'000;
constexpr size_t OUTPUT_SIZE_MAX = 256 << 10;

/* No query may download its own tool. */
static const char OFFLINE_VARIABLES[] = "COREPACK_ENABLE_NETWORK=0 GOTOOLCHAIN=local "
                                        "RUSTUP_AUTO_INSTALL=0 npm_config_update_notifier=false";

/* Every URL in a script's output counts. Gradle has only the repositories that a project names. */
static const struct {
    char program[8], script[392];
} REGISTRY_QUERIES[] = {
    {"npm", "npm config list --json --logs-max=0 | grep -E '\"(@[^\"]*:)?registry\"'"},
    {"pnpm", "pnpm config get registry"},
    {"yarn", "yarn config get npmRegistryServer | grep :// || yarn config get registry"},
    {"bun",
     "grep -hE '^[^#]*://' ~/.bunfig.toml \"${XDG_CONFIG_HOME:-$HOME/.config}/.bunfig.toml\""},
    {"python3", "python3 -I -c 'from pip._internal.commands import create_command\n"
                "from pip._internal.models.index import PyPI\n"
                "options = create_command(\"download\").parse_args([])[0]\n"
                "urls = [options.index_url, *options.extra_index_urls]\n"
                "is_pypi = PyPI.simple_url in (url.rstrip(\"/\") for url in urls)\n"
                "print(*urls, \"https://\" + PyPI.file_storage_domain if is_pypi else \"\")'"},
    {"uv", "{ echo $UV_DEFAULT_INDEX $UV_INDEX $UV_INDEX_URL $UV_EXTRA_INDEX_URL\n"
           "  grep -hE '^ *((extra-)?index-)?url *=' "
           "{/etc,\"${XDG_CONFIG_HOME:-$HOME/.config}\"}/uv/uv.toml\n"
           "} | grep :// || uv help pip install | grep -om1 'by default: <[^>]*'"},
    {"go", "go env GOPROXY; go env GOSUMDB | sed -E '/^off$/d; s,^([^+ ]*).*,https://\\1,'"},
    /* Cargo prints only what is configured. The indexes that it has used name the rest. */
    {"cargo",
     "RUSTC_BOOTSTRAP=1 cargo -Zunstable-options config get | grep -E '[.](registry|index) ='\n"
     "cd \"${CARGO_HOME:-$HOME/.cargo}/registry/index\" && for file in */config.json; do\n"
     "    grep -o '\"dl\": *\"[^\"]*' \"$file\" && echo \"https://${file%-*}\"\n"
     "done"},
    /* The error message for a missing plugin names each repository, or its mirror. */
    {"mvn",
     "MAVEN_OPTS=\"-XX:TieredStopAtLevel=1 $MAVEN_OPTS\" "
     "mvn --offline --batch-mode invalid.gatedsh:none:0:none | grep -o 'Cannot access [^)]*'"},
};

struct registry {
    const char *program;
    struct destination destination;
};

struct registries {
    LIST_OF(struct registry);
};

static void add_registries(const char *program, const char *output, struct registries *registries)
{
    struct strings words = text_split(output, " \t\r\n\"',|=<([]"), seen = {};
    LIST_EACH (word, &words) {
        struct url url;
        if (!parse_url(*word, &url) || !url.destination.endpoint.port ||
            strings_have(&seen, format_destination(&url.destination)))
            continue;
        LIST_ADD(&seen, format_destination(&url.destination));
        LIST_ADD(registries, {text_equal(program, "python3") ? "pip" : program, url.destination});
    }
}

/* The queries take up to a second each, so they run in parallel. Each line names its program. */
static const char *create_query_script(const struct policy *policy, const struct strings *path)
{
    struct buffer script = {};
    for (size_t i = 0; i < COUNT_OF(REGISTRY_QUERIES); i++)
        if (find_trusted_program(&policy->path_policy, path, REGISTRY_QUERIES[i].program))
            buffer_format(&script, "{ %s\necho; } | sed 's/^/%s /' &\n", REGISTRY_QUERIES[i].script,
                          REGISTRY_QUERIES[i].program);
    return text_concat(buffer_text(&script), "wait");
}

/* The queries run in /, so that no project's settings or programs take part. */
static struct registries find_registries(const struct policy *policy)
{
    struct strings path = list_trusted_path_entries(policy);
    struct strings overrides = text_split(OFFLINE_VARIABLES, " ");
    LIST_ADD(&overrides, text_concat("PATH=", strings_join(&path, ":")));
    /* An index URL that holds a password is among the secret variables. */
    LIST_EACH (variable, &policy->environment.secret)
        if (text_among(*variable, "PIP_* UV_* GOPROXY=* npm_config_* NPM_CONFIG_*"))
            LIST_ADD(&overrides, *variable);
    struct subprocess_options options = {
        BASH_PROGRAM,
        .environment = override_variables(&policy->environment.kept, &overrides),
        .cwd = "/",
        .captures_stderr = true,
        .timeout_ms = QUERY_TIMEOUT_MS,
        .max_output_size = OUTPUT_SIZE_MAX};
    options.arguments = text_split("bash --norc --noprofile -c", " ");
    LIST_ADD(&options.arguments, create_query_script(policy, &path));
    struct subprocess_result result = run_subprocess(&options);
    struct strings lines = text_split(buffer_text(&result.stdout_data), "\n");
    struct registries registries = {};
    for (size_t i = 0; i < COUNT_OF(REGISTRY_QUERIES); i++) {
        const char *program = REGISTRY_QUERIES[i].program;
        struct strings own_lines = {};
        LIST_EACH (line, &lines)
            if (text_starts(*line, text_concat(program, " ")))
                LIST_ADD(&own_lines, *line);
        add_registries(program, strings_join(&own_lines, " "), &registries);
    }
    return registries;
}

static struct grants list_missing_grants(const struct policy *policy,
                                         const struct registries *registries)
{
    struct grants grants = {};
    LIST_EACH (registry, registries) {
        const char *pattern =
            suggest_allow_pattern(&policy->config.network, &registry->destination);
        if (pattern)
            add_grant_once(&grants, (struct grant){"network", "allow", pattern});
    }
    return grants;
}

static void print_offer(const struct policy *policy, const struct grants *grants)
{
    output_line("To let installs run in auto mode's sandbox, add to ",
                text_concat(policy->config.user_file, ":"));
    struct strings lines = format_grants(grants);
    LIST_EACH (line, &lines)
        output_line("    ", *line);
    output_text(
        "Any sandboxed code can then reach those hosts, and upload to one that accepts it.\n");
}

void print_registries(const struct policy *policy,
                      void (*print_row)(const char *label, const char *text))
{
    static const char states[][12] = {
        [HOST_UNLISTED] = "not allowed", [HOST_ALLOWED] = "allowed", [HOST_DENIED] = "denied"};
    struct registries registries = find_registries(policy);
    output_text(registries.count ? "Package registries\n" : "Package registries\n  none\n");
    LIST_EACH (registry, &registries)
        print_row(
            registry->program,
            text_format("%s (%s)", format_destination(&registry->destination),
                        states[get_host_access(&policy->config.network, &registry->destination)]));
    struct grants grants = list_missing_grants(policy, &registries);
    if (grants.count && policy->config.user_file)
        print_offer(policy, &grants);
}

void offer_registries(const struct policy *policy)
{
    struct registries registries = find_registries(policy);
    struct grants grants = list_missing_grants(policy, &registries);
    const char *file = policy->config.user_file;
    if (!grants.count || !file)
        return;
    print_offer(policy, &grants);
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return;
    output_text("Add these lines now? [y/N] ");
    if (!lines_read_yes())
        return;
    if (!save_grants(file, &grants))
        fail("init: cannot add the registries to %s: %s", file, strerror(errno));
    output_line("Added the registries to ", file);
}
