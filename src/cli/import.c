#include "hosts/import/import.h"
#include "base/output.h"
#include "base/path.h"
#include "cli/options.h"
#include "cli/verbs.h"

static const char USAGE_FORMAT[] =
    "usage: gatedsh import HOST [--workspace DIR] [FILE...]\n"
    "\n"
    "Prints the command rules, file rules and additional directories of HOST as INI, never wider\n"
    "than they were, with a comment for each that is left out. With no FILE, reads the files that\n"
    "the agent itself would. Nothing is changed: review the output and add it to your "
    "gatedsh.ini.\n"
    "HOST is %s.\n";

static bool has_rule_parser(const struct host_adapter *host)
{
    return host->parse_rules != NULL;
}

static struct strings absolute_paths(const struct strings *names,
                                     const struct path_policy *path_policy)
{
    struct strings paths = {0};
    LIST_EACH (name, names) {
        if (**name != '/' && !path_policy->cwd)
            fail("import: %s: the working directory no longer exists", *name);
        LIST_ADD(&paths, path_clean(**name == '/' ? *name : path_join(path_policy->cwd, *name)));
    }
    return paths;
}

static struct strings list_default_files(const struct host_adapter *host,
                                         const struct path_policy *path_policy)
{
    struct strings files = host_rules_files(host, path_policy, path_policy->workspace);
    if (*host->directories_file)
        add_rule_file(&files, host_user_directory(host, path_policy), host->directories_file);
    if (*host->directories_file && path_policy->workspace)
        add_rule_file(&files, host_project_directory(host, path_policy->workspace),
                      host->directories_file);
    return files;
}

int verb_import(char **argv)
{
    struct arguments arguments = {"import", argv + 1};
    struct session_options options = {0};
    const char *name = NULL;
    struct strings named = {0};
    while (*arguments.next) {
        if (**arguments.next != '-' && !name)
            name = *arguments.next++;
        else if (**arguments.next != '-')
            LIST_ADD(&named, *arguments.next++);
        else if (!arguments_value(&arguments, "--workspace", &options.workspace))
            arguments_reject(&arguments,
                             text_format(USAGE_FORMAT, format_host_names(has_rule_parser)));
    }
    const struct host_adapter *host = name ? find_host_adapter(name) : NULL;
    if (!host || !has_rule_parser(host))
        fail("import: name the agent: %s", format_host_names(has_rule_parser));

    struct path_policy path_policy = create_path_policy(&options);
    struct strings files =
        named.count ? absolute_paths(&named, &path_policy) : list_default_files(host, &path_policy);
    if (!files.count)
        fail("import: found no rule files of %s; name one", host->title);
    struct host_rules rules = {0};
    LIST_EACH (file, &files)
        host_rules_read(&rules, host, *file, &path_policy);
    /* The allow rules of the other files would be wider without this one's deny rules. */
    if (rules.unreadable.count)
        fail("import: %s", rules.unreadable.items[0]);

    import_settle(&rules);
    struct buffer ini = {0};
    size_t left_out = import_write(&ini, &rules, path_policy.home);
    output_text(buffer_text(&ini));
    if (!rules.count)
        complain("import: there are no rules in %s", strings_join(&files, ", "));
    else if (left_out)
        complain("import: %zu left out; the comments in the output say why", left_out);
    return 0;
}
