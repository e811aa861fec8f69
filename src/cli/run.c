/* gatedsh as a shell: the forms of its command line, then judge, consent and run. */

#include "base/file.h"
#include "base/output.h"
#include "cli/options.h"
#include "cli/request.h"
#include "cli/verbs.h"
#include "gate/execute.h"
#include "gate/host_placeholders.h"
#include "report/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static const char USAGE[] =
    "usage: gatedsh [OPTIONS] -- 'COMMAND'         judge, then run; several words are an argv\n"
    "       gatedsh [OPTIONS] -c COMMAND [NAME [ARGUMENT...]]   as sh -c\n"
    "       gatedsh [OPTIONS] SCRIPT [ARGUMENT...]\n"
    "       gatedsh VERB [--help]\n"
    "\n"
    "Verbs:\n"
    "  check     explain the verdict on a command, and run nothing\n"
    "  lint      judge command lists, scripts or JSON lines\n"
    "  approve   grant a pending request\n"
    "  log       show what ran and why\n"
    "  undo      restore the files that a command changed\n"
    "  ps        list the background jobs of this workspace\n"
    "  stop      end background jobs\n"
    "  trust     let this workspace's .gatedsh.ini do more than tighten\n"
    "  doctor    test the sandbox and show the config in force\n"
    "  init      add gatedsh to a coding agent\n"
    "  import    turn an agent's rules into gatedsh rules\n"
    "  hook      answer an agent's hook\n"
    "  mcp       serve the Model Context Protocol on stdio\n"
    "\n"
    "Options:\n" SESSION_OPTIONS_HELP
    "  --prompt           ask on the terminal when approval is needed\n"
    "  --timeout SECONDS  end the command after this long\n"
    "  --max-output SIZE  keep only the head and tail of longer output\n"
    "  --no-sandbox       ask a person for a run outside the sandbox\n"
    "  --add-dir DIR      also read and write there\n"
    "  --hook MODE        --mode, in a command that the hook has rewritten\n"
    "  --trace            report every access that the sandbox blocks\n"
    "  -e -u -x -v -C -o pipefail   as in bash; -l and -i read no profile\n"
    "  --version\n"
    "\n"
    "Status: the command's own; 123 needs approval, 124 timed out, 125 own error, 126 denied.\n";

struct command_line {
    struct session_options session;
    struct request request;
    bool has_c, has_separator;
};

static void add_named_option(struct request *request, const char *name)
{
    static const char passed[] = "pipefail errexit nounset xtrace verbose noclobber";
    if (!name)
        fail("-o needs the name of an option: %s", passed);
    if (!text_among(name, passed))
        fail("-o %s: only options that cannot change what a command means are passed on: %s", name,
             passed);
    LIST_ADD(&request->shell_options, "-o");
    LIST_ADD(&request->shell_options, name);
}

/* One word of bundled letters, as bash reads it: each `o` takes the next word that is left. */
static void take_shell_letters(struct arguments *arguments, struct command_line *line)
{
    const char *word = *arguments->next++;
    for (const char *letter = word + 1; *letter; letter++) {
        if (word[0] != '-' || !char_in(*letter, "cileuxvCo"))
            fail("the shell option %c%c is not supported: only -c, -e, -u, -x, -v, -C, -o, -l "
                 "and -i are",
                 word[0], *letter);
        if (*letter == 'c')
            line->has_c = true;
        else if (*letter == 'o')
            add_named_option(&line->request, *arguments->next++);
        else if (*letter != 'l' && *letter != 'i')
            LIST_ADD(&line->request.shell_options, text_copy((char[]){'-', *letter}, 2));
    }
}

static void take_long_option(struct arguments *arguments, struct command_line *line)
{
    const char *directory;
    if (arguments_flag(arguments, "--")) {
        line->has_separator = true;
    } else if (arguments_value(arguments, "--hook", &line->session.mode)) {
        line->session.is_from_hook = true;
    } else if (arguments_value(arguments, "--add-dir", &directory)) {
        LIST_ADD(&line->session.added_directories, directory);
    } else if (arguments_flag(arguments, "--no-sandbox")) {
        line->request.requests_no_sandbox = true;
    } else if (arguments_flag(arguments, "--trace")) {
        line->request.traces = true;
    } else if (arguments_flag(arguments, "--version")) {
        output_text("gatedsh " GATEDSH_VERSION "\n");
        exit(EXIT_SUCCESS);
    } else if (text_among(*arguments->next, "--login --noprofile --norc")) {
        arguments->next++;
    } else if (!arguments_session_option(arguments, &line->session)) {
        arguments_reject(arguments, USAGE);
    }
}

static void take_options(struct arguments *arguments, struct command_line *line)
{
    for (const char *word; !line->has_separator && (word = *arguments->next);) {
        if (!char_in(word[0], "-+") || !word[1])
            return;
        if (text_starts(word, "--") || text_equal(word, "-h"))
            take_long_option(arguments, line);
        else
            take_shell_letters(arguments, line);
    }
}

#define AS_LISTED(name) #name " "

static void take_script(struct request *request, struct strings operands)
{
    const char *name = operands.items[0];
    int descriptor = open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    /* Claude Code's shell prefix is handed the whole line as its one argument, without -c. */
    if (descriptor < 0 && operands.count == 1 && strpbrk(name, " \t\n") && !file_exists(name)) {
        request_from_words(request, &operands);
        return;
    }
    if (descriptor < 0 && text_among(name, NAMED_VERBS(AS_LISTED)))
        fail("the verb comes before the options: gatedsh %s [OPTIONS]", name);
    if (descriptor < 0 && errno == ENOENT)
        fail("%s: no such verb or script; to run a command, use gatedsh -- 'COMMAND'", name);
    if (descriptor < 0)
        fail("%s: %s", name, strerror(errno));
    if (!request_from_script(request, descriptor, name))
        exit(STATUS_OWN_ERROR);
    close(descriptor);
    request->arguments = operands;
}

static void take_command(struct arguments *arguments, struct command_line *line, bool is_login)
{
    if (!*arguments->next && is_login)
        fail("no interactive login: gatedsh runs only the commands that it is given with -c");
    if (!*arguments->next)
        fail("no command was given, and gatedsh is not an interactive shell; use gatedsh -- "
             "'COMMAND', or see `gatedsh --help`");
    if (line->has_c) {
        line->request.text = *arguments->next++;
        line->request.length = strlen(line->request.text);
        line->request.arguments = arguments_rest(arguments);
        return;
    }
    struct strings operands = arguments_rest(arguments);
    if (line->has_separator)
        request_from_words(&line->request, &operands);
    else
        take_script(&line->request, operands);
}

/* Hosts put their own start-up around each command, and that hides the command from the judge. */
static bool is_host_wrapper(const char *text)
{
    bool sources = text_starts(text, "source ") || text_starts(text, ". ");
    return strstr(text, "/shell-snapshots/") || strstr(text, "/shell_snapshots/") ||
           strstr(text, "_bgpids_file") || (sources && strstr(text, " eval "));
}

static int refuse(const struct admission *admission)
{
    const struct consent *consent = &admission->consent;
    gate_record(admission);
    struct buffer refusal = {0};
    report_refusal(&refusal, admission->verdict, &consent->finding, consent->request_id);
    (void)file_write_all(STDERR_FILENO, refusal.data, refusal.length);
    request_note_surroundings(admission->policy);
    if (is_host_wrapper(admission->request->text))
        complain("this looks like an agent's own wrapper around a command; run `gatedsh init` to "
                 "gate the agent through its hook, and take gatedsh out of its shell setting");
    return consent->finding.decision == DECISION_ASK ? STATUS_NEEDS_APPROVAL : STATUS_DENIED;
}

int verb_run(char **argv)
{
    struct arguments arguments = {.next = argv + 1};
    struct command_line line = {0};
    take_options(&arguments, &line);
    take_command(&arguments, &line, argv[0][0] == '-');

    struct policy *policy = session_open(&line.session);
    if (policy->is_from_hook)
        exclude_host_placeholders(policy, &line.request);
    const struct caller caller = {.entry = "run"};
    struct admission admission = gate_admit(policy, &line.request, &caller);
    if (admission.consent.finding.decision != DECISION_ALLOW)
        return refuse(&admission);
    run_exit_like(gate_execute(&admission, false));
}
