#include "hosts/hook/rewrite.h"

#include "base/file.h"
#include "base/path.h"
#include "hosts/hook/cd_split.h"
#include "hosts/hook/literal_command.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

/* Under the kernel's limit on one argument, with room for the host's own quoting. */
enum { REWRITE_LENGTH_MAX = 64 * 1024 };

static const char JOINER[] = " && ";
static const char APPROVAL_COMMENTS[][24] = {
    [CARRIES_GRANTED_APPROVAL] = "# approval ",
    [CARRIES_REQUESTED_APPROVAL] = "# approval requested ",
};

static void set_request_text(struct request *request, const char *text)
{
    request->text = text;
    request->length = strlen(text);
}

static void add_option(struct buffer *launcher, const char *name, const char *value)
{
    buffer_add(launcher, name);
    buffer_add_shell_word(launcher, value);
}

/* Returns NULL if the run finds the file by itself. A long-lived shell may have another HOME. */
static const char *get_config_argument(const struct policy *policy, const struct hook_call *call)
{
    const struct config *config = &policy->config;
    if (!config->user_file || (!call->capabilities.persists_shell_state &&
                               text_same(path_below(policy->path_policy.home, config->user_file),
                                         ".config/gatedsh/gatedsh.ini")))
        return nullptr;
    LIST_EACH (layer, &config->layers)
        if (text_equal(layer->file, config->user_file))
            return layer->file;
    return nullptr;
}

struct rewriter create_rewriter(const struct policy *policy, const struct hook_call *call,
                                const struct strings *added_directories)
{
    const struct path_policy *path_policy = &policy->path_policy;
    struct buffer launcher = {};
    buffer_add_shell_word(&launcher, path_policy->binary ?: host_gatedsh_path());
    add_option(&launcher, " --hook ", mode_name(policy->config.mode));
    /* Home never counts as a workspace, so naming it says that there is none. */
    add_option(&launcher, " --workspace ", path_policy->workspace ?: path_policy->home);
    const char *config = get_config_argument(policy, call);
    if (config)
        add_option(&launcher, " --config ", config);
    LIST_EACH (directory, added_directories)
        add_option(&launcher, " --add-dir ", *directory);
    return (struct rewriter){policy, call, buffer_text(&launcher)};
}

static void add_run(struct buffer *text, const struct rewriter *rewriter,
                    const struct request *request, const char *command)
{
    buffer_add(text, rewriter->launcher);
    buffer_add(text, request->requests_no_sandbox ? " --no-sandbox" : "");
    buffer_add(text, request->traces ? " --trace -- " : " -- ");
    buffer_add_shell_word(text, command);
}

/* `directory` may be NULL. */
static const char *format_single_run(const struct rewriter *rewriter, const char *directory,
                                     const struct request *request)
{
    struct buffer text = {};
    if (directory) {
        add_option(&text, "cd ", directory);
        buffer_add(&text, JOINER);
    }
    add_run(&text, rewriter, request, request->text);
    return buffer_text(&text);
}

/* Returns NULL if `request` cannot be split, or has nothing but `cd`s. */
static const char *format_split_runs(const struct rewriter *rewriter, const struct request *request)
{
    struct command_parts parts = split_at_cd(rewriter->policy, request->text);
    struct buffer text = {};
    bool has_run = false;
    LIST_EACH (part, &parts) {
        buffer_add(&text, part->separator);
        if (part->is_cd)
            buffer_add(&text, part->text);
        else
            add_run(&text, rewriter, request, part->text);
        has_run |= !part->is_cd;
    }
    return has_run ? buffer_text(&text) : nullptr;
}

/* Reads back a word of buffer_add_shell_word. It is lax; the caller writes it again to compare. */
static const char *take_word(const char **text)
{
    struct buffer word = {0};
    const char *at = *text;
    for (bool quoted = false; *at && (quoted || !char_in(*at, " ;")); at++) {
        if (*at == '\'')
            quoted = !quoted;
        else if (!quoted && *at == '\\' && at[1])
            buffer_add_char(&word, *++at);
        else
            buffer_add_char(&word, *at);
    }
    *text = at;
    return buffer_text(&word);
}

static bool skip(const char **text, const char *prefix)
{
    bool starts = text_starts(*text, prefix);
    if (starts)
        *text += strlen(prefix);
    return starts;
}

/* Reads what follows the launcher, and sets the text and the options of `request`. */
static void take_run_arguments(const char **text, struct request *request)
{
    request->requests_no_sandbox = skip(text, " --no-sandbox");
    request->traces = skip(text, " --trace");
    skip(text, " -- ");
    set_request_text(request, take_word(text));
}

static bool parse_single_run(const struct rewriter *rewriter, const char *text,
                             struct request *request)
{
    const char *at = text, *directory = nullptr;
    if (skip(&at, "cd ")) {
        directory = take_word(&at);
        if (!skip(&at, JOINER))
            return false;
    }
    const char *leading_cd = text_copy(text, (size_t)(at - text));
    if (!skip(&at, rewriter->launcher))
        return false;
    take_run_arguments(&at, request);
    if (!text_equal(text, format_single_run(rewriter, directory, request)))
        return false;
    set_request_text(request, text_concat(leading_cd, request->text));
    return true;
}

static bool parse_split_runs(const struct rewriter *rewriter, const char *text,
                             struct request *request)
{
    struct buffer original = {};
    const char *at = text;
    for (const char *run; (run = strstr(at, rewriter->launcher));) {
        buffer_add_bytes(&original, at, (size_t)(run - at));
        at = run + strlen(rewriter->launcher);
        take_run_arguments(&at, request);
        buffer_add(&original, request->text);
        /* The command may end in `&` or in a heredoc, which no `;` can follow. */
        if (skip(&at, "; ") && !text_ends(request->text, "\n"))
            buffer_add_char(&original, '\n');
    }
    buffer_add(&original, at);
    set_request_text(request, buffer_text(&original));
    return text_same(text, format_split_runs(rewriter, request));
}

bool parse_rewrite(const struct rewriter *rewriter, const char *text, struct request *request)
{
    *request = (struct request){};
    return strstr(text, rewriter->launcher) &&
           (parse_single_run(rewriter, text, request) || parse_split_runs(rewriter, text, request));
}

enum carried_approval get_carried_approval(const struct request *request)
{
    enum carried_approval approval = CARRIES_REQUESTED_APPROVAL;
    while (!strstr(request->text, APPROVAL_COMMENTS[approval]))
        approval--;
    return approval;
}

/* Returns the words if `text` is one command that starts this program and has no other effect. */
static struct strings parse_gatedsh_words(const struct policy *policy, const char *text)
{
    const struct node *statement = parse_single_statement(text);
    struct strings words =
        statement && !statement->redirects ? get_literal_words(statement) : (struct strings){};
    bool is_gatedsh = words.count && (text_equal(words.items[0], "gatedsh") ||
                                      text_same(words.items[0], policy->path_policy.binary));
    return is_gatedsh ? words : (struct strings){};
}

bool parse_gatedsh_call(const struct policy *policy, const char *text, struct request *request)
{
    const char *name = strstr(text, "gatedsh -");
    if (!name || memchr(text, ' ', (size_t)(name - text)))
        return false;
    struct strings words = parse_gatedsh_words(policy, text), command = {};
    *request = (struct request){};
    size_t index = 1;
    for (; index < words.count && text_among(words.items[index], "--no-sandbox --trace"); index++)
        *(text_equal(words.items[index], "--trace") ? &request->traces
                                                    : &request->requests_no_sandbox) = true;
    for (size_t i = index + 1; i < words.count; i++)
        LIST_ADD(&command, words.items[i]);
    if (!command.count || !text_among(words.items[index], command.count == 1 ? "-- -c" : "--"))
        return false;
    set_request_text(request, command.count == 1 ? command.items[0] : words_quoted(&command));
    return true;
}

/* The shell may hold a value that was never exported, which a child would not see. */
static bool expands_variable(const char *text)
{
    for (const char *at = text; (at = strchr(at, '$')); at++)
        if (isalpha((unsigned char)at[1]) || char_in(at[1], "_{!"))
            return true;
    return false;
}

static bool changes_shell_state(const struct effects *effects)
{
    static const char stateless[] = "cd echo printf pwd test [ [[ true false : type command time";
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (invocation, &(*subcommand)->invocations)
            if ((*invocation)->is_builtin &&
                !text_among(value_start(&(*invocation)->words.items[0]), stateless))
                return true;
    return effects->changes_variables;
}

/* These parameters describe an earlier command of the same shell. */
static bool expands_command_result(const char *text)
{
    for (const char *at = text; (at = strchr(at, '$')); at++) {
        const char *name = at + 1 + (at[1] == '{');
        if (char_in(*name, "?!_") || text_starts(name, "PIPESTATUS") ||
            text_starts(name, "BASH_REMATCH") || text_starts(name, "OLDPWD"))
            return true;
    }
    return false;
}

/* These subcommands work inside a sandbox. */
static bool manages_jobs(const struct invocation *gatedsh)
{
    const struct values *words = &gatedsh->words;
    return words->count > 1 &&
           (value_is(&words->items[1], "ps") || value_is(&words->items[1], "stop"));
}

/* A gatedsh inside the sandbox could not file a request, and one around itself would never end. */
static bool starts_gatedsh(const struct effects *effects)
{
    LIST_EACH (subcommand, &effects->subcommands)
        LIST_EACH (invocation, &(*subcommand)->invocations)
            if ((*invocation)->words.count && !(*invocation)->is_impostor &&
                text_equal(path_base(value_start(&(*invocation)->words.items[0])), "gatedsh") &&
                !manages_jobs(*invocation))
                return true;
    return false;
}

/* For `cd DIR && REST`, or with `;` or a newline: DIR, spelled so that CDPATH plays no part. */
static const char *leading_directory(const char *text, const struct effects *effects,
                                     const char **rest)
{
    if (!text_starts(text, "cd ") || !effects->subcommands.count)
        return NULL;
    const struct subcommand *first = effects->subcommands.items[0];
    if (first->span.start != 0 || first->invocations.count != 1 ||
        strcspn(text, "$`<>") < first->span.end)
        return NULL;
    const struct values *words = &first->invocations.items[0]->words;
    if (words->count != 2 || !value_is_known(&words->items[1]))
        return NULL;
    *rest = text + first->span.end + strspn(text + first->span.end, " \t");
    if (!skip(rest, "&&") && !skip(rest, ";") && !skip(rest, "\n"))
        return NULL;
    *rest += strspn(*rest, " \t\n");
    const char *directory = words->items[1].text;
    if (!**rest || !*directory || *directory == '-')
        return NULL;
    return text_among(directory, "/* . .. ./* ../*") ? directory : text_concat("./", directory);
}

/* A read whose only `cd` is the leading one stays a read without it, and needs no second analysis.
 */
static bool is_read_with_one_cd(const struct verdict *verdict)
{
    size_t cd_count = 0;
    LIST_EACH (subcommand, &verdict->effects->subcommands)
        LIST_EACH (invocation, &(*subcommand)->invocations)
            cd_count += (*invocation)->is_builtin && value_is((*invocation)->words.items, "cd");
    return cd_count == 1 && verdict->finding.decision == DECISION_ALLOW &&
           verdict->sandbox_spec.profile == SANDBOX_READ_ONLY &&
           !verdict->sandbox_spec.commands.count && !changes_shell_state(verdict->effects);
}

/* Returns the directory, or NULL unless the rest alone is judged as well and stays there. */
static const char *take_out_cd(struct rewrite *original, enum carried_approval approval)
{
    struct rewrite moved = *original, *rewrite = &moved;
    const struct verdict *whole = rewrite->verdict;
    struct path_policy *path_policy = &rewrite->policy.path_policy;
    const char *rest = NULL,
               *directory = leading_directory(rewrite->request.text, whole->effects, &rest);
    if (!directory || !path_policy->logical_cwd)
        return NULL;
    path_policy->logical_cwd = path_clean(path_join(path_policy->logical_cwd, directory));
    if (!approval && is_read_with_one_cd(whole) && file_is_directory(path_policy->logical_cwd)) {
        set_request_text(&original->request, rest);
        return directory;
    }
    path_policy->cwd = path_resolve("/", path_policy->logical_cwd, PATH_FOLLOW, NULL);
    if (!path_policy->cwd || !file_is_directory(path_policy->cwd))
        return NULL;
    set_request_text(&rewrite->request, rest);
    const struct verdict *alone = rewrite->verdict =
        evaluate_command(&rewrite->policy, &rewrite->request);
    bool is_as_good = alone->finding.stage >= whole->finding.stage;
    if (!is_as_good || alone->effects->changes_directory)
        return NULL;
    *original = moved;
    return directory;
}

static const char *add_approval_comment(const char *text, enum carried_approval approval)
{
    uint64_t nonce[2];
    arc4random_buf(nonce, sizeof(nonce));
    return text_format("%s%016" PRIx64 "%016" PRIx64 "\n%s", APPROVAL_COMMENTS[approval], nonce[0],
                       nonce[1], text);
}

struct rewrite rewrite_command(const struct rewriter *rewriter, const struct request *request,
                               const struct verdict *verdict, enum carried_approval approval)
{
    const struct host_capabilities *capabilities = &rewriter->call->capabilities;
    const struct effects *effects = verdict->effects;
    struct rewrite rewrite = {.policy = *rewriter->policy, .request = *request, .verdict = verdict};
    if (starts_gatedsh(effects)) {
        rewrite.advice = "send the command without gatedsh in it, or gatedsh on its own";
        return rewrite;
    }
    if (capabilities->persists_shell_state &&
        (changes_shell_state(effects) || expands_variable(request->text))) {
        rewrite.advice = "run it with `bash -c`, so that it shares no variable with the shell";
        return rewrite;
    }
    /* If the host's shell starts elsewhere, a `cd` to the assumed directory is a change too. */
    bool must_keep_cd = capabilities->persists_cwd &&
                        (effects->changes_directory ||
                         (!capabilities->reports_cwd && text_starts(request->text, "cd ")));
    const char *directory = must_keep_cd ? take_out_cd(&rewrite, approval) : nullptr;
    if (!must_keep_cd || directory) {
        if (approval)
            set_request_text(&rewrite.request,
                             add_approval_comment(rewrite.request.text, approval));
        rewrite.text = format_single_run(rewriter, directory, &rewrite.request);
    } else if (!approval && !changes_shell_state(effects) &&
               !expands_command_result(request->text)) {
        rewrite.text = format_split_runs(rewriter, request);
    }
    if (!rewrite.text) {
        rewrite.advice = "send the `cd` as a command of its own, or put the command in ( )";
    } else if (strlen(rewrite.text) > REWRITE_LENGTH_MAX) {
        rewrite.text = nullptr;
        rewrite.advice = "send it in parts of less than 64 KiB";
    }
    return rewrite;
}
