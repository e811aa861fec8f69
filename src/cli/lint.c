#include "base/file.h"
#include "base/path.h"
#include "cli/options.h"
#include "cli/request.h"
#include "cli/verbs.h"
#include "git/repository.h"
#include "lint/directory_walk.h"
#include "lint/evaluation.h"
#include "lint/report.h"

#include "base/file_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static const char USAGE[] =
    "usage: gatedsh lint [OPTIONS] PATH...   judge each command, and run none; - is stdin\n"
    "\n"
    "A directory is searched for shell scripts, Dockerfiles, GitHub Actions, GitLab CI and\n"
    "Compose files, Makefiles and package.json. What .gitignore names is skipped.\n"
    "\n"
    "Options:\n"
    "  --input KIND       lines, script, jsonl, dockerfile, github, gitlab, compose, makefile\n"
    "                     or package-json; by default, the file's name and content decide\n"
    "  --exclude GLOB     skip what this .gitignore pattern matches in a directory\n"
    "  --skip-unrelated   skip a named file that a search of its directory would not select\n"
    "  --format FORMAT    text (the default), jsonl, sarif or github\n"
    "  --fail-on VERDICT  ask (the default) or deny\n"
    "  --all              with --fail-on deny, also show commands that are merely "
    "unproved\n" SESSION_OPTIONS_HELP "\n"
    "A comment `# gatedsh: ignore[=ID,...]` suppresses findings on its line or, alone, the next.\n"
    "Status: 0 allow, 1 ask, 2 deny, 125 own error or unreadable input.\n";

struct linter {
    struct session_options options;
    const struct extractor *extractor; /* NULL to detect it for each file */
    bool ask_passes, shows_all, skips_unrelated;
    bool is_stream; /* the input at hand is not seekable */
    struct strings files, exclusions;
    const struct policy *policy;
    struct input_location location; /* of the input at hand */
    struct lint_report report;
};

static void report_record(void *context, const struct lint_record *record)
{
    struct linter *linter = context;
    const struct policy *policy = get_record_policy(linter->policy, record, &linter->location);
    lint_report_verdict(&linter->report, record, evaluate_record(policy, record), policy);
}

static void report_invalid_record(void *context, size_t line, const char *error_message)
{
    struct linter *linter = context;
    lint_report_bad_record(&linter->report, line, error_message);
}

static void pause_report(void *context)
{
    struct linter *linter = context;
    lint_report_pause(&linter->report);
    /* Files can change while lint waits for a stream's next command. */
    if (linter->is_stream)
        clear_file_cache();
}

static void flush_report(void *context)
{
    struct linter *linter = context;
    lint_report_make_room(&linter->report);
}

/* A link to a file keeps its own name, which selects the format. */
static const char *resolve_name(const char *name)
{
    char real[PATH_MAX];
    if (!realpath(path_parent(name), real))
        return name;
    return path_join(real, path_base(name));
}

/* `path` is the absolute form of `name`. */
static void lint_file(struct linter *linter, const char *name, const char *path, bool is_discovered)
{
    if (is_discovered && !linter->extractor && !may_contain_records(path))
        return;
    struct lint_report *report = &linter->report;
    const char *workspace = linter->policy->path_policy.workspace;
    bool is_stdin = text_equal(name, "-");
    report->fingerprints = (struct line_fingerprints){0};
    report->file = is_stdin ? "stdin" : name;
    report->in_tree = is_stdin ? "stdin" : (workspace ? path_below(workspace, path) : NULL) ?: path;
    linter->location.path = is_stdin ? NULL : path;
    int descriptor = is_stdin ? STDIN_FILENO : open(name, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0) {
        lint_report_bad_file(report, strerror(errno));
        return;
    }
    linter->is_stream = lseek(descriptor, 0, SEEK_CUR) < 0;
    if (report->format == FORMAT_SARIF && !is_stdin)
        report->fingerprints = read_line_fingerprints(descriptor);
    const struct lint_input input = {
        .descriptor = descriptor,
        .name = report->file,
        .path = is_stdin ? "stdin" : path,
        .has_explicit_format = linter->extractor,
        .is_discovered = is_discovered,
        .context = linter,
        .on_record = report_record,
        .on_invalid_record = report_invalid_record,
        .before_read = pause_report,
        .before_message = flush_report,
    };
    if (!extract_records(linter->extractor, &input))
        report->errors++;
    lint_report_pause(report);
    if (!is_stdin)
        close(descriptor);
}

static void lint_discovered_file(void *context, const char *name, const char *path)
{
    lint_file(context, name, path, true);
}

static void report_walk_error(void *context, const char *name, int error)
{
    struct linter *linter = context;
    linter->report.file = name;
    lint_report_bad_file(&linter->report, strerror(error));
}

static void lint_operand(struct linter *linter, const char *name)
{
    char real[PATH_MAX];
    if (text_equal(name, "-") || !file_is_directory(name)) {
        linter->location.root = NULL;
        lint_file(linter, name, resolve_name(name), linter->skips_unrelated);
    } else if (linter->extractor) {
        linter->report.file = name;
        lint_report_bad_file(&linter->report, "is a directory, and --input applies only to files");
    } else if (!realpath(name, real)) {
        report_walk_error(linter, name, errno);
    } else {
        linter->location.root = text_concat(real, "");
        walk_directory(&(struct directory_walk){linter->exclusions, linter, lint_discovered_file,
                                                report_walk_error},
                       name, linter->location.root);
    }
}

static void take_arguments(struct linter *linter, struct arguments *arguments)
{
    bool only_files = false;
    for (const char *word, *value; (word = *arguments->next);) {
        if (only_files || word[0] != '-' || !word[1])
            LIST_ADD(&linter->files, *arguments->next++);
        else if (arguments_flag(arguments, "--"))
            only_files = true;
        else if (arguments_value(arguments, "--input", &value))
            linter->extractor =
                get_extractor((size_t)arguments_choice("--input", value, list_extractor_names()));
        else if (arguments_value(arguments, "--format", &value))
            linter->report.format =
                (enum lint_format)arguments_choice("--format", value, LINT_FORMATS);
        else if (arguments_value(arguments, "--fail-on", &value))
            linter->ask_passes = arguments_choice("--fail-on", value, "ask deny");
        else if (arguments_value(arguments, "--exclude", &value))
            LIST_ADD(&linter->exclusions, value);
        else if (arguments_flag(arguments, "--all"))
            linter->shows_all = true;
        else if (arguments_flag(arguments, "--skip-unrelated"))
            linter->skips_unrelated = true;
        else if (!arguments_session_option(arguments, &linter->options))
            arguments_reject(arguments, USAGE);
    }
    linter->report.hides_unproved = linter->ask_passes && !linter->shows_all;
    if (!linter->files.count && isatty(STDIN_FILENO))
        fail("no file was given; see `gatedsh lint --help`");
    if (!linter->files.count)
        LIST_ADD(&linter->files, "-");
}

int verb_lint(char **argv)
{
    struct linter linter = {0};
    take_arguments(&linter, &(struct arguments){"lint", argv + 1});
    struct policy *policy = session_open(&linter.options);
    policy->programs = NEW(struct program_memo);
    static struct git_risk_cache git_risks;
    policy->git_risks = &git_risks;
    policy->omits_suggestions = linter.report.format != FORMAT_JSONL;
    linter.policy = policy;
    enable_file_cache();

    const struct lint_report *report = &linter.report;
    lint_report_begin(&linter.report);
    LIST_EACH (name, &linter.files) {
        struct arena_mark mark = arena_mark();
        lint_operand(&linter, *name);
        arena_release(mark);
    }
    lint_report_end(&linter.report);

    if (report->decisions[DECISION_ASK] || report->decisions[DECISION_DENY])
        request_note_surroundings(linter.policy);
    if (report->errors)
        return STATUS_OWN_ERROR;
    if (report->decisions[DECISION_DENY])
        return decision_status(DECISION_DENY);
    bool asks = report->decisions[DECISION_ASK] && !linter.ask_passes;
    return decision_status(asks ? DECISION_ASK : DECISION_ALLOW);
}
