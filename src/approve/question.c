#include "approve/question.h"

#include "approve/agent_run.h"
#include "approve/identity.h"
#include "approve/input_files.h"
#include "approve/save_rules.h"
#include "approve/store.h"
#include "base/buffer.h"

#include <errno.h>

enum { ASKS_SHOWN_MAX = 5, EFFECTS_SHOWN_MAX = 16, LINE_SHOWN_MAX = 400, SUMMARY_MAX = 60 };

static const char NO_SANDBOX[] = "none: it runs with all your rights";

static void add_clipped(struct buffer *out, const char *text, size_t length, size_t limit)
{
    size_t shown = length < limit ? length : limit;
    while (shown && shown < length && (text[shown] & 0xc0) == 0x80)
        shown--;
    buffer_add_visible(out, text, shown);
    if (shown < length)
        buffer_add(out, " ...");
}

static void add_row(struct buffer *out, const char *label, const char *text, size_t limit)
{
    buffer_format(out, "  %-10s ", label);
    add_clipped(out, text, strlen(text), limit);
    buffer_add_char(out, '\n');
}

/* Never clipped. The bar on each line keeps the text from passing for the rows below it. */
static void add_command(struct buffer *out, const struct request *request)
{
    const char *end = request->text + request->length;
    for (const char *line = request->text; line < end;) {
        const char *line_end = memchr(line, '\n', (size_t)(end - line)) ?: end;
        buffer_add(out, "  | ");
        buffer_add_visible(out, line, (size_t)(line_end - line));
        buffer_add_char(out, '\n');
        line = line_end + 1;
    }
    buffer_add_char(out, '\n');
}

static void add_words(struct buffer *out, const char *label, const struct strings *words)
{
    if (words->count)
        add_row(out, label, words_quoted(words), SIZE_MAX);
}

/* A yes lifts them all, so the first must not stand for the rest. */
static void add_other_asks(struct buffer *out, const struct verdict *verdict)
{
    size_t count = 0;
    LIST_EACH (part, &verdict->subcommands) {
        if (part->finding.decision == DECISION_ALLOW ||
            part->subcommand == verdict->deciding_subcommand || ++count > ASKS_SHOWN_MAX)
            continue;
        struct buffer text = {0};
        add_clipped(&text, part->subcommand->text, strlen(part->subcommand->text), SUMMARY_MAX);
        add_row(out, count == 1 ? "also" : "",
                text_format("%s: %s", text.data, part->finding.reason), LINE_SHOWN_MAX);
    }
    if (count > ASKS_SHOWN_MAX)
        add_row(out, "", text_format("and %zu more", count - ASKS_SHOWN_MAX), SIZE_MAX);
}

/* Those of the parts that ask come first, so that a long list cannot crowd them out. */
static void add_effects(struct buffer *out, const struct verdict *verdict)
{
    struct strings lines = {0};
    size_t left_out = 0;
    for (int asking = 1; asking >= 0; asking--)
        LIST_EACH (part, &verdict->subcommands) {
            if ((part->finding.decision != DECISION_ALLOW) != asking)
                continue;
            LIST_EACH (effect, &part->subcommand->effects)
                if (lines.count < EFFECTS_SHOWN_MAX)
                    strings_add_once(&lines, effect_describe(*effect));
                else
                    left_out++;
        }
    if (left_out)
        LIST_ADD(&lines, text_format("and %zu more, which `gatedsh check` lists", left_out));
    LIST_EACH (line, &lines)
        add_row(out, line == lines.items ? "effects" : "", *line, LINE_SHOWN_MAX);
}

static void add_request(struct buffer *out, const struct policy *policy,
                        const struct request *request)
{
    add_command(out, request);
    add_words(out, "arguments", &request->arguments);
    add_words(out, "options", &request->shell_options);
    add_row(out, "directory", policy->path_policy.cwd ?: "(deleted)", SIZE_MAX);
}

static void list_added_access(const struct sandbox_spec *spec, struct strings *lines)
{
    if (spec->network || spec->profile == SANDBOX_QUERY)
        strings_add_once(lines, "the network");
    LIST_EACH (host, &spec->hosts)
        strings_add_once(lines, text_concat("connections to ", *host));
    LIST_EACH (remote, &spec->git_remotes)
        strings_add_once(lines, *remote);
    LIST_EACH (grant, &spec->grants)
        strings_add_once(lines, format_grant_line(grant));
    LIST_EACH (path, &spec->readable)
        strings_add_once(lines, text_concat("reads of ", *path));
    LIST_EACH (path, &spec->writable)
        strings_add_once(lines, text_concat("writes to ", *path));
    LIST_EACH (command, &spec->commands)
        list_added_access(&command->spec, lines);
}

static void add_sandbox(struct buffer *out, const struct sandbox_spec *spec)
{
    bool is_confined = spec->profile != SANDBOX_NONE;
    add_row(out, "sandbox", is_confined ? get_profile_name(spec->profile) : NO_SANDBOX, SIZE_MAX);
    struct strings lines = {};
    if (is_confined)
        list_added_access(spec, &lines);
    LIST_EACH (line, &lines)
        add_row(out, line == lines.items ? "with" : "", *line, LINE_SHOWN_MAX);
}

/* The text comes first, so that however long it is, the reasons stay on the screen. */
const char *question_text(const struct policy *policy, const struct request *request,
                          const struct verdict *verdict)
{
    struct buffer out = {0};
    buffer_add(&out, "This command needs your approval:\n\n");
    add_request(&out, policy, request);
    bool may_scroll_off = request->length > LINE_SHOWN_MAX || strchr(request->text, '\n');
    if (verdict->deciding_subcommand &&
        (may_scroll_off || !text_equal(verdict->deciding_subcommand->text, request->text)))
        add_row(&out, "asks for", verdict->deciding_subcommand->text, LINE_SHOWN_MAX);
    add_row(&out, "because", verdict->finding.reason, LINE_SHOWN_MAX);
    add_row(&out, "rule", verdict->finding.rule, LINE_SHOWN_MAX);
    add_other_asks(&out, verdict);
    add_effects(&out, verdict);
    add_sandbox(&out, &verdict->sandbox_spec);
    add_words(&out, "withheld", &verdict->withheld);
    return out.data;
}

const char *format_question_headline(const struct request *request, const struct verdict *verdict)
{
    const char *part =
        verdict->deciding_subcommand ? verdict->deciding_subcommand->text : request->text;
    struct buffer out = {};
    buffer_add(&out, text_equal(part, request->text) ? "" : "In a longer command: ");
    add_clipped(&out, part, strlen(part), SUMMARY_MAX);
    buffer_add_char(&out, '\n');
    add_clipped(&out, verdict->finding.reason, strlen(verdict->finding.reason), LINE_SHOWN_MAX);
    buffer_add(&out, "\n\n");
    return out.data;
}

static void add_counted(struct buffer *out, const char *bytes, size_t length)
{
    buffer_add_number(out, length);
    buffer_add_char(out, ':');
    buffer_add_bytes(out, bytes, length);
}

static void add_counted_list(struct buffer *out, const struct strings *list)
{
    LIST_EACH (item, list)
        add_counted(out, *item, strlen(*item));
    buffer_add_char(out, ';');
}

static struct buffer serialize_request(const struct policy *policy, const struct request *request)
{
    struct buffer bound = {0};
    const char *directory = policy->path_policy.cwd ?: "";
    add_counted(&bound, request->text, request->length);
    add_counted(&bound, directory, strlen(directory));
    add_counted_list(&bound, &request->arguments);
    add_counted_list(&bound, &request->shell_options);
    buffer_add_char(&bound, request->requests_no_sandbox ? 'y' : 'n');
    return bound;
}

const char *question_binding(const struct policy *policy, const struct request *request)
{
    struct buffer bound = serialize_request(policy, request);
    return store_digest(bound.data, bound.length);
}

const char *compute_blocked_binding(const struct policy *policy, const struct request *request)
{
    struct buffer bound = serialize_request(policy, request);
    const char *workspace = policy->path_policy.workspace ?: "";
    add_counted(&bound, workspace, strlen(workspace));
    return store_digest(bound.data, bound.length);
}

static const char FILES_PREFIX[] = "files:";

const char *question_guards(const struct verdict *verdict)
{
    struct strings guards = {0};
    LIST_ADD(&guards, text_concat(FILES_PREFIX, digest_input_files(verdict) ?: ""));
    if (verdict->finding.stage == STAGE_CONFIRM_GUARD || verdict->finding.stage == STAGE_STRICT)
        LIST_ADD(&guards, verdict->finding.rule);
    LIST_EACH (part, &verdict->subcommands)
        if (part->finding.stage == STAGE_CONFIRM_GUARD)
            strings_add_once(&guards, part->finding.rule);
    return strings_join(&guards, " ");
}

bool question_guards_cover(const char *asked, const char *guards)
{
    struct strings before = text_split(asked ?: "", " "), now = text_split(guards, " ");
    /* A request that 0.2.0 stored names no versions of files. */
    bool ignores_files = asked && !text_starts(asked, FILES_PREFIX);
    LIST_EACH (guard, &now)
        if (!strings_have(&before, *guard) && !(ignores_files && text_starts(*guard, FILES_PREFIX)))
            return false;
    return true;
}

struct question question_about(const struct policy *policy, const struct request *request,
                               const struct verdict *verdict, const struct caller *caller)
{
    struct buffer summary = {0};
    add_clipped(&summary, request->text, request->length, SUMMARY_MAX);
    struct question question = {
        .text = question_text(policy, request, verdict),
        .summary = buffer_text(&summary),
        .binding = question_binding(policy, request),
        .guards = question_guards(verdict),
    };
    if (!accepts_suggestions(&verdict->finding) || policy->config.mode == MODE_STRICT)
        return question;
    if (verdict->finding.stage == STAGE_UNPROVED)
        question.run = identity_of_run(policy, caller);
    question.rules = rules_fit_to_save(policy, request, &verdict->suggestions);
    question.change.grants = select_savable_grants(policy, request, &verdict->grants);
    if ((question.rules.count || question.change.grants.count) && rules_can_be_saved(policy)) {
        question.workspace = policy->path_policy.workspace;
        question.config_file = policy->config.user_file;
    }
    return question;
}

struct question create_blocked_question(const struct policy *policy, const struct request *request,
                                        const struct verdict *verdict,
                                        const struct strings *accesses,
                                        const struct sandbox_change *change)
{
    struct buffer text = {}, summary = {};
    buffer_add(&text, "The sandbox blocked this command. It can run again with more access:\n\n");
    add_request(&text, policy, request);
    for (size_t i = 0; i < accesses->count && i < EFFECTS_SHOWN_MAX; i++)
        add_row(&text, i ? "" : "blocked", accesses->items[i], LINE_SHOWN_MAX);
    if (accesses->count > EFFECTS_SHOWN_MAX)
        add_row(&text, "", text_format("and %zu more", accesses->count - EFFECTS_SHOWN_MAX),
                SIZE_MAX);
    struct strings lines = format_grants(&change->grants);
    LIST_EACH (line, &lines)
        add_row(&text, line == lines.items ? "grants" : "", *line, SIZE_MAX);
    add_row(&text, "sandbox",
            change->removes_sandbox ? text_concat(NO_SANDBOX, ", because no grant covers this")
                                    : "kept, with only these grants added",
            SIZE_MAX);
    add_clipped(&summary, request->text, request->length, SUMMARY_MAX);
    buffer_add(&summary, "  (blocked ");
    add_clipped(&summary, accesses->items[0], strlen(accesses->items[0]), 2 * (size_t)SUMMARY_MAX);
    buffer_add_char(&summary, ')');
    bool offers_always = change->grants.count && rules_can_be_saved(policy);
    return (struct question){
        .text = text.data,
        .summary = summary.data,
        .binding = compute_blocked_binding(policy, request),
        .guards = question_guards(verdict),
        .workspace = offers_always ? policy->path_policy.workspace : nullptr,
        .config_file = offers_always ? policy->config.user_file : nullptr,
        .change = *change,
    };
}

struct grants list_saved_lines(const struct question *question)
{
    struct grants lines = {};
    LIST_EACH (rule, &question->rules)
        LIST_ADD(&lines, {format_workspace_section("rules", question->workspace), "allow", *rule});
    LIST_EACH (grant, &question->change.grants)
        LIST_ADD(&lines, *grant);
    return lines;
}

bool question_offers(const struct question *question, enum answer answer)
{
    if (answer == ANSWER_ALWAYS)
        return question->workspace && question->config_file;
    return answer != ANSWER_AGENT_RUN || question->run;
}

enum answer question_settle(const struct question *question, enum answer answer, const char *state)
{
    if (!question_offers(question, answer))
        return ANSWER_ONCE;
    struct grants lines = answer == ANSWER_ALWAYS ? list_saved_lines(question) : (struct grants){};
    if (lines.count && !save_grants(question->config_file, &lines)) {
        complain("cannot save the %s in %s: %s; this yes counts once",
                 question->rules.count ? "rule" : "grant", question->config_file, strerror(errno));
        return ANSWER_ONCE;
    }
    if (answer == ANSWER_AGENT_RUN &&
        !agent_run_remember(state, question->run, question->binding, &question->rules,
                            &question->change.grants)) {
        complain("cannot remember the answer in %s: %s; this yes counts once", state,
                 strerror(errno));
        return ANSWER_ONCE;
    }
    return answer;
}

const char *answer_scope(enum answer answer)
{
    return answer == ANSWER_ALWAYS ? "always" : answer == ANSWER_AGENT_RUN ? "agent-run" : "once";
}
