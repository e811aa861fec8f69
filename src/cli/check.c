#include "base/file.h"
#include "base/lines.h"
#include "base/output.h"
#include "cli/options.h"
#include "cli/request.h"
#include "cli/verbs.h"
#include "report/report.h"
#include "report/verdict_json.h"

#include <errno.h>
#include <unistd.h>

static const char USAGE[] =
    "usage: gatedsh check [OPTIONS] -- 'COMMAND'   explain the verdict, and run nothing\n"
    "       gatedsh check [OPTIONS]                one command for each line typed or piped in\n"
    "       gatedsh check [OPTIONS] -              all of standard input as one command\n"
    "\n"
    "Options:\n"
    "  --json             print one JSON object for each command\n"
    "  --no-sandbox       judge a run outside the sandbox\n" SESSION_OPTIONS_HELP "\n"
    "Status: 0 allow, 1 ask, 2 deny, 125 own error.\n";

struct checker {
    const struct policy *policy;
    struct request request;
    bool json, colour;
};

static enum decision explain(const struct checker *checker)
{
    const struct verdict *verdict = evaluate_command(checker->policy, &checker->request);
    struct buffer out = {0};
    if (checker->json) {
        append_verdict_json(&out, verdict);
        buffer_add_char(&out, '\n');
    } else {
        report_explanation(&out, &checker->request, verdict, checker->colour);
    }
    output_text(out.data);
    return verdict->finding.decision;
}

static void show_prompt(void *unused)
{
    (void)unused;
    static const char prompt[] = "check> ";
    (void)file_write_all(STDERR_FILENO, prompt, sizeof(prompt) - 1);
}

static enum decision explain_each_line(struct checker *checker)
{
    bool by_hand = isatty(STDIN_FILENO);
    if (by_hand)
        complain("type one command a line; nothing is run, and Ctrl-D ends");
    struct lines lines = {.descriptor = STDIN_FILENO, .before_read = by_hand ? show_prompt : NULL};
    enum decision strictest = DECISION_ALLOW;
    size_t count = 0;
    while (lines_next(&lines)) {
        if (lines_is_blank(&lines) || lines_is_comment(&lines))
            continue;
        if (lines_command_problem(&lines))
            fail("stdin:%zu: %s", lines.number, lines_command_problem(&lines));
        if (count++ && !checker->json && !by_hand)
            output_text("\n");
        struct arena_mark mark = arena_mark();
        checker->request.text = lines.text;
        checker->request.length = lines.length;
        enum decision decision = explain(checker);
        strictest = decision < strictest ? decision : strictest;
        arena_release(mark);
    }
    lines_close(&lines);
    if (lines.problem || (!count && !by_hand))
        fail("stdin: %s", lines.problem ? lines.problem : "no command was given");
    if (by_hand)
        (void)file_write_all(STDERR_FILENO, "\n", 1);
    return strictest;
}

int verb_check(char **argv)
{
    struct arguments arguments = {"check", argv + 1};
    struct session_options options = {0};
    struct checker checker = {0};
    bool has_separator = false, whole_input = false;
    while (!has_separator && *arguments.next && **arguments.next == '-') {
        if (arguments_flag(&arguments, "--"))
            has_separator = true;
        else if (arguments_flag(&arguments, "--json"))
            checker.json = true;
        else if (arguments_flag(&arguments, "--no-sandbox"))
            checker.request.requests_no_sandbox = true;
        else if (arguments_flag(&arguments, "-"))
            whole_input = true;
        else if (!arguments_session_option(&arguments, &options))
            arguments_reject(&arguments, USAGE);
    }
    /* `check 'ls' --json` must not be judged as the argv of a program named ls. */
    if (*arguments.next && (whole_input || (!has_separator && arguments.next[1])))
        fail("put the options first, and -- before the command; see `gatedsh check --help`");
    struct strings words = arguments_rest(&arguments);

    checker.policy = session_open(&options);
    checker.colour = !checker.json && output_has_colour();
    if (words.count)
        request_from_words(&checker.request, &words);
    else if (whole_input && !request_from_descriptor(&checker.request, STDIN_FILENO))
        fail("stdin: %s", strerror(errno));
    enum decision decision = checker.request.text ? explain(&checker) : explain_each_line(&checker);
    if (decision != DECISION_ALLOW)
        request_note_surroundings(checker.policy);
    return decision_status(decision);
}
