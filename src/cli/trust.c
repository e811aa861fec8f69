#include "config/trust.h"

#include "base/lines.h"
#include "base/output.h"
#include "base/path.h"
#include "cli/options.h"
#include "cli/verbs.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static const char USAGE[] =
    "usage: gatedsh trust [--yes] [--workspace DIR]   show .gatedsh.ini and pin its content\n"
    "       gatedsh trust --remove [--workspace DIR]\n"
    "       gatedsh trust --list\n"
    "\n"
    "Until it is trusted, and again after any change, a workspace's .gatedsh.ini can only "
    "tighten.\n"
    "On a terminal gatedsh asks first, unless --yes is given.\n";

static int list_pins(const char *state)
{
    struct strings workspaces = trust_list(state);
    LIST_EACH (workspace, &workspaces) {
        struct buffer content = {0};
        const char *problem =
            trust_read_file(path_join(*workspace, WORKSPACE_CONFIG_NAME), &content);
        if (problem || !content.data)
            output_line("missing  ", *workspace);
        else
            output_line(trust_is_pinned(state, *workspace, &content) ? "trusted  " : "changed  ",
                        *workspace);
    }
    return EXIT_SUCCESS;
}

static int remove_pin(const char *state, const char *workspace)
{
    if (trust_unpin(state, workspace))
        output_line("No longer trusted: ", workspace);
    else if (errno == ENOENT)
        output_line("Was not trusted: ", workspace);
    else
        fail("cannot remove the pin in %s: %s", state, strerror(errno));
    return EXIT_SUCCESS;
}

/* A lone CR ends a line for the loader, so it must not hide a key inside a comment here. */
static void show_content(const struct buffer *content)
{
    struct buffer shown = {0};
    const char *line = content->data;
    for (size_t number = 1; *line; number++) {
        size_t length = strcspn(line, "\r\n");
        buffer_format(&shown, "%4zu | ", number);
        buffer_add_visible(&shown, line, length);
        buffer_add_char(&shown, '\n');
        line += length + (text_starts(line + length, "\r\n") ? 2 : line[length] != '\0');
    }
    output_text(buffer_text(&shown));
}

static bool person_agrees(void)
{
    output_text("Trust this content? [y/N] ");
    return lines_read_yes();
}

/* The bytes that are checked and shown are the ones pinned, even if the file changes meanwhile. */
static int add_pin(const char *state, const char *workspace, bool asks)
{
    const char *file = path_join(workspace, WORKSPACE_CONFIG_NAME);
    struct buffer content = {0};
    const char *problem = trust_read_file(file, &content);
    if (problem || !content.data)
        fail("%s: %s", file, problem ? problem : strerror(ENOENT));
    struct strings problems = config_check(file, content.data, content.length);
    LIST_EACH (each, &problems)
        complain("%s", *each);
    if (problems.count)
        fail("a file with errors cannot be trusted");
    output_line("", text_concat(file, ":"));
    show_content(&content);
    if (trust_is_pinned(state, workspace, &content)) {
        output_text("This content is trusted already.\n");
        return EXIT_SUCCESS;
    }
    output_text("A trusted file can allow any command and name programs that run unconfined.\n");
    if (asks && !person_agrees()) {
        output_text("Not trusted.\n");
        return EXIT_FAILURE;
    }
    if (!trust_pin(state, workspace, &content))
        fail("cannot save the pin in %s: %s", state, strerror(errno));
    output_text("Trusted until it changes. `gatedsh trust --remove` takes this back.\n");
    return EXIT_SUCCESS;
}

int verb_trust(char **argv)
{
    struct arguments arguments = {"trust", argv + 1};
    struct session_options options = {0};
    bool lists = false, removes = false, agreed = false;
    while (*arguments.next) {
        if (arguments_flag(&arguments, "--list"))
            lists = true;
        else if (arguments_flag(&arguments, "--remove"))
            removes = true;
        else if (arguments_flag(&arguments, "--yes"))
            agreed = true;
        else if (!arguments_session_option(&arguments, &options))
            arguments_reject(&arguments, USAGE);
    }
    if (lists && removes)
        fail("--list and --remove exclude each other");
    /* A pin outlives its directory, and must still be removable. */
    const char *gone = NULL;
    if (removes && options.workspace && options.workspace[0] == '/' &&
        access(options.workspace, F_OK) != 0) {
        gone = path_clean(options.workspace);
        options.workspace = NULL;
    }
    struct path_policy path_policy = create_path_policy(&options);
    if (lists)
        return list_pins(path_policy.state);
    const char *workspace = gone ? gone : path_policy.workspace;
    if (!workspace)
        fail("there is no workspace here: / and the home directory never count as one");
    return removes ? remove_pin(path_policy.state, workspace)
                   : add_pin(path_policy.state, workspace, !agreed && isatty(STDIN_FILENO));
}
